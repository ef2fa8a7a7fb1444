// Tells a missile, a fighter and an airliner apart, from two radars' readings of an echo's size. The figures are made
// up.

#include <algorithm>
#include <cstdio>
#include <incerta/array.hpp>
#include <incerta/fuzzy_sets.hpp>

int main() try {
  using namespace incerta;
  auto ctx = Context::automatic();
  const std::vector<double> square_metres{2.5, 4};
  const Term sizes[] = {
      {"small", Curve::ramp, {3, 0.5}}, {"medium", Curve::triangle, {1, 5, 20}}, {"large", Curve::ramp, {10, 40}}};
  // How well each size of echo suits each kind of craft.
  const char* kinds[] = {"missile", "fighter", "airliner"};
  const std::vector<double> suits{1.0, 0.3, 0.0,  //
                                  0.4, 1.0, 0.2,  //
                                  0.0, 0.1, 1.0};

  const Array<double> readings = upload(ctx, view(square_metres));
  const Array<double, 2> echoes(ctx, {2, 3});
  for (Index size = 0; size < 3; ++size)
    fuzzify(ctx, sizes[size], readings, View<double>(echoes.data + size, {2}, {3}, ctx.device()));
  const Array<double, 2> by_radar(ctx, {2, 3});
  compose(ctx, upload(ctx, view(suits, {3, 3})), echoes, by_radar);
  const Array<double> fused(ctx, {3});
  fuse(ctx, by_radar, fused);

  const std::vector<double> memberships = download(ctx, fused);
  for (int kind = 0; kind < 3; ++kind) std::printf("%s %.2f, ", kinds[kind], memberships[kind]);
  std::printf("so it is most like a %s\n", kinds[std::ranges::max_element(memberships) - memberships.begin()]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
