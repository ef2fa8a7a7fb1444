#include <memory>

#include "host/cli/framework/ids.hpp"
#include "host/cli/markov/chain_input.hpp"

namespace incerta::cli {
namespace {

struct SimulateFlags {
  ChainFlags chain;
  std::string from;
  Index steps = 10;
  Index paths = 1;
  Index seed = 0;
};

constexpr Index paths_shown = 5;

// Takes batches of paths to the output table and the summary.
class PathReport {
 public:
  PathReport(Run& run, const io::NodeIds& states, Index paths, Index length)
      : run_(run), states_(states), paths_(paths), length_(length), endings_(states.size()) {
    constexpr auto whole = io::Column::Holds::whole_numbers;
    if (run.table() != nullptr)
      run.table()->start({{"path", whole}, {"step", whole}, id_column("state", states)}, paths * length);
  }

  [[nodiscard]] Index done() const { return done_; }

  void add(const std::vector<std::int32_t>& visited) {
    run_.enter(Phase::write);
    if (run_.table() != nullptr) {
      run_.table()->add(std::ssize(visited), [&](Index at, io::Cells& cells) {
        cells << static_cast<std::uint64_t>(done_ + at / length_ + 1) << static_cast<std::uint64_t>(at % length_)
              << Id{states_, visited[at]};
      });
    }
    for (Index first = 0; first < std::ssize(visited); first += length_, ++done_) {
      ++endings_[visited[first + length_ - 1]];
      if (done_ >= paths_shown) continue;
      std::string line;
      for (Index step = 0; step < std::min(length_, states_shown); ++step)
        line.append(" ").append(Id{states_, visited[first + step]}.printed());
      run_.say("Path {}:{}{}", done_ + 1, line, length_ > states_shown ? " ..." : "");
    }
  }

  void summarize() {
    run_.summary = {{"paths", paths_}, {"steps", length_ - 1}};
    run_.say("Where the {} path(s) end most often:", paths_);
    for (const std::int32_t state : likeliest(endings_)) {
      if (endings_[state] == 0) break;
      const double share = endings_[state] / static_cast<double>(paths_);
      run_.summary["endings"].push_back({{"state", Id{states_, state}.json()}, {"share", share}});
      run_.say("{:>16}  {:.6g}", Id{states_, state}.printed(), share);
    }
  }

 private:
  Run& run_;
  const io::NodeIds& states_;
  Index paths_;
  Index length_;
  Index done_ = 0;
  std::vector<double> endings_;
};

Exit run_simulate(const SimulateFlags& flags, const CommonFlags& common) {
  constexpr Index most = 1'000'000'000;
  constexpr Index visits_at_once = Index{1} << 24;
  if (flags.from.empty()) throw UsageError("say where the paths start, with --from");
  if (flags.steps < 0 || flags.steps > most) io::refuse("--steps", "must be from 0 to {}", most);
  if (flags.paths < 1 || flags.paths > most) io::refuse("--paths", "must be from 1 to {}", most);
  Run run(common);
  ChainInput input(run, flags.chain);
  const std::vector<std::int32_t> from = input.states_in(flags.from, "--from");
  const Index paths = flags.paths * std::ssize(from);
  const Index length = flags.steps + 1;
  if (paths > most) io::refuse("--paths", "there may be at most {} from all the starts together", most);
  PathReport report(run, input.states(), paths, length);

  input.use_where_it_fits([&](const Chain& chain) {
    Context& ctx = run.context();
    while (report.done() < paths) {
      run.enter(Phase::compute);
      std::vector<std::int32_t> starts(std::clamp<Index>(visits_at_once / length, 1, paths - report.done()));
      for (Index i = 0; i < std::ssize(starts); ++i) starts[i] = from[(report.done() + i) / flags.paths];
      const Array<std::int32_t, 2> visited(ctx, {std::ssize(starts), length});
      simulate(ctx, chain, *on_device(ctx, starts), visited, {static_cast<std::uint64_t>(flags.seed), report.done()});
      report.add(download(ctx, visited));
      run.show_progress("walking", static_cast<double>(report.done()) / static_cast<double>(paths));
    }
  });
  report.summarize();
  run.finish();
  return Exit::success;
}

}  // namespace

Command simulate_command() {
  const auto flags = std::make_shared<SimulateFlags>();
  const std::vector<Flag> own{{"--from", &flags->from, "States, with commas between, where paths start"},
                              {"--steps", &flags->steps, "The steps in each path (default 10)"},
                              {"--paths", &flags->paths, "The paths from each start (default 1)"},
                              {"--seed", &flags->seed, "The same seed gives the same paths (default 0)"}};
  return {"simulate", "Draw paths of a Markov chain", Writes::table, joined({flags->chain.table(), own}),
          [flags](const CommonFlags& common) { return run_simulate(*flags, common); }};
}

}  // namespace incerta::cli
