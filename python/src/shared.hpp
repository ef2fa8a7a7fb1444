#pragma once

// The structs and enumerations that several areas convert.

#include "incerta/io.hpp"
#include "python/src/define.hpp"

namespace incerta::python {

INCERTA_WORDS(Scores, logits, probabilities, sigmoid_logits, sigmoid_probabilities);
INCERTA_WORDS(Precision, automatic, full);
INCERTA_WORDS(Weighting, stacking, pseudo_bma, bootstrap, bma, equal, given);
INCERTA_FIELDS(DrawOptions, weights, precision, mask, class_axis, temperature, labels);
INCERTA_FIELDS(EntropyOutputs, total, aleatoric, epistemic, mean, top_class, top_probability, log_probability);
INCERTA_FIELDS(VarianceOutputs, total, aleatoric, epistemic, mean);
INCERTA_FIELDS(ModelSet, names, weights, weighting);
INCERTA_FIELDS(io::TextFormat, separator, skip_rows, has_header, decimal, encoding, has_comments, keeps_totals,
               keeps_na);
INCERTA_FIELDS(io::ReadOptions, format, progress);

/// The options of a call that takes only a `Progress`.
struct ProgressOptions {
  Progress<> progress{};
};
INCERTA_FIELDS(ProgressOptions, progress);

/// For a call whose outputs mean nothing once `progress` has stopped it.
inline void require_finished(bool has_finished) {
  if (!has_finished) throw Error(ErrorCode::invalid_argument, "the call was stopped", {}, {Reason::stopped});
}

/// Ids that are numbers, or else text.
inline auto ids_for_python(const io::NodeIds& ids) {
  std::vector<std::string> text;
  for (Index node = 0; ids.are_text() && node < ids.size(); ++node) text.emplace_back(ids.text_of(node));
  return std::tuple(ids.are_text() ? std::vector<std::uint64_t>() : std::vector(ids.numbers.begin(), ids.numbers.end()),
                    std::move(text));
}

}  // namespace incerta::python
