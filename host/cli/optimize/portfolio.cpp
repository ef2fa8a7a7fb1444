#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "host/cli/framework/interruption.hpp"
#include "host/cli/models/table_input.hpp"
#include "host/io/problems/market_file.hpp"
#include "host/report/svg_plot.hpp"

namespace incerta::cli {
namespace {

struct PortfolioFlags {
  std::string path;
  io::MarketRequest request;
  std::string missing;
  OrderFlag order;
  bool front = false;
  Index points = 100;
  std::string plot;
  Index seed = 0;
  PortfolioOptions options;
};

nlohmann::ordered_json portfolio_json(const Portfolio& portfolio) {
  nlohmann::ordered_json json{{"objective", portfolio.objective},
                              {"mean", portfolio.mean},
                              {"risk", portfolio.risk},
                              {"weights", portfolio.weights}};
  if (!portfolio.shares.empty()) json.update({{"shares", portfolio.shares}, {"cash", portfolio.cash}});
  return json;
}

// From the heaviest.
std::vector<Index> assets_held(const Portfolio& portfolio) {
  std::vector<Index> held(portfolio.weights.size());
  std::iota(held.begin(), held.end(), 0);
  std::erase_if(held, [&](Index i) { return portfolio.weights[i] == 0; });
  std::ranges::stable_sort(held, std::greater(), [&](Index i) { return portfolio.weights[i]; });
  return held;
}

void report_portfolio(Run& run, const io::MarketFile& file, const Portfolio& portfolio) {
  constexpr Index most_shown = 30;
  const bool whole = !portfolio.shares.empty();
  const std::vector<Index> held = assets_held(portfolio);
  run.summary = portfolio_json(portfolio);
  run.say("The best found: mean return {:.6g} and risk {:.6g} a period, objective {:.6g}", portfolio.mean,
          portfolio.risk, portfolio.objective);
  for (Index i = 0; i < std::min(std::ssize(held), most_shown); ++i) {
    run.say("{:>8.3f}%  {}{}", 100 * portfolio.weights[held[i]], io::printable(file.assets[held[i]]),
            whole ? fmt::format(", shares: {}", portfolio.shares[held[i]]) : "");
  }
  if (std::ssize(held) > most_shown) run.say("and {} more, which -o writes", std::ssize(held) - most_shown);
  if (whole) run.say("Cash left: {:.2f}", portfolio.cash);

  io::TableWriter* table = run.table();
  if (table == nullptr) return;
  std::vector<io::Column> columns{io::text_column("asset", file.assets), {"weight"}};
  if (whole) columns.push_back({"shares", io::Column::Holds::whole_numbers});
  table->start(columns, std::ssize(held));
  table->add(std::ssize(held), [&](Index row, io::Cells& cells) {
    cells << file.assets[held[row]] << portfolio.weights[held[row]];
    if (whole) cells << static_cast<std::uint64_t>(portfolio.shares[held[row]]);
  });
}

void report_front(Run& run, const io::MarketFile& file, const std::vector<Portfolio>& front) {
  const Index shown = std::min<Index>(std::ssize(front), 11);
  run.say("{} of {} portfolios on the front\n{:>12} {:>12} {:>9}", shown, front.size(), "risk", "mean", "holdings");
  for (Index i = 0; i < shown; ++i) {
    const Portfolio& own = front[i * (std::ssize(front) - 1) / std::max<Index>(1, shown - 1)];
    run.say("{:>12.6g} {:>12.6g} {:>9}", own.risk, own.mean, assets_held(own).size());
  }
  for (const Portfolio& own : front)
    run.summary["front"].push_back(portfolio_json(own)), run.summary["front"].back().erase("objective");

  io::TableWriter* table = run.table();
  if (table == nullptr) return;
  std::vector<io::Column> columns{{"risk"}, {"mean"}};
  for (const std::string& asset : file.assets) columns.push_back({asset});
  table->start(columns, std::ssize(front));
  table->add(std::ssize(front), [&](Index row, io::Cells& cells) {
    const Portfolio& own = front[row];
    cells << own.risk << own.mean;
    for (std::size_t i = 0; i < own.weights.size(); ++i)
      cells << (own.shares.empty() ? own.weights[i] : static_cast<double>(own.shares[i]));
  });
}

std::string plot_portfolios(const Market& market, const std::vector<Portfolio>& found) {
  io::Plot::Values risks;
  io::Plot::Values means;
  io::Plot::Values own_risks;
  for (const Portfolio& own : found) risks.push_back(own.risk), means.push_back(own.mean);
  for (std::size_t i = 0; i < market.means.size(); ++i)
    own_risks.push_back(std::sqrt(market.covariance[i * (market.means.size() + 1)]));
  const auto [least, greatest] = std::ranges::minmax(market.means);
  const double margin = (greatest - least) / 20;
  io::Plot plot({"risk (standard deviation)", 0, 1.05 * std::ranges::max(own_risks)},
                {"mean return", std::min(least, means[0]) - margin, greatest + margin}, 360);
  plot.dots(own_risks, market.means, {"#999999", "single assets"});
  plot.dots(risks, means, {io::series_colour(0), found.size() > 1 ? "the front" : "the portfolio"},
            found.size() > 1 ? 2.5 : 5);
  return plot.svg();
}

// The library's refusals name its fields, whose flags have hyphens.
std::vector<Portfolio> search_portfolios(Context& ctx, const PortfolioFlags& flags, const Market& market,
                                         const PortfolioOptions& options) try {
  return flags.front ? efficient_front(ctx, market, options, flags.points)
                     : std::vector{choose_portfolio(ctx, market, options)};
} catch (const Error& error) {
  std::string message = error.what();
  for (std::size_t at = 0; (at = message.find('_')) != std::string::npos;)
    message.replace(at, 1, "-").insert(message.rfind(' ', at) + 1, "--");
  throw Error(error.code(), message);
}

Exit run_portfolio(const PortfolioFlags& flags, const CommonFlags& common) {
  std::optional<OutputFile> plot;
  if (!flags.plot.empty()) plot.emplace(flags.plot);
  Run run(common);
  io::MarketRequest request = flags.request;
  request.drop_gaps = !flags.missing.empty();
  request.order = flags.order.value();
  request.ignored = split_at_commas(request.ignored);
  const io::MarketFile file = io::read_market(flags.path, request, run.reading());
  if (flags.options.budget && file.market.prices.empty())
    io::refuse("--budget", "needs prices, which {} does not hold", flags.path);

  const Interruption interruption;
  PortfolioOptions options = flags.options;
  options.seed = static_cast<std::uint64_t>(flags.seed);
  options.progress = [&](double share) { return run.show_progress("searching", share), !Interruption::has_come(); };
  run.enter(Phase::compute);
  const std::vector<Portfolio> found = search_portfolios(run.context(), flags, file.market, options);
  run.enter(Phase::write);
  if (file.periods > 0)
    run.say("From {} periods, read as {}", file.periods,
            file.market.prices.empty() ? "returns, of which 0.01 is one per cent" : "prices");
  flags.front ? report_front(run, file, found) : report_portfolio(run, file, found[0]);
  run.summary["assets"] = file.assets;
  if (plot) plot->write(plot_portfolios(file.market, found)), plot->commit();
  run.finish();
  return Exit::success;
}

}  // namespace

Command portfolio_command() {
  const auto flags = std::make_shared<PortfolioFlags>();
  PortfolioOptions& options = flags->options;
  return {
      "portfolio",
      "Choose a portfolio, or trace the front of return and risk",
      Writes::table,
      {{"MARKET", InputPath{&flags->path},
        "A table of dated prices or returns, a column an asset; or the OR-Library's layout"},
       {"--risk-aversion", &options.risk_aversion, "Maximise the mean less this multiple of the variance (default 1)"},
       {"--max-risk", &options.max_risk, "Maximise the mean, with at most this standard deviation a period",
        "--risk-aversion"},
       {"--front", &flags->front, "Find the whole front of mean and risk", "--risk-aversion"},
       {"--points", &flags->points, "Of the front (default 100)", "", "--front"},
       {"--plot", OutputPath{&flags->plot}, "Draw the result among the single assets, as SVG"},
       {"--max-assets", &options.max_assets, "Hold at most this many"},
       {"--min-weight", &options.min_weight, "Of each asset that is held, from 0 to 1"},
       {"--max-weight", &options.max_weight, "Of each asset, from 0 to 1"},
       {"--budget", &options.budget, "Buy whole shares for this much, at the latest prices"},
       {"--lot", &options.lot, "Buy shares in multiples of this", "", "--budget"},
       {"--prices", &flags->request.prices, "The table holds prices"},
       {"--returns", &flags->request.returns, "It holds returns, with 0.01 for one per cent", "--prices"},
       {"--percent", &flags->request.percent, "It holds returns, with 1 for one per cent", "--prices"},
       {"--ignore", &flags->request.ignored, "Columns that are not assets"},
       {"--missing", Choice{&flags->missing, {"drop"}}, "Drop the dates on which an asset has no value"},
       flags->order.flag(),
       {"--seconds", &options.seconds, "Stop after this long"},
       {"--evaluations", &options.evaluations, "Stop after this many (default up to 50,000)"},
       {"--seed", &flags->seed, "Without --seconds, the same seed gives the same answer (default 0)"}},
      [flags](const CommonFlags& common) { return run_portfolio(*flags, common); }};
}

}  // namespace incerta::cli
