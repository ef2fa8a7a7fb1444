#include "host/expressions/program.hpp"

#include <span>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "kernels/expressions/machine.hpp"

namespace incerta::inline expressions {
namespace {

// Calls `body` with a reference to each place that names an operand of this step.
template <class Body>
void for_each_operand(Instruction& step, Outlines& tables, const Body& body) {
  for (int& operand : step.from) {
    if (operand >= 0) body(operand);
  }
  if (step.op != Op::defuzzify) return;
  const Outline& outline = tables.outlines[step.detail];
  for (const Stretch& stretch : std::span(tables.stretches).subspan(outline.first_stretch, outline.stretches)) {
    for (Arc& arc : std::span(tables.arcs).subspan(stretch.first_arc, stretch.arcs)) body(arc.degree);
  }
}

}  // namespace

// Walking backward, a step takes a register when its last reader is met, and gives it up at the step itself.
RegisterProgram::RegisterProgram(Context& ctx, const Tape& tape, Index columns, Index results, Fault fault)
    : columns_(columns), results_(results), fault_(fault) {
  Outlines tables = tape.tables;
  std::vector<Instruction> code;
  std::vector<int> register_of(tape.steps.size(), -1);
  std::vector<int> vacant{0};
  for (Index at = std::ssize(tape.steps) - 1; at >= 0; --at) {
    if (register_of[at] < 0 && tape.steps[at].op != Op::store) continue;
    Instruction& step = code.emplace_back(tape.steps[at]);
    if (step.op != Op::store) vacant.push_back(step.to = register_of[at]);
    for_each_operand(step, tables, [&](int& operand) {
      int& own = register_of[operand];
      if (own < 0 && vacant.empty()) own = registers_++;
      if (own < 0) own = vacant.back(), vacant.pop_back();
      operand = own;
    });
    std::ranges::replace(step.from, -1, step.to);
  }
  std::ranges::reverse(code);
  code_ = upload(ctx, view(code));
  outlines_ = upload(ctx, view(tables.outlines));
  stretches_ = upload(ctx, view(tables.stretches));
  arcs_ = upload(ctx, view(tables.arcs));
}

void RegisterProgram::run(Context& ctx, const Input<2>& rows, const Output<2>& results, const Input<2>& more) const {
  require_device(ctx, "the compiled rules", code_.device);
  require_input(ctx, "the input", rows, {rows.shape[0], columns_ - more.shape[1]});
  require_optional_input(ctx, "the second input", more, {rows.shape[0], more.shape[1]});
  require_result(ctx, "the result", results, {rows.shape[0], results_});
  const FaultCheck check(ctx, Checks::immediate);
  const MachineJob job{code_.data,      static_cast<int>(code_.size()),
                       registers_,      outlines_.data,
                       stretches_.data, arcs_.data,
                       {rows, more},    results,
                       fault_,          check.sink(columns_)};
  dispatch(ctx, [&](auto backend) { run_machine(backend, job); });
  check.verify();
}

}  // namespace incerta::inline expressions
