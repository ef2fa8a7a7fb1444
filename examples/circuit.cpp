// Evolves a full adder, breaks one of its cells, and repairs it.

#include <cstdio>
#include <incerta/circuit.hpp>

int main() try {
  auto ctx = incerta::Context::cpu();  // The work is too small for a GPU.
  incerta::TruthTable adder(3, 2);
  for (int row = 0; row < 8; ++row) {
    adder.require(row, 0, incerta::count_ones(row) >= 2);
    adder.require(row, 1, incerta::count_ones(row) % 2 == 1);
  }
  const incerta::CircuitResult sound = incerta::evolve_circuit(ctx, adder, {.evaluations = 20'000});
  std::printf("%zu gates, %ld wrong bits\n", sound.circuit.gates.size(), sound.wrong_bits);

  const incerta::CircuitResult mended = incerta::evolve_circuit(
      ctx, adder, {.start = sound.configuration, .stuck = {{sound.cells_used.back(), false}}, .shrink = false});
  std::printf("with a stuck cell %ld wrong bits, and after repair %ld\n", mended.wrong_at_start.value_or(0),
              mended.wrong_bits);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
