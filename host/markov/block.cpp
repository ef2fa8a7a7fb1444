#include "host/markov/block.hpp"

#include <limits>

namespace incerta {

Residual residual_of(const Block& block, Unknown unknown, const std::vector<double>& b, const std::vector<double>& x) {
  // A term has at most two roundings, its rate or b three, and a compensated sum adds two.
  constexpr double roundings = 4 * std::numeric_limits<double>::epsilon();
  struct Sum {
    CompensatedSum terms;
    double size = 0;

    void add(double term) {
      terms.add(term);
      size += std::fabs(term);
    }
  };
  const bool left = side_of(unknown) == Side::left;
  std::vector<Sum> sums(block.size());
  for (Index i = 0; i < block.size(); ++i) {
    sums[i].add(left ? x.back() * b[i] : b[i]);
    sums[i].add(-x[i] * (left ? block.leaving(i) : block.exits[i]));
    for_each_entry(block.rates, i,
                   [&](State j, double rate) { left ? sums[j].add(x[i] * rate) : sums[i].add(rate * (x[j] - x[i])); });
  }
  Residual residual{std::vector<double>(sums.size()), std::vector<double>(sums.size())};
  for (std::size_t i = 0; i < sums.size(); ++i) {
    residual.values[i] = sums[i].terms.value;
    residual.rounding[i] = roundings * sums[i].size + std::numeric_limits<double>::denorm_min();
  }
  return residual;
}

}  // namespace incerta
