#pragma once

// The readers of fuzzy systems, and the names for norms, defuzzifiers and curves that they share.

#include "host/rules/fuzzy/fuzzy_rule.hpp"

namespace incerta::inline rules {

using TextLines = std::vector<std::string_view>;

FuzzyModel read_fll(const TextLines& lines);
FuzzyModel read_fis(const TextLines& lines);
FuzzyModel read_fcl(const TextLines& lines);

enum class Joins { both, either };
/// Each takes any format's word, and refuses one that is not supported.
Norm norm_named(const Token& word, Joins joins);
Defuzzifier defuzzifier_named(const Token& word);

/// From a curve's name in any format, and the numbers in that format's order. One more is a height.
Term term_named(std::string name, const Token& curve, std::vector<double> numbers);

/// A number, or arithmetic on numbers such as -pi/4.
double constant_in(const std::string& text, Index line);

/// All the tokens that are left, or until one that is no number.
std::vector<double> take_numbers(Tokens& tokens);

}  // namespace incerta::inline rules
