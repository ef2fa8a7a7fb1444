#pragma once

// What every reader takes. docs/text-files.md says how text is read.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "incerta/error.hpp"
#include "incerta/progress.hpp"
#include "incerta/view.hpp"

namespace incerta::io {

/// What the user says of a text file. Whatever is left out comes from its content. Where that leaves a doubt, the file
/// is refused with `Reason::needs_setting`, and the message names the field that settles it.
struct TextFormat {
  /// A space stands for any whitespace, and '\0' for a file of one column.
  std::optional<char> separator{};
  std::optional<Index> skip_rows{};
  std::optional<bool> has_header{};
  std::optional<char> decimal{};
  /// The encoding, as iconv names it. Empty for UTF-8.
  std::string encoding{};
  /// Whether every line that starts with # or % is a comment, or none is.
  std::optional<bool> has_comments{};
  /// Whether a row that sums up others is data.
  std::optional<bool> keeps_totals{};
  /// Whether, among words, only a blank is a missing value.
  bool keeps_na = false;
  /// Whether this describes another file than the one that is read. Its decimal mark and encoding then apply only
  /// where the file needs them.
  bool is_secondary = false;
};

/// Whether spellings that differ only in letter case are one level. If that matters and is unstated, it is asked for.
enum class LetterCase { fold, keep, unstated };
/// How a table's rows run in time.
enum class RowOrder { oldest_first, newest_first };
/// What a job that reads as it goes is spending its time on.
enum class Phase { read, prepare, compute, write };

struct ReadOptions {
  TextFormat format{};
  /// The threads to parse with. 0 takes the context's host threads, or without a context the default of `CpuOptions`.
  int threads = 0;
  /// Gets the share of the file that has been read. It may be called on a reader's thread, one at a time. The reader
  /// throws if it asks to stop.
  Progress<> progress{};
  /// Gets what the user should know of a reading that is already right, such as that a row of totals was left out.
  std::function<void(const Message&)> on_notice{};
  std::function<void(Phase)> on_phase{};

  /// The options for a file that goes with the main one, such as a graph's names.
  [[nodiscard]] ReadOptions secondary() const;

  [[nodiscard]] int thread_count() const;
  void notice(const Message& message) const;
  void enter(Phase phase) const;
};

/// Some rows of a result that may be larger than memory. The view is on the host, and lasts until the sink returns.
struct ResultRows {
  const std::vector<std::string>& columns;
  Range rows;
  /// [rows, columns], in any strides.
  View<const double, 2> values;
};

/// Takes a result's rows in order, on the caller's thread.
using RowSink = std::function<void(const ResultRows&)>;

/// Whether a path is standard input, a pipe or the like, which can be read only once.
bool is_pipe(const std::string& path);
/// Refuses a pipe if several ranks must each read it.
void require_shareable(const std::vector<std::string>& paths, int ranks);

}  // namespace incerta::io
