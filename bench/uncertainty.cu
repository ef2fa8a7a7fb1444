#include "bench/workload.hpp"
#include "incerta/per_row.cuh"
#include "tests/support/oracles.hpp"

namespace incerta::bench {
namespace {

// Normal noise, plus a normal part that repeats with `period`: what all draws of a point have in common.
struct Noise {
  float own = 1;
  float common = 0;
  Index period = 1;
  bool positive = false;

  INCERTA_HOST_DEVICE float operator()(Index at) const {
    const float value = own * normal_at(at, 1) + (common > 0 ? common * normal_at(at % period, 2) : 0);
    return positive ? value * value : value;
  }

  INCERTA_HOST_DEVICE static float normal_at(Index at, std::uint64_t seed) {
    return RandomStream(seed, static_cast<std::uint32_t>(at), static_cast<std::uint32_t>(at >> 32)).normal();
  }
};

#ifdef __CUDACC__
__global__ void fill_on_device(float* values, Index count, Noise noise) {
  if (const Index at = Index{blockIdx.x} * blockDim.x + threadIdx.x; at < count) values[at] = noise(at);
}
#endif

template <int Rank>
std::shared_ptr<Array<float, Rank>> generate(Context& ctx, Shape<Rank> shape, Noise noise) {
  auto array = share(Array<float, Rank>(ctx, shape));
  const Index count = array->size();
#ifdef __CUDACC__
  if (ctx.backend() == Backend::cuda) {
    launch(ctx.stream(), {static_cast<unsigned>(count / 256 + 1), 256}, fill_on_device, array->data, count, noise);
    return array;
  }
#endif
  for (Index at = 0; at < count; ++at) array->data[at] = noise(at);
  return array;
}

// Every draw of the last point, which is where the answers are checked.
template <int Rank>
oracle::Numbers last_point(Context& ctx, const View<float, Rank>& draws) {
  oracle::Numbers values;
  for (Index draw = 0; draw < draws.shape[0]; ++draw) {
    const auto row = download(ctx, draws.slice(0, draw, 1).slice(1, draws.shape[1] - 1, 1));
    values.insert(values.end(), row.begin(), row.end());
  }
  return values;
}

struct Parts {
  Array<float> total, aleatoric, epistemic;

  Parts(Context& ctx, Index points) : total(ctx, {points}), aleatoric(ctx, {points}), epistemic(ctx, {points}) {}

  void require_last(Context& ctx, const oracle::Split& want) const {
    require_close("total", download(ctx, total).back(), want.total.back(), 1e-4);
    require_close("aleatoric", download(ctx, aleatoric).back(), want.aleatoric.back(), 1e-4);
    require_close("epistemic", download(ctx, epistemic).back(), want.epistemic.back(), 1e-3);
  }
};

void add_entropy(Backend backend, Index draws, Index points, Index classes, Index calls = 1) {
  const auto prepare = [=](Context& ctx) {
    const auto logits = generate<3>(ctx, {draws, points, classes}, {1, 3, points * classes});
    const auto out = std::make_shared<Parts>(ctx, points);
    const auto run = [=, &ctx] {
      for (Index call = 0; call < calls; ++call)
        decompose_entropy(ctx, *logits, Scores::logits, {out->total, out->aleatoric, out->epistemic});
      if (calls > 1) ctx.check();
    };
    run();
    out->require_last(ctx, oracle::entropy(last_point(ctx, *logits), draws, classes, true));
    return Workload{run, 4.0 * static_cast<double>(calls * logits->size()), 0, {{"calls", static_cast<double>(calls)}}};
  };
  const std::string shape = std::to_string(draws) + "x" + std::to_string(points) + "x" + std::to_string(classes);
  add("entropy", backend, shape + (calls > 1 ? "-deferred" : ""), prepare,
      calls > 1 ? Checks::deferred : Checks::immediate);
}

void add_variance(Backend backend, Index draws, Index points) {
  add("variance", backend, std::to_string(draws) + "x" + std::to_string(points), [=](Context& ctx) {
    const auto means = generate<2>(ctx, {draws, points}, {});
    const auto variances = generate<2>(ctx, {draws, points}, {.positive = true});
    const auto out = std::make_shared<Parts>(ctx, points);
    const auto run = [=, &ctx] {
      decompose_variance(ctx, {*means, *variances}, {out->total, out->aleatoric, out->epistemic});
    };
    run();
    out->require_last(ctx, oracle::variance(last_point(ctx, *means), last_point(ctx, *variances), draws));
    return Workload{run, 8.0 * static_cast<double>(means->size())};
  });
}

void add_predict(Backend backend, const Network& network, Index draws, Index points, const std::string& suffix) {
  add("predict", backend, std::to_string(draws) + "x" + std::to_string(points) + suffix, [=](Context& ctx) {
    const float scale = network.widths.size() == 3 ? 0.3F : 1 / std::sqrt(static_cast<float>(network.widths[1]));
    const auto weights = generate<2>(ctx, {draws, network.parameter_count()}, {scale});
    const auto inputs = generate<2>(ctx, {points, network.widths.front()}, {});
    const auto out = std::make_shared<Parts>(ctx, points);
    const auto run = [=, &ctx] {
      predict_variance(ctx, network_model(ctx, network, *weights, *inputs),
                       {out->total, out->aleatoric, out->epistemic});
    };
    run();
    const auto exact = oracle::network(network.widths, true, download(ctx, *weights), draws,
                                       download(ctx, inputs->slice(0, points - 1, 1)));
    out->require_last(ctx, oracle::variance_of_heads(exact, draws));
    return Workload{run, 0, static_cast<double>(draws * points)};
  });
}

}  // namespace

void add_uncertainty(Backend backend) {
  add_entropy(backend, 32, 4096, 1000);
  add_entropy(backend, 100, 100'000, 10);
  add_variance(backend, 256, 500'000);
  add_predict(backend, {{8, 50, 2}}, 256, 100'000, "");
  if (backend == Backend::cpu) return;
  add_entropy(backend, 32, 32'768, 1000);
  add_entropy(backend, 100, 1'000'000, 10);
  add_entropy(backend, 8, 32, 1000, 1000);
  add_variance(backend, 256, 2'000'000);
  add_predict(backend, {{8, 50, 50, 2}}, 256, 100'000, "-deep");
  add_predict(backend, {{64, 512, 512, 2}}, 64, 10'000, "-wide");
}

}  // namespace incerta::bench
