#include "host/circuit/netlist.hpp"

#include <algorithm>
#include <map>

namespace incerta::inline circuit {
namespace {

// Takes gates on literals, and keeps only those that read two signals.
class Netlist {
 public:
  explicit Netlist(int inputs) : inputs_(inputs) {}

  Literal add(Literal a, Literal b, unsigned table) {
    const unsigned own = table_on_signals(a, b, table);
    if (!reads_first(own) || !reads_second(own))
      return {reads_first(own) ? a.signal : reads_second(own) ? b.signal : -1, (own & 1) != 0};
    gates_.push_back({{a.signal, b.signal}, own});
    return {inputs_ + static_cast<int>(gates_.size()) - 1, false};
  }

  /// A gate takes the polarity of the first output that it drives. Any other inversion costs a gate.
  [[nodiscard]] Circuit finish(const std::vector<Literal>& outputs) const {
    const std::size_t signals = inputs_ + gates_.size();
    std::vector<bool> needed(signals);
    std::vector<bool> flipped(signals);
    for (const auto [signal, inverted] : outputs) {
      if (signal >= inputs_ && !needed[signal]) {
        needed[signal] = true;
        flipped[signal] = inverted;
      }
    }
    for (Index g = std::ssize(gates_) - 1; g >= 0; --g) {
      for (const int input : gates_[g].inputs) needed[input] = needed[input] || needed[inputs_ + g];
    }
    Netlist kept(inputs_);
    std::vector<Literal> places;
    for (int signal = 0; signal < static_cast<int>(signals); ++signal) {
      Literal& place = places.emplace_back(Literal{signal, flipped[signal]});
      if (signal < inputs_ || !needed[signal]) continue;
      const Gate& gate = gates_[signal - inputs_];
      place.signal = kept.add(places[gate.inputs[0]], places[gate.inputs[1]],
                              flipped[signal] ? gate.table ^ always_one_table : gate.table)
                         .signal;
    }
    Circuit circuit{kept.gates_, {}};
    std::map<std::pair<int, bool>, int> extras;
    for (const auto [signal, inverted] : outputs) {
      const Literal place = signal < 0 ? Literal{} : places[signal];
      if (signal >= 0 && place.inverted == inverted) {
        circuit.outputs.push_back(place.signal);
        continue;
      }
      const auto [extra, is_new] =
          extras.try_emplace({signal, inverted}, inputs_ + static_cast<int>(circuit.gates.size()));
      const int source = std::max(place.signal, 0);
      if (is_new)
        circuit.gates.push_back({{source, source}, signal >= 0 ? not_first_table : inverted ? always_one_table : 0U});
      circuit.outputs.push_back(extra->second);
    }
    return circuit;
  }

 private:
  int inputs_;
  std::vector<Gate> gates_;
};

std::vector<Literal> wire_gates(const FabricLayout& layout, const std::uint32_t* slots, Netlist& netlist,
                                std::vector<bool>& used) {
  std::vector<Literal> signals;
  signals.reserve(layout.inputs + layout.cells);
  for (int input = 0; input < layout.inputs; ++input) signals.push_back({input});
  for (int cell = 0; cell < layout.cells; ++cell) {
    const Gate gate = layout.gate(slots, cell);
    signals.push_back(netlist.add(signals[gate.inputs[0]], signals[gate.inputs[1]], gate.table));
  }
  const auto use = [&](int signal) {
    if (signal >= layout.inputs) used[signal - layout.inputs] = true;
  };
  std::vector<Literal> outputs(layout.outputs);
  for (int output = 0; output < layout.outputs; ++output) {
    outputs[output] = signals[layout.output_signal(slots, output)];
    use(layout.output_signal(slots, output));
  }
  for (int cell = layout.cells - 1; cell >= 0; --cell) {
    const Gate gate = layout.gate(slots, cell);
    if (used[cell] && reads_first(gate.table)) use(gate.inputs[0]);
    if (used[cell] && reads_second(gate.table)) use(gate.inputs[1]);
  }
  return outputs;
}

std::vector<Literal> wire_pla(const FabricLayout& layout, const std::uint32_t* slots, Netlist& netlist,
                              std::vector<bool>& used) {
  std::vector<Literal> outputs(layout.outputs);
  for (int cell = 0; cell < layout.cells; ++cell) {
    Literal term{-1, true};
    for (int input = 0; input < layout.inputs; ++input) {
      if ((layout.literals(slots, cell) >> input & 1) != 0)
        term = netlist.add(term, {input, (slots[cell] >> (FabricLayout::first_complement_bit + input) & 1) != 0},
                           and_table);
    }
    for (int output = 0; output < layout.outputs; ++output) {
      if (!layout.feeds(slots, cell, output)) continue;
      outputs[output] = netlist.add(outputs[output], term, or_table);
      used[cell] = true;
    }
  }
  return outputs;
}

}  // namespace

unsigned table_on_signals(Literal a, Literal b, unsigned table) {
  unsigned own = 0;
  for (unsigned x = 0; x < 4; ++x) {
    const bool first = a.signal >= 0 && (x & 2) != 0;
    const bool second = b.signal == a.signal ? first : b.signal >= 0 && (x & 1) != 0;
    own |= (table >> ((first != a.inverted ? 2 : 0) + (second != b.inverted ? 1 : 0)) & 1) << x;
  }
  return own;
}

std::vector<Word> configuration_of(const FabricLayout& layout, const Circuit& circuit) {
  std::vector<int> working;
  for (int cell = 0; cell < layout.cells; ++cell) {
    if (layout.stuck[cell] < 0) working.push_back(cell);
  }
  const auto placed = [&](int signal) {
    if (signal < layout.inputs) return signal;
    return layout.inputs + working[(signal - layout.inputs + 1) * working.size() / circuit.gates.size() - 1];
  };
  std::vector<Word> bits(ceil_div(layout.slots(), 2));
  const auto set_slot = [&](int slot, Word value) { bits[slot / 2] |= value << 32 * (slot % 2); };
  int signal = layout.inputs;
  for (const Gate& gate : circuit.gates) {
    const int cell = placed(signal++) - layout.inputs;
    set_slot(cell, layout.slot_for({{placed(gate.inputs[0]), placed(gate.inputs[1])}, gate.table}, cell));
  }
  for (int output = 0; output < layout.outputs; ++output)
    set_slot(layout.cells + output, FabricLayout::field_for(placed(circuit.outputs[output]), layout.signals()));
  return bits;
}

void extract_circuit(const FabricLayout& layout, const std::uint32_t* slots, CircuitResult& result) {
  Netlist netlist(layout.inputs);
  std::vector<bool> used(layout.cells);
  result.circuit =
      netlist.finish((layout.fabric == Fabric::gates ? wire_gates : wire_pla)(layout, slots, netlist, used));
  for (int cell = 0; cell < layout.cells; ++cell) {
    if (used[cell]) result.cells_used.push_back(cell);
  }
}

}  // namespace incerta::inline circuit
