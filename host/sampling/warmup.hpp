#pragma once

// The host's part in warm-up. Chains wait for each other at the end of each window, where they get a new mass matrix.

#include <vector>

#include "host/sampling/mass_matrix.hpp"
#include "incerta/array.hpp"
#include "kernels/sampling/chains.hpp"

namespace incerta::inline sampling {

template <class Real>
class Warmup {
 public:
  Warmup(Context& ctx, const SamplerConfig& config, Index chains, const SampleOptions& options);

  [[nodiscard]] const MassMatrices<Real>& mass() const { return mass_; }
  [[nodiscard]] const WarmupWindow<Real>& window() const { return window_; }
  [[nodiscard]] bool is_over() const { return window_.first == config_.warmup; }
  [[nodiscard]] Index restarts() const { return restarts_; }
  /// Call it when every chain has finished the window.
  void finish_window(const View<ChainState>& on_device);

 private:
  void open_window(int first);
  void upload_matrices();
  /// Each gives the factor by which the step size should change.
  std::vector<double> update_matrices(const std::vector<Index>& pool);
  double update_matrix(Context& worker, const std::vector<Index>& chains, const std::vector<Real>& moments,
                       const std::vector<Real>& kept, MassEstimate& estimate) const;
  [[nodiscard]] WindowDraws kept_draws(const std::vector<Index>& chains, const std::vector<Real>& kept) const;
  void finish_with_new_matrices(std::vector<ChainState>& states);

  Context& ctx_;
  SamplerConfig config_;
  bool is_dense_;
  bool may_raise_target_;
  /// Where the windows end, the next one last.
  std::vector<int> ends_;
  std::vector<MassEstimate> estimates_;
  MassMatrices<Real> mass_{};
  WarmupWindow<Real> window_{};
  Array<Real> values_;
  Array<int> ranks_;
  Array<Real> moments_;
  Array<Real> kept_;
  Array<Real> restart_;
  Index restarts_ = 0;
};

}  // namespace incerta::inline sampling
