#pragma once

// Tables that are in memory already, a column at a time, as data frames hold them. A model that was fitted to one also
// predicts from a file with the same columns, and the other way round.

#include <optional>
#include <string>
#include <vector>

#include "incerta/io/model.hpp"

namespace incerta::io {

struct FrameColumn {
  std::string name;
  /// [rows], on the host, of any type. NaN is a missing value.
  Input<1> values;
  /// Makes the column a category, whose values are indices into this list. A negative one is a missing value.
  std::optional<std::vector<std::string>> levels{};
};

struct Frame {
  std::vector<FrameColumn> columns;
  /// What a refusal calls the frame.
  std::string name = "the frame";
};

/// `read_training_set` for a frame, all of whose columns are used. A target with levels has those classes, in their
/// order.
EncodedTable encode_training_set(const Frame& features, const FrameColumn& target, const EncodeOptions& options = {},
                                 const ReadOptions& reading = {});

/// `read_cases` for a frame, without targets. It needs the model's columns by their exact names, in any order.
TableCases encode_cases(const Frame& features, const StoredModel& model, Missing missing = Missing::refuse,
                        const ReadOptions& reading = {});

}  // namespace incerta::io
