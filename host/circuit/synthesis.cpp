// A Kronecker functional decision diagram (Drechsler et al. 1994), as gates. Each input in turn splits a function by
// Shannon's or Davio's expansion, and a part that some signal already gives, wherever it matters, takes that signal.
// Hill climbing chooses the order of the inputs and their expansions.

#include "host/circuit/synthesis.hpp"

#include <algorithm>

#include "host/circuit/netlist.hpp"
#include "kernels/core/random_streams.hpp"

namespace incerta::inline circuit {
namespace {

enum class Expansion { shannon, positive_davio, negative_davio };

struct Level {
  int input;
  Expansion expansion;
};

// A bit for each row of the table: a value, and whether it is required.
struct PartialFunction {
  std::vector<Word> values;
  std::vector<Word> cares;
};

class Diagram {
 public:
  Diagram(const TruthTable& table, const std::vector<Level>& levels, int most_gates)
      : inputs_(table.inputs()),
        words_(std::ssize(table.words()) / 2 / table.outputs()),
        levels_(levels),
        most_gates_(most_gates) {
    for (int input = 0; input < inputs_; ++input) {
      for (Index w = 0; w < words_; ++w) signals_.push_back(input_word(inputs_ - 1 - input, static_cast<int>(w)));
    }
    for (int output = 0; output < table.outputs(); ++output) {
      PartialFunction function;
      for (Index w = 0; w < words_; ++w) {
        function.values.push_back(table.words()[2 * (w * table.outputs() + output)]);
        function.cares.push_back(table.words()[2 * (w * table.outputs() + output) + 1]);
      }
      const Literal found = build(function, 0);
      const bool is_plain = found.signal >= 0 && !found.inverted;
      circuit_.outputs.push_back(is_plain ? found.signal : add(found, found, and_table).signal);
    }
  }

  [[nodiscard]] bool fits() const { return std::ssize(circuit_.gates) <= most_gates_; }
  [[nodiscard]] const Circuit& circuit() const { return circuit_; }
  /// The words that were read or written, which stands for the time.
  [[nodiscard]] Index work() const { return work_; }

 private:
  [[nodiscard]] Word word_of(Literal literal, Index w) const {
    return (literal.signal < 0 ? 0 : signals_[literal.signal * words_ + w]) ^ all_or_none(literal.inverted ? 1 : 0);
  }

  Literal add(Literal a, Literal b, unsigned table) {
    for (Index w = 0; w < words_; ++w) signals_.push_back(gate_word(table, word_of(a, w), word_of(b, w)));
    circuit_.gates.push_back({{std::max(a.signal, 0), std::max(b.signal, 0)}, table_on_signals(a, b, table)});
    return {inputs_ + static_cast<int>(circuit_.gates.size()) - 1};
  }

  std::optional<Literal> find(const PartialFunction& function) {
    const Index first =
        std::ranges::find_if(function.cares, [](Word cares) { return cares != 0; }) - function.cares.begin();
    for (int signal = -1; signal < inputs_ + std::ssize(circuit_.gates); ++signal) {
      for (const Literal literal : {Literal{signal, false}, Literal{signal, true}}) {
        Index w = first;
        while (w < words_ && ((word_of(literal, w) ^ function.values[w]) & function.cares[w]) == 0) ++w;
        work_ += 1 + w - first;
        if (w == words_) return literal;
      }
    }
    return std::nullopt;
  }

  // The rows in which the input has this value, copied to those in which it has the other.
  std::vector<Word> cofactor(const std::vector<Word>& bits, int input, bool value) {
    const int bit = inputs_ - 1 - input;
    std::vector<Word> result(words_);
    for (Index w = 0; w < words_; ++w) {
      if (bit >= 6) {
        const Index stride = Index{1} << (bit - 6);
        result[w] = bits[value ? w | stride : w & ~stride];
        continue;
      }
      const Word own = bits[w] & word_of({input, !value}, w);
      result[w] = own | (value ? own >> (1 << bit) : own << (1 << bit));
    }
    work_ += words_;
    return result;
  }

