#include "host/cli/models/comparison_summary.hpp"

#include "host/cli/framework/summaries.hpp"

namespace incerta::cli {

std::vector<Flag> WeightingFlags::table() {
  return {{"--weighting", Choice{&word, {io::weighting_words.begin(), io::weighting_words.end() - 1}},
           "How to weigh the models (default stacking)"},
          {"--seed", &seed, "The same seed gives the same result (default 0)"}};
}

std::optional<Weighting> WeightingFlags::value() const {
  return word.empty() ? std::nullopt : std::optional(chosen<Weighting>(word, io::weighting_words));
}

std::vector<Metric> metrics_of(const io::ModelComparison& comparison) {
  std::vector<Metric> metrics;
  const auto add = [&](const std::string& key, const std::string& heading, const auto& value_of) {
    Metric& metric = metrics.emplace_back(Metric{key, heading, {}});
    for (const ComparedModel& model : comparison.models) metric.values.push_back(std::invoke(value_of, model));
  };
  const std::string elpd = comparison.held_out() ? "elpd" : "elpd_loo";
  add(elpd, elpd, [](const ComparedModel& model) { return model.score.sums.elpd; });
  add("se_" + elpd, "se", [](const ComparedModel& model) { return model.score.sums.standard_error(); });
  if (!comparison.held_out())
    add("p_loo", "p_loo", [](const ComparedModel& model) { return model.score.sums.effective_parameters; });
  add("elpd_difference", "vs best", &ComparedModel::elpd_difference);
  add("se_difference", "se", &ComparedModel::difference_error);
  add("stacking", "stacking", &ComparedModel::stacking);
  add("pseudo_bma", "pseudo_bma", &ComparedModel::pseudo_bma);
  add("bootstrap", "bootstrap", &ComparedModel::bootstrap);
  if (!comparison.log_evidence.empty()) metrics.push_back({"log_evidence", "log_evidence", comparison.log_evidence});
  if (!comparison.log_evidence_errors.empty())
    metrics.push_back({"se_log_evidence", "se", comparison.log_evidence_errors});
  return metrics;
}

void summarize_comparison(Run& run, const io::ModelComparison& comparison) {
  run.summary.update({{"stacking_log_score", comparison.stacking_log_score},
                      {"judged_by", comparison.held_out() ? "held-out" : "leave-one-out"},
                      {"observations", comparison.observations()}});
  for (const Metric& metric : metrics_of(comparison)) run.summary[metric.key] = metric.values;
  for (const ComparedModel& model : comparison.models) {
    if (model.score.held_out) continue;
    run.summary["unreliable"].push_back(model.score.sums.unreliable);
    run.summary["pareto_k"].push_back(model.score.pareto_k);
  }
  summarize_weights(run, comparison.set);
}

}  // namespace incerta::cli
