#pragma once

// Splits predictive uncertainty into noise (aleatoric) and ignorance (epistemic), from draws of a posterior.
//
// Every call here blocks to check its input, unless the context defers checks. The same input gives the same bits on
// one back end and machine, whatever the thread count. Working memory does not grow with the number of draws.

#include <vector>

#include "incerta/array.hpp"
#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/view.hpp"

namespace incerta {

class Communicator;

/// What class scores are. There is no default, because logits can look like probabilities.
enum class Scores {
  /// Finite, or -infinity for a masked class.
  logits,
  /// Not negative, in rows that sum to 1 within 0.01. Each row is divided by its sum.
  probabilities,
};

enum class Precision {
  /// Float wherever that keeps four digits of the total and aleatoric parts and two of the epistemic; double elsewhere.
  automatic,
  /// Double throughout, as for double input. It also keeps mean probabilities under 1e-30, as a log likelihood needs.
  full,
};

struct DrawOptions {
  /// [draws]: finite, not negative, on any scale. Without them each draw weighs 1.
  Input<1> weights{};
  /// Applies to entropies only. Variances always sum their means in double.
  Precision precision = Precision::automatic;
};

/// Any output may be left out.
struct EntropyOutputs {
  Output<1> total{};      ///< [points]
  Output<1> aleatoric{};  ///< [points]
  Output<1> epistemic{};  ///< [points]
  Output<2> mean{};       ///< [points, classes]: the mean probabilities.
};

/// Splits each point's predictive entropy, in nats:
///   total = H(mean of p),  aleatoric = mean of H(p),  epistemic = total - aleatoric (the mutual information).
/// `draws` is [draws, points, classes], of any floating-point type. No result is negative.
INCERTA_API void decompose_entropy(Context& ctx, const Input<3>& draws, Scores scores, const EntropyOutputs& outputs,
                                   const DrawOptions& options = {});

/// Gaussian predictions, each [draws, points] of any floating-point type. Give `mean` and at most one of the others.
struct Predictions {
  Input<2> mean{};
  Input<2> variance{};
  Input<2> log_variance{};
};

/// Each output is [points] and may be left out. Without a variance the noise is unknown, not 0, so asking for `total`
/// or `aleatoric` is an error.
struct VarianceOutputs {
  Output<1> total{};
  Output<1> aleatoric{};
  Output<1> epistemic{};
  Output<1> mean{};
};

/// Splits each point's predictive variance by the law of total variance:
///   aleatoric = mean of the variances,  epistemic = variance of the means (over M, not M - 1),  total = their sum.
INCERTA_API void decompose_variance(Context& ctx, const Predictions& draws, const VarianceOutputs& outputs,
                                    const DrawOptions& options = {});

/// `decompose_entropy` for draws that arrive in batches. It holds 8 (classes + 1) bytes a point on the device.
class INCERTA_API EntropyAccumulator {
 public:
  EntropyAccumulator(Context& ctx, Index points, Index classes);

  /// Adds [draws, points, classes]. A batch that is refused leaves the accumulator as it was.
  void add(Context& ctx, const Input<3>& draws, Scores scores, const DrawOptions& options = {});
  /// Adds the draws that `other` has seen. If another context fed it with deferred checks, `check` that one first.
  void merge(Context& ctx, const EntropyAccumulator& other);
  /// Leaves every rank's accumulator with the draws of all, and the same bits. It is collective, and blocks.
  void merge(Context& ctx, Communicator& communicator);
  /// The split of all draws so far. More may be added afterwards.
  void result(Context& ctx, const EntropyOutputs& outputs) const;

 private:
  Index points_;
  Index classes_;
  Array<double> summary_;
};

/// `decompose_variance` for draws that arrive in batches. It holds 32 bytes a point on the device.
class INCERTA_API VarianceAccumulator {
 public:
  VarianceAccumulator(Context& ctx, Index points);

  /// A batch that is refused leaves the accumulator as it was. Either all batches come with noise or none does.
  void add(Context& ctx, const Predictions& draws, const DrawOptions& options = {});
  void merge(Context& ctx, const VarianceAccumulator& other);
  void merge(Context& ctx, Communicator& communicator);
  void result(Context& ctx, const VarianceOutputs& outputs) const;

 private:
  enum class Noise { undecided, known, unknown };
  void require_compatible(Noise noise) const;

  Index points_;
  Noise noise_ = Noise::undecided;
  Array<double> summary_;
};

/// How well class probabilities match the truth. It holds sums, so that parts of a data set merge.
struct INCERTA_API Calibration {
  /// The points whose largest probability falls in one of equal intervals (low, high].
  struct Bin {
    Index points = 0;
    Index correct = 0;
    double confidence_sum = 0;
  };
  std::vector<Bin> bins;
  double nll_sum = 0;
  double brier_sum = 0;

  void merge(const Calibration& other);

  [[nodiscard]] Index points() const;
  /// The share of points whose most probable class (the first, in a tie) is the label.
  [[nodiscard]] double accuracy() const;
  /// Expected calibration error: the mean over points of |their bin's accuracy - its confidence|.
  [[nodiscard]] double ece() const;
  /// The mean of -log p(label), not clipped.
  [[nodiscard]] double nll() const;
  /// The mean over points of the sum over classes of (p - [class is the label])^2.
  [[nodiscard]] double brier() const;
};

struct CalibrationOptions {
  Index bins = 15;  ///< At most 10,000.
};

/// Scores `probabilities` [points, classes], such as `EntropyOutputs::mean`, against integer `labels` [points].
/// Always blocks.
INCERTA_API Calibration measure_calibration(Context& ctx, const Input<2>& probabilities, const Input<1>& labels,
                                            const CalibrationOptions& options = {});

}  // namespace incerta
