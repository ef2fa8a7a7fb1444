// Finds a short round trip through the cities of a TSPLIB file, and prints their order and then its length.
//   incerta-example-tour FILE.tsp [SECONDS]

#include <fstream>
#include <incerta/incerta.hpp>
#include <iostream>
#include <sstream>
#include <stdexcept>

// Returns [cities, 2] coordinates. Only the files with EDGE_WEIGHT_TYPE : EUC_2D are read.
static std::vector<double> read_cities(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::string header;
  for (std::string line; std::getline(file, line) && line.find("NODE_COORD_SECTION") == std::string::npos;)
    header += line;
  if (header.find("EUC_2D") == std::string::npos) throw std::runtime_error(path + " is not of the type EUC_2D");
  std::vector<double> coordinates;
  for (std::string line; std::getline(file, line) && line.find("EOF") == std::string::npos;) {
    std::istringstream words(line);
    if ((words >> std::ws).eof()) continue;
    double number = 0;
    double x = 0;
    double y = 0;
    if (!(words >> number >> x >> y)) throw std::runtime_error("this is not a city's number, x and y: " + line);
    coordinates.insert(coordinates.end(), {x, y});
  }
  return coordinates;
}

int main(int argc, char** argv) try {
  double seconds = 8;
  if (argc < 2 || (argc > 2 && !(std::istringstream(argv[2]) >> seconds)))
    throw std::runtime_error("usage: incerta-example-tour FILE.tsp [SECONDS]");
  const std::vector<double> coordinates = read_cities(argv[1]);
  const incerta::Index cities = std::ssize(coordinates) / 2;

  incerta::Context ctx = incerta::Context::cpu();
  const incerta::TourSearch search(ctx, incerta::view(coordinates, {cities, 2}), incerta::Distances::rounded_euclidean);
  incerta::Population tours(ctx, incerta::Permutations{cities}, 40);
  const auto result = incerta::evolve(
      ctx, nullptr, tours,
      {.seconds = seconds, .stagnation = 3000, .goal = incerta::Goal::minimize, .crossover = incerta::Crossover::edge},
      search);

  for (const incerta::Item city : result.best) std::cout << city + 1 << ' ';
  std::cout << "\nLength after " << result.evaluations << " tours: " << std::llround(result.fitness) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
