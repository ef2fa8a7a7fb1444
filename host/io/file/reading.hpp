#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "incerta/communicator.hpp"

namespace incerta::io {

/// What the user says of a text file. Whatever is left out comes from its content, or is asked for.
struct TextFormat {
  /// A space stands for any whitespace, and '\0' for a file of one column.
  std::optional<char> separator;
  std::optional<Index> skip_rows;
  std::optional<bool> has_header;
  std::optional<char> decimal;
  /// As iconv names it. Empty for UTF-8.
  std::string encoding;
  /// Whether every line that starts with # or % is a comment, or none is.
  std::optional<bool> has_comments;
  /// Whether a row that sums up others is data.
  std::optional<bool> keeps_totals;
  /// Whether, among words, only a blank is a missing value.
  bool keeps_na = false;
  /// The file goes with the one that this describes. Its decimal mark and encoding apply only where it needs them.
  bool is_secondary = false;

  /// How to settle a doubt about the layout.
  [[nodiscard]] std::string advice(std::string_view flags) const {
    return is_secondary ? "save the file as plain CSV, with a header and no title" : "pass " + std::string(flags);
  }
};

/// How a reader works, and how it talks to the user.
struct Reading {
  int threads = 1;
  /// Gets the share read so far.
  std::function<void(double)> progress = [](double /*share*/) {};
  std::function<void(std::string_view)> notice = [](std::string_view /*message*/) {};
  /// Those who share the reading of a graph's edges.
  Communicator* communicator = nullptr;
  TextFormat format{};

  /// For a file that goes with the main one, such as a graph's names.
  [[nodiscard]] Reading secondary() const {
    Reading other = *this;
    other.format = {};
    other.format.decimal = format.decimal;
    other.format.encoding = format.encoding;
    other.format.keeps_totals = format.keeps_totals;
    other.format.keeps_na = format.keeps_na;
    other.format.is_secondary = true;
    return other;
  }
};

}  // namespace incerta::io
