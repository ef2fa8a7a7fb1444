// Three classifiers vote on two points. They agree that the first is a toss-up, and disagree about the second.

#include <cstdio>
#include <incerta/incerta.hpp>
#include <vector>

int main() try {
  const std::vector<float> probabilities = {
      0.5F, 0.5F, 0.99F, 0.01F,  // draw 0: point 0, point 1
      0.5F, 0.5F, 0.01F, 0.99F,  // draw 1
      0.5F, 0.5F, 0.95F, 0.05F,  // draw 2
  };
  auto ctx = incerta::Context::automatic();
  const auto draws = incerta::upload(ctx, incerta::view(probabilities, {3, 2, 2}));
  const incerta::Array<float> aleatoric(ctx, {2});
  const incerta::Array<float> epistemic(ctx, {2});
  incerta::decompose_entropy(ctx, draws, incerta::Scores::probabilities,
                             {.aleatoric = aleatoric, .epistemic = epistemic});

  const std::vector<float> noise = incerta::download(ctx, aleatoric);
  const std::vector<float> ignorance = incerta::download(ctx, epistemic);
  for (std::size_t point = 0; point < 2; ++point) {
    std::printf("point %zu: aleatoric %.3f, epistemic %.3f\n", point, noise[point], ignorance[point]);
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
