// Gives a net that was trained once its uncertainty, and measures how well that detects errors and unfamiliar inputs.
//   python export_features.py digits.npz && incerta-example-last_layer digits.npz

#include <cstdio>
#include <string>
#include <vector>

#include "incerta/incerta.hpp"
#include "incerta/io/npy.hpp"

namespace {

incerta::Array<float, 2> read_matrix(incerta::Context& ctx, const std::string& path) {
  const incerta::io::NpyFile file(path);
  const std::vector<double> read = file.read_all();
  const std::vector<float> values(read.begin(), read.end());
  const incerta::Index rows = file.shape().at(0);
  return incerta::upload(ctx, incerta::view(values, {rows, std::ssize(values) / rows}));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("give the file that export_features.py wrote");
  const std::string file = argv[1];
  auto ctx = incerta::Context::automatic();
  const auto weights = read_matrix(ctx, file + ":weights");
  const auto biases = read_matrix(ctx, file + ":biases");
  const auto fit = incerta::fit_last_layer(ctx, read_matrix(ctx, file + ":train"), {weights, incerta::flatten(biases)},
                                           incerta::Scores::logits);
  std::printf("prior precision %.3g, %.0f effective parameters\n", fit.prior_precision, fit.effective_parameters);

  // The test points of the classes that the head knows come first, and only those have labels.
  const auto test = read_matrix(ctx, file + ":test");
  const std::vector<double> labels = incerta::io::NpyFile(file + ":labels").read_all();
  const incerta::Index points = test.shape[0];
  const incerta::Index known = std::ssize(labels);
  const auto report = [&](const char* name, const incerta::Predictor& predictor, bool uses_epistemic) {
    const incerta::Array<float> score(ctx, {points});
    const incerta::Array<int> top(ctx, {points});
    incerta::EntropyOutputs outputs{.top_class = top};
    (uses_epistemic ? outputs.epistemic : outputs.total) = score;
    predictor.predict_entropy(ctx, test, incerta::Scores::logits, outputs);
    std::vector<int> is_wrong = incerta::download(ctx, top.slice(0, 0, known));
    for (incerta::Index point = 0; point < known; ++point) is_wrong[point] = is_wrong[point] != labels[point] ? 1 : 0;
    std::vector<int> is_unfamiliar(known, 0);
    is_unfamiliar.resize(points, 1);
    std::printf("%-24s AUROC for errors %.3f, for unfamiliar inputs %.3f\n", name,
                incerta::auroc(ctx, score.slice(0, 0, known), *incerta::on_device(ctx, is_wrong)),
                incerta::auroc(ctx, score, *incerta::on_device(ctx, is_unfamiliar)));
  };

  std::vector<float> head = incerta::download(ctx, weights);
  for (const float bias : incerta::download(ctx, biases)) head.push_back(bias);
  report("the head's own entropy", {ctx, fit.predictor.network(), incerta::view(head, {1, head.size()})}, false);
  report("Laplace, total", fit.predictor, false);
  report("Laplace, epistemic", fit.predictor, true);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
