#pragma once

// Drawing, checking, crossing and mutating permutations. Each is a team's work on one genome.

#include "kernels/evolution/breed.hpp"
#include "kernels/evolution/edge_crossover.hpp"

namespace incerta::inline evolution {

struct PermutationJob {
  enum class Task { draw, check, breed };

  Task task;
  /// `draw` and `check` use only the seed, the genes and the children of `breeding`.
  Breeding<Item> breeding;
  Range rows;
  /// [rows, workspace_per_row()], which `permute` provides.
  int* workspace;
  FaultSink faults;

  [[nodiscard]] INCERTA_HOST_DEVICE Index workspace_per_row() const {
    return Index{breeding.crossover == Crossover::edge ? EdgeAssembly::memory_per_item : 2} * breeding.genes;
  }

  template <class Team>
  INCERTA_HOST_DEVICE void operator()(Team team, Index row) const {
    const Index child = rows.first + row;
    Item* genome = breeding.children + child * breeding.genes;
    int* marks = workspace + row * workspace_per_row();
    if (task == Task::draw) return shuffle(team, child, genome);
    if (task == Task::check) return check(team, child, genome, marks);
    if (team.leads()) breeding.offspring.clear_scores(child);
    cross(team, child, genome, marks);
    mutate(team, child, genome);
  }

 private:
  [[nodiscard]] INCERTA_HOST_DEVICE int genes() const { return static_cast<int>(breeding.genes); }
  [[nodiscard]] INCERTA_HOST_DEVICE RandomStream stream(Index child, StreamTag tag) const {
    return {breeding.seed, static_cast<std::uint32_t>(child), breeding.generation, tag};
  }

  template <class Team>
  INCERTA_HOST_DEVICE void shuffle(Team team, Index child, Item* genome) const {
    if (!team.leads()) return;
    RandomStream random = stream(child, first_genes_stream);
    for (Item i = 0; i < breeding.genes; ++i) {
      const Item place = random.below(i + 1);
      if (place < i) genome[i] = genome[place];
      genome[place] = i;
    }
  }

  // A genome that is refused is also reset, as in `CopyCheckedGenes`.
  template <class Team>
  INCERTA_HOST_DEVICE void check(Team team, Index child, Item* genome, int* seen) const {
    team.each(genes(), [=](int i) { seen[i] = 0; });
    team.sync();
    if (!team.leads()) return;
    int gene = 0;
    for (; gene < genes() && genome[gene] < breeding.genes; ++gene) {
      const int times_seen = seen[genome[gene]]++;
      if (times_seen != 0) break;
    }
    if (gene == genes()) return;
    faults.report(Fault::gene_out_of_bounds, child, gene);
    for (Item i = 0; i < breeding.genes; ++i) genome[i] = i;
  }

  // Order crossover: a segment of the second parent keeps its place, and the other items follow the first's order.
  template <class Team>
  INCERTA_HOST_DEVICE void cross(Team team, Index child, Item* genome, int* taken) const {
    RandomStream random = stream(child, mating_stream);
    const Mating pair = breeding.mate(child, [&] { return random.bits(); });
    const Item* first = breeding.parent(pair.first);
    const Item* second = breeding.parent(pair.second);
    if (first == second) return team.each(genes(), [=](int i) { genome[i] = first[i]; });
    if (breeding.crossover == Crossover::edge) return EdgeAssembly(genes(), taken)(team, first, second, random, genome);
    const auto cut = static_cast<int>(pair.cut);
    const auto end = static_cast<int>(pair.end);
    team.each(genes(), [=](int i) { taken[second[i]] = i >= cut && i < end ? 1 : 0; });
    team.sync();
    int* places = taken + genes();
    const int rest = team.select(
        genes(), [=](int i) { return taken[first[i]] == 0; }, places, genes());
    team.sync();
    team.each(rest, [=](int i) { genome[i < cut ? i : i + end - cut] = first[places[i]]; });
    team.each(end - cut, [=](int i) { genome[cut + i] = second[cut + i]; });
  }

  // A gene that mutates changes places with another, or reverses the segment between the two.
  template <class Team>
  INCERTA_HOST_DEVICE void mutate(Team team, Index child, Item* genome) const {
    RandomStream random = stream(child, mutation_stream);
    for (Index gene = 0;; ++gene) {
      gene += breeding.gap(std::log(random.uniform()), genes());
      if (gene >= genes()) break;
      const Index other = ParentSelector::other_than(static_cast<std::uint32_t>(gene), breeding.genes, random.bits());
      Item* low = genome + smaller(gene, other);
      Item* high = genome + larger(gene, other);
      team.sync();
      team.each(breeding.mutation_kind == Mutation::swap ? 1 : static_cast<int>(high - low + 1) / 2, [=](int i) {
        const Item item = low[i];
        low[i] = high[-i];
        high[-i] = item;
      });
    }
  }
};

/// Runs the job's task on each of its rows. The CPU does so on the calling thread.
void permute(Cpu cpu, const PermutationJob& job);
void permute(Cuda cuda, const PermutationJob& job);

}  // namespace incerta::inline evolution
