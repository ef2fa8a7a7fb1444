#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>
#include <unsupported/Eigen/FFT>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/host_copies.hpp"
#include "host/sampling/quantile.hpp"
#include "incerta/sampling.hpp"
#include "kernels/core/cpu/radix_sort.hpp"
#include "kernels/core/element.hpp"

namespace incerta {
namespace {

using Numbers = std::vector<double>;

double mean_of(std::span<const double> values) {
  double shifted = 0;
#pragma omp simd reduction(+ : shifted)
  for (Index i = 1; i < std::ssize(values); ++i) shifted += values[i] - values[0];
  return values[0] + shifted / static_cast<double>(values.size());
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
#pragma omp simd reduction(+ : squares)
  for (Index i = 0; i < std::ssize(values); ++i) squares += (values[i] - mean) * (values[i] - mean);
  return squares / static_cast<double>(values.size() - 1);
}

// Halley's method on the lower tail, from a start that is within a few tenths.
double normal_quantile(double share) {
  const double tail = std::min(share, 1 - share);
  constexpr double far_tail = 1e-3;
  constexpr double far_tail_correction = 1.07;
  constexpr int halley_steps = 4;
  double z =
      -std::sqrt(-std::numbers::pi / 2 * std::log(4 * tail * (1 - tail))) * (tail < far_tail ? far_tail_correction : 1);
  for (int step = 0; step < halley_steps; ++step) {
    const double excess = std::erfc(-z / std::numbers::sqrt2) / 2 - tail;
    const double newton = excess * std::sqrt(2 * std::numbers::pi) * std::exp(z * z / 2);
    z -= newton / (1 + z * newton / 2);
  }
  return share < 0.5 ? z : -z;
}

// The normal quantiles of the ranks among so many values, with Blom's offset. All quantities share those of whole
// ranks.
class NormalScores {
 public:
  explicit NormalScores(Index count) : whole_(count) {
    for (Index rank = 0; 2 * rank < count; ++rank) {
      whole_[rank] = computed(static_cast<double>(rank));
      whole_[count - 1 - rank] = -whole_[rank];
    }
  }

  /// The score of values that tie for these places, which share their mean rank.
  [[nodiscard]] double of(Range places) const {
    if (places.count % 2 == 1) return whole_[places.first + places.count / 2];
    return computed(static_cast<double>(places.first + places.end() - 1) / 2);
  }

 private:
  [[nodiscard]] double computed(double place) const {
    constexpr double offset = 0.375;
    return normal_quantile((place + 1 - offset) / (static_cast<double>(whole_.size()) + (1 - 2 * offset)));
  }

  Numbers whole_;
};

struct Indexed {
  double value;
  Index index;
};

std::vector<Indexed> in_order(const Numbers& values) {
  std::vector<Indexed> items(values.size());
  std::vector<Indexed> spare(values.size());
  for (Index i = 0; i < std::ssize(values); ++i) items[i] = {values[i], i};
  const auto key_of = [](const Indexed& item) { return ordered_bits(item.value); };
  if (sort_by_key(items.data(), spare.data(), std::ssize(items), key_of) != items.data()) items.swap(spare);
  return items;
}

// The distances of sorted values from `centre`, in order: a merge of those below it and those above.
std::vector<Indexed> distances_in_order(std::vector<Indexed> sorted, double centre) {
  const auto above = std::ranges::lower_bound(sorted, centre, {}, &Indexed::value);
  for (Indexed& item : sorted) item.value = std::fabs(item.value - centre);
  std::reverse(sorted.begin(), above);
  std::ranges::inplace_merge(sorted, above, {}, &Indexed::value);
  return sorted;
}

// One quantity's draws, with each chain cut in two so that a drift within a chain shows as a difference between them.
struct SplitChains {
  Numbers values;
  Index length;

  [[nodiscard]] Index count() const { return std::ssize(values) / length; }
  [[nodiscard]] std::span<const double> chain(Index index) const {
    return std::span(values).subspan(index * length, length);
  }

  template <class Function>
  [[nodiscard]] SplitChains mapped(const Function& function) const {
    SplitChains result = *this;
    for (double& value : result.values) value = function(value);
    return result;
  }

  // Rank normalisation: replaces each value by the normal score of its place in `sorted`.
  [[nodiscard]] SplitChains normalised(const std::vector<Indexed>& sorted, const NormalScores& scores) const {
    SplitChains result = *this;
    for (Index first = 0, end = 0; first < std::ssize(sorted); first = end) {
      while (end < std::ssize(sorted) && sorted[end].value == sorted[first].value) ++end;
      const double score = scores.of({first, end - first});
      for (Index i = first; i < end; ++i) result.values[sorted[i].index] = score;
    }
    return result;
  }

