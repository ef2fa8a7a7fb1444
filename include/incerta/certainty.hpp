#pragma once

// Certainty factors, by the EMYCIN calculus, over chains of rules and many cases at once.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "incerta/attributes.hpp"
#include "incerta/context.hpp"
#include "incerta/explanation.hpp"

namespace incerta {

/// Every name in the conditions and conclusions of these rules, once.
INCERTA_API std::vector<std::string> names_in_rules(std::string_view rules);

/// Rules, checked and compiled for one device. Copies share their data, and may be used from several threads.
class INCERTA_API CertaintyRules {
 public:
  /// `rules` has a rule on each line: "if fever and not rash then flu cf 0.7". `columns` names the evidence; a column
  /// named after a conclusion is its prior. A rule fires if its condition is above the threshold, from 0 to 1.
  /// A syntax error, a cycle and a name that is neither a column nor a conclusion are refused by their line.
  CertaintyRules(Context& ctx, std::string_view rules, const std::vector<std::string>& columns, double threshold = 0.2);

  /// The concluded names, in the order of their first rules.
  [[nodiscard]] const std::vector<std::string>& conclusions() const;

  /// From `evidence` [cases, columns], from -1 to 1, to `results` [cases, conclusions], in double. Certainty both for
  /// and against a conclusion gives NaN, there and in all that rests on it. Blocks. The bits depend neither on the
  /// order of the rules nor on the thread count.
  void evaluate(Context& ctx, const Input<2>& evidence, const Output<2>& results) const;

  /// Traces the rules for one case [columns], on the host.
  [[nodiscard]] Explanation explain(const std::vector<double>& evidence) const;

 private:
  struct INCERTA_PRIVATE Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace incerta
