#pragma once

// The readers of fuzzy systems, and the names for norms, defuzzifiers and curves that they share.

#include "host/rules/fuzzy/fuzzy_rule.hpp"

namespace incerta::inline rules {

using TextLines = std::vector<std::string_view>;

FuzzyModel read_fll(const TextLines& lines);
FuzzyModel read_fis(const TextLines& lines);
FuzzyModel read_fcl(const TextLines& lines);

/// A t-norm is for "and" and implication, and an s-norm for "or" and aggregation.
enum class NormKind { t_norm, s_norm };
/// `norm_named` and `defuzzifier_named` take any format's word, and refuse one that is not supported.
Norm norm_named(const Token& word, NormKind kind);
Defuzzifier defuzzifier_named(const Token& word);

/// Makes a term from a curve's name in any format, and the numbers in that format's order. An extra one is a height.
Term term_named(std::string name, const Token& curve, std::vector<double> numbers);

/// A number, or arithmetic on numbers such as -pi/4.
double constant_in(const std::string& text, Index line);

/// Consumes tokens for as long as they are numbers.
std::vector<double> take_numbers(Tokens& tokens);

}  // namespace incerta::inline rules
