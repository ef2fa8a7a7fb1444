#include "incerta/io/report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/io/file/refuse.hpp"
#include "host/report/report_plots.hpp"
#include "host/report/svg_plot.hpp"
#include "incerta/io/plots.hpp"

namespace incerta::io {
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

    Cell(const std::string& text) : markup(escape_markup(text)) {}
    Cell(const char* text) : markup(escape_markup(text)) {}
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

  [[nodiscard]] std::string document(const std::string& title) const {
    return fmt::format(R"(<!doctype html><html lang="en"><head><meta charset="utf-8">)"
                       R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
                       "<title>{0}</title><style>{1}</style></head>\n<body><h1>{0}</h1>\n{2}</body></html>\n",
                       escape_markup(title), page_style, body_);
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

std::string format_number(double value, int digits = 3) {
  if (std::isnan(value)) return "";
  const bool is_whole = std::fabs(value) >= std::pow(10, digits - 1) && std::fabs(value) < 1e9;
  return is_whole ? fmt::format("{:.0f}", value) : fmt::format("{:.{}g}", value, digits);
}

void add_cautions(Page& page, const Report& report) {
  const WeighedModels& set = report.comparison.set;
  for (std::size_t i = 0; i < set.names.size(); ++i) {
    if (set.weights[i] >= least_weight_that_counts && !set.cautions[i].empty())
      page.caution(fmt::format("This rests on \"{}\", with a weight of {:.2f}: {}.", set.names[i], set.weights[i],
                               set.cautions[i]));
  }
}

void add_summary(Page& page, const Report& report) {
  const std::vector<Advice>& advice = report.prediction.advice;
  page.add("p", fmt::format("From {}. At {} points ({}), the largest part of the uncertainty is:", report.data,
                            advice.size(), report.points_from));
  constexpr const char* meanings[] = {
      "Noise (aleatoric) is what these models cannot explain from these inputs, with any misfit that they all share.",
      "Ignorance (epistemic) is each model's doubt about its own weights.",
      "Disagreement is the spread between the models."};
  std::vector<Page::Row> rows{{"Part", "Points", "What it is", "What to do"}};
  for (int part = 0; part < 3; ++part) {
    const auto cause = static_cast<Cause>(part);
    const Index count = report.prediction.points_dominated_by(cause);
    rows.push_back({Page::Html{fmt::format(R"(<span class="key" style="background:{}"></span>{})", cause_colours[part],
                                           cause_words[part])},
                    std::to_string(count), meanings[part], count > 0 ? Advice{cause}.text() : ""});
  }
  page.table(rows);
  if (const Index sure = report.prediction.points_nearly_certain(); sure > 0)
    page.add("p", fmt::format("At {} more, the class is nearly certain.", sure));
  for (const std::string& note : report.notes) page.add("p", note);
  if (const Index outside = report.prediction.points_outside(); outside > 0)
    page.caution(fmt::format(
        "{} of the points are outside the training range, where the noise estimate is itself a guess.", outside));
  add_cautions(page, report);
}

// Adds a table of where along an input each part is the largest.
void add_dominant_parts(Page& page, const ColumnResponse& response) {
  const std::vector<Advice>& advice = response.prediction.advice;
  const double size = std::max(std::fabs(response.x.front()), std::fabs(response.x.back()));
  const int digits =
      2 + static_cast<int>(std::max(0.0, std::ceil(std::log10(size / (response.x.back() - response.x.front())))));
  std::vector<Page::Row> rows{{"From", "To", "Advice"}};
  const auto text_at = [&](std::size_t i) {
    return Advice{.cause = advice[i].cause, .nearly_certain = advice[i].nearly_certain}.text();
  };
  for (std::size_t first = 0, end = 0; first < advice.size(); first = end) {
    while (end < advice.size() && text_at(end) == text_at(first)) ++end;
    rows.push_back(
        {format_number(response.x[first], digits + 1), format_number(response.x[end - 1], digits + 1), text_at(first)});
  }
  page.table(rows);
}

void add_importance(Page& page, const Report& report) {
  if (report.importance.size() < 2) return;
  page.add("h2", "What moves the prediction");
  page.add("p",
           "Each column's share of the change in the predictions when it is shuffled. Those under 1% are left out.");
  constexpr double least_share = 0.01;
  std::vector<Page::Row> rows{{"Column", "Share", ""}};
  for (const auto& [name, share] : report.importance) {
    if (share >= least_share)
      rows.push_back({name, fmt::format("{:.0f}%", 100 * share), bar_of({{share, series_colour(0)}})});
  }
  page.table(rows);
}

void add_responses(Page& page, const Report& report) {
  if (report.responses.empty()) return;
  page.add("h2", "Predictions");
  if (report.models[0].target.levels.empty())
    page.add("p", "Each band reaches two standard deviations to each side, and adds its part to those within it.");
  if (!report.responses[0].is_only_predictor) {
    page.add("p",
             "These are the numbers that move it most. The others are held at their medians or commonest values, "
             "so a plot may pass through combinations that the data never had.");
  }
  for (const ColumnResponse& response : report.responses) {
    if (!response.is_only_predictor) page.add("h3", response.column);
    for (const std::string& plot : response_plots(report, response)) page.add({plot});
    add_dominant_parts(page, response);
  }
}

void add_models(Page& page, const Report& report) {
  const ModelComparison& comparison = report.comparison;
  const WeighedModels& set = comparison.set;
  page.add("h2", "Models");
  page.add("p",
           fmt::format("Weighting: {}. The elpd is the summed log density of predictions for {}; higher is better.",
                       word_for(set.weighting, weighting_words), report.scored_on()));
  const std::vector<double>& evidence = comparison.log_evidence;
  std::vector<Page::Row> rows{{"Model", "Weight", "", "elpd", "Against the best",
                               evidence.empty() ? "" : "Log marginal likelihood", "Caution"}};
  for (std::size_t i = 0; i < set.names.size(); ++i) {
    const ComparedModel& model = comparison.models[i];
    const LooResult& sums = model.score.sums;
    const auto with_error = [](double value, double error) {
      return fmt::format("{:.1f}\u00a0±\u00a0{:.1f}", value, error);
    };
    rows.push_back(
        {set.names[i], fmt::format("{:.3f}", set.weights[i]), bar_of({{set.weights[i], series_colour(i)}}),
         with_error(sums.elpd, sums.standard_error()), with_error(model.elpd_difference, model.difference_error),
         evidence.empty() ? "" : with_error(evidence[i], comparison.log_evidence_errors[i]), set.cautions[i]});
  }
  page.table(rows);
  if (!report.leader) return;
  page.add("h3", "How far the others disagree");
  page.add("p",
           fmt::format("\"{}\" has nearly all the weight, so the disagreement part is small however much the models "
                       "differ. The table of points also gives it with equal weights.",
                       set.names[*report.leader]));
  const bool classes = !report.models[0].target.levels.empty();
  rows = {{"Model", classes ? "Mean probability that it moves to other classes"
                            : "Typical gap, in standard deviations of the prediction"}};
  for (std::size_t i = 0; i < set.names.size(); ++i) {
    if (i != *report.leader) rows.push_back({set.names[i], fmt::format("{:.2f}", report.distances[i])});
  }
  page.table(rows);
}

void add_points(Page& page, const Report& report) {
  const SetPrediction& prediction = report.prediction;
  const Variable& target = report.models[0].target;
  const bool classes = !target.levels.empty();
  const Index count = std::min(report.points.size(), most_points_shown);
  page.add("h2", "Point by point");
  page.add({points_plot(report, count)});
  page.add("p",
           fmt::format("The parts are {}. Points that are outside the training range, or not just noisy, come first.{}",
                       classes ? "entropies, in nats" : "variances",
                       count < report.points.size()
                           ? fmt::format(" The page shows {} of {} points.", count, report.points.size())
                           : ""));
  std::vector<Page::Row> rows{{"Row"}};
  std::vector<std::pair<std::size_t, Index>> inputs;
  for (std::size_t i = 0; i < std::min<std::size_t>(report.responses.size(), 2); ++i) {
    rows[0].emplace_back(report.responses[i].column);
    inputs.emplace_back(report.responses[i].model, report.responses[i].input);
  }
  for (const char* name : {"Prediction", classes ? "Total" : "SD", "Split", "Noise", "Ignorance", "Disagreement"})
    rows[0].emplace_back(name);
  if (report.leader) rows[0].emplace_back("With equal weights");
  rows[0].emplace_back("Advice");
  std::vector<Index> order(report.points.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_partition(order.begin(), order.end(), [&](Index point) {
    const Advice& advice = prediction.advice[point];
    return advice.outside || (advice.cause != Cause::noise && !advice.nearly_certain);
  });
  order.resize(count);
  for (const Index point : order) {
    const double total = prediction.total[point];
    const double parts[] = {prediction.aleatoric[point], prediction.epistemic[point], prediction.disagreement[point]};
    Page::Row& row = rows.emplace_back(Page::Row{std::to_string(report.points.rows[point] + 1)});
    for (const auto& [model, input] : inputs)
      row.emplace_back(format_number(report.points.inputs_of(model)(point, input), 7));
    row.emplace_back(describe_prediction(prediction, point, target));
    row.emplace_back(format_number(classes ? total : std::sqrt(total)));
    row.emplace_back(bar_of({{parts[0] / total, cause_colours[0]},
                             {parts[1] / total, cause_colours[1]},
                             {parts[2] / total, cause_colours[2]}}));
    for (const double part : parts) row.emplace_back(format_number(part));
    if (report.leader) row.emplace_back(format_number(prediction.unweighted_disagreement[point]));
    row.emplace_back(
        Page::Html{R"(<span class="advice">)" + escape_markup(prediction.advice[point].text()) + "</span>"});
  }
  page.table(rows);
}

void add_calibration(Page& page, const Report& report) {
  const SetCalibration& calibration = report.calibration;
  const bool classes = !report.models[0].target.levels.empty();
  page.add("h2", "Calibration");
  page.add("p",
           fmt::format(
               "On {} predictions for {}: {}. {} {:.3g} would fit them best (1 is calibrated, and more is too sure).",
               calibration.points, report.scored_on(), describe_scores(calibration),
               classes ? "A temperature of" : "Multiplying the variances by", calibration.correction));
  page.add({reliability_svg(reliability_of(calibration))});
}

void add_diagnostics(Page& page, const Report& report) {
  page.add("h2", "Sampler diagnostics");
  page.add("p",
           "R-hat and the effective sample sizes judge predictions, since a net's weights are symmetric. "
           "Look for an R-hat of 1.05 or less, and a bulk ESS of 100 or more.");
  std::vector<Page::Row> rows{
      {"Model", "Hidden units", "Method", "Draws", "R-hat", "Bulk ESS", "Tail ESS", "Divergences", "Converged"}};
  for (std::size_t i = 0; i < report.models.size(); ++i) {
    const StoredModel& model = report.models[i];
    rows.push_back(
        {report.comparison.set.names[i],
         model.spec.hidden.empty() ? "none" : fmt::format("{}", fmt::join(model.spec.hidden, ", ")),
         word_for(model.method, method_words), std::to_string(model.posterior.draws()), format_number(model.r_hat, 4),
         format_number(std::round(model.bulk_ess), 9), format_number(std::round(model.tail_ess), 9),
         model.method == Method::nuts ? std::to_string(model.divergences) : "", model.converged ? "yes" : "no"});
  }
  page.table(rows);
}

}  // namespace

std::string report_html(const Report& report) {
  require_made(report);
  Page page;
  for (const auto add :
       {add_summary, add_importance, add_responses, add_models, add_points, add_calibration, add_diagnostics})
    add(page, report);
  return page.document("What is uncertain about " + report.models[0].target.name);
}

}  // namespace incerta::io
