#include "kernels/calibration/class_scores.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "kernels/core/memory.hpp"

namespace incerta {
namespace {

constexpr Index most_bins = 10'000;

void add_bins(std::span<const Calibration::Bin> from, std::vector<Calibration::Bin>& into) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    Calibration::Bin& bin = into[i % into.size()];
    bin.points += from[i].points;
    bin.correct += from[i].correct;
    bin.confidence_sum += from[i].confidence_sum;
  }
}

template <class Backend>
void add_tile(Backend backend, const Input<2>& probabilities, const Input<1>& labels, FaultSink faults,
              Calibration& calibration) {
  const Index points = labels.size();
  const Index bins = std::ssize(calibration.bins);
  const Index chunk_points = std::max<Index>(256, 4 * bins);
  const Index chunks = ceil_div(points, chunk_points);
  Scratch::Frame frame(backend.scratch);
  auto* scores = frame.take<PointScore>(points);
  auto* sums = frame.take<ScoreSums>(chunks);
  const View<Calibration::Bin, 2> chunk_bins(frame.take<Calibration::Bin>(chunks * bins), {chunks, bins});
  set_zero(backend, sums, chunks);
  set_zero(backend, chunk_bins.data, chunk_bins.size());
  for_each_index(backend, points,
                 ScorePoint{.probabilities = probabilities, .labels = labels, .scores = scores, .faults = faults}, 256);
  for_each_index(
      backend, chunks,
      BinScores{.scores = scores, .points = points, .chunk_points = chunk_points, .bins = chunk_bins, .sums = sums},
      16);

  std::vector<Calibration::Bin> host_bins(static_cast<std::size_t>(chunk_bins.size()));
  std::vector<ScoreSums> host_sums(static_cast<std::size_t>(chunks));
  copy_values(backend, chunk_bins.data, host_bins.data(), chunk_bins.size());
  copy_values(backend, sums, host_sums.data(), chunks);
  wait(backend);
  add_bins(host_bins, calibration.bins);
  for (const auto [nll, brier] : host_sums) {
    calibration.nll_sum += nll;
    calibration.brier_sum += brier;
  }
}

}  // namespace

Calibration measure_calibration(Context& ctx, const Input<2>& probabilities, const Input<1>& labels,
                                const CalibrationOptions& options) {
  constexpr Index tile_points = Index{1} << 20;
  const Index points = probabilities.shape[0];
  require_input(ctx, "probabilities", probabilities, probabilities.shape);
  require_input(ctx, "labels", labels, {points}, Holds::integers);
  require_between("bins", options.bins, 1, most_bins);

  Calibration calibration{std::vector<Calibration::Bin>(static_cast<std::size_t>(options.bins))};
  const FaultCheck check(ctx, Checks::immediate);
  dispatch(ctx, [&](auto backend) {
    for (Index tile = 0; tile < ceil_div(points, tile_points); ++tile) {
      const auto [first, count] = piece_of(points, tile_points, tile);
      add_tile(backend, probabilities.slice(0, first, count), labels.slice(0, first, count),
               check.sink().shifted(first, 0), calibration);
    }
  });
  check.verify();
  return calibration;
}

void Calibration::merge(const Calibration& other) {
  if (other.bins.empty()) return;
  if (bins.empty()) bins.resize(other.bins.size());
  require(bins.size() == other.bins.size(), "calibrations with different bins cannot merge");
  add_bins(other.bins, bins);
  nll_sum += other.nll_sum;
  brier_sum += other.brier_sum;
}

Index Calibration::points() const {
  Index sum = 0;
  for (const Bin& bin : bins) sum += bin.points;
  return sum;
}

double Calibration::accuracy() const {
  Index correct = 0;
  for (const Bin& bin : bins) correct += bin.correct;
  return static_cast<double>(correct) / static_cast<double>(points());
}

double Calibration::ece() const {
  double gaps = 0;
  for (const Bin& bin : bins) gaps += std::fabs(static_cast<double>(bin.correct) - bin.confidence_sum);
  return gaps / static_cast<double>(points());
}

double Calibration::nll() const { return nll_sum / static_cast<double>(points()); }
double Calibration::brier() const { return brier_sum / static_cast<double>(points()); }

}  // namespace incerta
