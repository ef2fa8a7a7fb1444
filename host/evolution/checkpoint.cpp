#include "host/evolution/checkpoint.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "host/core/arguments.hpp"
#include "host/core/fault_check.hpp"
#include "host/evolution/cma_es.hpp"
#include "incerta/output_file.hpp"

namespace incerta::inline evolution {
namespace {

constexpr std::string_view checkpoint_magic = "\x89INCP\r\n\n";
constexpr std::uint64_t checkpoint_version = 2;

struct CheckpointHeader {
  GeneType type;
  Index genes;
  Index size;
  std::uint64_t seed;
  Index generations;
  Index evaluations;
  Index constraints;
  double penalty;
};

// FNV-1a on 64-bit words, rotated.
class Checksum {
 public:
  void add(const void* bytes, std::size_t count) {
    for (std::size_t at = 0; at < count; at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, static_cast<const char*>(bytes) + at, std::min<std::size_t>(8, count - at));
      value_ = std::rotl((value_ ^ word) * fnv_prime, rotation);
    }
  }

  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  static constexpr std::uint64_t fnv_prime = 0x100000001B3;
  static constexpr std::uint64_t fnv_offset_basis = 0xCBF29CE484222325;
  static constexpr int rotation = 29;

  std::uint64_t value_ = fnv_offset_basis;
};

// A section is a length and that many bytes.
class SectionWriter {
 public:
  explicit SectionWriter(const std::string& path) : file_(path) {}

  void put(const void* bytes, std::size_t count) {
    file_.write({static_cast<const char*>(bytes), count});
    checksum_.add(bytes, count);
  }
  void put(std::uint64_t number) { put(&number, sizeof number); }
  template <class Values>
  void put_section(const Values& values) {
    put(values.size() * sizeof values[0]);
    put(values.data(), values.size() * sizeof values[0]);
  }

  void commit() {
    put(checksum_.value());
    file_.commit();
  }

 private:
  OutputFile file_;
  Checksum checksum_;
};

class SectionReader {
 public:
  explicit SectionReader(const std::string& path) : name_(path), file_(std::fopen(path.c_str(), "rbe"), &std::fclose) {
    if (!file_) fail(std::generic_category().message(errno), Reason::file_system);
  }

  [[noreturn]] void fail(const std::string& cause, Reason reason = Reason::bad_format) const {
    throw Error(ErrorCode::invalid_data, cause, {}, {.reason = reason, .file_place = {name_}});
  }
  [[nodiscard]] std::uint64_t checksum() const { return checksum_.value(); }

  [[nodiscard]] bool get(void* bytes, std::size_t count) {
    if (count > 0 && std::fread(bytes, 1, count, file_.get()) != count) return false;
    checksum_.add(bytes, count);
    return true;
  }
  std::uint64_t get_number() {
    std::uint64_t number = 0;
    if (!get(&number, sizeof number)) fail("is truncated");
    return number;
  }
  template <class T>
  std::vector<T> get_section() {
    const std::uint64_t bytes = get_number();
    std::error_code unknown;
    if (bytes > std::filesystem::file_size(name_, unknown) || unknown || bytes % sizeof(T) != 0)
      fail("is truncated or damaged");
    std::vector<T> values(bytes / sizeof(T));
    if (!get(values.data(), bytes)) fail("is truncated");
    return values;
  }

 private:
  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  Checksum checksum_;
};

// What version 2 adds after the arrays of version 1.
struct SearchHeader {
  enum class Cma : Index { none, full, diagonal };

  Schedule schedule;
  Cma cma;
};

constexpr int population_arrays = 7;
constexpr int search_arrays = 12;

template <class Visit>
void visit_rows(const Generation& generation, Index rows, Index scored, const Visit& visit) {
  visit(generation.genomes.slice(0, 0, rows));
  visit(generation.objectives.slice(0, 0, scored));
  visit(generation.violations.slice(0, 0, scored));
  visit(generation.keys.slice(0, 0, scored));
  visit(generation.jde.slice(0, 0, scored));
}

// Each of these calls `visit` with some of the arrays that live on the device, in the file's order.
template <class Visit>
void visit_population(const PopulationState& state, const Visit& visit) {
  visit_rows(state.current, state.size, state.evaluations > 0 ? state.size : 0, visit);
  visit(state.best_so_far);
  visit(state.best);
}

Index rows_under_way(const PopulationState& state) { return state.schedule.step_rows(state.size).first; }

template <class Visit>
void visit_search(const PopulationState& state, const Visit& visit) {
  const Index breeders = state.schedule.breeders(state.size);
  visit_rows(state.breeders, breeders, breeders, visit);
  visit_rows(state.next, rows_under_way(state), rows_under_way(state), visit);
  visit(state.cma_rows);
  visit(state.cma_status);
}

// Gives a population the schedule, and room for the arrays that go with it. False if they do not fit it.
bool take_search(Context& ctx, const SearchHeader& search, PopulationState& state) {
  using Cma = SearchHeader::Cma;
  const bool samples = search.schedule.source == Source::sampling || search.schedule.is_shared();
  if (!search.schedule.fits(state.size) || (samples && (search.cma == Cma::none || state.evaluations <= 0)))
    return false;
  state.schedule = search.schedule;
  if (state.schedule.breeders(state.size) > 0) state.allocate(ctx, state.breeders, 1);
  if (rows_under_way(state) > 0) state.allocate(ctx, state.next, 1);
  if (search.cma == Cma::none) return true;
  const Index most_genes = search.cma == Cma::diagonal ? most_cma_genes : most_full_covariance_genes;
  if (!state.space.has_numbers() || state.space.genes > most_genes) return false;
  state.allocate_cma(ctx, search.cma == Cma::diagonal);
  return true;
}

void put_population(Context& ctx, const PopulationState& state, const std::string& label, SectionWriter& file) {
  file.put(checkpoint_magic.data(), checkpoint_magic.size());
  file.put(checkpoint_version);
  const CheckpointHeader header{.type = state.space.type,
                                .genes = state.space.genes,
                                .size = state.size,
                                .seed = state.seed,
                                .generations = state.generations,
                                .evaluations = state.evaluations,
                                .constraints = static_cast<Index>(state.objective_spec.constraints),
                                .penalty = state.objective_spec.penalty};
  file.put(&header, sizeof header);
  file.put_section(label);
  file.put_section(state.space.lower);
  file.put_section(state.space.upper);
  file.put_section(state.space.kinds);
  file.put_section(state.objective_spec.goals);
  const auto put_array = [&](const auto& values) { file.put_section(download(ctx, values)); };
  visit_population(state, put_array);
  using Cma = SearchHeader::Cma;
  const Cma cma = state.cma_rows.size() == 0 ? Cma::none : state.is_cma_diagonal ? Cma::diagonal : Cma::full;
  file.put_section(std::array{SearchHeader{state.schedule, cma}});
  visit_search(state, put_array);
}

}  // namespace

