#include "host/cli/markov/chain_flags.hpp"

namespace incerta::cli {
namespace {

struct SimulateFlags {
  ChainFlags chain;
  std::string from;
  io::PathOptions options;
};

constexpr Index paths_shown = 5;

// Takes batches of paths to the output table and the summary.
class PathPrinter {
 public:
  PathPrinter(Run& run, const io::NodeIds& states, Index starts, const io::PathOptions& options)
      : run_(run), states_(states), starts_(starts), options_(options), endings_(states.size()) {}

  [[nodiscard]] Index done() const { return done_; }

  void add(const View<const std::int32_t, 2>& visited) {
    run_.enter(Phase::write);
    const Index length = visited.shape[1];
    if (io::TableWriter* table = run_.table()) {
      constexpr auto whole = io::Column::Holds::whole_numbers;
      if (done_ == 0)
        table->start({{"path", whole}, {"step", whole}, id_column("state", states_)},
                     starts_ * options_.paths * length);
      table->add(visited.size(), [&](Index at, io::Cells& cells) {
        cells << static_cast<std::uint64_t>(done_ + at / length + 1) << static_cast<std::uint64_t>(at % length)
              << Id{states_, visited.data[at]};
      });
    }
    for (Index path = 0; path < visited.shape[0]; ++path) {
      ++endings_[visited(path, length - 1)];
      ++done_;
      if (done_ > paths_shown) continue;
      std::string line;
      for (Index step = 0; step < std::min(length, states_shown); ++step)
        line.append(" ").append(Id{states_, visited(path, step)}.printed());
      run_.say("Path {}:{}{}", done_, line, length > states_shown ? " ..." : "");
    }
    run_.enter(Phase::compute);
  }

  void summarize() {
    run_.summary = {{"paths", done_}, {"steps", options_.steps}};
    run_.say("Where the {} path(s) end most often:", done_);
    for (const std::int32_t state : likeliest(endings_)) {
      if (endings_[state] == 0) break;
      const double share = endings_[state] / static_cast<double>(done_);
      run_.summary["endings"].push_back({{"state", Id{states_, state}.json()}, {"share", share}});
      run_.say("{:>16}  {:.6g}", Id{states_, state}.printed(), share);
    }
  }

 private:
  Run& run_;
  const io::NodeIds& states_;
  Index starts_;
  const io::PathOptions& options_;
  Index done_ = 0;
  std::vector<double> endings_;
};

Exit run_simulate(const SimulateFlags& flags, const CommonFlags& common) {
  if (flags.from.empty()) refuse_usage("say where the paths start, with --from");
  Run run(common);
  io::ChainFile file = flags.chain.read(run);
  const std::vector<std::int32_t> starts = io::find_states(file.ids(), flags.from, "from");
  io::PathOptions options = flags.options;
  options.progress = run.progress("walking");
  PathPrinter printer(run, file.ids(), std::ssize(starts), options);
  run.with_cpu_fallback("chain", file.job(), [&] {
    const Chain chain = file.build(run.context());
    run.enter(Phase::compute);
    options.first_path = printer.done();
    io::simulate_from(
        run.context(), chain, starts, [&](Index /*first_path*/, const auto& visited) { printer.add(visited); },
        options);
  });
  printer.summarize();
  run.finish();
  return Exit::success;
}

}  // namespace

Command simulate_command() {
  const auto flags = std::make_shared<SimulateFlags>();
  const std::vector<Flag> own{{"--from", &flags->from, "States, with commas between, where paths start"},
                              {"--steps", &flags->options.steps, "The steps in each path (default 10)"},
                              {"--paths", &flags->options.paths, "The paths from each start (default 1)"},
                              {"--seed", &flags->options.seed, "The same seed gives the same paths (default 0)"}};
  return {.name = "simulate",
          .help = "Draw paths of a Markov chain",
          .writes = Writes::table,
          .flags = joined({flags->chain.table(), own}),
          .run = [flags](const CommonFlags& common) { return run_simulate(*flags, common); }};
}

}  // namespace incerta::cli
