#pragma once

#include <map>
#include <vector>

#include "incerta/array.hpp"
#include "incerta/genome.hpp"
#include "incerta/tune.hpp"

namespace incerta::inline networks {

/// Turns genomes into candidates, and trains each the first time that it is asked for.
class CandidateTrainer {
 public:
  CandidateTrainer(Context& ctx, const Input<2>& inputs, const Input<1>& targets, NetworkSpec base,
                   const TuneOptions& options);

  static Mixed space();
  /// The index in `candidates` of this genome's candidate, if it has been trained.
  [[nodiscard]] std::optional<Index> find(const double* genome) const;
  Index train(Context& ctx, const double* genome);
  /// The standard error of the difference between two candidates' validation losses.
  [[nodiscard]] double standard_error(Index a, Index b) const;

  std::vector<TunedCandidate> candidates;

 private:
  struct Rows {
    Array<double, 2> inputs;
    Array<double> targets;
  };
  /// A genome, with 0 in its inactive genes, so that equivalent genomes are equal.
  using Key = std::vector<int>;

  [[nodiscard]] Key key_of(const double* genome) const;
  [[nodiscard]] TunedCandidate candidate_of(const Key& key) const;

  NetworkSpec base_;
  const TuneOptions& options_;
  Rows training_, validation_, test_;
  std::map<Key, Index> indices_;
  std::vector<std::vector<double>> validation_scores_;
};

}  // namespace incerta::inline networks
