#pragma once

#include <string>
#include <vector>

#include "host/cli/uncertainty/draw_files.hpp"
#include "incerta/models.hpp"

namespace incerta::cli {

/// Takes some named numbers for each point to the output table and the summary.
class SplitReport {
 public:
  SplitReport(Run& run, std::vector<std::string> parts, Index points, std::vector<io::Column> leading = {});

  /// Each part's next values, on the device. `lead` writes the cells of the `leading` columns.
  void add(const std::vector<View<double>>& parts, const std::function<void(Index point, io::Cells&)>& lead = {});
  void add(const ThreeWaySplit& split);
  void summarize();

 private:
  struct Statistics {
    double sum = 0;
    double greatest = 0;
    Index greatest_at = 0;
  };

  Run& run_;
  std::vector<std::string> parts_;
  std::vector<Statistics> statistics_;
  Index points_ = 0;
};

/// The names of the parts that these models' uncertainty has.
std::vector<std::string> parts_of(const std::vector<DrawFiles>& models, bool noise_is_known);

Index draws_of(const std::vector<DrawFiles>& models);
Index points_to_reduce(const std::vector<DrawFiles>& models);

}  // namespace incerta::cli
