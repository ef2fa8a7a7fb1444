#pragma once

// Finding a column by its heading.

#include <optional>
#include <string>

#include "host/io/text/row_sample.hpp"

namespace incerta::io {

inline constexpr std::string_view source_names = "source src from origin start";
inline constexpr std::string_view target_names = "target dst dest destination to end";

/// The column with the first of these `folded` names, perhaps followed by a word such as "id" or "user".
std::optional<std::size_t> column_among(const Row& header, std::string_view names);

/// The column with this very heading, or else with one that is the same when `folded`.
std::optional<std::size_t> column_named(const Row& header, std::string_view name);

/// A name's last word, in lower case: "customerID" and "Customer id" both end in "id".
std::string last_word_of(std::string_view name);
bool is_id_heading(std::string_view heading);
/// Whether the heading has a word that headings of nodes often have, such as "node" or "follower".
bool may_be_node_heading(std::string_view heading);

/// The column that the user chose, by its heading or its number from 1, or else one with a usual name.
std::optional<std::size_t> column_of(const Row& header, const std::string& choice, std::string_view usual = "");

}  // namespace incerta::io