  // NOLINTNEXTLINE(misc-no-recursion): once for each input.
  Literal build(const PartialFunction& function, int depth) {
    if (!fits()) return {};
    if (const std::optional<Literal> known = find(function)) return *known;
    const auto [input, expansion] = levels_[depth];
    // The base is the half that Davio's expansion keeps, and `flips` is 1 in the other.
    const bool base_value = expansion == Expansion::negative_davio;
    const Literal flips{input, base_value};
    PartialFunction base{cofactor(function.values, input, base_value), cofactor(function.cares, input, base_value)};
    PartialFunction rest{cofactor(function.values, input, !base_value), cofactor(function.cares, input, !base_value)};
    bool can_merge = true;
    for (Index w = 0; w < words_ && can_merge; ++w)
      can_merge = ((base.values[w] ^ rest.values[w]) & base.cares[w] & rest.cares[w]) == 0;
    for (Index w = 0; w < words_ && can_merge; ++w) {
      base.values[w] = (base.values[w] & base.cares[w]) | (rest.values[w] & rest.cares[w]);
      base.cares[w] |= rest.cares[w];
    }
    const Literal low = build(base, depth + 1);
    if (can_merge) return low;
    PartialFunction difference = rest;
    for (Index w = 0; w < words_; ++w) difference.values[w] ^= word_of(low, w);
    const Literal keeps{input, !base_value};
    if (const std::optional<Literal> high = find(rest); high && high->signal < 0)
      return high->inverted ? add(flips, low, or_table) : add(keeps, low, and_table);
    if (expansion != Expansion::shannon || find(difference)) {
      const Literal change = build(difference, depth + 1);
      const Literal term = change.signal < 0 ? flips : add(flips, change, and_table);
      return low.signal < 0 ? Literal{term.signal, term.inverted != low.inverted} : add(low, term, xor_table);
    }
    const Literal high = build(rest, depth + 1);
    const Literal term = add(flips, high, and_table);
    return add(add(keeps, low, and_table), term, or_table);
  }

  int inputs_;
  Index words_;
  const std::vector<Level>& levels_;
  int most_gates_;
  /// [signals, words]
  std::vector<Word> signals_;
  Circuit circuit_;
  Index work_ = 0;
};

}  // namespace

std::optional<Circuit> synthesize(const TruthTable& table, int most_gates, std::uint64_t seed) {
  constexpr Index most_work = 100'000'000;
  constexpr int tries_per_pair = 20;
  // The first orders may be far from the best, so they may take more gates than the result can have.
  constexpr int most_first_gates = 8 * most_cells;
  const int inputs = table.inputs();
  RandomStream random(seed, 0, 0, synthesis_stream);
  std::vector<Level> best_levels(inputs);
  for (int input = 0; input < inputs; ++input) best_levels[input] = {input, Expansion::shannon};
  std::optional<Circuit> best;
  Index work = 0;
  for (int attempt = 0; attempt < tries_per_pair * inputs * inputs && work < most_work; ++attempt) {
    std::vector<Level> levels = best_levels;
    for (int changes = attempt == 0 ? 0 : best ? 1 + attempt % 2 : inputs; changes > 0; --changes) {
      const auto from = levels.begin() + random.below(inputs);
      Level moved = *from;
      levels.erase(from);
      if (random.below(2) == 0) moved.expansion = static_cast<Expansion>(random.below(3));
      levels.insert(levels.begin() + random.below(inputs), moved);
    }
    const Diagram diagram(table, levels, best ? static_cast<int>(best->gates.size()) : most_first_gates);
    work += diagram.work();
    if (!diagram.fits()) continue;
    best = diagram.circuit();
    best_levels = std::move(levels);
  }
  return best && std::ssize(best->gates) <= most_gates ? best : std::nullopt;
}

}  // namespace incerta::inline circuit
