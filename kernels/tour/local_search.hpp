#pragma once

// 2-opt and Or-opt on neighbour lists, with don't-look bits (Bentley 1992). A team works on one tour: its members each
// look for a move at one city, and together they make the best of those.

#include <cmath>

#include "incerta/tour.hpp"
#include "kernels/core/backend.hpp"

namespace incerta::inline tour {

struct CityMap {
  static constexpr int most_neighbours = 10;
  struct Neighbour {
    double distance;
    int city;
  };

  int cities;
  Distances kind;
  const double* values;
  /// [cities, neighbours_each()], from the nearest.
  const Neighbour* neighbours;

  [[nodiscard]] INCERTA_HOST_DEVICE int neighbours_each() const {
    return cities <= most_neighbours ? cities - 1 : most_neighbours;
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double distance(int a, int b) const {
    if (kind == Distances::matrix) return values[Index{a} * cities + b];
    const double x = values[2 * a] - values[2 * b];
    const double y = values[2 * a + 1] - values[2 * b + 1];
    const double exact = std::sqrt(x * x + y * y);
    return kind == Distances::euclidean ? exact : std::floor(exact + 0.5);
  }
};

template <class Team>
class TourImprovement {
 public:
  /// `memory` is [2, cities].
  INCERTA_HOST_DEVICE TourImprovement(Team team, const CityMap& map, Item* tour, int* memory)
      : team_(team), map_(map), tour_(tour), places_(memory), is_awake_(memory + map.cities) {}

  INCERTA_HOST_DEVICE void run() const {
    team_.each(map_.cities, [this](int place) {
      places_[tour_[place]] = place;
      is_awake_[place] = 1;
    });
    team_.sync();
    for (bool has_moved = map_.cities > 3; has_moved;) {
      has_moved = false;
      for (int first = 0; first < map_.cities;) {
        const int count = smaller(team_.size(), map_.cities - first);
        const Move move = team_.fold(count, [&](int i) { return look_at(first + i); });
        if (move.gain > 0) {
          make(move);
          has_moved = true;
        } else {
          first += count;
        }
      }
    }
  }

  [[nodiscard]] INCERTA_HOST_DEVICE double length() const {
    return team_.sum(map_.cities, [this](int place) { return map_.distance(city_at(place), city_at(place + 1)); });
  }

 private:
  static constexpr int longest_segment = 3;
  /// A gain below this share of the edges that it takes away may be rounding, and could make the search cycle.
  static constexpr double least_gain = 1e-13;

  /// Joins `city` to `target`, and takes away the edge from `target` to `parted`. In 2-opt `moved` is 0, and the edge
  /// from `city` in `direction` goes too. In Or-opt, so many cities from `city` in `direction` move in between.
  struct Move {
    double gain;
    int city;
    int target;
    int parted;
    std::int16_t direction;
    std::int16_t moved;

    INCERTA_HOST_DEVICE friend Move operator+(const Move& a, const Move& b) {
      return b.gain > a.gain || (b.gain == a.gain && b.city < a.city) ? b : a;
    }
  };

  [[nodiscard]] INCERTA_HOST_DEVICE int wrapped(int place) const {
    return place < 0 ? place + map_.cities : place >= map_.cities ? place - map_.cities : place;
  }
  [[nodiscard]] INCERTA_HOST_DEVICE int city_at(int place) const { return static_cast<int>(tour_[wrapped(place)]); }
  [[nodiscard]] INCERTA_HOST_DEVICE int after(int city, int steps) const { return city_at(places_[city] + steps); }

  // Calls `body(neighbour, distance)` for the neighbours that are nearer than `reach`.
  template <class Body>
  INCERTA_HOST_DEVICE void each_neighbour(int city, double reach, const Body& body) const {
    const CityMap::Neighbour* near = map_.neighbours + Index{city} * map_.neighbours_each();
    for (int i = 0; i < map_.neighbours_each() && near[i].distance < reach; ++i) body(near[i].city, near[i].distance);
  }

