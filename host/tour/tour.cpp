#include "incerta/tour.hpp"

#include <algorithm>
#include <numeric>

#include "host/core/arguments.hpp"
#include "host/core/dispatch.hpp"
#include "kernels/tour/local_search.hpp"

namespace incerta {
namespace {

std::vector<double> checked_values(const View<const double, 2>& cities, Distances distances) {
  constexpr double symmetry_tolerance = 1e-9;
  const bool is_matrix = distances == Distances::matrix;
  require(cities.device == host, "the cities must be on the host");
  require_between("the number of cities", cities.shape[0], 1, 1'000'000);
  require(cities.shape[1] == (is_matrix ? cities.shape[0] : 2),
          is_matrix ? "a matrix of distances must be square" : "each city needs two coordinates");
  std::vector<double> values;
  values.reserve(cities.size());
  for (Index i = 0; i < cities.shape[0]; ++i) {
    for (Index j = 0; j < cities.shape[1]; ++j) {
      const double value = cities(i, j);
      if (!(std::fabs(value) <= greatest_table_value))
        throw Error(ErrorCode::invalid_data, "a value is NaN or beyond 1e100 in size", {{"city", i}, {"column", j}});
      if (is_matrix && std::fabs(value - cities(j, i)) > symmetry_tolerance * std::fabs(value))
        throw Error(ErrorCode::invalid_data, "a distance must be the same both ways", {{"city", i}, {"city", j}});
      // A move's gain must not depend on the way that its edges run, even by rounding.
      values.push_back(is_matrix && j < i ? cities(j, i) : value);
    }
  }
  return values;
}

// With coordinates, a city looks both ways along their wider axis, only as far as its last neighbour so far.
std::vector<CityMap::Neighbour> nearest_neighbours(Cpu cpu, const CityMap& map) {
  const bool has_coordinates = map.kind != Distances::matrix;
  std::vector<int> order(map.cities);
  std::iota(order.begin(), order.end(), 0);
  const auto extent = [&](int axis) {
    const auto coordinate = [&](int city) { return map.values[2 * city + axis]; };
    const auto [least, greatest] = std::ranges::minmax(order, {}, coordinate);
    return coordinate(greatest) - coordinate(least);
  };
  const int axis = has_coordinates && extent(1) > extent(0) ? 1 : 0;
  const auto position = [&](int city) { return has_coordinates ? map.values[2 * city + axis] : 0; };
  std::ranges::stable_sort(order, {}, position);

  const int each = map.neighbours_each();
  std::vector<CityMap::Neighbour> lists(Index{map.cities} * each, {infinity, 0});
  const auto find_for = [&](Index place) {
    const int city = order[place];
    CityMap::Neighbour* list = &lists[Index{city} * each];
    const auto offer = [&](Index other_place) {
      if (other_place < 0 || other_place >= map.cities) return false;
      const int other = order[other_place];
      if (has_coordinates && std::fabs(position(other) - position(city)) >= list[each - 1].distance) return false;
      CityMap::Neighbour found{map.distance(city, other), other};
      for (int i = 0; i < each && found.distance < list[each - 1].distance; ++i) {
        if (found.distance < list[i].distance) {
          std::copy_backward(list + i, list + each - 1, list + each);
          list[i] = found;
          break;
        }
      }
      return true;
    };
    for (Index step = 1;; ++step) {
      const bool goes_down = offer(place - step);
      if (!offer(place + step) && !goes_down) break;
    }
  };
  constexpr Index cities_per_task = 256;
  for_each_index(cpu, each > 0 ? map.cities : 0, find_for, cities_per_task);
  return lists;
}

}  // namespace

struct TourSearch::Parts {
  CityMap map;
  Array<double> values;
  Array<CityMap::Neighbour> neighbours;
};

TourSearch::TourSearch(Context& ctx, const View<const double, 2>& cities, Distances distances) {
  const std::vector<double> values = checked_values(cities, distances);
  const CityMap map{static_cast<int>(cities.shape[0]), distances, values.data(), nullptr};
  const std::vector<CityMap::Neighbour> neighbours = nearest_neighbours(host_backend(ctx), map);
  Parts parts{map, upload(ctx, view(values)), upload(ctx, view(neighbours))};
  parts.map.values = parts.values.data;
  parts.map.neighbours = parts.neighbours.data;
  parts_ = std::make_shared<Parts>(std::move(parts));
}

void TourSearch::operator()(Context& ctx, const RepairBatch<Item>& batch) const {
  require_device(ctx, "the cities", parts_->values.device);
  require(batch.genomes.shape[1] == parts_->map.cities, "a tour must have a gene for each city");
  dispatch(ctx, [&](auto backend) { improve_tours(backend, {parts_->map, batch}); });
}

}  // namespace incerta
