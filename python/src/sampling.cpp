#include "python/src/shared.hpp"

namespace incerta::python {

INCERTA_WORDS(Trajectory, nuts, hmc);
INCERTA_WORDS(MassMatrix, automatic, diagonal, dense);
INCERTA_WORDS(Adaptation, automatic, pooled, separate);
INCERTA_FIELDS(SampleOptions, warmup, seed, start, trajectory, mass_matrix, target_acceptance, step_size, max_depth,
               steps, progress, adaptation, check_gradient, batch_size);
INCERTA_FIELDS(EvidenceOptions, centre, scale, runs, chains_per_run, seed, progress);
INCERTA_FIELDS(Evidence, log_marginal_likelihood, standard_error, reliable);

namespace {

template <class Real>
LogDensity<Real> density_of(Call& call, const Callback& callback) {
  if constexpr (std::is_same_v<Real, double>) {
    if (callback.address != 0) {
      return [&callback](Context& /*ctx*/, const DensityBatch<double>& batch) {
        const auto function = callback.compiled<double(const double*, double*, Index, void*)>();
        for (Index row = 0; row < batch.positions.shape[0]; ++row) {
          if (!batch.wanted(row)) continue;
          batch.log_density(row) = function(&batch.positions(row, 0), &batch.gradient(row, 0), batch.positions.shape[1],
                                            callback.user_data());
        }
      };
    }
  }
  return [&call, &callback](Context& ctx, const DensityBatch<Real>& batch) {
    callback(call, ctx, batch.positions, batch.log_density, batch.gradient);
  };
}

template <class Struct, class Field>
std::vector<Field> column_of(const std::vector<Struct>& rows, Field Struct::*field) {
  std::vector<Field> column(rows.size());
  std::ranges::transform(rows, column.begin(), field);
  return column;
}

template <class Real>
auto sample_density(Call& call, const Callback& callback, const View<Real, 3>& draws, SampleOptions options) {
  options.keep_statistics = true;
  const SampleResult result = sample<Real>(call, density_of<Real>(call, callback), draws, options);
  const std::vector<DrawStatistics>& each = result.statistics;
  std::vector<std::uint8_t> diverged(each.size());
  std::ranges::transform(each, diverged.begin(), &DrawStatistics::diverged);
  return std::tuple(
      result.draws, result.gradients, column_of(result.chains, &ChainReport::step_size),
      std::tuple(column_of(each, &DrawStatistics::log_density), column_of(each, &DrawStatistics::energy),
                 column_of(each, &DrawStatistics::acceptance), column_of(each, &DrawStatistics::leapfrog_steps),
                 column_of(each, &DrawStatistics::depth), std::move(diverged)));
}

template <class Real>
Evidence evidence_of(Call& call, const Callback& callback, Index dimensions, const EvidenceOptions& options) {
  return estimate_evidence<Real>(call, density_of<Real>(call, callback), dimensions, options);
}

auto diagnose_columns(Context& ctx, const Input<3>& draws) {
  const std::vector<Diagnosis> rows = diagnose(ctx, draws);
  std::vector<std::vector<double>> columns;
  for (const auto field :
       {&Diagnosis::mean, &Diagnosis::sd, &Diagnosis::mean_error, &Diagnosis::sd_error, &Diagnosis::r_hat,
        &Diagnosis::bulk_ess, &Diagnosis::tail_ess, &Diagnosis::lower, &Diagnosis::median, &Diagnosis::upper})
    columns.push_back(column_of(rows, field));
  return columns;
}

}  // namespace

void define_sampling(nb::module_& module) {
  define(module, "sample_float32", sample_density<float>);
  define(module, "sample_float64", sample_density<double>);
  define(module, "evidence_float32", evidence_of<float>);
  define(module, "evidence_float64", evidence_of<double>);
  define(module, "diagnose", diagnose_columns);
}

}  // namespace incerta::python
