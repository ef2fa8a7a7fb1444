#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "host/core/fault_check.hpp"
#include "host/core/overlap.hpp"
#include "host/expressions/program.hpp"
#include "host/rules/fuzzy/curves.hpp"
#include "kernels/rules/compose.hpp"

namespace incerta {

void fuzzify(Context& ctx, const Term& term, const Input<1>& values, const Output<1>& memberships) {
  require_term(term, 0);
  Tape tape;
  tape.store(0, membership(term, tape.load(0, -greatest_table_value, greatest_table_value)));
  RegisterProgram(ctx, tape, 1, 1, Fault::bad_table_value).run(ctx, as_column(values), as_column(memberships));
}

void apply_hedge(Context& ctx, Hedge hedge, const Input<1>& set, const Output<1>& result) {
  Tape tape;
  tape.store(0, Modifier{hedge}(tape.load(0, 0, 1)));
  RegisterProgram(ctx, tape, 1, 1, Fault::bad_membership).run(ctx, as_column(set), as_column(result));
}

void combine_sets(Context& ctx, Norm norm, const Input<1>& set, const Input<1>& other, const Output<1>& result) {
  require_input(ctx, "the other set", other, set.shape);
  Tape tape;
  tape.store(0, norm_of(norm, tape.load(0, 0, 1), tape.load(1, 0, 1)));
  RegisterProgram(ctx, tape, 2, 1, Fault::bad_membership).run(ctx, as_column(set), as_column(result), as_column(other));
}

void fuse(Context& ctx, const Input<2>& sources, const Output<1>& result, Norm norm) {
  require_between("the number of sources", sources.shape[0], 1, 1'000'000);
  Tape tape;
  Value fused = tape.load(0, 0, 1);
  for (Index source = 1; source < sources.shape[0]; ++source) fused = norm_of(norm, fused, tape.load(source, 0, 1));
  tape.store(0, fused);
  Input<2> by_member = sources;
  std::swap(by_member.shape[0], by_member.shape[1]);
  std::swap(by_member.strides[0], by_member.strides[1]);
  try {
    RegisterProgram(ctx, tape, sources.shape[0], 1, Fault::bad_membership).run(ctx, by_member, as_column(result));
  } catch (const Error& error) {
    if (error.place().size() != 2) throw;
    throw Error(error.code(), error.cause(), {{"source", error.place()[1].index}, {"member", error.place()[0].index}},
                {error.reason(), "sources"});
  }
}

void compose(Context& ctx, const Input<2>& relation, const Input<2>& sets, const Output<2>& result, Norm norm) {
  require(norm == Norm::minimum || norm == Norm::product, "composition takes the minimum or the product");
  require_input(ctx, "the relation", relation, relation.shape);
  require_input(ctx, "the sets", sets, {sets.shape[0], relation.shape[1]});
  require_result(ctx, "the result", result, {sets.shape[0], relation.shape[0]});
  require_apart({{"result", result}}, {{"relation", relation}, {"sets", sets}});
  const FaultCheck check(ctx, Checks::immediate);
  dispatch(ctx, [&](auto backend) {
    Scratch::Frame frame(backend.scratch);
    const auto copied = [&](const Input<2>& matrix, bool transposes) {
      auto* copy = frame.take<double>(matrix.size());
      for_each_index(
          backend, matrix.size(),
          CopyMemberships{.from = matrix, .to = copy, .transposes = transposes, .faults = check.sink(matrix.shape[1])});
      return copy;
    };
    compose_sets(backend, {.relation = copied(relation, true),
                           .sets = copied(sets, false),
                           .n = relation.shape[1],
                           .multiplies = norm == Norm::product,
                           .result = result});
  });
  check.verify();
}

}  // namespace incerta
