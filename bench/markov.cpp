#include <cstdlib>
#include <fstream>

#include "bench/workload.hpp"

namespace incerta::bench {
namespace {

struct Entries {
  std::vector<std::int32_t> from;
  std::vector<std::int32_t> to;
  std::vector<double> weights;
};

// A walk on a cubic lattice, with weights from 0.5 to 1.5. It is reversible if a link weighs the same both ways.
Entries lattice(int side, bool is_reversible) {
  RandomStream random(1, 0);
  Entries entries;
  for (int state = 0; state < side * side * side; ++state) {
    for (const int step : {1, side, side * side}) {
      if (state / step % side == side - 1) continue;
      const double weight = 0.5 + random.uniform();
      entries.from.insert(entries.from.end(), {state, state + step});
      entries.to.insert(entries.to.end(), {state + step, state});
      entries.weights.insert(entries.weights.end(), {weight, is_reversible ? weight : 0.5 + random.uniform()});
    }
  }
  return entries;
}

// Writes lines of "from to weight", and the answer, to the folder INCERTA_BENCH_DATA if that is set.
void save_chain(const Entries& entries, const std::vector<double>& shares) {
  const char* folder = std::getenv("INCERTA_BENCH_DATA");
  if (folder == nullptr) return;
  std::ofstream chain(std::string(folder) + "/chain.txt");
  chain.precision(17);
  for (std::size_t i = 0; i < entries.from.size(); ++i)
    chain << entries.from[i] << ' ' << entries.to[i] << ' ' << entries.weights[i] << '\n';
  std::ofstream(std::string(folder) + "/stationary.f64", std::ios::binary)
      .write(reinterpret_cast<const char*>(shares.data()), std::ssize(shares) * Index{sizeof(double)});
}

Workload find_stationary(Context& ctx, int side, bool is_reversible) {
  const Entries entries = lattice(side, is_reversible);
  const Chain chain = Chain::from_entries(ctx, upload(ctx, view(entries.from)), upload(ctx, view(entries.to)),
                                          upload(ctx, view(entries.weights)), {.normalize = true});
  const auto shares = share(Array<double>(ctx, {chain.states()}));
  const SolveResult result = stationary(ctx, chain, *shares);
  require_close("1 + the error bound", 1 + result.error_bound.value_or(0), 1, 1e-6);
  save_chain(entries, download(ctx, *shares));
  const auto count = static_cast<double>(entries.from.size());
  return {[=, &ctx] { stationary(ctx, chain, *shares); }, {.bytes = 12 * count, .operations = count}, count};
}

}  // namespace

void add_markov(Suite& suite) {
  if (suite.backend() != Backend::cpu) return;
  suite.add("markov", "lattice32-reversible", [](Context& ctx) { return find_stationary(ctx, 32, true); });
  suite.add("markov", "lattice32", [](Context& ctx) { return find_stationary(ctx, 32, false); });
}

}  // namespace incerta::bench
