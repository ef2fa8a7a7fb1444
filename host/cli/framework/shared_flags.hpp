#pragma once

// Flags that commands of several areas take.

#include "host/cli/framework/command.hpp"
#include "incerta/io/model.hpp"
#include "incerta/io/text.hpp"

namespace incerta::cli {

struct MissingFlag {
  std::string word;

  Flag flag() {
    return {"--missing", Choice{&word, {"drop", "impute"}},
            "What to do with a row that has a blank or a stray word (default: refuse it)"};
  }
  [[nodiscard]] io::Missing value() const { return chosen<io::Missing>(word, {"", "drop", "impute"}); }
};

struct OrderFlag {
  std::string word;

  static std::vector<std::string> words() { return {"oldest-first", "newest-first"}; }
  Flag flag() { return {"--order", Choice{&word, words()}, "How the rows run in time, whatever their dates"}; }
  [[nodiscard]] std::optional<io::RowOrder> value() const {
    return word.empty() ? std::nullopt : std::optional(chosen<io::RowOrder>(word, words()));
  }
};

struct CaseFlag {
  std::string word;

  Flag flag() {
    return {"--case", Choice{&word, {"fold", "keep"}}, "Whether words that differ only in letter case are one"};
  }
  [[nodiscard]] io::LetterCase value() const { return chosen<io::LetterCase>(word, {"fold", "keep", ""}); }
};

/// The models' weights as numbers between commas, or the name of a table.
struct WeightsFlag {
  std::string word;

  Flag flag() {
    return {"--weights", InputPath{&word},
            "Of several models: numbers such as 0.7,0.3, or a table from `compare -o` (default equal)"};
  }
  [[nodiscard]] io::WeighedModels value(const std::vector<std::string>& names, const io::ReadOptions& reading) const {
    std::vector<double> weights;
    for (const std::string& part : io::split_at_commas({word})) {
      const std::optional<double> weight = io::parse_real(part);
      if (!weight) return io::read_model_weights(word, names, reading.secondary());
      weights.push_back(*weight);
    }
    return io::weigh_as_given(names, weights);
  }
};

}  // namespace incerta::cli
