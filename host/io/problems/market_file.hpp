#pragma once

#include <string>
#include <vector>

#include "host/io/table/time_order.hpp"
#include "incerta/portfolio.hpp"

namespace incerta::io {

struct MarketRequest {
  bool prices = false;
  bool returns = false;
  bool percent = false;
  bool drop_gaps = false;
  std::vector<std::string> ignored;
  std::optional<RowOrder> order;
};

struct MarketFile {
  Market market;
  std::vector<std::string> assets;
  /// The returns that the estimates rest on, or 0 if the file gives the estimates.
  Index periods = 0;
};

/// The OR-Library's layout, or a table with a row for each date and a column for each asset.
MarketFile read_market(const std::string& path, const MarketRequest& request, const Reading& reading);

}  // namespace incerta::io
