#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

namespace mu {
class Parser;
}

namespace incerta::io {

/// Arithmetic on named numbers, for one thread at a time.
class Formula {
 public:
  /// `values` has one for each name, and must outlast it. Refuses text that is not one expression in those names,
  /// quoting `as_written` if it was made from that.
  Formula(const std::string& text, const std::vector<std::string>& names, double* values,
          const std::string& as_written = {});
  Formula(Formula&& other) noexcept;
  ~Formula();

  double operator()() const;
  [[nodiscard]] std::set<std::string> names_used() const;

 private:
  std::unique_ptr<mu::Parser> parser_;
};

/// A formula for how far a condition such as "0 <= x + y < 3 && x == 1" is from holding, which is 0 where it does. An
/// equation may be off by `tolerance`.
std::string violation_formula(const std::string& condition, double tolerance);

}  // namespace incerta::io
