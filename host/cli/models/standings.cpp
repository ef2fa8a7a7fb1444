#include "host/cli/models/standings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/cli/models/training.hpp"
#include "host/cli/uncertainty/draw_files.hpp"
#include "incerta/evidence.hpp"

namespace incerta::cli {
namespace {

void add_score(LooResult& sums, double score) { sums.merge({.points = 1, .elpd = score}); }

constexpr Index shortest_chain = 10;

// From the effective sample sizes of some evenly spaced points. A little under 1 is within their noise.
double relative_efficiency_of(Context& ctx, const Input<2>& tile, const LooOptions& draws) {
  const Index length = tile.shape[0] / draws.chains;
  const Index count = std::min<Index>(tile.shape[1], 16);
  const Index draw = tile.strides[0];
  const Shape<3> strides{draws.interleaved ? draw : draw * length, draws.interleaved ? draw * draws.chains : draw,
                         tile.shape[1] / count * tile.strides[1]};
  double efficiency = 0;
  for (const Diagnosis& point :
       diagnose(ctx, {tile.data, tile.type, {{draws.chains, length, count}, strides, tile.device}}))
    efficiency += std::fmin(1, point.bulk_ess / static_cast<double>(tile.shape[0])) / static_cast<double>(count);
  return efficiency < 0.75 ? efficiency : 1;
}

}  // namespace

void Standing::add(Context& ctx, const Input<2>& log_likelihood) {
  const Array<double> scores(ctx, {log_likelihood.shape[1]});
  const Array<double> shapes(ctx, {held_out ? 0 : scores.size()});
  const Index length = log_likelihood.shape[0] / draws.chains;
  const bool has_chains = length >= shortest_chain;
  r_hat_margin = std::max(0.05, 2.5 / static_cast<double>(length));
  const Array<double> r_hats(ctx, {has_chains ? scores.size() : 0});
  LooOutputs outputs = held_out ? LooOutputs{.log_fitted = scores} : LooOutputs{scores, shapes};
  outputs.r_hat = r_hats;
  const auto leave_out = [&] { return leave_one_out(ctx, log_likelihood, outputs, has_chains ? draws : LooOptions{}); };
  LooResult result = leave_out();  // It also names a bad value by its draw and point.
  if (length >= 5 * shortest_chain && !held_out && log_predictive.empty()) {
    draws.relative_efficiency = relative_efficiency_of(ctx, log_likelihood, draws);
    if (draws.relative_efficiency < 1) result = leave_out();
  }
  for (const double r_hat : download(ctx, r_hats)) {
    unmixed_points += r_hat > 1 + r_hat_margin ? 1 : 0;
    stuck_points += r_hat > 1 + 4 * r_hat_margin ? 1 : 0;
  }
  if (!held_out) sums.merge(result);
  for (const double score : download(ctx, scores)) {
    log_predictive.push_back(score);
    if (held_out) add_score(sums, score);
  }
  for (const double k : download(ctx, shapes)) pareto_k.push_back(k);
}

void Standing::add(Run& run, const NetworkPosterior& posterior, const View<const double, 2>& inputs,
                   const std::vector<double>& targets) {
  Context& ctx = run.context();
  run.enter(Phase::compute);
  draws.chains = posterior.chains;
  const Index length = std::max<Index>(1, (Index{1} << 22) / posterior.draws());
  for_each_run(run, inputs.shape[0], length, [&](Range points) {
    const Array<double, 2> log_likelihood(ctx, {posterior.draws(), points.count});
    predict(ctx, posterior, *OnDevice<2>(ctx, inputs.slice(0, points.first, points.count)),
            {.log_likelihood = log_likelihood}, *OnDevice<1>(ctx, view(targets).slice(0, points.first, points.count)));
    add(ctx, log_likelihood);
  });
}

bool Standing::has_heavy_tails() const {
  return 10 * sums.unreliable > sums.points ||
         std::ranges::any_of(pareto_k, [](double k) { return k > 1 && std::isfinite(k); });
}

std::string Standing::caution(const std::vector<Index>& rows) const {
  constexpr std::size_t most_named = 5;
  std::vector<std::pair<double, Index>> worst;
  for (Index point = 0; point < std::ssize(pareto_k); ++point) {
    if (pareto_k[point] > sums.k_limit) worst.emplace_back(-pareto_k[point], rows.empty() ? point : rows[point] + 1);
  }
  if (worst.empty()) return {};
  std::sort(worst.begin(), worst.end());
  std::vector<std::string> named;
  for (std::size_t i = 0; i < std::min(worst.size(), most_named); ++i)
    named.push_back(fmt::format("{:.2f} at {} {}", -worst[i].first, rows.empty() ? "point" : "row", worst[i].second));
  return fmt::format(
      "{} of {} points have a Pareto k above {:.2f} ({}{}), so its elpd and weight may be too high; held-out points "
      "would settle it",
      worst.size(), pareto_k.size(), sums.k_limit, fmt::join(named, ", "), worst.size() > most_named ? ", ..." : "");
}

void require_fair_trial(const Models& models, const std::vector<std::string>& paths, const Cases& cases,
                        const std::string& data, bool held_out) {
  for (std::size_t i = 0; i < models.size(); ++i) {
    const bool same = io::digest_of_rows(cases.inputs[i], cases.targets) == models[i].rows_digest;
    if (same && held_out) io::refuse(data, "is the table that {} was fitted to, so it is not held out", paths[i]);
    if (held_out) continue;
    if (!same) {
      io::refuse(data,
                 "these are not the rows that {} was fitted to. Give those, with the same --missing; or if the model "
                 "saw none of these, pass --held-out",
                 paths[i]);
    }
    if (models[i].method != Method::nuts) {
      io::refuse(
          paths[i],
          "was not sampled by NUTS, so its draws cannot leave a row out. Give rows that it never saw, with --held-out");
    }
  }
}

std::vector<Flag> WeightingFlags::table() {
  return {{"--weighting", Choice{&word, {weighting_words.begin(), weighting_words.end() - 1}},
           "How to weigh the models (default stacking)"},
          {"--seed", &seed, "The same seed gives the same result (default 0)"}};
}

Weighting WeightingFlags::value() const {
  return word.empty() ? Weighting::stacking : chosen<Weighting>(word, weighting_words);
}

void Comparison::add_figure(const std::string& name, double value) {
  const auto found = std::find_if(figures.begin(), figures.end(), [&](const auto& one) { return one.first == name; });
  (found != figures.end() ? *found : figures.emplace_back(name, std::vector<double>())).second.push_back(value);
}

std::vector<double> Comparison::figure(const std::string& name) const {
  for (const auto& [key, values] : figures) {
    if (key == name) return values;
  }
  return {};
}

void Comparison::summarize(Run& run) const {
  run.summary["judged_by"] = standings[0].held_out ? "held-out" : "leave-one-out";
  run.summary["observations"] = standings[0].sums.points;
  for (const auto& [name, values] : figures) run.summary[name] = values;
  for (const Standing& standing : standings) {
    if (standing.held_out) continue;
    run.summary["unreliable"].push_back(standing.sums.unreliable);
    run.summary["pareto_k"].push_back(standing.pareto_k);
  }
  summarize_models(run, set);
}

Comparison compare_standings(Run& run, std::vector<Standing> standings, const std::vector<std::string>& names,
                             const std::vector<Index>& rows, const WeightingFlags& flags) {
  Context& ctx = run.context();
  const Standing& best = *std::ranges::max_element(standings, {}, [](const Standing& one) { return one.sums.elpd; });
  const std::string elpd = best.held_out ? "elpd" : "elpd_loo";
  Comparison result;
  result.set.cautions.resize(names.size());
  std::vector<double> all;
  for (std::size_t model = 0; model < names.size(); ++model) {
    const Standing& standing = standings[model];
    all.insert(all.end(), standing.log_predictive.begin(), standing.log_predictive.end());
    result.set.add_caution(model, standing.caution(rows));
    result.add_figure(elpd, standing.sums.elpd);
    result.add_figure("se_" + elpd, standing.sums.standard_error());
    if (!standing.held_out) result.add_figure("p_loo", standing.sums.effective_parameters);
    LooResult gap;
    for (Index point = 0; point < best.sums.points; ++point)
      add_score(gap, standing.log_predictive[point] - best.log_predictive[point]);
    result.add_figure("elpd_difference", gap.elpd);
    result.add_figure("se_difference", gap.standard_error());
  }

  const OnDevice<2> scores(ctx, view(all, {std::ssize(standings), best.sums.points}));
  result.set.reweigh(weigh_models(ctx, names, *scores, {Weighting::equal}));
  for (const auto& [key, weighting] : {std::pair{"stacking", Weighting::stacking},
                                       {"pseudo_bma", Weighting::pseudo_bma},
                                       {"bootstrap", Weighting::bootstrap}}) {
    const ModelSet set =
        weigh_models(ctx, names, *scores, {.weighting = weighting, .seed = static_cast<std::uint64_t>(flags.seed)});
    result.figures.emplace_back(key, set.weights);
    if (weighting == Weighting::stacking) run.summary["stacking_log_score"] = mixture_log_score(ctx, set, *scores);
    if (weighting == flags.value()) result.set.reweigh(set);
  }
  result.standings = std::move(standings);
  return result;
}

void weigh_fits_by_evidence(Run& run, const Models& models, const Cases& cases, Index seed, Comparison& comparison) {
  WeighedModels& set = comparison.set;
  // Temperatures rise about geometrically.
  const auto progress = [&](double heat) { return run.show_progress("annealing", 1 + std::log10(heat) / 6), true; };
  const EvidenceOptions options{.seed = static_cast<std::uint64_t>(seed), .progress = progress};
  for (std::size_t i = 0; i < models.size(); ++i) {
    const auto inputs = cases.inputs_of(i);
    const Job job =
        sampling_job(models[i].spec, options.runs * options.chains_per_run, inputs.shape[0], inputs.shape[1]);
    Evidence evidence;
    run.where_it_fits("evidence", job, [&] {
      Context& ctx = run.context();
      const NetworkDensity density(ctx, *OnDevice<2>(ctx, inputs), *on_device(ctx, cases.targets), models[i].spec);
      evidence = estimate_evidence(ctx, density, options);
    });
    if (std::isnan(evidence.log_marginal_likelihood)) io::refuse(set.names[i], "its evidence could not be estimated");
    comparison.add_figure("log_evidence", evidence.log_marginal_likelihood);
    comparison.add_figure("se_log_evidence", evidence.standard_error);
    comparison.is_reliable = comparison.is_reliable && evidence.reliable;
    if (!evidence.reliable)
      set.add_caution(i, "the chains that estimated its evidence did not mix, so its weight may be too low");
  }
  set.reweigh(weigh_by_evidence(set.names, comparison.figure("log_evidence")));
}

}  // namespace incerta::cli
