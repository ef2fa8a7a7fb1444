#include "host/cli/markov/chain_input.hpp"

#include <algorithm>

#include "incerta/pagerank.hpp"

namespace incerta::cli {

Flag absorb_flag(ChainOptions& options) {
  return {"--absorb-dead-ends", &options.absorb_dead_ends, "Make a state with no way out absorbing"};
}

std::vector<Flag> ChainFlags::table() {
  return {{"CHAIN", InputPath{&path}, "A transition matrix: CSV, Matrix Market or .npy; - is standard input"},
          {"--normalize", &options.normalize, "Take counts, and divide each row by its sum"},
          absorb_flag(options),
          {"--lines", &as_lines, "The file has a line of \"from to probability\" for each entry"},
          {"--text-ids", &text_ids, "Read the states in such lines as text, even if the first ones are numbers"}};
}

Chain with_state_names(const std::string& file, const io::NodeIds& states, const std::function<Chain()>& build) {
  try {
    return build();
  } catch (const Error& error) {
    if (error.place().empty()) throw;
    std::string place = file;
    for (const auto& [axis, index] : error.place()) {
      place +=
          fmt::format(", {} {}", axis, states.are_text() ? io::shown(states.text_of(index)) : states.spelled(index));
    }
    const std::string& cause = error.cause();
    const bool dead_end = cause.ends_with("sums to 0") || cause.ends_with("sums to 0, not 1");
    io::refuse(place, "{}{}", cause,
               dead_end                   ? ". If the state is absorbing, pass --absorb-dead-ends"
               : cause.ends_with("not 1") ? ". For counts, pass --normalize"
                                          : "");
  }
}

std::vector<std::int32_t> likeliest(const std::vector<double>& distribution) {
  Context cpu = Context::cpu({.threads = 1});
  std::vector<std::int32_t> states(std::min<Index>(states_shown, std::ssize(distribution)));
  top_k(cpu, view(distribution), view(states));
  return states;
}

Index row_of_entry(const SparseRows& matrix, Index entry) {
  return std::upper_bound(matrix.offsets.begin(), matrix.offsets.end(), entry) - matrix.offsets.begin() - 1;
}

ChainInput::ChainInput(Run& run, const ChainFlags& flags)
    : run_(run),
      options_(flags.options),
      file_(io::read_chain(flags.path, flags.as_lines, flags.text_ids, run.reading())) {
  options_.states = states().size();
}

std::vector<std::int32_t> ChainInput::states_in(const std::string& list, std::string_view flag) const {
  if (const auto whole = states().find(list)) return {*whole};
  io::Rows names(list, {',', io::Comments::none}, flag);
  if (!names.next()) io::refuse(flag, "names no state");
  std::vector<std::int32_t> found;
  for (const std::string_view name : names.fields()) {
    const auto state = states().find(name);
    if (!state) {
      io::refuse(flag, "{} is not a state: they run from {} to {}", io::shown(name), io::shown(states().spelled(0)),
                 io::shown(states().spelled(states().size() - 1)));
    }
    found.push_back(*state);
  }
  return found;
}

Chain ChainInput::build() {
  Context& ctx = run_.context();
  const io::EdgeFile& entries = file_.entries;
  if (!file_.dense.empty()) {
    return Chain::from_dense(ctx, *OnDevice<2>(ctx, view(file_.dense, {options_.states, options_.states})), options_);
  }
  return Chain::from_entries(ctx, *OnDevice<1>(ctx, entries.sources.view()), *OnDevice<1>(ctx, entries.targets.view()),
                             *OnDevice<1>(ctx, entries.weights.view()), options_);
}

void ChainInput::use_where_it_fits(const std::function<void(const Chain&)>& use) {
  run_.enter(Phase::prepare);
  const Index entries = std::ssize(file_.dense) + file_.entries.sources.size();
  run_.where_it_fits("chain", {JobKind::graph, static_cast<double>(entries)}, [&] {
    const Chain chain = with_state_names(file_.name, states(), [&] { return build(); });
    if (run_.context().backend() == Backend::cpu) file_ = {file_.name, file_.states};
    run_.enter(Phase::compute);
    use(chain);
  });
}

}  // namespace incerta::cli
