#include "host/expressions/tape.hpp"

#include <algorithm>

#include "host/core/arguments.hpp"

namespace incerta::inline expressions {

int Tape::step_of(const Value& value) {
  return value.tape != nullptr ? value.step : record({.op = Op::constant, .k = {value.number}}, {}).step;
}

Value Tape::record(Instruction instruction, std::initializer_list<Value> operands) {
  std::ranges::fill(instruction.from, -1);
  std::ranges::transform(operands, instruction.from, [&](const Value& operand) { return step_of(operand); });
  std::array<std::int64_t, 11> key{static_cast<int>(instruction.op), instruction.detail};
  std::ranges::transform(instruction.k, std::ranges::copy(instruction.from, key.begin() + 2).out,
                         bits_as<std::int64_t, double>);
  const auto [entry, is_new] = known_.try_emplace(key, static_cast<int>(steps.size()));
  if (is_new) steps.push_back(instruction);
  require(steps.size() <= 2'000'000, "the formulas or rules take more than two million operations a row");
  return {this, entry->second};
}

Value Tape::load(Index column, double least, double greatest) {
  return record({.op = Op::load, .detail = static_cast<int>(column), .k = {least, greatest}}, {});
}

void Tape::store(Index column, const Value& value) { record({Op::store, static_cast<int>(column)}, {value}); }

Value Tape::record_outline(const Outlines& own, const std::vector<Value>& degrees) {
  tables.outlines.emplace_back(own.outlines[0]).first_stretch = static_cast<int>(tables.stretches.size());
  for (const Stretch& stretch : own.stretches)
    tables.stretches.emplace_back(stretch).first_arc += static_cast<int>(tables.arcs.size());
  for (const Arc& arc : own.arcs) tables.arcs.emplace_back(arc).degree = step_of(degrees[arc.degree]);
  return record({Op::defuzzify, static_cast<int>(tables.outlines.size()) - 1}, {});
}

Value evaluate_op(const Instruction& instruction, std::initializer_list<Value> operands) {
  double numbers[3] = {};
  double* next = numbers;
  for (const Value& operand : operands) {
    if (operand.tape != nullptr) return operand.tape->record(instruction, operands);
    *next++ = operand.number;
  }
  double result = 0;
  operate(instruction, [&](auto function) { result = function(numbers[0], numbers[1], numbers[2]); });
  return result;
}

Value defuzzified(const Outlines& own, const std::vector<Value>& degrees) {
  for (const Value& degree : degrees) {
    if (degree.tape != nullptr) return degree.tape->record_outline(own, degrees);
  }
  return Aggregate(own.outlines[0], own.stretches.data(), own.arcs.data(), [&](int at) { return degrees[at].number; })
      .defuzzify();
}

Value affine(const Value& a, double factor, double offset) {
  return factor == 1 && offset == 0 ? a : evaluate_op({.op = Op::affine, .k = {factor, offset}}, {a});
}

Value add_scaled(const Value& a, const Value& b, double factor) {
  if (a.tape == nullptr) return affine(b, factor, a.number);
  return b.tape == nullptr ? affine(a, 1, b.number * factor)
                           : evaluate_op({.op = Op::add_scaled, .k = {factor}}, {a, b});
}

Value operator*(const Value& a, const Value& b) {
  if (a.tape == nullptr) return affine(b, a.number, 0);
  return b.tape == nullptr ? affine(a, b.number, 0) : norm_of(Norm::product, a, b);
}

Value operator/(const Value& a, const Value& b) { return evaluate_op({Op::divide}, {a, b}); }

}  // namespace incerta::inline expressions
