// Splits the predictive variance of draws of a 1-16-2 tanh net, whose outputs are a mean and a log variance.
// With the file that export_pytorch.py writes as its argument it uses those draws, and otherwise draws from the prior.

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <incerta/incerta.hpp>
#include <vector>

int main(int argc, char** argv) try {
  const incerta::Network network{{1, 16, 2}, incerta::Activation::tanh};
  const incerta::Index parameters = network.parameter_count();

  std::vector<float> weights(argc > 1 ? std::filesystem::file_size(argv[1]) / sizeof(float) : 1000 * parameters);
  if (argc > 1) {
    std::ifstream(argv[1], std::ios::binary).read(reinterpret_cast<char*>(weights.data()), std::ssize(weights) * 4);
  } else {
    incerta::RandomStream random(/*seed=*/1, /*individual=*/0);
    for (float& weight : weights) weight = 0.3F * random.normal();
  }
  const std::vector<float> x = {-4, -2, 0, 2, 4};

  auto ctx = incerta::Context::automatic();
  const auto draws = incerta::upload(ctx, incerta::view(weights, {std::ssize(weights) / parameters, parameters}));
  const auto inputs = incerta::upload(ctx, incerta::view(x, {5, 1}));
  const incerta::Array<float> mean(ctx, {5});
  const incerta::Array<float> aleatoric(ctx, {5});
  const incerta::Array<float> epistemic(ctx, {5});
  const incerta::Model model = incerta::network_model(ctx, network, draws, inputs);
  incerta::predict_variance(ctx, model, {.aleatoric = aleatoric, .epistemic = epistemic, .mean = mean});

  const std::vector<float> centre = incerta::download(ctx, mean);
  const std::vector<float> noise = incerta::download(ctx, aleatoric);
  const std::vector<float> ignorance = incerta::download(ctx, epistemic);
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::printf("x = %2.0f: mean %8.5f, aleatoric %.5f, epistemic %.5f\n", x[i], centre[i], noise[i], ignorance[i]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
