#include <bit>
#include <cstring>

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

// A float, or its upper half.
template <class T>
INCERTA_HOST_DEVICE T narrowed(float value) {
  T result;
  std::memcpy(&result, reinterpret_cast<const char*>(&value) + sizeof value - sizeof result, sizeof result);
  return result;
}

double widened(float value) { return value; }
double widened(BFloat16 value) { return std::bit_cast<float>(std::uint32_t{value.bits} << 16); }

#ifdef __CUDACC__
// The interpreter is slower than the host at this, and its arrays are no larger.
constexpr Index made_on_host = 20'000'000;

template <class T>
__global__ void fill_on_device(T* values, Index count, Noise noise) {
  if (const Index at = Index{blockIdx.x} * blockDim.x + threadIdx.x; at < count) values[at] = narrowed<T>(noise(at));
}
#endif

template <int Rank, class T = float>
std::shared_ptr<Array<T, Rank>> generate(Context& ctx, Shape<Rank> shape, Noise noise) {
  auto array = share(Array<T, Rank>(ctx, shape));
  const Index count = array->size();
#ifdef __CUDACC__
  if (ctx.backend() == Backend::cuda && count > made_on_host) {
    launch(ctx.stream(), {static_cast<unsigned>(count / 256 + 1), 256}, fill_on_device<T>, array->data, count, noise);
    return array;
  }
#endif
  std::vector<T> values(count);
  for (Index at = 0; at < count; ++at) values[at] = narrowed<T>(noise(at));
  copy(ctx, View<T, Rank>(values.data(), shape), *array);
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

// Logits as [draws, images, classes, pixels]. With one pixel, their classes come last.
template <class T>
void add_tensor(Suite& suite, Shape<4> shape, const std::string& suffix, float spread = 1) {
  const Index points = shape[1] * shape[3];
  const Listing listing{.awkward = true, .suffix = suffix};
  listing.add(suite, "entropy", {shape[0], points, shape[2]}, [=](Context& ctx) {
    const auto logits = generate<4, T>(ctx, shape, {spread, 3, points * shape[2]});
    const auto out = std::make_shared<Parts>(ctx, points);
    const auto run = [=, &ctx] {
      decompose_entropy(ctx, *logits, Scores::logits, {out->total, out->aleatoric, out->epistemic}, {.class_axis = 2});
    };
    run();
    oracle::Numbers last;
    for (Index draw = 0; draw < shape[0]; ++draw) {
      const std::vector<T> image = download(ctx, logits->slice(0, draw, 1).slice(1, shape[1] - 1, 1));
      for (Index c = 1; c <= shape[2]; ++c) last.push_back(widened(image[c * shape[3] - 1]));
    }
    out->require_last(ctx, oracle::entropy(last, shape[0], shape[2], true));
    const auto values = static_cast<double>(logits->size());
    return Workload{run, {.bytes = sizeof(T) * values, .operations = 6 * values}};
  });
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
  add_tensor<BFloat16>(suite, {8, size(32'768, 256), 1000, 1}, "-bfloat16");
  add_tensor<float>(suite, {8, size(64, 1), 21, size(65'536, 16'384)}, "-classes-first");
  add_tensor<BFloat16>(suite, {8, size(16, 1), 150, size(16'384, 2048)}, "-classes-first-bfloat16");
  add_tensor<float>(suite, {size(8, 4), size(512, 4), 262'144, 1}, "");
  add_tensor<float>(suite, {size(8, 4), size(512, 4), 262'144, 1}, "-alike", 1e-3F);
  add_tensor<float>(suite, {size(8, 4), 1, 50'257, size(1024, 16)}, "-classes-first");
  add_tensor<float>(suite, {size(8, 2), 1, 262'144, size(256, 8)}, "-classes-first");
  add_entropy(suite, 8, 32, 1000, {.suffix = "-deferred"}, {1, 3}, size(1000, 10));
  add_predict(suite, {{8, 50, 50, 2}}, size(256, 8), size(100'000, 10'000), {.suffix = "-deep"});
  add_predict(suite, {{64, 512, 512, 2}}, size(64, 4), size(10'000, 1000), {.suffix = "-wide"});
  if (suite.is_interpreted()) return;
  add_entropy(suite, 32, 32'768, 1000);
  add_entropy(suite, 100, 1'000'000, 10);
  add_variance(suite, 256, 2'000'000);
}

}  // namespace incerta::bench
