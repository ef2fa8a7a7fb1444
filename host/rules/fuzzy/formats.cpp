#include "host/rules/fuzzy/formats.hpp"

#include <algorithm>

#include "host/rules/fuzzy/term_formula.hpp"

namespace incerta::inline rules {
namespace {

// The index of the entry that has `word`. Each entry lists the synonyms for one value, separated by spaces.
Index entry_named(const Token& word, std::initializer_list<std::string_view> entries, const std::string& what) {
  std::vector<std::string> words;
  std::vector<Index> places;
  for (const std::string_view& entry : entries) {
    for (Tokens own(entry, 0, ""); !own.ended();) {
      words.push_back(own.take().text);
      places.push_back(&entry - entries.begin());
    }
  }
  return places[require_name(word.text, words, word.line, "a supported " + what)];
}

// A curve that another format calls by another name, with its parameters in another order.
struct Alias {
  std::string_view word;
  Curve curve;
  std::string_view order;
};

constexpr Alias aliases[] = {{"gaussmf", Curve::gaussian, "10"},
                             {"gauss2mf", Curve::gaussian_product, "1032"},
                             {"gbellmf", Curve::bell, "201"},
                             {"gbell", Curve::bell, "201"},
                             {"sigmf", Curve::sigmoid, "10"},
                             {"sigm", Curve::sigmoid, "10"},
                             {"dsigmf", Curve::sigmoid_difference, "1023"},
                             {"psigmf", Curve::sigmoid_product, "1023"},
                             {"dsigm", Curve::sigmoid_difference, "1023"},
                             {"linzmf", Curve::ramp, "10"}};

}  // namespace

Norm norm_named(const Token& word, NormKind kind) {
  if (kind == NormKind::t_norm) {
    return static_cast<Norm>(
        entry_named(word,
                    {"Minimum min", "AlgebraicProduct prod algebraic_product", "EinsteinProduct einstein_product eprod",
                     "BoundedDifference bounded_difference bdif"},
                    R"(norm for "and" or implication)"));
  }
  return static_cast<Norm>(
      static_cast<Index>(Norm::maximum) +
      entry_named(word,
                  {"Maximum max", "AlgebraicSum probor asum algebraic_sum", "EinsteinSum einstein_sum esum",
                   "BoundedSum bounded_sum bsum NormalizedSum normalized_sum nsum", "UnboundedSum sum"},
                  R"(norm for "or" or aggregation)"));
}

Defuzzifier defuzzifier_named(const Token& word) {
  return static_cast<Defuzzifier>(
      entry_named(word,
                  {"Centroid cog", "Bisector coa", "MeanOfMaximum mom mm", "SmallestOfMaximum som lm",
                   "LargestOfMaximum lom rm", "WeightedAverage wtaver", "WeightedSum wtsum cogss", "cogs"},
                  "defuzzifier"));
}

Term term_named(std::string name, const Token& curve, std::vector<double> numbers) {
  const Alias* alias = std::ranges::find(aliases, lowered(curve.text), &Alias::word);
  const bool is_alias = alias != std::end(aliases);
  Term term{std::move(name), is_alias ? alias->curve
                                      : static_cast<Curve>(entry_named(curve,
                                                                       {"Triangle trimf trian",
                                                                        "Trapezoid trapmf trape",
                                                                        "Rectangle rectmf",
                                                                        "Ramp linsmf rampmf",
                                                                        "Binary binarymf",
                                                                        "Discrete discretemf",
                                                                        "Gaussian gauss",
                                                                        "GaussianProduct gauss2",
                                                                        "Bell",
                                                                        "Cosine cosinemf",
                                                                        "Spike spikemf",
                                                                        "Concave concavemf",
                                                                        "Sigmoid",
                                                                        "SigmoidDifference",
                                                                        "SigmoidProduct",
                                                                        "SShape smf",
                                                                        "ZShape zmf",
                                                                        "PiShape pimf",
                                                                        "Constant",
                                                                        "Linear",
                                                                        "Function"},
                                                                       "shape of term"))};
  term.line = curve.line;
  // MATLAB has no heights, and its old versions pad with zeros.
  const bool is_matlab = lowered(curve.text).ends_with("mf") && term.curve != Curve::points;
  while (is_matlab && std::ssize(numbers) > parameters_of(term.curve) && numbers.back() == 0) numbers.pop_back();
  const bool has_height =
      term.curve == Curve::points
          ? numbers.size() % 2 == 1
          : is_shape(term.curve) && std::ssize(numbers) == parameters_of(term.curve) + 1 && !is_matlab;
  if (has_height) {
    term.height = numbers.back();
    numbers.pop_back();
  }
  term.parameters = numbers;
  for (std::size_t i = 0; is_alias && alias->order.size() == numbers.size() && i < numbers.size(); ++i)
    term.parameters[i] = numbers[alias->order[i] - '0'];
  return term;
}

double constant_in(const std::string& text, Index line) {
  if (const std::optional<double> number = number_in(text)) return *number;
  return value_of_formula({.name = text, .formula = text, .line = line}, {}, {}).number;
}

std::vector<double> take_numbers(Tokens& tokens) {
  std::vector<double> numbers;
  while (number_in(tokens.peek().text)) numbers.push_back(tokens.number("a number"));
  return numbers;
}

}  // namespace incerta::inline rules

namespace incerta {

FuzzyModel parse_fuzzy_model(std::string_view text) {
  const TextLines lines = lines_of(text);
  for (const std::string_view line : lines) {
    const std::string start = lowered(stripped(line));
    if (start.starts_with("[system]")) return read_fis(lines);
    if (start.starts_with("function_block") || start.starts_with("var_input")) return read_fcl(lines);
    if (start.starts_with("engine:") || start.starts_with("inputvariable") || start.starts_with("outputvariable"))
      return read_fll(lines);
  }
  refuse_text(0, "this is not FLL (which has InputVariable:), FIS ([System]) or FCL (FUNCTION_BLOCK)");
}

}  // namespace incerta
