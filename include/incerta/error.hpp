#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "incerta/attributes.hpp"

namespace incerta {

enum class ErrorCode {
  invalid_argument,  ///< A shape, type or option is wrong.
  invalid_data,      ///< A value in an array or a file is wrong; `Error::place` or `Error::file_place` says which.
  wrong_device,      ///< A view does not live where the context computes.
  out_of_memory,
  unavailable,  ///< There is no such device, or a library that it needs is missing.
  device_failure,
};

/// A finer cause than the code, for a program that handles some errors itself.
enum class Reason {
  other,
  // These are about `Error::argument`.
  out_of_range,
  wrong_shape,
  wrong_type,
  bad_value,
  /// An option is missing, or does not go with another.
  usage,
  /// The input cannot be taken as it stands, but one of the message's `settings` may settle that.
  needs_setting,
  /// A file or a text breaks its format.
  bad_format,
  /// The operating system could not open, read or write a file.
  file_system,
  /// A row of a Markov chain sums to 0, or to anything else but 1.
  empty_row,
  row_sum,
  /// A progress callback stopped a call that has no partial result.
  stopped,
};

/// A position along one named axis, counted from 0: {"draw", 3}.
struct Coordinate {
  std::string axis;
  std::int64_t index = 0;
};

/// A place in a file or a text. Numbers count from 1, and 0 or an empty string is a part that does not apply.
struct INCERTA_API FilePlace {
  std::string file{};
  std::int64_t line = 0;
  /// Among a table's rows of data.
  std::int64_t row = 0;
  std::string column{};

  /// `data.csv, line 5 (row 4), column "age"`
  [[nodiscard]] std::string text() const;
};

/// An option that a message names, as its field is named, and perhaps a value for it: {"skip_rows", "2"}.
/// Values to choose from have | between them.
struct Setting {
  std::string option;
  std::string value{};
};

/// A sentence whose settings are kept apart from its words, so that a program can show each as its own users know it.
class INCERTA_API Message {
 public:
  using Spelling = std::function<std::string(const Setting&)>;

  /// `encoded` is plain text, with any parts that `mark_settings` or `encoded()` gave.
  Message(std::string encoded = {}) : encoded_(std::move(encoded)) {}
  Message(const char* encoded) : encoded_(encoded) {}

  /// Without a `spelling`, a setting reads "skip_rows = 2".
  [[nodiscard]] std::string text(const Spelling& spelling = {}) const;
  [[nodiscard]] std::vector<Setting> settings() const;
  /// For joining into a longer message.
  [[nodiscard]] const std::string& encoded() const { return encoded_; }

 private:
  std::string encoded_;
};

/// Encodes each [[option]] or [[option=value]] of a literal as a setting. Never pass it a user's text.
INCERTA_API std::string mark_settings(std::string_view literal);

struct ErrorDetails {
  Reason reason = Reason::other;
  /// The parameter or option that is at fault, if one is.
  std::string argument{};
  FilePlace file_place{};
};

/// The only exception that the library throws. After any code but `device_failure` the context is still usable.
class INCERTA_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, Message cause, std::vector<Coordinate> place = {}, ErrorDetails details = {});

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  [[nodiscard]] Reason reason() const noexcept { return details_.reason; }
  [[nodiscard]] const std::string& argument() const noexcept { return details_.argument; }
  [[nodiscard]] const std::vector<Coordinate>& place() const noexcept { return place_; }
  [[nodiscard]] const FilePlace& file_place() const noexcept { return details_.file_place; }
  /// The message without its places.
  [[nodiscard]] const std::string& cause() const noexcept { return cause_; }
  /// What `what()` says, with its settings.
  [[nodiscard]] Message message() const;

  /// The same error, placed in a larger array of which the call saw the part from `offset` along `axis`.
  [[nodiscard]] Error shifted(std::string_view axis, std::int64_t offset) const;
  /// The same error, placed in the file that the text or the array came from.
  [[nodiscard]] Error in_file(std::string file) const;

 private:
  ErrorCode code_;
  Message encoded_cause_;
  std::string cause_;
  std::vector<Coordinate> place_;
  ErrorDetails details_;
};

}  // namespace incerta