  [[nodiscard]] INCERTA_HOST_DEVICE Move look_at(int city) const {
    Move best{};
    if (is_awake_[city] == 0) return best;
    const auto consider = [&](double removed, double added, const Move& move) {
      if (removed - added <= larger(best.gain, least_gain * std::fabs(removed))) return;
      best = move;
      best.gain = removed - added;
    };
    for (std::int16_t direction = -1; direction <= 1; direction += 2) {
      const int behind = after(city, -direction);
      const double broken = map_.distance(behind, city);
      const auto back = static_cast<std::int16_t>(-direction);
      each_neighbour(city, broken, [&](int target, double joined) {
        const int parted = after(target, back);
        if (parted != city)
          consider(broken + map_.distance(target, parted), joined + map_.distance(behind, parted),
                   {0, city, target, parted, back, 0});
      });
      for (int moved = direction < 0 ? 2 : 1; moved <= smaller(+longest_segment, map_.cities - 3); ++moved) {
        const int last = after(city, (moved - 1) * direction);
        const int ahead = after(last, direction);
        const double freed = broken + map_.distance(last, ahead);
        const double closed = map_.distance(behind, ahead);
        const auto is_moved = [&](int other) { return wrapped((places_[other] - places_[city]) * direction) < moved; };
        each_neighbour(city, freed - closed, [&](int target, double joined) {
          for (int side = -1; side <= 1 && !is_moved(target); side += 2) {
            const int parted = after(target, side);
            if (is_moved(parted)) continue;
            consider(freed + map_.distance(target, parted), closed + joined + map_.distance(last, parted),
                     {0, city, target, parted, direction, static_cast<std::int16_t>(moved)});
          }
        });
      }
    }
    if (best.gain == 0) is_awake_[city] = 0;
    return best;
  }

  // Or-opt is two exchanges, or three if the segment keeps its direction.
  INCERTA_HOST_DEVICE void make(const Move& move) const {
    if (move.moved == 0) return exchange(move.city, after(move.city, move.direction), move.target, move.parted);
    const int behind = after(move.city, -move.direction);
    const int last = after(move.city, (move.moved - 1) * move.direction);
    const int ahead = after(last, move.direction);
    const bool is_target_first = after(move.target, move.direction) == move.parted;
    const int first = is_target_first ? move.target : move.parted;
    const int second = is_target_first ? move.parted : move.target;
    exchange(behind, move.city, first, second);
    exchange(behind, first, ahead, last);
    if (is_target_first) exchange(first, last, move.city, second);
  }

  // Replaces the edges a-b and c-d, which run the same way, with a-c and b-d, by reversing the shorter path between.
  INCERTA_HOST_DEVICE void exchange(int a, int b, int c, int d) const {
    const bool is_forward = after(a, 1) == b;
    int from = places_[is_forward ? b : c];
    int count = wrapped(places_[is_forward ? c : b] - from) + 1;
    if (2 * count > map_.cities) {
      from = wrapped(from + count);
      count = map_.cities - count;
    }
    team_.sync();
    team_.each(count / 2, [=, this](int i) {
      const int low = wrapped(from + i);
      const int high = wrapped(from + count - 1 - i);
      const Item city = tour_[low];
      tour_[low] = tour_[high];
      tour_[high] = city;
      places_[tour_[low]] = low;
      places_[city] = high;
    });
    if (team_.leads()) {
      for (const int city : {a, b, c, d}) is_awake_[city] = 1;
    }
    team_.sync();
  }

  Team team_;
  const CityMap& map_;
  Item* tour_;
  int* places_;
  int* is_awake_;
};

struct TourJob {
  CityMap map;
  RepairBatch<Item> batch;

  template <class Team>
  INCERTA_HOST_DEVICE void operator()(Team team, Index row, int* memory) const {
    const TourImprovement<Team> improvement(team, map, &batch.genomes(row, 0), memory);
    improvement.run();
    if (batch.fitness.data == nullptr) return;
    const double length = improvement.length();
    if (team.leads()) batch.fitness(row) = length;
  }
};

/// The CPU works on the calling thread, since its callers run batches side by side.
void improve_tours(Cpu cpu, const TourJob& job);
void improve_tours(Cuda cuda, const TourJob& job);

}  // namespace incerta::inline tour
