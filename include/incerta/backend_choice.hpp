#pragma once

// Says which back end suits a job whose input is on the host. An input that is on a GPU already is best left there.

#include <span>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"

namespace incerta {

/// Each kind says what a job's size counts.
enum class JobKind {
  reduction,   ///< Values of the draws to split or score.
  prediction,  ///< Draws times weights times points.
  sampling,    ///< Chains times weights times points, for NUTS and for a net's evidence.
  training,    ///< Nets that are trained at once.
  mixture,     ///< Points times dimensions.
  subsets,     ///< Chains that sample subsets of predictors.
  graph,       ///< Edges of a graph, or entries of a Markov chain.
  evolution,   ///< Genomes times words times generations, with a fitness that runs on the GPU.
};

struct Job {
  JobKind kind;
  double size;
  /// What it must hold on a GPU at once, or 0 if that is unknown or need not all be there.
  double bytes = 0;
};

struct BackendThreshold {
  JobKind kind;
  const char* name;
  /// From this size on a GPU finishes first, its start-up and the copies included. Infinite if it never does.
  double size;
  /// On real hardware. Otherwise it is an estimate, which leans toward the CPU.
  bool is_measured;
};

/// One for each kind of job, in their order.
INCERTA_API std::span<const BackendThreshold> backend_thresholds();

struct NetworkSpec;
struct FitOptions;

/// The job of running `chains` over that net, as NUTS and `estimate_evidence` do, on a table [points, inputs].
INCERTA_API Job sampling_job(const NetworkSpec& spec, Index chains, Index points, Index inputs);
/// The job of `fit_network` on such a table.
INCERTA_API Job fitting_job(const NetworkSpec& spec, const FitOptions& options, Index points, Index inputs);

/// CUDA if the job reaches its kind's threshold and there is a device that can hold it. A smaller job does not start
/// CUDA's driver.
///   auto ctx = suited_backend(job) == Backend::cuda ? Context::automatic() : Context::cpu();
INCERTA_API Backend suited_backend(Job job);

}  // namespace incerta
