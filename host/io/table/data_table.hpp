#pragma once

#include "host/io/table/totals.hpp"
#include "host/io/text/text_file.hpp"
#include "incerta/io/table.hpp"

namespace incerta::io {

struct DataTable::Source {
  std::unique_ptr<TextFile> file;
  TextLayout layout{};
  std::unique_ptr<TextRows> unread{};
  TotalsFinder totals{};
  /// Each column's decimal mark, found on first use and kept from batch to batch. The last is that of the whole table.
  std::vector<std::optional<Decimal>> decimals{};
};

}  // namespace incerta::io
