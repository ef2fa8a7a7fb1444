// Prints the seconds that fuzzylite takes for a row of the system in a file, with its integrals at resolution 100.

#include <fl/Headers.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <random>

int main(int /*argc*/, char** argv) try {
  const std::filesystem::path path = argv[1];
  const std::unique_ptr<fl::Engine> engine(path.extension() == ".fis"   ? fl::FisImporter().fromFile(path)
                                           : path.extension() == ".fcl" ? fl::FclImporter().fromFile(path)
                                                                        : fl::FllImporter().fromFile(path));
  for (fl::OutputVariable* output : engine->outputVariables()) {
    if (auto* integral = dynamic_cast<fl::IntegralDefuzzifier*>(output->getDefuzzifier())) integral->setResolution(100);
  }
  constexpr int rows = 20'000;
  std::mt19937 random(1);
  std::vector<double> values;
  for (int row = 0; row < rows; ++row) {
    for (const fl::InputVariable* input : engine->inputVariables())
      values.push_back(std::uniform_real_distribution(input->getMinimum(), input->getMaximum())(random));
  }
  double best = HUGE_VAL;
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    int numbers = 0;
    for (auto value = values.begin(); value != values.end();) {
      for (fl::InputVariable* input : engine->inputVariables()) input->setValue(*value++);
      engine->process();
      numbers += std::isnan(engine->getOutputVariable(0)->getValue()) ? 0 : 1;
    }
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    if (numbers == 0) throw std::runtime_error("no row had a result");
  }
  std::printf("%g\n", best / rows);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
