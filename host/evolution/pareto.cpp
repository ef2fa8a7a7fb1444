#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "host/core/arguments.hpp"
#include "host/core/host_copies.hpp"
#include "host/evolution/fronts.hpp"

namespace incerta {
namespace {

// The area that some points dominate within (0, 0), as they arrive. It keeps the steps that none dominates.
class Staircase {
 public:
  [[nodiscard]] double area() const { return area_; }

  void add(double x, double y) {
    auto next = steps_.lower_bound(x);
    double ceiling = next == steps_.begin() ? 0 : std::prev(next)->second;
    if (ceiling <= y || (next != steps_.end() && next->first == x && next->second <= y)) return;
    double from = x;
    for (; next != steps_.end() && next->second >= y; next = steps_.erase(next)) {
      area_ += (next->first - from) * (ceiling - y);
      from = next->first;
      ceiling = next->second;
    }
    area_ += ((next == steps_.end() ? 0 : next->first) - from) * (ceiling - y);
    steps_.emplace_hint(next, x, y);
  }

 private:
  std::map<double, double> steps_;
  double area_ = 0;
};

double cost_of(Goal goal, double value) { return goal == Goal::minimize ? value : -value; }

}  // namespace

void rank_fronts(Context& ctx, const Input<2>& objectives, const std::vector<Goal>& goals,
                 const View<std::int32_t>& fronts, const Output<1>& crowding, const Input<1>& violations) {
  const Index count = objectives.shape[0];
  require_between("the number of objectives", std::ssize(goals), 1, most_objectives);
  require_between("the number of individuals", count, 0, INT32_MAX);
  require_input(ctx, "objectives", objectives, {count, std::ssize(goals)});
  require_view(ctx, "fronts", fronts, {count});
  require_output(ctx, "crowding", crowding, {count});
  if (!is_left_out(violations)) require_numbers(ctx, "violations", violations, count);
  const OnHost values = OnHost::reals(ctx, objectives);
  const OnHost broken = violations.given() ? OnHost::numbers(ctx, violations) : OnHost();

  FrontRanker ranker(std::ssize(goals));
  ranker.start(count);
  std::vector<double> costs(goals.size());
  for (Index i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < goals.size(); ++k) costs[k] = cost_of(goals[k], load_real(values.matrix(), i, k));
    ranker.add(static_cast<std::uint32_t>(i), costs.data(), violations.given() ? load_number(broken.vector(), i) : 0);
  }
  std::vector<std::int32_t> numbers(count);
  std::vector<double> distances(crowding.given() ? count : 0);
  for (const RankedIndividual& ranked : ranker.best(ctx, count)) {
    numbers[ranked.individual] = ranked.front;
    if (crowding.given()) distances[ranked.individual] = ranked.crowding;
  }
  copy(ctx, view(numbers), fronts);
  if (crowding.given()) write_output(ctx, distances, crowding);
}

// A sweep along the last objective. Two objectives are treated as three, of which the last is 1 from its reference.
double hypervolume(Context& ctx, const Input<2>& objectives, const std::vector<Goal>& goals,
                   const std::vector<double>& reference) {
  require_between("the number of objectives of a hypervolume", std::ssize(goals), 2, 3);
  require_input(ctx, "objectives", objectives, {objectives.shape[0], std::ssize(goals)});
  require(reference.size() == goals.size(), "the reference needs a value for each objective");
  for (const double value : reference) require_between("the reference", value, -1e100, 1e100);
  const OnHost values = OnHost::reals(ctx, objectives);
  std::vector<std::array<double, 3>> points;
  for (Index i = 0; i < objectives.shape[0]; ++i) {
    std::array<double, 3> point{-1, -1, -1};
    for (std::size_t k = 0; k < goals.size(); ++k)
      point[(k + 1) % 3] = cost_of(goals[k], load_real(values.matrix(), i, k) - reference[k]);
    if (!std::ranges::all_of(point, [](double cost) { return cost < 0; })) continue;
    if (std::ranges::min(point) == -infinity) return infinity;
    points.push_back(point);
  }
  std::sort(points.begin(), points.end());
  Staircase stairs;
  double volume = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    stairs.add(points[i][1], points[i][2]);
    volume += stairs.area() * ((i + 1 < points.size() ? points[i + 1][0] : 0) - points[i][0]);
  }
  return volume;
}

}  // namespace incerta
