#include "host/objective/variables.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "host/io/file/words.hpp"

namespace incerta::io {
namespace {

// One variable's text, and the option that gave it.
struct Declaration {
  const char* option;
  std::string_view text;

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Error(ErrorCode::invalid_argument, format_message("[[{}]] {}: {}", option, shown(text), cause), {},
                {Reason::bad_value, option});
  }
};

void parse_bounds(const Declaration& declaration, std::string_view text, DecisionVariable& variable) {
  constexpr double largest_integer = 1e15;
  const std::size_t colon = text.find(':');
  const auto lower = parse_number<double>(trimmed(text.substr(0, colon)));
  const auto upper = parse_number<double>(trimmed(text.substr(colon + 1)));
  if (colon == std::string_view::npos || !lower || !upper)
    declaration.refuse("write its bounds as plain numbers, as in x=-5:5");
  if (!(*lower <= *upper && std::isfinite(*upper - *lower)))
    declaration.refuse("its bounds must be finite, the lower first");
  if (variable.kind == GeneKind::log_real && *lower <= 0) declaration.refuse("its bounds must be positive");
  if (variable.kind == GeneKind::integer && (*lower != std::floor(*lower) || *upper != std::floor(*upper) ||
                                             *lower < -largest_integer || *upper > largest_integer))
    declaration.refuse("its bounds must be whole numbers, up to 1e15 in size");
  variable.lower = *lower;
  variable.upper = *upper;
}

DecisionVariable parse_variable(const Declaration& declaration, GeneKind kind) {
  const std::size_t equals = declaration.text.find('=');
  DecisionVariable variable{std::string(trimmed(declaration.text.substr(0, equals))), kind};
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (equals == std::string::npos || variable.name.empty() || is_digit(variable.name[0]) ||
      !std::ranges::all_of(variable.name, is_plain))
    declaration.refuse(
        mark_settings("it must start with a name of letters, digits and _, and then =; a program goes in [[program]]"));
  const std::string_view values = declaration.text.substr(equals + 1);
  if (kind != GeneKind::category) {
    parse_bounds(declaration, values, variable);
    return variable;
  }
  variable.choices = split_at_commas({std::string(values)});
  if (variable.choices.size() < 2) declaration.refuse("write its choices as in act=relu,tanh");
  variable.upper = static_cast<double>(variable.choices.size() - 1);
  return variable;
}

}  // namespace

std::string DecisionVariable::text(double gene, int digits) const {
  if (!choices.empty()) return choices.at(static_cast<Index>(gene));
  if (kind == GeneKind::integer) return std::to_string(static_cast<Index>(gene));
  return digits > 0 ? fmt::format("{:.{}g}", gene, digits) : fmt::format("{}", gene);
}

std::string describe_genes(const std::vector<DecisionVariable>& variables, std::span<const double> genes, int digits) {
  if (genes.size() != variables.size()) refuse_option("genes", "there must be one for each variable");
  std::vector<std::string> parts(genes.size());
  for (std::size_t i = 0; i < genes.size(); ++i)
    parts[i] = fmt::format("{} = {}", variables[i].name, printable(variables[i].text(genes[i], digits)));
  return fmt::format("{}", fmt::join(parts, ", "));
}

Variables::Variables(const Problem& problem) {
  std::set<std::string> names;
  const auto add = [&](const char* option, GeneKind kind, const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const DecisionVariable& variable = list_.emplace_back(parse_variable({option, text}, kind));
      if (!names.insert(variable.name).second) refuse_option(option, "{} is named twice", variable.name);
      codings_.push_back(coding_of(variable));
    }
  };
  add("real", GeneKind::real, problem.real);
  add("log_real", GeneKind::log_real, problem.log_real);
  add("integer", GeneKind::integer, problem.integer);
  add("choice", GeneKind::category, problem.choice);
  if (list_.empty()) refuse_usage("name the variables, with [[real]], [[log_real]], [[integer]] or [[choice]]");
}

Variables::Coding Variables::coding_of(const DecisionVariable& variable) {
  Coding coding;
  if (variable.kind < GeneKind::integer) return coding;
  for (const std::string& word : variable.choices) {
    if (const std::optional<double> number = parse_number<double>(word)) coding.choice_values.push_back(*number);
  }
  if (coding.choice_values.size() < variable.choices.size()) coding.choice_values.clear();

  const auto bits_for = [](double count) {
    return std::max(1, static_cast<int>(std::bit_width(static_cast<Word>(count))));
  };
  coding.bits = bits_for(variable.upper - variable.lower);
  // Plain binary is easier to read, where it takes no more bits.
  coding.base = variable.lower >= 0 && bits_for(variable.upper) == coding.bits ? 0 : variable.lower;
  return coding;
}

std::map<std::string, std::vector<double>> Variables::numeric_choices() const {
  std::map<std::string, std::vector<double>> choices;
  for (Index i = 0; i < size(); ++i) {
    if (!codings_[i].choice_values.empty()) choices[list_[i].name] = codings_[i].choice_values;
  }
  return choices;
}

Mixed Variables::mixed_space() const {
  Mixed space;
  for (const DecisionVariable& variable : list_) space.add(variable.kind, variable.lower, variable.upper);
  return space;
}

Bits Variables::bit_space() const {
  Bits space;
  for (Index i = 0; i < size(); ++i) {
    if (codings_[i].bits == 0)
      refuse_usage("[[mutation=flip]] is for integers and choices, but {} is real", list_[i].name);
    space.genes += codings_[i].bits;
  }
  return space;
}

void Variables::decode(const double* genome, double* genes) const { std::copy_n(genome, size(), genes); }

void Variables::decode(const Word* genome, double* genes) const {
  Index bit = 0;
  for (Index i = 0; i < size(); ++i) {
    Word number = 0;
    for (const Index end = bit + codings_[i].bits; bit < end; ++bit)
      number = 2 * number + (genome[bit / 64] >> bit % 64 & 1);
    genes[i] = std::clamp(codings_[i].base + static_cast<double>(number), list_[i].lower, list_[i].upper);
  }
}

}  // namespace incerta::io
