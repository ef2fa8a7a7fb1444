#include "tests/support/every_target.hpp"
#include "tests/support/property.hpp"

namespace incerta::test {
namespace {

INCERTA_SUITE(Circuits);

TruthTable table_for(int inputs, int outputs, const std::function<Index(Index)>& function) {
  TruthTable table(inputs, outputs);
  for (Index row = 0; row < table.rows(); ++row) {
    for (int output = 0; output < outputs; ++output) table.require(row, output, (function(row) >> output & 1) != 0);
  }
  return table;
}

// A plain reference that simulates a row and a gate at a time.
Index wrong_bits_of(const Circuit& circuit, const TruthTable& table) {
  Index wrong = 0;
  for (Index row = 0; row < table.rows(); ++row) {
    std::vector<unsigned> signals;
    for (int bit = table.inputs() - 1; bit >= 0; --bit) signals.push_back(row >> bit & 1);
    for (const Gate& gate : circuit.gates)
      signals.push_back(gate.table >> (2 * signals.at(gate.inputs[0]) + signals.at(gate.inputs[1])) & 1);
    for (int output = 0; output < table.outputs(); ++output)
      wrong += table.at(row, output) == (signals.at(circuit.outputs[output]) == 0) ? 1 : 0;
  }
  return wrong;
}

TEST_P(Circuits, TheNetlistIsWrongInJustTheBitsThatAreReportedOnGeneratedTables) {
  for_generated_cases([&] {
    TruthTable table(static_cast<int>(any_between(1, 8)), static_cast<int>(any_between(1, 4)));
    RandomStream random(any_seed(), 0);
    for (Index at = 0; at < table.rows() * table.outputs(); ++at) {
      if (random.below(4) > 0)
        table.require(at % table.rows(), static_cast<int>(at / table.rows()), random.below(2) == 0);
    }
    const CircuitResult result =
        evolve_circuit(ctx, table,
                       {.start = {static_cast<Fabric>(any_between(0, 1)), static_cast<int>(any_between(2, 40))},
                        .stuck = {{0, true}, {1, false}},
                        .evaluations = any_between(1, 8),
                        .seed = any_seed()});
    EXPECT_EQ(wrong_bits_of(result.circuit, table), result.wrong_bits);
    if (table.inputs() > 5) return;
    const CircuitResult roomy = evolve_circuit(ctx, table, {.start = {.cells = 200}, .evaluations = 3});
    EXPECT_EQ(roomy.wrong_bits + wrong_bits_of(roomy.circuit, table), 0);
  });
}

TEST_P(Circuits, SmallOnesReachTheirKnownLeastSize) {
  const TruthTable parity = table_for(brief() ? 3 : 7, 1, [](Index row) { return count_ones(row); });
  const CircuitResult result = evolve_circuit(ctx, parity, {.start = {.cells = 24}, .evaluations = 400'000});
  EXPECT_EQ(wrong_bits_of(result.circuit, parity), 0);
  EXPECT_EQ(std::ssize(result.circuit.gates), parity.inputs() - 1);
  if (!thorough()) return;
  const TruthTable adder = table_for(3, 2, [](Index row) { return count_ones(row); });
  const CircuitResult first = evolve_circuit(ctx, adder, {.evaluations = 100'000});
  EXPECT_EQ(wrong_bits_of(first.circuit, adder), 0);
  EXPECT_EQ(first.circuit.gates.size(), 5);
  if (ctx.backend() == Backend::cuda) return;  // A GPU has no thread count.
  Context alone = make_context({.threads = 1});
  EXPECT_EQ(evolve_circuit(alone, adder, {.evaluations = 100'000}).configuration.bits, first.configuration.bits);
}

TEST_P(Circuits, AMultiplierThatSearchDoesNotFindIsSynthesisedAroundStuckCells) {
  const TruthTable table = table_for(8, 8, [](Index row) { return row / 16 * (row % 16); });
  const CircuitResult first = evolve_circuit(ctx, table, {.stuck = {{0, true}, {300, false}}, .evaluations = 40});
  EXPECT_EQ(first.wrong_bits + wrong_bits_of(first.circuit, table), 0);
  if (!thorough()) return;
  const CircuitResult longer = evolve_circuit(ctx, table, {.evaluations = 10'000});
  EXPECT_EQ(longer.wrong_bits + wrong_bits_of(longer.circuit, table), 0);
  EXPECT_LT(longer.circuit.gates.size(), first.circuit.gates.size());
}

TEST_P(Circuits, AStuckCellIsWorkedAround) {
  const TruthTable table = table_for(2, 2, [](Index row) { return count_ones(row); });
  for (const Fabric fabric : {Fabric::gates, Fabric::pla}) {
    const CircuitResult intact =
        evolve_circuit(ctx, table, {.start = {fabric}, .shrink = false, .evaluations = 20'000});
    ASSERT_EQ(intact.wrong_bits, 0);
    for (const bool value : {false, true}) {
      const CircuitResult repaired = evolve_circuit(ctx, table,
                                                    {.start = intact.configuration,
                                                     .stuck = {{intact.cells_used.back(), value}},
                                                     .shrink = false,
                                                     .evaluations = 20'000});
      EXPECT_GT(repaired.wrong_at_start, 0);
      EXPECT_EQ(repaired.wrong_bits + wrong_bits_of(repaired.circuit, table), 0);
    }
  }
}

TEST_P(Circuits, ARepairThatCannotBeMadeSaysSo) {
  const TruthTable table = table_for(2, 1, [](Index row) { return count_ones(row); });
  EXPECT_EQ(evolve_circuit(ctx, table, {.start = {.cells = 1}, .stuck = {{0, true}}, .evaluations = 50}).wrong_bits, 2);
  EXPECT_THAT(error_of([&] {
                evolve_circuit(ctx, table, {.start = {.cells = 4}, .stuck = {{4, true}}});
              }),
              HasSubstr("a stuck cell"));
}

}  // namespace
}  // namespace incerta::test
