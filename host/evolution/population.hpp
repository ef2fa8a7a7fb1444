#pragma once

#include <optional>
#include <vector>

#include "host/evolution/schedule.hpp"
#include "incerta/array.hpp"
#include "incerta/evolution.hpp"
#include "kernels/evolution/genome.hpp"
#include "kernels/evolution/statistics.hpp"

namespace incerta::inline evolution {

/// Checkpoints store the enumerators' values, so their order cannot change.
enum class GeneType : std::int64_t { bits, floats, doubles, integers, items };

template <class Gene>
inline constexpr GeneType gene_type = is_bits<Gene>                  ? GeneType::bits
                                      : std::is_same_v<Gene, float>  ? GeneType::floats
                                      : std::is_same_v<Gene, double> ? GeneType::doubles
                                      : std::is_same_v<Gene, Item>   ? GeneType::items
                                                                     : GeneType::integers;

/// Calls `function` with a gene of that type.
template <class Function>
void with_gene_type(GeneType type, const Function& function) {
  switch (type) {
    case GeneType::bits: return function(Word{});
    case GeneType::floats: return function(float{});
    case GeneType::doubles: return function(double{});
    case GeneType::integers: return function(std::int32_t{});
    case GeneType::items: return function(Item{});
  }
}

/// A `Space` of any type.
struct AnySpace {
  GeneType type;
  Index genes;
  /// The bounds and kinds are empty unless the genes are numbers; `kinds` is also empty if all are real.
  std::vector<double> lower{};
  std::vector<double> upper{};
  std::vector<GeneKind> kinds{};

  [[nodiscard]] bool has_numbers() const { return type != GeneType::bits && type != GeneType::items; }
  [[nodiscard]] Index width() const { return type == GeneType::bits ? ceil_div(genes, 64) : genes; }
  /// A genome's size, in 32-bit words.
  [[nodiscard]] Index words() const { return width() * (type == GeneType::bits || type == GeneType::doubles ? 2 : 1); }
};

struct Generation {
  Array<std::uint32_t, 2> genomes;
  Array<double, 2> objectives{};
  Array<double> violations{};
  Array<FitnessKey> keys{};
  Array<JdeParameters> jde{};

  [[nodiscard]] Individuals rows() const {
    return {.genomes = genomes.data,
            .objectives = objectives.data,
            .violations = violations.data,
            .keys = keys.data,
            .jde = jde.data,
            .words = genomes.shape[1],
            .goals = objectives.shape[1]};
  }
  template <class Gene>
  [[nodiscard]] View<Gene, 2> genes() const {
    return {reinterpret_cast<Gene*>(genomes.data),
            {genomes.shape[0], genomes.shape[1] * 4 / Index{sizeof(Gene)}},
            genomes.device};
  }
};

/// What a population's fitness keys depend on, and so cannot change.
struct ObjectiveSpec {
  std::vector<Goal> goals;
  Constraints constraints = Constraints::feasible_first;
  double penalty = 0;

  bool operator==(const ObjectiveSpec&) const = default;
};

}  // namespace incerta::inline evolution

namespace incerta {

struct PopulationState {
  AnySpace space;
  Index size;
  std::uint64_t seed;
  Array<double> lower;
  Array<double> upper;
  Array<GeneKind> kinds;
  /// What `GeneBounds::limits` points to.
  Array<std::byte> real_limits;
  /// Children are made in `next`, and `current` changes only when they all have their fitness.
  Generation current;
  Generation next;
  Generation spare;
  /// Beside CMA-ES, the population that breeds is the first `schedule.breeders` of these rows, and `current` is
  /// whatever was last evaluated.
  Generation breeders;
  Schedule schedule;
  /// Both are empty until CMA-ES is first used.
  Array<double> cma_rows;
  Array<CmaStatus> cma_status;
  bool is_cma_diagonal = false;
  Array<BestSoFar> best_so_far;
  Array<std::uint32_t> best;
  Index generations = 0;
  /// 0 until the first generation has been evaluated, which also fixes `objective_spec`.
  Index evaluations = 0;
  ObjectiveSpec objective_spec;
  /// The options of a generation that waits for `tell`.
  std::optional<EvolveOptions> asked;

  /// Checks the space, and leaves the genomes unwritten.
  PopulationState(Context& ctx, AnySpace genes, Index individuals, std::uint64_t run_seed);

  [[nodiscard]] GeneBounds bounds() const {
    return {.genes = space.genes,
            .width = space.width(),
            .lower = lower.data,
            .upper = upper.data,
            .kinds = kinds.data,
            .limits = real_limits.data};
  }
  [[nodiscard]] CmaDistribution cma_distribution() const {
    return {static_cast<int>(space.genes), is_cma_diagonal, cma_rows.data};
  }
  void allocate_cma(Context& ctx, bool is_diagonal);
  /// Draws these rows uniformly from the space, as generation `number`.
  void draw(Context& ctx, const Generation& generation, Range rows, Index number) const;
  /// Allocates whichever arrays `generation` lacks.
  void allocate(Context& ctx, Generation& generation, Index goals) const;
  /// Reports each of these rows that is outside the space.
  void check(Context& ctx, const Generation& generation, Range rows, FaultSink faults) const;
};

}  // namespace incerta
