#include "host/cli/markov/chain_flags.hpp"

namespace incerta::cli {
namespace {

struct AdvanceFlags {
  ChainFlags chain;
  Index steps = 1;
  std::string from;
  std::string initial;
  std::string initial_sets;
};

std::vector<io::NodeWeights> starts_of(Run& run, const AdvanceFlags& flags, const io::NodeIds& states) {
  std::vector<io::NodeWeights> starts;
  if (flags.from.empty()) {
    starts =
        io::read_node_weights(flags.initial + flags.initial_sets, states,
                              {.named = !flags.initial_sets.empty(), .noun = "a state"}, run.reading().secondary());
    if (!flags.initial.empty()) starts[0].name = "initial";
    return starts;
  }
  for (const std::int32_t state : io::find_states(states, flags.from, "from"))
    starts.push_back({states.spelled(state), {{state, 1}}});
  return starts;
}

void show_distributions(Run& run, const std::vector<io::NodeWeights>& starts, const io::NodeIds& states,
                        const std::vector<double>& values, bool json) {
  const Index count = states.size();
  if (io::TableWriter* table = run.table()) {
    table->start(
        {io::text_column("start", std::ssize(starts), [&](Index i) -> std::string_view { return starts[i].name; }),
         id_column("state", states),
         {"probability"}},
        std::ssize(values));
    table->add(std::ssize(values), [&](Index at, io::Cells& cells) {
      cells << starts[at / count].name << Id{states, at % count} << values[at];
    });
  }
  for (Index start = 0; start < std::ssize(starts); ++start) {
    const std::vector<double> distribution(values.begin() + start * count, values.begin() + (start + 1) * count);
    if (json) {
      run.summary["distributions"].push_back({{"start", starts[start].name}, {"probabilities", distribution}});
    } else if (start < states_shown) {
      run.say("From {}{}:", io::printable(starts[start].name), count > states_shown ? ", the likeliest states" : "");
      for (const std::int32_t state : likeliest(distribution))
        run.say("{:>16}  {:.6g}", Id{states, state}.printed(), distribution[state]);
    }
  }
  if (json) run.summary["state_names"] = names_of(states);
}

Exit run_advance(const AdvanceFlags& flags, const CommonFlags& common) {
  if (!flags.from.empty() + !flags.initial.empty() + !flags.initial_sets.empty() != 1)
    refuse_usage("say where the chain starts, with one of --from, --initial and --initial-sets");
  if (flags.steps < 0) refuse_value("--steps", "cannot be negative");
  Run run(common);
  io::ChainFile file = flags.chain.read(run);
  const io::NodeIds& states = file.ids();
  const std::vector<io::NodeWeights> starts = starts_of(run, flags, states);
  std::vector<double> values;
  run.with_cpu_fallback("chain", file.job(), [&] {
    const Chain chain = file.build(run.context());
    run.enter(Phase::compute);
    values = io::advance_from(run.context(), chain, starts, flags.steps, run.progress("stepping"));
  });

  run.enter(Phase::write);
  run.summary = {{"states", states.size()}, {"steps", flags.steps}};
  run.say("After {} step(s) of a chain of {} states, on {}", flags.steps, states.size(), run.context().description());
  show_distributions(run, starts, states, values, common.json);
  run.finish();
  return Exit::success;
}

}  // namespace

Command advance_command() {
  const auto flags = std::make_shared<AdvanceFlags>();
  const std::vector<Flag> own{
      {"--steps", &flags->steps, "How many steps to take (default 1)"},
      {"--from", &flags->from, "States, with commas between: a distribution starts in each"},
      {"--initial", InputPath{&flags->initial}, "Lines of \"state weight\": one distribution to start from"},
      {"--initial-sets", InputPath{&flags->initial_sets},
       "Lines of \"set state weight\": a distribution for each set"}};
  return {.name = "advance",
          .help = "Find a Markov chain's distribution after some steps",
          .writes = Writes::table,
          .flags = joined({flags->chain.table(), own}),
          .run = [flags](const CommonFlags& common) { return run_advance(*flags, common); }};
}

}  // namespace incerta::cli
