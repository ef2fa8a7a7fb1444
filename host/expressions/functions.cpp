#include "host/expressions/functions.hpp"

#include <algorithm>
#include <numeric>

#include "host/expressions/text.hpp"

namespace incerta::inline expressions {
namespace {

template <LibraryFunction Function>
Value from_library(Arguments x) {
  return function_of(Function, x.front(), x.back());
}

template <Op Operation>
Value folded_by(Arguments x) {
  return std::accumulate(x.begin() + 1, x.end(), x[0],
                         [](const Value& a, const Value& b) { return function_of(Operation, a, b); });
}

Value sum_of(Arguments x) { return std::accumulate(x.begin() + 1, x.end(), x[0]); }
Value floor_of(const Value& x) { return function_of(LibraryFunction::floor, x); }
Value absolute(Arguments x) { return function_of(Op::abs, x[0]); }

constexpr std::size_t any_number = NamedFunction::variadic;

constexpr NamedFunction named_functions[] = {
    {"abs", 1, absolute},
    {"fabs", 1, absolute},
    {"sign", 1, [](Arguments x) { return function_of(Op::less, 0, x[0]) - function_of(Op::less, x[0], 0); }},
    {"floor", 1, from_library<LibraryFunction::floor>},
    {"ceil", 1, [](Arguments x) { return -floor_of(-x[0]); }},
    {"round", 1, from_library<LibraryFunction::round>},
    {"rint", 1, [](Arguments x) { return floor_of(x[0] + 0.5); }},
    {"mod", 2, [](Arguments x) { return x[0] - x[1] * floor_of(x[0] / x[1]); }},
    {"fmod", 2, from_library<LibraryFunction::fmod>},
    {"sqrt", 1, [](Arguments x) { return function_of(Op::sqrt, x[0]); }},
    {"pow", 2, [](Arguments x) { return raised(x[0], x[1]); }},
    {"exp", 1, from_library<LibraryFunction::exp>},
    {"log", 1, from_library<LibraryFunction::log>},
    {"ln", 1, from_library<LibraryFunction::log>},
    {"log2", 1, from_library<LibraryFunction::log2>},
    {"log10", 1, from_library<LibraryFunction::log10>},
    {"sin", 1, from_library<LibraryFunction::sin>},
    {"cos", 1, from_library<LibraryFunction::cos>},
    {"tan", 1, from_library<LibraryFunction::tan>},
    {"asin", 1, from_library<LibraryFunction::asin>},
    {"acos", 1, from_library<LibraryFunction::acos>},
    {"atan", 1, from_library<LibraryFunction::atan>},
    {"atan2", 2, from_library<LibraryFunction::atan2>},
    {"sinh", 1, from_library<LibraryFunction::sinh>},
    {"cosh", 1, from_library<LibraryFunction::cosh>},
    {"tanh", 1, from_library<LibraryFunction::tanh>},
    {"asinh", 1, from_library<LibraryFunction::asinh>},
    {"acosh", 1, from_library<LibraryFunction::acosh>},
    {"atanh", 1, from_library<LibraryFunction::atanh>},
    {"min", any_number, folded_by<Op::least>},
    {"max", any_number, folded_by<Op::greatest>},
    {"sum", any_number, sum_of},
    {"avg", any_number, [](Arguments x) { return sum_of(x) / static_cast<double>(x.size()); }},
};

}  // namespace

const NamedFunction* find_function(std::string_view name) {
  const auto* found = std::ranges::find(named_functions, lowered(name), &NamedFunction::name);
  return found == std::end(named_functions) ? nullptr : found;
}

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const NamedFunction& function : named_functions) names.emplace_back(function.name);
  return names;
}

}  // namespace incerta::inline expressions
