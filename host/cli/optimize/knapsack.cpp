#include "host/cli/framework/interruption.hpp"
#include "host/cli/framework/run.hpp"
#include "incerta/io/problems.hpp"

namespace incerta::cli {
namespace {

struct KnapsackFlags {
  std::string path;
  io::KnapsackFileOptions file;
  std::string method = "auto";
  std::string overweight = "repair";
  KnapsackOptions options;
};

// The first three methods are in the order of `KnapsackMethod`.
const std::vector<std::string> knapsack_methods{"auto", "exact", "genetic", "fractional"};

// Whole numbers stay exact, even beyond a double's digits.
template <class Number>
Json in_own_units(Number amount, double scale) {
  return scale == 1 ? Json(amount) : Json(static_cast<double>(amount) / scale);
}

template <class Number>
void show_items(Run& run, const io::KnapsackFile& file, const std::vector<Number>& counts) {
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
    const Json amount = in_own_units(used, file.weight_scales[k]);
    const Json capacity = in_own_units(knapsack.capacities[k], file.weight_scales[k]);
    run.summary["used"].push_back(amount);
    run.summary["capacities"].push_back(capacity);
    run.say("{}: {} of {}", io::printable(file.capacity_names[k]), amount.dump(), capacity.dump());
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

bool solve_in_fractions(Run& run, const io::KnapsackFile& file) {
  const FractionalKnapsack result = io::solve_fractional(file);
  run.summary = {{"method", "fractional"}, {"value", result.value / file.value_scale}, {"optimal", result.optimal}};
  for (std::size_t k = 0; k < result.prices.size(); ++k)
    run.summary["prices"].push_back(result.prices[k] * file.weight_scales[k] / file.value_scale);
  run.say("Value {:.12g}, {}", result.value / file.value_scale,
          result.optimal ? "the most that there can be if items may be cut" : "of amounts that may not fit");
  show_items(run, file, result.amounts);
  return result.optimal;
}

bool solve_whole(Run& run, const KnapsackFlags& flags, const io::KnapsackFile& file) {
  const Interruption interruption;
  KnapsackOptions options = flags.options;
  options.method = chosen<KnapsackMethod>(flags.method, knapsack_methods);
  options.overweight = flags.overweight == "zero" ? Overweight::zero : Overweight::repair;
  options.progress = run.progress("searching");
  const KnapsackResult result = io::solve_knapsack(run.context(), file, options);
  const Json value = in_own_units(result.value, file.value_scale);
  const Json upper_bound = in_own_units(result.upper_bound, file.value_scale);
  const double gap = static_cast<double>(result.upper_bound - result.value) /
                     static_cast<double>(std::max<Index>(1, result.upper_bound));
  run.summary = {{"method", knapsack_methods[static_cast<int>(result.method)]},
                 {"value", value},
                 {"optimal", result.optimal},
                 {"upper_bound", upper_bound},
                 {"gap", gap},
                 {"evaluations", result.evaluations}};
  if (result.optimal) {
    run.say("Value {}, which is optimal", value.dump());
  } else {
    run.say("Value {}, the best that the {} search found. It is {:.3g}% below the upper bound, {}", value.dump(),
            knapsack_methods[static_cast<int>(result.method)], 100 * gap, upper_bound.dump());
  }
  show_items(run, file, result.counts);
  return result.optimal || result.method != KnapsackMethod::exact;
}

Exit run_knapsack(const KnapsackFlags& flags, const CommonFlags& common) {
  Run run(common);
  const io::KnapsackFile file = io::read_knapsack(flags.path, flags.file, run.reading());
  run.enter(Phase::compute);
  const bool finished = flags.method == "fractional" ? solve_in_fractions(run, file) : solve_whole(run, flags, file);
  if (!finished)
    run.notice(flags.method == "fractional" ? "the simplex method stopped short of the optimum"
                                            : "the exact search was stopped before it had proved its answer");
  run.finish();
  return finished ? Exit::success : Exit::not_converged;
}

}  // namespace

Command knapsack_command() {
  const auto flags = std::make_shared<KnapsackFlags>();
  return {
      .name = "knapsack",
      .help = "Choose the most valuable items that fit",
      .writes = Writes::table,
      .flags = {{"ITEMS", InputPath{&flags->path},
                 "A table with name, value, weight and perhaps count; or a benchmark's layout"},
                {"--capacity", RepeatedWord{&flags->file.capacities},
                 "Of the column weight, or of another as volume=2.5; repeat it for several"},
                {"--value", &flags->file.value_column, "The column to maximise (default value, profit or price)"},
                {"--unbounded", &flags->file.unbounded, "There is any number of each item"},
                {"--instance", &flags->file.instance, "Which of an OR-Library file's problems, from 1"},
                {"--method", Choice{&flags->method, knapsack_methods},
                 "auto is exact where that is feasible, and otherwise genetic"},
                {"--overweight", Choice{&flags->overweight, {"repair", "zero"}},
                 "An overweight genome is repaired (default), or scores zero"},
                {"--seconds", &flags->options.seconds, "Stop after this long"},
                {"--evaluations", &flags->options.evaluations,
                 "Stop a genetic search after this many (default a million)"},
                {"--seed", &flags->options.seed, "Without --seconds, the same seed gives the same answer (default 0)"}},
      .run = [flags](const CommonFlags& common) { return run_knapsack(*flags, common); }};
}

}  // namespace incerta::cli
