#pragma once

#include <string>
#include <vector>

#include "host/io/problems/pla_file.hpp"

namespace incerta::io {

/// A circuit in Verilog's words. Names become distinct identifiers, whatever they hold.
class NetlistText {
 public:
  NetlistText(const PlaFile& file, const Circuit& circuit);

  /// "g0 = a ^ b" for each gate, and then "y = g0" for each output.
  [[nodiscard]] std::vector<std::string> equations() const;
  [[nodiscard]] std::string verilog(const std::string& module_name) const;

 private:
  [[nodiscard]] std::vector<std::string> escaped_equations() const;

  const Circuit& circuit_;
  std::vector<std::string> signals_;
  std::vector<std::string> outputs_;
};

}  // namespace incerta::io