  struct Variances {
    double within;
    double pooled;
  };

  [[nodiscard]] Variances variances() const {
    Numbers means;
    double within = 0;
    for (Index index = 0; index < count(); ++index) {
      means.push_back(mean_of(chain(index)));
      within += variance_of(chain(index)) / static_cast<double>(count());
    }
    return {within, within * static_cast<double>(length - 1) / static_cast<double>(length) + variance_of(means)};
  }

  [[nodiscard]] double r_hat() const {
    const auto [within, pooled] = variances();
    return std::sqrt(pooled / within);
  }

  [[nodiscard]] SplitChains centred() const {
    SplitChains result = *this;
    for (Index index = 0; index < count(); ++index) {
      const double mean = mean_of(chain(index));
      for (Index i = 0; i < length; ++i) result.values[index * length + i] -= mean;
    }
    return result;
  }

  // The mean autocovariance of centred chains at one lag.
  [[nodiscard]] double autocovariance(Index lag) const {
    double sum = 0;
    for (Index index = 0; index < count(); ++index) {
      const double* centred = chain(index).data();
#pragma omp simd reduction(+ : sum)
      for (Index i = lag; i < length; ++i) sum += centred[i - lag] * centred[i];
    }
    return sum / static_cast<double>(values.size());
  }

  // The same at every lag, by FFT.
  [[nodiscard]] Numbers autocovariances() const {
    Eigen::FFT<double> fourier;
    Numbers padded(std::bit_ceil(static_cast<std::size_t>(2 * length)));
    std::vector<std::complex<double>> spectrum;
    std::vector<std::complex<double>> power(padded.size());
    for (Index index = 0; index < count(); ++index) {
      std::ranges::copy(chain(index), padded.begin());
      fourier.fwd(spectrum, padded);
      for (std::size_t i = 0; i < power.size(); ++i) power[i] += std::norm(spectrum[i]) / std::ssize(values);
    }
    fourier.inv(padded, power);
    return padded;
  }

