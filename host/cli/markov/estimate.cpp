#include "host/cli/framework/shared_flags.hpp"
#include "host/cli/markov/chain_flags.hpp"

namespace incerta::cli {
namespace {

struct EstimateFlags {
  std::string path;
  io::SequenceOptions options;
  OrderFlag order;
  CaseFlag letter_case;
};

Exit run_estimate(const EstimateFlags& flags, const CommonFlags& common) {
  Run run(common);
  io::SequenceOptions options = flags.options;
  options.letter_case = flags.letter_case.value();
  options.order = flags.order.value();
  const io::EstimatedChain chain = io::estimate_chain(run.context(), flags.path, options, run.reading());

  run.enter(Phase::write);
  const io::NodeIds& states = chain.ids;
  const SparseRows& steps = chain.transitions();
  const Index entries = std::ssize(steps.values);
  if (io::TableWriter* table = run.table()) {
    table->start({id_column("from", states), id_column("to", states), {"probability"}}, entries);
    table->add(entries, [&](Index at, io::Cells& cells) {
      cells << Id{states, row_of_entry(steps, at)} << Id{states, steps.columns[at]} << steps.values[at];
    });
  }
  run.summary = {{"states", states.size()}, {"sequences", chain.sequences}, {"steps", chain.steps}};
  run.say("A chain of {} states, from {} steps in {} sequence(s)", states.size(), chain.steps, chain.sequences);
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
      {"--column", &flags->options.column, "For a table with a row per observation: the heading of the states"},
      {"--by", &flags->options.by, "The column that names each row's sequence, or none"},
      flags->order.flag(),
      flags->letter_case.flag(),
      absorb_flag(flags->options.absorb_dead_ends)};
  return {.name = "estimate",
          .help = "Estimate a Markov chain from observed sequences",
          .writes = Writes::table,
          .flags = own,
          .run = [flags](const CommonFlags& common) { return run_estimate(*flags, common); }};
}

}  // namespace incerta::cli
