#include "host/io/column.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "host/io/cell_values.hpp"
#include "host/io/npy_file.hpp"
#include "host/io/text_file.hpp"

namespace incerta::io {

std::vector<double> read_column(const std::string& path, Index count, std::string_view what, std::string_view per,
                                Signs signs) {
  const bool any_sign = signs == Signs::any;
  std::vector<double> values;
  if (has_npy_extension(path)) {
    const NpyFile file(path);
    if (file.shape() != std::vector{count} && file.shape() != std::vector<Index>{count, 1}) {
      refuse(path, "has shape {}, but must have [{}]: one {} per {}", file.shape(), count, what, per);
    }
    values = file.read_all();
    const auto bad =
        std::ranges::find_if(values, [&](double value) { return (value < 0 && !any_sign) || !std::isfinite(value); });
    if (bad != values.end())
      refuse(path, "the {} of {} {} is {}, but must be finite{}", what, per, bad - values.begin(), *bad,
             any_sign ? "" : " and not negative");
    return values;
  }
  TextFile file(path);
  TextRows rows(file);
  Index headings = 0;
  while (rows.next()) {
    if (headings == most_headings && values.empty() && !looks_numeric(rows.field(0)))
      refuse(path, "holds words, but each {} must be a number (`predict --targets-out` numbers a model's classes)",
             what);
    if (values.empty() && !is_missing(rows.field(0)) && !looks_numeric(rows.field(0)) &&
        !looks_numeric(rows.field(1))) {
      ++headings;
      continue;
    }
    if (rows.fields().size() > 1) rows.refuse_line("there must be one {} on each line, and nothing else", what);
    const double number = parse_real(rows.field(0)).value_or(0);
    values.push_back(any_sign && number < 0 && std::isfinite(number) ? number : rows.amount(0, what));
  }
  if (std::ssize(values) != count) {
    refuse(path, "has {} numbers{}, but must have {}: one {} per {}", values.size(),
           headings > 0 ? " below the words at its top" : "", count, what, per);
  }
  return values;
}

}  // namespace incerta::io
