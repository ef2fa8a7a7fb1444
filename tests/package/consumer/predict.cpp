#include <cstdio>
#include <incerta/io.hpp>

int main(int /*argc*/, char** argv) {
  auto ctx = incerta::Context::automatic();
  const auto model = incerta::io::load_model(argv[1]);
  for (const double mean : incerta::io::predict(ctx, model, argv[2]).means) std::printf("%.17g\n", mean);
}
