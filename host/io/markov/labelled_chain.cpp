#include "host/io/file/reading.hpp"
#include "host/io/markov/chain_matrix.hpp"
#include "host/io/markov/sequences.hpp"
#include "incerta/array.hpp"
#include "incerta/io/chain.hpp"

namespace incerta::io {
namespace {

// What `build` returns. A refusal of a row gets the file's name, the state's, and the option that would help.
template <class Build>
Chain with_state_names(const std::string& file, const NodeIds& states, const Build& build) {
  try {
    return build();
  } catch (const Error& error) {
    if (error.place().empty()) throw;
    std::string place = file;
    for (const auto& [axis, index] : error.place())
      place += fmt::format(", {} {}", axis, states.are_text() ? shown(states.text_of(index)) : states.spelled(index));
    if (error.reason() == Reason::empty_row)
      refuse(place, "{}. If the state is absorbing, pass [[absorb_dead_ends=true]]", error.cause());
    if (error.reason() == Reason::row_sum) refuse(place, "{}. For counts, pass [[normalize=true]]", error.cause());
    refuse(place, "{}", error.cause());
  }
}

Chain chain_of(Context& ctx, const ChainMatrix& matrix, const ChainOptions& options) {
  if (!matrix.dense.empty())
    return Chain::from_dense(ctx, *OnDevice<2>(ctx, view(matrix.dense, {options.states, options.states})), options);
  const EdgeFile& entries = matrix.entries;
  return Chain::from_entries(ctx, *OnDevice<1>(ctx, entries.sources.view()), *OnDevice<1>(ctx, entries.targets.view()),
                             *OnDevice<1>(ctx, entries.weights.view()), options);
}

}  // namespace

struct ChainFile::Parts {
  std::optional<ChainMatrix> matrix;
  ChainOptions options;
  NodeIds ids = matrix->states;
  Index entries = std::ssize(matrix->dense) + matrix->entries.sources.size();
};

ChainFile::ChainFile(const std::string& path, const ChainFileOptions& options, const ReadOptions& reading)
    : parts_(std::make_unique<Parts>(
          Parts{read_chain_matrix(path, options.lines, options.text_ids, reading), options.chain})) {
  parts_->options.states = ids().size();
}

ChainFile::ChainFile(ChainFile&& other) noexcept = default;
ChainFile::~ChainFile() = default;

const NodeIds& ChainFile::ids() const { return parts_->ids; }
Job ChainFile::job() const { return {JobKind::graph, static_cast<double>(parts_->entries)}; }

LabelledChain ChainFile::build(Context& ctx) {
  std::optional<ChainMatrix>& matrix = parts_->matrix;
  if (!matrix) refuse_usage("the chain has been built, and its matrix freed");
  const Chain chain = with_state_names(matrix->name, ids(), [&] { return chain_of(ctx, *matrix, parts_->options); });
  if (ctx.backend() == Backend::cpu) matrix.reset();
  return {chain, ids()};
}

LabelledChain read_chain(Context& ctx, const std::string& path, const ChainFileOptions& options,
                         const ReadOptions& reading) {
  return ChainFile(path, options, with_threads_of(ctx, reading)).build(ctx);
}

std::vector<std::int32_t> find_states(const NodeIds& ids, const std::string& list, const std::string& argument) {
  if (const auto whole = ids.find(list)) return {*whole};
  Rows names(list, {',', Comments::none}, argument);
  if (!names.next()) refuse_option(argument, "names no state");
  std::vector<std::int32_t> found;
  for (const std::string_view name : names.fields()) {
    const auto state = ids.find(name);
    if (!state) {
      refuse_option(argument, "{} is not a state: they run from {} to {}", shown(name), shown(ids.spelled(0)),
                    shown(ids.spelled(ids.size() - 1)));
    }
    found.push_back(*state);
  }
  return found;
}

EstimatedChain estimate_chain(Context& ctx, const std::string& path, const SequenceOptions& options,
                              const ReadOptions& reading) {
  const Sequences read = read_sequences(path, options, with_threads_of(ctx, reading));
  reading.enter(Phase::compute);
  const Chain chain = with_state_names(path, read.states, [&] {
    return Chain::estimate(ctx, *on_device(ctx, read.observed), *on_device(ctx, read.offsets),
                           {.absorb_dead_ends = options.absorb_dead_ends});
  });
  const Index sequences = std::ssize(read.offsets) - 1;
  return {{chain, read.states}, sequences, std::ssize(read.observed) - sequences};
}

}  // namespace incerta::io
