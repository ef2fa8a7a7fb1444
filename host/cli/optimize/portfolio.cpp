#include <numeric>

#include "host/cli/framework/interruption.hpp"
#include "host/cli/framework/run.hpp"
#include "host/cli/framework/shared_flags.hpp"
#include "incerta/io/plots.hpp"
#include "incerta/io/problems.hpp"

namespace incerta::cli {
namespace {

struct PortfolioFlags {
  std::string path;
  io::MarketFileOptions file;
  std::string missing;
  OrderFlag order;
  bool front = false;
  Index points = 100;
  std::string plot;
  PortfolioOptions options;
};

Json portfolio_json(const Portfolio& portfolio) {
  Json json{{"objective", portfolio.objective},
            {"mean", portfolio.mean},
            {"risk", portfolio.risk},
            {"optimal", portfolio.optimal},
            {"weights", portfolio.weights}};
  if (!portfolio.shares.empty()) json.update({{"shares", portfolio.shares}, {"cash", portfolio.cash}});
  return json;
}

// The assets that have weight, from the heaviest.
std::vector<Index> assets_held(const Portfolio& portfolio) {
  std::vector<Index> held(portfolio.weights.size());
  std::iota(held.begin(), held.end(), 0);
  std::erase_if(held, [&](Index i) { return portfolio.weights[i] == 0; });
  std::ranges::stable_sort(held, std::greater(), [&](Index i) { return portfolio.weights[i]; });
  return held;
}

void show_portfolio(Run& run, const io::MarketFile& file, const Portfolio& portfolio) {
  constexpr Index most_shown = 30;
  const bool whole = !portfolio.shares.empty();
  const std::vector<Index> held = assets_held(portfolio);
  run.summary = portfolio_json(portfolio);
  run.say("{}: mean return {:.6g} and risk {:.6g} a period, objective {:.6g}",
          portfolio.optimal ? "The optimal portfolio" : "The best found", portfolio.mean, portfolio.risk,
          portfolio.objective);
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

void show_front(Run& run, const io::MarketFile& file, const std::vector<Portfolio>& front) {
  constexpr Index most_shown = 11;
  const Index shown = std::min<Index>(std::ssize(front), most_shown);
  run.say("{} of {} portfolios on the {}\n{:>12} {:>12} {:>9}", shown, front.size(),
          std::ranges::all_of(front, &Portfolio::optimal) ? "front, all optimal" : "front", "risk", "mean", "holdings");
  for (Index i = 0; i < shown; ++i) {
    const Portfolio& own = front[i * (std::ssize(front) - 1) / std::max<Index>(1, shown - 1)];
    run.say("{:>12.6g} {:>12.6g} {:>9}", own.risk, own.mean, assets_held(own).size());
  }
  for (const Portfolio& own : front) {
    Json json = portfolio_json(own);
    json.erase("objective");
    run.summary["front"].push_back(std::move(json));
  }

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

Exit run_portfolio(const PortfolioFlags& flags, const CommonFlags& common) {
  OptionalOutput plot(flags.plot);
  Run run(common);
  io::MarketFileOptions stated = flags.file;
  stated.drop_gaps = !flags.missing.empty();
  stated.order = flags.order.value();
  stated.ignore = io::split_at_commas(stated.ignore);
  const io::MarketFile file = io::read_market(flags.path, stated, run.reading());
  if (flags.options.budget && file.market.prices.empty())
    refuse_value("--budget", fmt::format("needs prices, which {} does not hold", flags.path));

  const Interruption interruption;
  PortfolioOptions options = flags.options;
  options.progress = run.progress("searching");
  run.enter(Phase::compute);
  const std::vector<Portfolio> found = flags.front ? efficient_front(run.context(), file.market, options, flags.points)
                                                   : std::vector{choose_portfolio(run.context(), file.market, options)};

  run.enter(Phase::write);
  if (file.periods > 0) {
    run.say("From {} periods, read as {}", file.periods,
            file.market.prices.empty() ? "returns, of which 0.01 is one per cent" : "prices");
  }
  if (flags.front) {
    show_front(run, file, found);
  } else {
    show_portfolio(run, file, found[0]);
  }
  run.summary["assets"] = file.assets;
  plot.save([&] { return io::portfolio_svg(file.market, found); });
  run.finish();
  return Exit::success;
}

}  // namespace

Command portfolio_command() {
  const auto flags = std::make_shared<PortfolioFlags>();
  PortfolioOptions& options = flags->options;
  return {.name = "portfolio",
          .help = "Choose a portfolio, or trace the front of return and risk",
          .writes = Writes::table,
          .flags =
              {{"MARKET", InputPath{&flags->path},
                "A table of dated prices or returns, a column an asset; or the OR-Library's layout"},
               {"--risk-aversion", &options.risk_aversion,
                "Maximise the mean less this multiple of the variance (default 1)"},
               {.name = "--max-risk",
                .value = &options.max_risk,
                .help = "Maximise the mean, with at most this standard deviation a period",
                .excludes = "--risk-aversion"},
               {.name = "--front",
                .value = &flags->front,
                .help = "Find the whole front of mean and risk",
                .excludes = "--risk-aversion"},
               {.name = "--points", .value = &flags->points, .help = "Of the front (default 100)", .needs = "--front"},
               {"--plot", OutputPath{&flags->plot}, "Draw the result among the single assets, as SVG"},
               {"--max-assets", &options.max_assets, "Hold at most this many"},
               {"--min-weight", &options.min_weight, "Of each asset that is held, from 0 to 1"},
               {"--max-weight", &options.max_weight, "Of each asset, from 0 to 1"},
               {"--budget", &options.budget, "Buy whole shares for this much, at the latest prices"},
               {.name = "--lot", .value = &options.lot, .help = "Buy shares in multiples of this", .needs = "--budget"},
               {"--prices", &flags->file.prices, "The table holds prices"},
               {.name = "--returns",
                .value = &flags->file.returns,
                .help = "It holds returns, with 0.01 for one per cent",
                .excludes = "--prices"},
               {.name = "--percent",
                .value = &flags->file.percent,
                .help = "It holds returns, with 1 for one per cent",
                .excludes = "--prices"},
               {"--ignore", &flags->file.ignore, "Columns that are not assets"},
               {"--missing", Choice{&flags->missing, {"drop"}}, "Drop the dates on which an asset has no value"},
               flags->order.flag(),
               {"--seconds", &options.seconds, "Stop after this long"},
               {"--evaluations", &options.evaluations, "Stop after this many (default up to 50,000)"},
               {"--seed", &options.seed, "Without --seconds, the same seed gives the same answer (default 0)"}},
          .run = [flags](const CommonFlags& common) { return run_portfolio(*flags, common); }};
}

}  // namespace incerta::cli
