#include <memory>

#include "host/cli/framework/ids.hpp"
#include "host/cli/markov/chain_input.hpp"
#include "host/cli/models/table_input.hpp"
#include "host/io/markov/sequences.hpp"

namespace incerta::cli {
namespace {

struct EstimateFlags {
  std::string path;
  io::SequenceOptions reading;
  OrderFlag order;
  CaseFlag letter_case;
  ChainOptions options;
};

Exit run_estimate(EstimateFlags flags, const CommonFlags& common) {
  Run run(common);
  flags.reading.letter_case = flags.letter_case.value();
  flags.reading.order = flags.order.value();
  const io::Sequences sequences = io::read_sequences(flags.path, flags.reading, run.reading());
  const io::NodeIds& states = sequences.states;
  run.enter(Phase::compute);
  Context& ctx = run.context();
  const Chain chain = with_state_names(flags.path, states, [&] {
    return Chain::estimate(ctx, *on_device(ctx, sequences.observed), *on_device(ctx, sequences.offsets), flags.options);
  });

  run.enter(Phase::write);
  const SparseRows& steps = chain.transitions();
  const Index entries = std::ssize(steps.values);
  if (io::TableWriter* table = run.table()) {
    table->start({id_column("from", states), id_column("to", states), {"probability"}}, entries);
    table->add(entries, [&](Index at, io::Cells& cells) {
      cells << Id{states, row_of_entry(steps, at)} << Id{states, steps.columns[at]} << steps.values[at];
    });
  }
  const Index count = std::ssize(sequences.offsets) - 1;
  const Index seen = std::ssize(sequences.observed) - count;
  run.summary = {{"states", states.size()}, {"sequences", count}, {"steps", seen}};
  run.say("A chain of {} states, from {} steps in {} sequence(s)", states.size(), seen, count);
  run.say("{:>16}  {:>16}  probability", "from", "to");
  for (Index at = 0; at < (common.json ? entries : std::min(entries, states_shown)); ++at) {
    const Id from{states, row_of_entry(steps, at)};
    const Id to{states, steps.columns[at]};
    run.summary["transitions"].push_back({{"from", from.json()}, {"to", to.json()}, {"probability", steps.values[at]}});
    run.say("{:>16}  {:>16}  {:.6g}", from.printed(), to.printed(), steps.values[at]);
  }
  if (entries > states_shown) run.say("and {} more, which -o writes", entries - states_shown);
  run.finish();
  return Exit::success;
}

}  // namespace

Command estimate_command() {
  const auto flags = std::make_shared<EstimateFlags>();
  const std::vector<Flag> own{
      {"SEQUENCES", InputPath{&flags->path}, "A sequence of states on each line, or one sequence down the file"},
      {"--column", &flags->reading.column, "For a table with a row per observation: the heading of the states"},
      {"--by", &flags->reading.by, "The column that names each row's sequence, or none"},
      flags->order.flag(),
      flags->letter_case.flag(),
      absorb_flag(flags->options)};
  return {"estimate", "Estimate a Markov chain from observed sequences", Writes::table, own,
          [flags](const CommonFlags& common) { return run_estimate(*flags, common); }};
}

}  // namespace incerta::cli