void write_checkpoint(Context& ctx, const PopulationState& state, const std::string& path, const std::string& label) {
  namespace fs = std::filesystem;
  require_device(ctx, "the population", state.best.device);
  std::error_code missing;
  const fs::file_status existing = fs::status(path, missing);
  if (path == "-" || (fs::exists(existing) && !fs::is_regular_file(existing)))
    throw Error(ErrorCode::invalid_argument, "a checkpoint must be a regular file", {},
                {Reason::file_system, "path", {path}});
  SectionWriter file(path);
  put_population(ctx, state, label, file);
  file.commit();
}

std::unique_ptr<PopulationState> read_checkpoint(Context& ctx, GeneType type, const std::string& path,
                                                 const std::string& label) {
  SectionReader file(path);
  std::string magic(checkpoint_magic.size(), ' ');
  if (!file.get(magic.data(), magic.size()) || magic != checkpoint_magic) file.fail("is not a checkpoint of incerta's");
  const std::uint64_t version = file.get_number();
  if (version < 1 || version > checkpoint_version)
    file.fail("is of version " + std::to_string(version) +
              ", but this incerta reads versions 1 and 2: it is newer, or damaged");
  CheckpointHeader header{};
  if (!file.get(&header, sizeof header)) file.fail("is truncated");
  const std::vector<char> stored_label = file.get_section<char>();
  AnySpace space{.type = header.type,
                 .genes = header.genes,
                 .lower = file.get_section<double>(),
                 .upper = file.get_section<double>(),
                 .kinds = file.get_section<GeneKind>()};
  ObjectiveSpec objective_spec{file.get_section<Goal>(), static_cast<Constraints>(header.constraints), header.penalty};
  std::vector<std::byte> arrays[population_arrays + search_arrays];
  std::vector<SearchHeader> search{{.schedule = {.only_breeds = 1}, .cma = SearchHeader::Cma::none}};
  for (int at = 0; at < population_arrays + (version > 1 ? search_arrays : 0); ++at) {
    if (at == population_arrays) search = file.get_section<SearchHeader>();
    arrays[at] = file.get_section<std::byte>();
  }
  if (const std::uint64_t checksum = file.checksum(); file.get_number() != checksum)
    file.fail("is damaged: its checksum is wrong");
  if (const std::string stored(stored_label.begin(), stored_label.end()); stored != label)
    file.fail("was saved for another problem or other settings; restore those, or use another file. It has: " +
              (stored.empty() ? "one without a label" : stored));
  if (header.type != type) file.fail("holds another type of gene");

  const bool fits = std::ssize(space.lower) == (space.has_numbers() ? space.genes : 0) && space.genes <= INT32_MAX &&
                    static_cast<double>(arrays[0].size()) ==
                        4.0 * static_cast<double>(header.size) * static_cast<double>(space.words()) &&
                    (header.evaluations <= 0 || !objective_spec.goals.empty()) && header.generations >= 0 &&
                    search.size() == 1;
  if (!fits) file.fail("is damaged: its sizes do not fit together");
  auto state = std::make_unique<PopulationState>(ctx, std::move(space), header.size, header.seed);
  state->generations = header.generations;
  state->evaluations = header.evaluations;
  state->objective_spec = std::move(objective_spec);
  state->allocate(ctx, state->current, std::ssize(state->objective_spec.goals));
  if (!take_search(ctx, search[0], *state)) file.fail("is damaged: its sizes do not fit together");
  const std::vector<std::byte>* bytes = arrays;
  const auto take_array = [&]<class T, int Rank>(const View<T, Rank>& values) {
    if (bytes->size() != values.size() * sizeof(T)) file.fail("is damaged: its sizes do not fit together");
    copy(ctx, View<const T, Rank>(reinterpret_cast<const T*>(bytes->data()), values.shape), values);
    ++bytes;
  };
  visit_population(*state, take_array);
  visit_search(*state, take_array);
  const FaultCheck check(ctx, Checks::immediate);
  state->check(ctx, state->current, {0, state->size}, check.sink(state->space.genes));
  if (const Index breeders = state->schedule.breeders(state->size); breeders > 0)
    state->check(ctx, state->breeders, {0, breeders}, check.sink(state->space.genes));
  check.verify();
  return state;
}

}  // namespace incerta::inline evolution