  // Geyer's initial monotone sequence (1992): sums the autocorrelations in pairs while those are positive, and makes
  // the pairs fall.
  [[nodiscard]] double effective_size() const {
    const Variances variance = variances();
    const auto size = static_cast<double>(values.size());
    if (variance.pooled == 0) return size;
    // Chains that mix well need only the first few lags, which cost less one by one than by FFT.
    constexpr Index most_single_lags = 64;
    const SplitChains deviations = centred();
    Numbers covariance;
    const auto correlation = [&](Index lag) {
      if (lag >= most_single_lags && lag >= std::ssize(covariance)) covariance = deviations.autocovariances();
      while (lag >= std::ssize(covariance)) covariance.push_back(deviations.autocovariance(std::ssize(covariance)));
      return lag == 0 ? 1 : 1 - (variance.within - covariance[lag]) / variance.pooled;
    };
    double time = -1;
    double ceiling = infinity;
    Index lag = 0;
    for (; lag + 4 < length && correlation(lag) + correlation(lag + 1) > 0; lag += 2) {
      ceiling = std::min(ceiling, correlation(lag) + correlation(lag + 1));
      time += 2 * ceiling;
    }
    return size / std::max(time + std::max(0.0, correlation(lag)), 1 / std::log10(size));
  }
};

Diagnosis diagnosis_of(const Numbers& values, Index chains, const NormalScores& normal_scores) {
  const Index draws = std::ssize(values) / chains;
  const double mean = mean_of(values);
  const double sd = std::sqrt(variance_of(values));
  Diagnosis result{.mean = mean,
                   .sd = sd,
                   .mean_error = not_a_number,
                   .sd_error = not_a_number,
                   .r_hat = not_a_number,
                   .bulk_ess = not_a_number,
                   .tail_ess = not_a_number,
                   .lower = quantile_of(values, 0.05),
                   .median = quantile_of(values, 0.5),
                   .upper = quantile_of(values, 0.95)};
  constexpr Index fewest_draws = 4;
  if (draws < fewest_draws || sd == 0) return result;

  SplitChains split{{}, draws / 2};
  for (auto chain = values.begin(); chain != values.end(); chain += draws) {
    split.values.insert(split.values.end(), chain, chain + split.length);
    split.values.insert(split.values.end(), chain + draws - split.length, chain + draws);
  }
  const auto size_for_quantile = [&](double quantile) {
    return split.mapped([=](double value) { return value <= quantile ? 1.0 : 0.0; }).effective_size();
  };
  const double median = quantile_of(split.values, 0.5);
  const std::vector<Indexed> sorted = in_order(split.values);
  const SplitChains scores = split.normalised(sorted, normal_scores);
  const SplitChains distances = split.normalised(distances_in_order(sorted, median), normal_scores);
  const SplitChains squares = split.mapped([=](double value) { return std::pow((value - mean) / sd, 2); });
  result.mean_error = sd / std::sqrt(split.effective_size());
  result.sd_error = sd / 2 * std::sqrt(variance_of(squares.values) / squares.effective_size());
  result.r_hat = std::fmax(scores.r_hat(), distances.r_hat());
  result.bulk_ess = scores.effective_size();
  result.tail_ess = std::min(size_for_quantile(result.lower), size_for_quantile(result.upper));
  return result;
}

// The variance between the superchains' means, over that within a superchain: between its chains, and in each.
double nested_r_hat_of(const Numbers& values, Index chains, Index superchains) {
  const Index length = std::ssize(values) / chains;
  const Index members = chains / superchains;
  Numbers means(superchains);
  double within = 0;
  for (Index superchain = 0; superchain < superchains; ++superchain) {
    Numbers own(members);
    for (Index member = 0; member < members; ++member) {
      const auto chain = std::span(values).subspan((superchain * members + member) * length, length);
      own[member] = mean_of(chain);
      if (length > 1) within += variance_of(chain) / static_cast<double>(chains);
    }
    means[superchain] = mean_of(own);
    if (members > 1) within += variance_of(own) / static_cast<double>(superchains);
  }
  return std::sqrt(1 + variance_of(means) / within);
}

// `draws` is [chains, length] on the host.
Numbers finite_values(const Input<2>& draws, Index quantity) {
  const Index length = draws.shape[1];
  Numbers values(draws.size());
  for (Index chain = 0; chain < draws.shape[0]; ++chain) {
    for (Index draw = 0; draw < length; ++draw) {
      const double value = load_real(draws, chain, draw);
      values[chain * length + draw] = value;
      if (std::isfinite(value)) continue;
      throw Error(ErrorCode::invalid_data, "a draw is NaN or infinite",
                  {{"chain", chain}, {"draw", draw}, {"quantity", quantity}});
    }
  }
  return values;
}

template <class Statistic>
auto for_each_quantity(Context& ctx, const Input<3>& draws, const Statistic& statistic) {
  require_input(ctx, "draws", draws, draws.shape);
  const Index chains = draws.shape[0];
  const Index length = draws.shape[1];
  require(chains > 0 && length > 0, "there are no draws");
  std::vector<std::invoke_result_t<Statistic, const Numbers&>> diagnoses(draws.shape[2]);
  // A GPU's draws come to the host a few quantities for each thread at a time, which bounds the copies' memory.
  const Cpu cpu = host_backend(ctx);
  const Index at_once = ctx.backend() == Backend::cpu ? draws.shape[2] : 4 * cpu.threads;
  for (Index first = 0; first < draws.shape[2]; first += at_once) {
    std::vector<OnHost> quantities;
    for (Index quantity = first; quantity < std::min(first + at_once, draws.shape[2]); ++quantity) {
      const Input<3> part = draws.slice(2, quantity, 1);
      quantities.push_back(OnHost::reals(
          ctx, {part.data, part.type, {{chains, length}, {part.strides[0], part.strides[1]}, part.device}}));
    }
    parallel_for(cpu, std::ssize(quantities), [&](Index i, int /*worker*/) {
      diagnoses[first + i] = statistic(finite_values(quantities[i].matrix(), first + i));
    });
  }
  return diagnoses;
}

}  // namespace

std::vector<Diagnosis> diagnose(Context& ctx, const Input<3>& draws) {
  require_input(ctx, "draws", draws, draws.shape);
  const Index chains = draws.shape[0];
  const NormalScores scores(draws.size() > 0 ? chains * (draws.shape[1] / 2) * 2 : 0);
  return for_each_quantity(ctx, draws, [&](const Numbers& values) { return diagnosis_of(values, chains, scores); });
}

std::vector<double> nested_r_hat(Context& ctx, const Input<3>& draws, Index superchains) {
  require(superchains > 1 && draws.shape[0] % superchains == 0,
          "[[superchains]] must be 2 or more, and divide the number of chains");
  return for_each_quantity(ctx, draws,
                           [&](const Numbers& values) { return nested_r_hat_of(values, draws.shape[0], superchains); });
}

}  // namespace incerta
