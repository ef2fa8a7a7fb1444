#pragma once

// The definitions, written plainly in extended precision. They share no code with the library.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace incerta::oracle {

using Numbers = std::vector<double>;
using Wide = long double;
using Count = std::int64_t;

struct Split {
  Numbers total, aleatoric, epistemic, mean;
};

inline std::vector<Wide> normalized(std::vector<Wide> values) {
  const Wide sum = std::accumulate(values.begin(), values.end(), Wide{0});
  for (Wide& value : values) value /= sum;
  return values;
}

inline std::vector<Wide> shares_of(const Numbers& weights, Count count) {
  return normalized(weights.empty() ? std::vector<Wide>(count, 1) : std::vector<Wide>(weights.begin(), weights.end()));
}

inline Wide entropy_of(std::vector<Wide> p) {
  std::sort(p.begin(), p.end());
  const Wide others = std::accumulate(p.begin(), p.end() - 1, Wide{0});
  Wide entropy = -p.back() * std::log1p(-others);
  for (auto at = p.begin(); at + 1 != p.end(); ++at) entropy -= *at > 0 ? *at * std::log(*at) : 0;
  return entropy;
}

/// `scores` is [draws, points, classes].
inline Split entropy(const Numbers& scores, Count draws, Count classes, bool logits, const Numbers& weights = {}) {
  const Count points = std::ssize(scores) / draws / classes;
  const std::vector<Wide> shares = shares_of(weights, draws);
  Split split;
  for (Count point = 0; point < points; ++point) {
    std::vector<Wide> mean(classes);
    Wide aleatoric = 0;
    for (Count draw = 0; draw < draws; ++draw) {
      const auto row = scores.begin() + (draw * points + point) * classes;
      std::vector<Wide> p(row, row + classes);
      const Wide peak = *std::max_element(p.begin(), p.end());
      for (Wide& value : p) value = logits ? std::exp(value - peak) : value;
      p = normalized(p);
      aleatoric += shares[draw] * entropy_of(p);
      for (Count c = 0; c < classes; ++c) mean[c] += shares[draw] * p[c];
    }
    split.total.push_back(static_cast<double>(entropy_of(mean)));
    split.aleatoric.push_back(static_cast<double>(aleatoric));
    split.epistemic.push_back(static_cast<double>(entropy_of(mean) - aleatoric));
    split.mean.insert(split.mean.end(), mean.begin(), mean.end());
  }
  return split;
}

/// Both are [draws, points].
inline Split variance(const Numbers& means, const Numbers& variances, Count draws, const Numbers& weights = {}) {
  const Count points = std::ssize(means) / draws;
  const std::vector<Wide> shares = shares_of(weights, draws);
  Split split;
  for (Count point = 0; point < points; ++point) {
    Wide mean = 0;
    Wide noise = 0;
    Wide spread = 0;
    for (Count draw = 0; draw < draws; ++draw) mean += shares[draw] * means[draw * points + point];
    for (Count draw = 0; draw < draws; ++draw) {
      noise += shares[draw] * variances[draw * points + point];
      spread += shares[draw] * (means[draw * points + point] - mean) * (means[draw * points + point] - mean);
    }
    split.total.push_back(static_cast<double>(noise + spread));
    split.aleatoric.push_back(static_cast<double>(noise));
    split.epistemic.push_back(static_cast<double>(spread));
    split.mean.push_back(static_cast<double>(mean));
  }
  return split;
}

/// One draw of a net on one point.
inline Numbers network(const std::vector<Count>& widths, bool relu, const float* parameters, const float* input) {
  Numbers in(input, input + widths.front());
  for (std::size_t layer = 1; layer < widths.size(); ++layer) {
    const float* biases = parameters + widths[layer] * widths[layer - 1];
    Numbers out(biases, biases + widths[layer]);
    for (double& unit : out) {
      for (const double x : in) unit += *parameters++ * x;
      if (layer + 1 < widths.size()) unit = relu ? std::max(unit, 0.0) : std::tanh(unit);
    }
    parameters += widths[layer];
    in = out;
  }
  return in;
}

/// Every draw on every point: [draws, points, outputs].
inline Numbers network(const std::vector<Count>& widths, bool relu, const std::vector<float>& weights, Count draws,
                       const std::vector<float>& inputs) {
  Numbers values;
  for (Count draw = 0; draw < draws; ++draw) {
    for (std::size_t at = 0; at < inputs.size(); at += widths.front()) {
      const Numbers out = network(widths, relu, &weights[draw * (weights.size() / draws)], &inputs[at]);
      values.insert(values.end(), out.begin(), out.end());
    }
  }
  return values;
}

/// The variance split of [draws, points, 2] outputs: a mean and a log variance.
inline Split variance_of_heads(const Numbers& outputs, Count draws, const Numbers& weights = {}) {
  Numbers means;
  Numbers variances;
  for (std::size_t at = 0; at < outputs.size(); at += 2) {
    means.push_back(outputs[at]);
    variances.push_back(std::exp(outputs[at + 1]));
  }
  return variance(means, variances, draws, weights);
}

struct Edges {
  Count nodes = 0;
  std::vector<int> sources{}, targets{};
  Numbers weights{};
};

/// Pushes rank along the edges for `steps` steps from the uniform vector, or until it is exact to 1e-15.
inline Numbers pagerank(const Edges& graph, double damping, const Numbers& personalization = {}, Count steps = -1) {
  const auto weight = [&](std::size_t edge) -> Wide { return graph.weights.empty() ? 1 : graph.weights[edge]; };
  const std::vector<Wide> teleport = shares_of(personalization, graph.nodes);
  std::vector<Wide> out(graph.nodes);
  for (std::size_t edge = 0; edge < graph.sources.size(); ++edge) out[graph.sources[edge]] += weight(edge);
  std::vector<Wide> ranks = shares_of({}, graph.nodes);
  if (steps < 0) steps = 1 + static_cast<Count>(std::log(5e-16) / std::log(damping));
  for (Count step = 0; step < steps; ++step) {
    Wide jumping = 1 - Wide{damping};
    for (Count node = 0; node < graph.nodes; ++node) jumping += out[node] == 0 ? damping * ranks[node] : 0;
    std::vector<Wide> next(graph.nodes);
    for (Count node = 0; node < graph.nodes; ++node) next[node] = jumping * teleport[node];
    for (std::size_t edge = 0; edge < graph.sources.size(); ++edge) {
      const int source = graph.sources[edge];
      if (weight(edge) > 0) next[graph.targets[edge]] += damping * ranks[source] * weight(edge) / out[source];
    }
    ranks = next;
  }
  return {ranks.begin(), ranks.end()};
}

inline double l1_distance(const Numbers& a, const Numbers& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += std::fabs(a[i] - b.at(i));
  return sum;
}

}  // namespace incerta::oracle
