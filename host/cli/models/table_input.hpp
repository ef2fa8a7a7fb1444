#pragma once

// What the commands that learn from a table share: choosing its columns, and dealing with its gaps.

#include <set>
#include <string>
#include <vector>

#include "host/cli/framework/run.hpp"
#include "host/io/table/time_order.hpp"
#include "host/tabular/encoding.hpp"

namespace incerta::cli {

struct GapFlags {
  std::string choice;

  Flag flag();
  [[nodiscard]] io::Missing value() const;
};

struct OrderFlag {
  std::string choice;

  Flag flag();
  [[nodiscard]] std::optional<io::RowOrder> value() const;
};

struct CaseFlag {
  std::string choice;

  Flag flag();
  [[nodiscard]] io::LetterCase value() const;
};

struct TableFlags {
  std::string path;
  std::vector<std::string> features;
  std::vector<std::string> ignored;
  std::vector<std::string> categories;
  GapFlags missing;
  CaseFlag letter_case;

  std::vector<Flag> table();
  Flag categories_flag();
  /// The table, which should have a column of this name.
  [[nodiscard]] io::DataTable open(Run& run, const std::string& target) const;
  /// Every name that these flags may hold.
  [[nodiscard]] std::vector<std::string> names() const;
};

struct Predictors {
  std::vector<io::Variable> variables;
  std::vector<io::CodedColumn> columns;
};

enum class TextColumns { become_categories, are_set_aside };

/// The columns that the flags name, or else all but the `target` that suit. Says which it set aside, there and in the
/// summary.
Predictors choose_predictors(Run& run, const io::DataTable& table, const TableFlags& flags, std::optional<Index> target,
                             TextColumns text);

/// The rows to use. A row without its target, if one is given, is never imputed.
std::vector<Index> usable_rows(Run& run, const io::DataTable& table, const Predictors& predictors,
                               const io::CodedColumn* target, io::Missing missing);

/// Each word is a name, or else names between commas.
std::set<Index> columns_named(const io::DataTable& table, const std::vector<std::string>& words, std::string_view flag);

/// The parts of each word, between commas.
std::vector<std::string> split_at_commas(const std::vector<std::string>& words);

}  // namespace incerta::cli
