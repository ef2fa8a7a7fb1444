#pragma once

// Finding a column by its heading.

#include <optional>
#include <span>
#include <string>

#include "host/io/rows.hpp"

namespace incerta::io {

using Names = std::span<const std::string_view>;
inline constexpr std::string_view source_names[] = {"source", "src", "from", "origin", "start"};
inline constexpr std::string_view target_names[] = {"target", "dst", "dest", "destination", "to", "end"};

/// The column with the first of these `folded` names, perhaps followed by a word such as "id" or "user".
std::optional<std::size_t> column_among(const Fields& header, Names names);

/// The column with this very heading, or else with one that differs only in case and punctuation.
std::optional<std::size_t> column_named(const Fields& header, std::string_view name);

/// In lower case: "customerID" and "Customer id" both end in "id".
std::string last_word_of(std::string_view name);
bool heads_ids(std::string_view heading);

/// Whether the user's choice of a column is a heading, and not a number or nothing.
bool is_name(const std::string& choice);
/// The column that the user chose, or else one with a usual name.
std::optional<std::size_t> column_of(const Fields& header, const std::string& choice, Names usual);

}  // namespace incerta::io
