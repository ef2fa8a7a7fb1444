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
// The interpreter is slower than the host at this, and its arrays are no larger.
constexpr Index made_on_host = 20'000'000;

__global__ void fill_on_device(float* values, Index count, Noise noise) {
  if (const Index at = Index{blockIdx.x} * blockDim.x + threadIdx.x; at < count) values[at] = noise(at);
}
#endif

template <int Rank>
std::shared_ptr<Array<float, Rank>> generate(Context& ctx, Shape<Rank> shape, Noise noise) {
  auto array = share(Array<float, Rank>(ctx, shape));
  const Index count = array->size();
#ifdef __CUDACC__
  if (ctx.backend() == Backend::cuda && count > made_on_host) {
    launch(ctx.stream(), {static_cast<unsigned>(count / 256 + 1), 256}, fill_on_device, array->data, count, noise);
    return array;
  }
#endif
  std::vector<float> values(count);
  for (Index at = 0; at < count; ++at) values[at] = noise(at);
  copy(ctx, View<float, Rank>(values.data(), shape), *array);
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

  void add(Suite& suite, const std::string& family, const std::vector<Index>& shape,
           const std::function<Workload(Context&)>& prepare, Checks checks = Checks::immediate) const {
    std::string name;
    for (const Index size : shape) name += (name.empty() ? "" : "x") + std::to_string(size);
    suite.add(awkward ? "awkward" : family, (awkward ? family + "-" : "") + name + suffix, prepare, checks);
  }
};

void add_entropy(Suite& suite, Index draws, Index points, Index classes, const Listing& listing = {},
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
    // For each logit: the maximum, the exponential and its argument, two sums, and the mean over draws.
    const auto values = static_cast<double>(calls * logits->size());
    const Least least{.bytes = 4 * values, .operations = 6 * values, .launches = static_cast<double>(calls)};
    return Workload{.run = run, .least = least, .counters = {{"calls", static_cast<double>(calls)}}};
  };
  listing.add(suite, "entropy", {draws, points, classes}, prepare, calls > 1 ? Checks::deferred : Checks::immediate);
}

void add_variance(Suite& suite, Index draws, Index points, const Listing& listing = {}) {
  listing.add(suite, "variance", {draws, points}, [=](Context& ctx) {
    const auto means = generate<2>(ctx, {draws, points}, {});
    const auto variances = generate<2>(ctx, {draws, points}, {.positive = true});
    const auto out = std::make_shared<Parts>(ctx, points);
    const auto run = [=, &ctx] {
      decompose_variance(ctx, {*means, *variances}, {out->total, out->aleatoric, out->epistemic});
    };
    run();
    out->require_last(ctx, oracle::variance(last_point(ctx, *means), last_point(ctx, *variances), draws));
    // A difference from the first draw, its sum and its square, and the sum of the noise.
    const auto pairs = static_cast<double>(means->size());
    return Workload{run, {.bytes = 8 * pairs, .operations = 4 * pairs}};
  });
}

void add_predict(Suite& suite, const Network& network, Index draws, Index points, const Listing& listing = {}) {
  listing.add(suite, "predict", {draws, points}, [=](Context& ctx) {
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
    // Each weight is a multiply-add, and each bias stands for its unit's activation.
    const auto evaluations = static_cast<double>(draws * points);
    const Least least{.bytes = 4.0 * static_cast<double>(weights->size() + inputs->size() + 3 * points),
                      .operations = evaluations * static_cast<double>(network.parameter_count())};
    return Workload{run, least, evaluations};
  });
}

}  // namespace

void add_uncertainty(Suite& suite) {
  const auto size = [&](Index full, Index interpreted) { return suite.size(full, interpreted); };
  add_entropy(suite, size(32, 8), size(4096, 2200), 1000);
  add_entropy(suite, size(100, 20), size(100'000, 70'000), 10);
  add_variance(suite, size(256, 32), size(500'000, 280'000));
  add_predict(suite, {{8, 50, 2}}, size(256, 32), size(100'000, 20'000));
  const Listing awkward{.awkward = true};
  for (const Index classes : {2, 3, 17, 50, 50'000}) {
    add_entropy(suite, size(32, 8), size(1'000'000, 200'000) / classes, classes, awkward);
  }
  add_entropy(suite, size(1'000'000, 100'000), 1, 10, awkward);
  add_entropy(suite, 8, 1, 10, awkward);
  add_entropy(suite, size(32, 8), size(100'000, 20'000), 10, {true, "-confident"}, {1, 30});
  add_entropy(suite, size(32, 8), size(100'000, 20'000), 10, {true, "-alike"}, {1e-3F, 3});
  add_variance(suite, size(1'000'000, 100'000), 1, awkward);
  add_variance(suite, 5, size(4'000'000, 400'000), awkward);
  add_predict(suite, {{8, 50, 2}}, size(50'000, 2000), 1, awkward);
  if (suite.backend() == Backend::cpu) return;
  add_entropy(suite, 8, 32, 1000, {.suffix = "-deferred"}, {1, 3}, size(1000, 10));
  add_predict(suite, {{8, 50, 50, 2}}, size(256, 8), size(100'000, 10'000), {.suffix = "-deep"});
  add_predict(suite, {{64, 512, 512, 2}}, size(64, 4), size(10'000, 1000), {.suffix = "-wide"});
  if (suite.is_interpreted()) return;
  add_entropy(suite, 32, 32'768, 1000);
  add_entropy(suite, 100, 1'000'000, 10);
  add_variance(suite, 256, 2'000'000);
}

}  // namespace incerta::bench
