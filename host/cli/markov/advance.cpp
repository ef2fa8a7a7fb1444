#include <memory>
#include <numeric>

#include "host/cli/framework/ids.hpp"
#include "host/cli/markov/chain_input.hpp"
#include "host/io/graph/node_tables.hpp"

namespace incerta::cli {
namespace {

struct AdvanceFlags {
  ChainFlags chain;
  Index steps = 1;
  std::string from;
  std::string initial;
  std::string initial_sets;
};

std::vector<io::NodeWeights> starts_of(Run& run, const AdvanceFlags& flags, const ChainInput& input) {
  if (flags.from.empty()) {
    return io::read_node_weights(flags.initial + flags.initial_sets, input.states(), !flags.initial_sets.empty(),
                                 "a state", run.reading().secondary());
  }
  std::vector<io::NodeWeights> starts;
  for (const std::int32_t state : input.states_in(flags.from, "--from"))
    starts.push_back({input.states().spelled(state), {{state, 1}}});
  return starts;
}

void report(Run& run, const std::vector<io::NodeWeights>& starts, const io::NodeIds& states,
            const std::vector<double>& values, bool json) {
  const Index count = states.size();
  if (io::TableWriter* table = run.table()) {
    table->start({text_column(
                      "start", std::ssize(starts), [&](Index i) -> auto& { return starts[i].name; }),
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
  if (!flags.from.empty() + !flags.initial.empty() + !flags.initial_sets.empty() != 1) {
    throw UsageError("say where the chain starts, with one of --from, --initial and --initial-sets");
  }
  if (flags.steps < 0) io::refuse("--steps", "cannot be negative");
  Run run(common);
  ChainInput input(run, flags.chain);
  std::vector<io::NodeWeights> starts = starts_of(run, flags, input);
  if (!flags.initial.empty()) starts[0].name = "initial";
  const Shape<2> shape{std::ssize(starts), input.states().size()};
  std::vector<double> values(shape[0] * shape[1]);
  const View<double, 2> before(values.data(), shape);
  for (Index start = 0; start < shape[0]; ++start) {
    double total = 0;
    for (const auto& [state, weight] : starts[start].entries) total += weight;
    for (const auto& [state, weight] : starts[start].entries) before(start, state) += weight / total;
  }

  input.use_where_it_fits([&](const Chain& chain) {
    const Array<double, 2> distributions = upload(run.context(), before);
    advance(run.context(), chain, distributions, flags.steps, distributions, [&](double share) {
      run.show_progress("stepping", share);
      return true;
    });
    copy(run.context(), distributions, before);
  });
  run.enter(Phase::write);
  run.summary = {{"states", shape[1]}, {"steps", flags.steps}};
  run.say("After {} step(s) of a chain of {} states, on {}", flags.steps, shape[1], run.context().description());
  report(run, starts, input.states(), values, common.json);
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
  return {"advance", "Find a Markov chain's distribution after some steps", Writes::table,
          joined({flags->chain.table(), own}),
          [flags](const CommonFlags& common) { return run_advance(*flags, common); }};
}

}  // namespace incerta::cli
