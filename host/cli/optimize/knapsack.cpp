#include <algorithm>
#include <memory>

#include "host/cli/framework/interruption.hpp"
#include "host/cli/framework/run.hpp"
#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"
#include "host/io/problems/knapsack_file.hpp"

namespace incerta::cli {
namespace {

struct KnapsackFlags {
  std::string path;
  io::KnapsackRequest request;
  bool unbounded = false;
  std::string method = "auto";
  std::string overweight = "repair";
  Index seed = 0;
  KnapsackOptions options;
};

// The first three are in the order of `KnapsackMethod`.
const std::vector<std::string> knapsack_methods{"auto", "exact", "genetic", "fractional"};

// Whole numbers stay exact, even beyond a double's digits.
template <class Number>
nlohmann::ordered_json in_own_units(Number amount, double scale) {
  return scale == 1 ? nlohmann::ordered_json(amount) : nlohmann::ordered_json(static_cast<double>(amount) / scale);
}

template <class Number>
void report_items(Run& run, const io::KnapsackFile& file, const std::vector<Number>& counts) {
  constexpr Index most_shown = 20;
  const Knapsack& knapsack = file.knapsack;
  run.enter(Phase::write);
  run.summary["counts"] = counts;
  std::vector<Index> taken;
  for (Index item = 0; item < std::ssize(counts); ++item) {
    if (counts[item] > 0) taken.push_back(item);
  }
  for (std::size_t k = 0; k < knapsack.capacities.size(); ++k) {
    Number used = 0;
    for (const Index item : taken)
      used += counts[item] * static_cast<Number>(knapsack.weights[k * counts.size() + item]);
    run.summary["used"].push_back(in_own_units(used, file.weight_scales[k]));
    run.summary["capacities"].push_back(in_own_units(knapsack.capacities[k], file.weight_scales[k]));
    run.say("{}: {} of {}", io::printable(file.capacity_names[k]), run.summary["used"].back().dump(),
            run.summary["capacities"].back().dump());
  }
  for (Index i = 0; i < std::min(std::ssize(taken), most_shown); ++i)
    run.say("{:>10.9g}  {}", static_cast<double>(counts[taken[i]]), io::printable(file.items[taken[i]]));
  if (std::ssize(taken) > most_shown) run.say("and {} more, which -o writes", std::ssize(taken) - most_shown);

  io::TableWriter* table = run.table();
  if (table == nullptr) return;
  using Count = std::conditional_t<std::is_integral_v<Number>, std::uint64_t, double>;
  const auto holds = std::is_integral_v<Number> ? io::Column::Holds::whole_numbers : io::Column::Holds::reals;
  table->start({io::text_column("name", file.items), {"count", holds}}, std::ssize(taken));
  table->add(std::ssize(taken), [&](Index row, io::Cells& cells) {
    cells << file.items[taken[row]] << static_cast<Count>(counts[taken[row]]);
  });
}

bool solve_cut(Run& run, const io::KnapsackFile& file) {
  const FractionalKnapsack result = solve_fractional(file.knapsack);
  run.summary = {{"method", "fractional"}, {"value", result.value / file.value_scale}, {"optimal", result.optimal}};
  for (std::size_t k = 0; k < result.prices.size(); ++k)
    run.summary["prices"].push_back(result.prices[k] * file.weight_scales[k] / file.value_scale);
  run.say("Value {:.12g}, {}", result.value / file.value_scale,
          result.optimal ? "the most that there can be if items may be cut" : "of amounts that may not fit");
  report_items(run, file, result.amounts);
  return result.optimal;
}

bool solve_whole(Run& run, const KnapsackFlags& flags, const io::KnapsackFile& file) {
  const Interruption interruption;
  const auto start = std::chrono::steady_clock::now();
  KnapsackOptions options = flags.options;
  options.method = chosen<KnapsackMethod>(flags.method, knapsack_methods);
  options.overweight = flags.overweight == "zero" ? Overweight::zero : Overweight::repair;
  options.seed = static_cast<std::uint64_t>(flags.seed);
  options.progress = [&](double /*share*/) {
    if (options.seconds)
      run.show_progress("searching", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
                                         *options.seconds);
    return !Interruption::has_come();
  };
  const KnapsackResult result = solve_knapsack(run.context(), file.knapsack, options);
  const double gap = static_cast<double>(result.upper_bound - result.value) /
                     static_cast<double>(std::max<Index>(1, result.upper_bound));
  run.summary = {{"method", knapsack_methods[static_cast<int>(result.method)]},
                 {"value", in_own_units(result.value, file.value_scale)},
                 {"optimal", result.optimal},
                 {"upper_bound", in_own_units(result.upper_bound, file.value_scale)},
                 {"gap", gap},
                 {"evaluations", result.evaluations}};
  if (result.optimal) {
    run.say("Value {}, which is optimal", run.summary["value"].dump());
  } else {
    run.say("Value {}, the best that the {} search found. It is {:.3g}% below the upper bound, {}",
            run.summary["value"].dump(), knapsack_methods[static_cast<int>(result.method)], 100 * gap,
            run.summary["upper_bound"].dump());
  }
  report_items(run, file, result.counts);
  return result.optimal || result.method != KnapsackMethod::exact;
}

Exit run_knapsack(const KnapsackFlags& flags, const CommonFlags& common) {
  Run run(common);
  io::KnapsackFile file = io::read_knapsack(flags.path, flags.request, run.reading());
  if (file.items.empty()) io::refuse(flags.path, "has no items");
  if (flags.unbounded && !file.knapsack.counts.empty())
    io::refuse("--unbounded", "{} has a count for each item", flags.path);
  if (flags.unbounded) file.knapsack.counts.assign(file.items.size(), Knapsack::unbounded);
  run.enter(Phase::compute);
  bool finished = true;
  try {
    finished = flags.method == "fractional" ? solve_cut(run, file) : solve_whole(run, flags, file);
  } catch (const Error& error) {
    if (error.place().empty()) throw;
    io::refuse(flags.path, "{} at item {}", error.cause(), io::shown(file.items.at(error.place()[0].index)));
  }
  if (!finished)
    run.notice(flags.method == "fractional" ? "the simplex method stopped short of the optimum"
                                            : "the exact search was stopped before it had proved its answer");
  run.finish();
  return finished ? Exit::success : Exit::not_converged;
}

}  // namespace

Command knapsack_command() {
  const auto flags = std::make_shared<KnapsackFlags>();
  return {"knapsack",
          "Choose the most valuable items that fit",
          Writes::table,
          {{"ITEMS", InputPath{&flags->path},
            "A table with name, value, weight and perhaps count; or a benchmark's layout"},
           {"--capacity", RepeatedWord{&flags->request.capacities},
            "Of the column weight, or of another as volume=2.5; repeat it for several"},
           {"--value", &flags->request.value_column, "The column to maximise (default value, profit or price)"},
           {"--unbounded", &flags->unbounded, "There is any number of each item"},
           {"--instance", &flags->request.instance, "Which of an OR-Library file's problems, from 1"},
           {"--method", Choice{&flags->method, knapsack_methods},
            "auto is exact where that is feasible, and otherwise genetic"},
           {"--overweight", Choice{&flags->overweight, {"repair", "zero"}},
            "An overweight genome is repaired (default), or scores zero"},
           {"--seconds", &flags->options.seconds, "Stop after this long"},
           {"--evaluations", &flags->options.evaluations, "Stop a genetic search after this many (default a million)"},
           {"--seed", &flags->seed, "Without --seconds, the same seed gives the same answer (default 0)"}},
          [flags](const CommonFlags& common) { return run_knapsack(*flags, common); }};
}

}  // namespace incerta::cli
