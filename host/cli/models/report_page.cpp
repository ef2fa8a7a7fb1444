#include "host/cli/models/report_page.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/cli/models/report_plots.hpp"
#include "host/report/svg_plot.hpp"

namespace incerta::cli {
namespace {

constexpr std::string_view page_style = R"(
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: white; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1, p, li { overflow-wrap: anywhere }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
body > svg { display: block; max-width: 100%; height: auto }
.table { overflow: auto; max-height: 36rem }
table { border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .55rem; border-bottom: 1px solid #e6e6e6; text-align: left; vertical-align: top }
td:first-child { white-space: nowrap }
.advice { display: inline-block; min-width: 15rem }
th { position: sticky; top: 0; background: white }
.bar { display: inline-flex; width: 6rem; height: .8rem; background: #eee }
.key { display: inline-block; width: .8rem; height: .8rem; margin-right: .4rem }
.caution { background: #fff4e0; border-left: 4px solid #d55e00; padding: .4rem .7rem }
)";

// Only this class writes text into tags, and it escapes all of it.
class Page {
 public:
  /// Markup that is safe as it stands.
  struct Html {
    std::string markup;
  };
  struct Cell {
    std::string markup;

    Cell(const std::string& text) : markup(io::markup_text(text)) {}
    Cell(const char* text) : markup(io::markup_text(text)) {}
    Cell(Html html) : markup(std::move(html.markup)) {}
  };
  using Row = std::vector<Cell>;

  void add(const char* tag, const Cell& content, const char* attributes = "") {
    body_ += fmt::format("<{0}{1}>{2}</{0}>\n", tag, attributes, content.markup);
  }
  void add(const Html& html) { body_ += html.markup; }
  void caution(const std::string& text) { add("p", text, R"( class="caution")"); }

  void table(const std::vector<Row>& rows) {
    body_ += R"(<div class="table"><table>)";
    for (const Row& row : rows) {
      body_ += "<tr>";
      for (const Cell& cell : row) add(&row == rows.data() ? "th" : "td", cell);
      body_ += "</tr>";
    }
    body_ += "</table></div>\n";
  }

  [[nodiscard]] std::string whole(const std::string& title) const {
    return fmt::format(R"(<!doctype html><html lang="en"><head><meta charset="utf-8">)"
                       R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
                       "<title>{0}</title><style>{1}</style></head>\n<body><h1>{0}</h1>\n{2}</body></html>\n",
                       io::markup_text(title), page_style, body_);
  }

 private:
  std::string body_;
};

Page::Html bar_of(const std::vector<std::pair<double, std::string_view>>& shares) {
  std::string markup = R"(<span class="bar">)";
  for (const auto& [share, colour] : shares)
    markup += fmt::format(R"(<span style="width:{:.1f}%;background:{}"></span>)", std::isnan(share) ? 0 : 100 * share,
                          colour);
  return {markup + "</span>"};
}

std::string figure(double value, int digits = 3) {
  if (std::isnan(value)) return "";
  const bool whole = std::fabs(value) >= std::pow(10, digits - 1) && std::fabs(value) < 1e9;
  return whole ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

void add_cautions(Page& page, const Findings& findings) {
  const WeighedModels& set = findings.comparison.set;
  for (std::size_t i = 0; i < set.names.size(); ++i) {
    if (set.weights[i] >= least_weight_that_counts && !set.cautions[i].empty())
      page.caution(fmt::format("This rests on \"{}\", with a weight of {:.2f}: {}.", set.names[i], set.weights[i],
                               set.cautions[i]));
  }
}

void add_summary(Page& page, const Findings& findings) {
  const std::vector<Advice>& advice = findings.answers.advice;
  page.add("p", fmt::format("From {}. At {} points ({}), the largest part of the uncertainty is:", findings.data,
                            advice.size(), findings.points_from));
  constexpr const char* meanings[] = {
      "Noise (aleatoric) is what these models cannot explain from these inputs, with any misfit that they all share.",
      "Ignorance (epistemic) is each model's doubt about its own weights.",
      "Disagreement is the spread between the models."};
  std::vector<Page::Row> rows{{"Part", "Points", "What it is", "What to do"}};
  for (int part = 0; part < 3; ++part) {
    const auto cause = static_cast<Cause>(part);
    const Index count = findings.answers.troubled_by(cause);
    rows.push_back({Page::Html{fmt::format(R"(<span class="key" style="background:{}"></span>{})", cause_colours[part],
                                           cause_words[part])},
                    std::to_string(count), meanings[part], count > 0 ? Advice{cause}.text() : ""});
  }
  page.table(rows);
  if (const Index sure = std::ranges::count(advice, true, &Advice::nearly_certain); sure > 0)
    page.add("p", fmt::format("At {} more, the class is nearly certain.", sure));
  for (const std::string& note : findings.notes) page.add("p", note);
  if (const Index outside = std::ranges::count(advice, true, &Advice::outside); outside > 0)
    page.caution(fmt::format(
        "{} of the points are outside the training range, where the noise estimate is itself a guess.", outside));
  add_cautions(page, findings);
}

// Where along an input each part is the largest.
void add_stretches(Page& page, const Slice& slice) {
  const std::vector<Advice>& advice = slice.answers.advice;
  const double size = std::max(std::fabs(slice.x.front()), std::fabs(slice.x.back()));
  const int digits =
      2 + static_cast<int>(std::max(0.0, std::ceil(std::log10(size / (slice.x.back() - slice.x.front())))));
  std::vector<Page::Row> rows{{"From", "To", "Advice"}};
  const auto text_at = [&](std::size_t i) {
    return Advice{advice[i].cause, 0, false, advice[i].nearly_certain}.text();
  };
  for (std::size_t first = 0, end = 0; first < advice.size(); first = end) {
    while (end < advice.size() && text_at(end) == text_at(first)) ++end;
    rows.push_back({figure(slice.x[first], digits + 1), figure(slice.x[end - 1], digits + 1), text_at(first)});
  }
  page.table(rows);
}

void add_influences(Page& page, const Findings& findings) {
  if (findings.influences.size() < 2) return;
  page.add("h2", "What moves the prediction");
  page.add("p",
           "Each column's share of the change in the predictions when it is shuffled. Those under 1% are left out.");
  std::vector<Page::Row> rows{{"Column", "Share", ""}};
  for (const auto& [name, share] : findings.influences) {
    if (share >= 0.01)
      rows.push_back({name, fmt::format("{:.0f}%", 100 * share), bar_of({{share, io::series_colour(0)}})});
  }
  page.table(rows);
}

void add_slices(Page& page, const Findings& findings) {
  if (findings.slices.empty()) return;
  page.add("h2", "Predictions");
  if (findings.models[0].target.levels.empty())
    page.add("p", "Each band reaches two standard deviations to each side, and adds its part to those within it.");
  if (!findings.slices[0].alone) {
    page.add("p",
             "These are the numbers that move it most. The others are held at their medians or commonest values, "
             "so a plot may pass through combinations that the data never had.");
  }
  for (const Slice& slice : findings.slices) {
    if (!slice.alone) page.add("h3", slice.input);
    for (const std::string& plot : slice_plots(findings, slice)) page.add({plot});
    add_stretches(page, slice);
  }
}

void add_models(Page& page, const Findings& findings) {
  const Comparison& comparison = findings.comparison;
  const WeighedModels& set = comparison.set;
  page.add("h2", "Models");
  page.add("p",
           fmt::format("Weighting: {}. The elpd is the summed log density of predictions for {}; higher is better.",
                       set.weighting_word(), findings.trial));
  const std::vector<double> differences = comparison.figure("elpd_difference");
  const std::vector<double> errors = comparison.figure("se_difference");
  const std::vector<double> evidence = comparison.figure("log_evidence");
  const std::vector<double> evidence_errors = comparison.figure("se_log_evidence");
  std::vector<Page::Row> rows{{"Model", "Weight", "", "elpd", "Against the best",
                               evidence.empty() ? "" : "Log marginal likelihood", "Caution"}};
  for (std::size_t i = 0; i < set.names.size(); ++i) {
    const LooResult& sums = comparison.standings[i].sums;
    const auto within = [](double value, double error) {
      return fmt::format("{:.1f}\u00a0±\u00a0{:.1f}", value, error);
    };
    rows.push_back({set.names[i], fmt::format("{:.3f}", set.weights[i]),
                    bar_of({{set.weights[i], io::series_colour(i)}}), within(sums.elpd, sums.standard_error()),
                    within(differences[i], errors[i]), evidence.empty() ? "" : within(evidence[i], evidence_errors[i]),
                    set.cautions[i]});
  }
  page.table(rows);
  if (!findings.leader) return;
  page.add("h3", "How far the others disagree");
  page.add("p",
           fmt::format("\"{}\" has nearly all the weight, so the disagreement part is small however much the models "
                       "differ. The table of points also gives it with equal weights.",
                       set.names[*findings.leader]));
  const bool classes = !findings.models[0].target.levels.empty();
  rows = {{"Model", classes ? "Mean probability that it moves to other classes"
                            : "Typical gap, in standard deviations of the prediction"}};
  for (std::size_t i = 0; i < set.names.size(); ++i) {
    if (i != *findings.leader) rows.push_back({set.names[i], fmt::format("{:.2f}", findings.distances[i])});
  }
  page.table(rows);
}

void add_points(Page& page, const Findings& findings) {
  const Answers& answers = findings.answers;
  const io::Variable& target = findings.models[0].target;
  const bool classes = !target.levels.empty();
  const Index count = std::min(findings.points.size(), most_points_shown);
  page.add("h2", "Point by point");
  page.add({points_plot(findings, count)});
  page.add(
      "p",
      fmt::format(
          "The parts are {}. Points that are outside the training range, or not just noisy, come first.{}",
          classes ? "entropies, in nats" : "variances",
          count < findings.points.size() ? fmt::format(" The page shows {} points; --json has them all.", count) : ""));
  std::vector<Page::Row> rows{{"Row"}};
  std::vector<std::pair<std::size_t, Index>> inputs;
  for (std::size_t i = 0; i < std::min<std::size_t>(findings.slices.size(), 2); ++i) {
    rows[0].emplace_back(findings.slices[i].input);
    inputs.emplace_back(findings.slices[i].model, findings.slices[i].column);
  }
  for (const char* name : {"Prediction", classes ? "Total" : "SD", "Split", "Noise", "Ignorance", "Disagreement"})
    rows[0].emplace_back(name);
  if (findings.leader) rows[0].emplace_back("With equal weights");
  rows[0].emplace_back("Advice");
  std::vector<Index> order(findings.points.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(), [&](Index point) {
    const Advice& advice = answers.advice[point];
    return advice.outside || (advice.cause != Cause::noise && !advice.nearly_certain);
  });
  order.resize(count);
  for (const Index point : order) {
    const double total = answers.total[point];
    const double parts[] = {answers.aleatoric[point], answers.epistemic[point], answers.disagreement[point]};
    Page::Row& row = rows.emplace_back(Page::Row{std::to_string(findings.points.rows[point] + 1)});
    for (const auto& [model, input] : inputs)
      row.emplace_back(figure(findings.points.inputs_of(model)(point, input), 7));
    row.emplace_back(answers.in_words(point, target));
    row.emplace_back(figure(classes ? total : std::sqrt(total)));
    row.emplace_back(bar_of({{parts[0] / total, cause_colours[0]},
                             {parts[1] / total, cause_colours[1]},
                             {parts[2] / total, cause_colours[2]}}));
    for (const double part : parts) row.emplace_back(figure(part));
    if (findings.leader) row.emplace_back(figure(answers.unweighted_disagreement[point]));
    row.emplace_back(
        Page::Html{R"(<span class="advice">)" + io::markup_text(answers.advice[point].text()) + "</span>"});
  }
  page.table(rows);
}

void add_calibration(Page& page, const Findings& findings) {
  const MixtureCalibration& calibration = findings.calibration;
  const bool classes = !findings.models[0].target.levels.empty();
  page.add("h2", "Calibration");
  page.add("p",
           fmt::format(
               "On {} predictions for {}: {}. {} {:.3g} would fit them best (1 is calibrated, and more is too sure).",
               calibration.points, findings.trial, calibration.scores,
               classes ? "A temperature of" : "Multiplying the variances by", calibration.correction));
  page.add({calibration.reliability.svg()});
}

void add_diagnostics(Page& page, const Findings& findings) {
  page.add("h2", "Sampler diagnostics");
  page.add("p",
           "R-hat and the effective sample sizes judge predictions, since a net's weights are symmetric. "
           "Look for an R-hat of 1.05 or less, and a bulk ESS of 100 or more.");
  std::vector<Page::Row> rows{
      {"Model", "Hidden units", "Method", "Draws", "R-hat", "Bulk ESS", "Tail ESS", "Divergences", "Converged"}};
  for (std::size_t i = 0; i < findings.models.size(); ++i) {
    const io::StoredModel& model = findings.models[i];
    rows.push_back(
        {findings.comparison.set.names[i],
         model.spec.hidden.empty() ? "none" : fmt::format("{}", fmt::join(model.spec.hidden, ", ")),
         io::method_words[static_cast<int>(model.method)], std::to_string(model.posterior.draws()),
         figure(model.r_hat, 4), figure(std::round(model.bulk_ess), 9), figure(std::round(model.tail_ess), 9),
         model.method == Method::nuts ? std::to_string(model.divergences) : "", model.converged ? "yes" : "no"});
  }
  page.table(rows);
}

}  // namespace

std::string report_page(const Findings& findings) {
  Page page;
  for (const auto add :
       {add_summary, add_influences, add_slices, add_models, add_points, add_calibration, add_diagnostics})
    add(page, findings);
  return page.whole("What is uncertain about " + findings.models[0].target.name);
}

}  // namespace incerta::cli
