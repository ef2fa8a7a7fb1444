#include <cmath>

#include "host/calibration/ranking.hpp"
#include "host/core/arguments.hpp"
#include "host/core/host_copies.hpp"
#include "incerta/calibration.hpp"

namespace incerta {

double auroc(Context& ctx, const Input<1>& scores, const Input<1>& positives) {
  const Index points = scores.size();
  require_numbers(ctx, "positives", positives, points);
  const auto [order, falling] = Ranking(ctx, scores);
  const OnHost flags = OnHost::numbers(ctx, positives);

  // Each negative is outranked by the positives above it, and by half of those that tie with it.
  double above = 0;
  double wins = 0;
  for (Index first = 0, end = 0; first < points; first = end) {
    double tied = 0;
    for (; end == first || (end < points && falling[end] == falling[first]); ++end) {
      const double flag = load_number(flags.vector(), order[end]);
      if (std::isnan(falling[end]) || (flag != 0 && flag != 1))
        throw Error(ErrorCode::invalid_data, "a score is NaN, or a flag is neither 0 nor 1", {{"point", order[end]}});
      tied += flag;
    }
    wins += (static_cast<double>(end - first) - tied) * (above + tied / 2);
    above += tied;
  }
  const double negatives = static_cast<double>(points) - above;
  require(above > 0 && negatives > 0, "an AUROC needs both positive and negative points");
  return wins / (above * negatives);
}

}  // namespace incerta
