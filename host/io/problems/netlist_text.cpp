#include "incerta/io/problems.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "host/io/file/words.hpp"

namespace incerta::io {
namespace {

// Verilog for each two-input gate, indexed by its truth table.
constexpr const char* gate_formulas[] = {
    "1'b0",      "~({0} | {1})", "~{0} & {1}", "~{0}",       "{0} & ~{1}", "~{1}",       "{0} ^ {1}", "~({0} & {1})",
    "{0} & {1}", "~({0} ^ {1})", "{1}",        "~{0} | {1}", "{0}",        "{0} | ~{1}", "{0} | {1}", "1'b1"};

// An escaped identifier is the same name, and cannot be a keyword. No keyword is a letter and digits, or has a capital.
std::string identifier_for(std::string name, std::set<std::string>& taken) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::ranges::replace_if(
      name, [&](char c) { return !is_plain(c) && c != '[' && c != ']'; }, '_');
  while (name.empty() || !taken.insert(name).second) name += '_';
  const bool no_keyword = std::all_of(name.begin() + 1, name.end(), is_digit) ||
                          std::ranges::any_of(name, [](unsigned char c) { return std::isupper(c) != 0; });
  return no_keyword && !is_digit(name[0]) && std::ranges::all_of(name, is_plain) ? name : fmt::format("\\{} ", name);
}

}  // namespace

NetlistText::NetlistText(const PlaFile& file, Circuit circuit) : circuit_(std::move(circuit)) {
  std::set<std::string> taken;
  for (const std::string& name : file.inputs) signals_.push_back(identifier_for(name, taken));
  for (const std::string& name : file.outputs) outputs_.push_back(identifier_for(name, taken));
  for (std::size_t gate = 0; gate < circuit_.gates.size(); ++gate)
    signals_.push_back(identifier_for(fmt::format("g{}", gate), taken));
  const auto is_signal = [&](Index signal) { return signal >= 0 && signal < std::ssize(signals_); };
  const auto is_wired = [&](const Gate& gate) { return std::ranges::all_of(gate.inputs, is_signal); };
  if (circuit_.outputs.size() != outputs_.size() || !std::ranges::all_of(circuit_.outputs, is_signal) ||
      !std::ranges::all_of(circuit_.gates, is_wired))
    refuse_option("circuit", "is not for this table");
}

std::vector<std::string> NetlistText::equations() const {
  std::vector<std::string> lines = escaped_equations();
  for (std::string& line : lines) {
    for (std::size_t at = line.find('\\'); at != std::string::npos; at = line.find('\\')) {
      line.erase(line.find(' ', at), 1);
      line.erase(at, 1);
    }
  }
  return lines;
}

std::vector<std::string> NetlistText::escaped_equations() const {
  std::vector<std::string> lines;
  auto name = signals_.end() - std::ssize(circuit_.gates);
  for (const Gate& gate : circuit_.gates) {
    lines.push_back(*name + " = ");
    ++name;
    lines.back() +=
        fmt::format(fmt::runtime(gate_formulas[gate.table]), signals_[gate.inputs[0]], signals_[gate.inputs[1]]);
  }
  for (std::size_t output = 0; output < outputs_.size(); ++output)
    lines.push_back(fmt::format("{} = {}", outputs_[output], signals_[circuit_.outputs[output]]));
  return lines;
}

std::string NetlistText::verilog(const std::string& module_name) const {
  std::set<std::string> taken;
  const auto first_gate = signals_.end() - std::ssize(circuit_.gates);
  std::string text = fmt::format("module {}(\n  input {},\n  output {}\n);\n", identifier_for(module_name, taken),
                                 fmt::join(signals_.begin(), first_gate, ", "), fmt::join(outputs_, ", "));
  Index line = 0;
  for (const std::string& equation : escaped_equations()) {
    text += fmt::format("  {} {};\n", line < std::ssize(circuit_.gates) ? "wire" : "assign", equation);
    ++line;
  }
  return text + "endmodule\n";
}

}  // namespace incerta::io
