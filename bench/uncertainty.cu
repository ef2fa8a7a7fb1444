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

// Where a workload is listed. Those of awkward shapes have no peers.
struct Listing {
  bool awkward = false;
  std::string suffix{};

  void add(const std::string& family, Backend backend, const std::vector<Index>& shape,
           const std::function<Workload(Context&)>& prepare, Checks checks = Checks::immediate) const {
    std::string name;
    for (const Index size : shape) name += (name.empty() ? "" : "x") + std::to_string(size);
    bench::add(awkward ? "awkward" : family, backend, (awkward ? family + "-" : "") + name + suffix, prepare, checks);
  }
};

void add_entropy(Backend backend, Index draws, Index points, Index classes, const Listing& listing = {},
                 Noise noise = {1, 3}, Index calls = 1) {
  noise.period = points * classes;
  const auto prepare = [=](Context& ctx) {
    const auto logits = generate<3>(ctx, {draws, points, classes}, noise);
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
  listing.add("entropy", backend, {draws, points, classes}, prepare, calls > 1 ? Checks::deferred : Checks::immediate);
}

void add_variance(Backend backend, Index draws, Index points, const Listing& listing = {}) {
  listing.add("variance", backend, {draws, points}, [=](Context& ctx) {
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

void add_predict(Backend backend, const Network& network, Index draws, Index points, const Listing& listing = {}) {
  listing.add("predict", backend, {draws, points}, [=](Context& ctx) {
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
  add_predict(backend, {{8, 50, 2}}, 256, 100'000);
  const Listing awkward{.awkward = true};
  for (const Index classes : {2, 3, 17, 50, 50'000}) add_entropy(backend, 32, 1'000'000 / classes, classes, awkward);
  add_entropy(backend, 1'000'000, 1, 10, awkward);
  add_entropy(backend, 8, 1, 10, awkward);
  add_entropy(backend, 32, 100'000, 10, {true, "-confident"}, {1, 30});
  add_entropy(backend, 32, 100'000, 10, {true, "-alike"}, {1e-3F, 3});
  add_variance(backend, 1'000'000, 1, awkward);
  add_variance(backend, 5, 4'000'000, awkward);
  add_predict(backend, {{8, 50, 2}}, 50'000, 1, awkward);
  if (backend == Backend::cpu) return;
  add_entropy(backend, 32, 32'768, 1000);
  add_entropy(backend, 100, 1'000'000, 10);
  add_entropy(backend, 8, 32, 1000, {.suffix = "-deferred"}, {1, 3}, 1000);
  add_variance(backend, 256, 2'000'000);
  add_predict(backend, {{8, 50, 50, 2}}, 256, 100'000, {.suffix = "-deep"});
  add_predict(backend, {{64, 512, 512, 2}}, 64, 10'000, {.suffix = "-wide"});
}

}  // namespace incerta::bench
