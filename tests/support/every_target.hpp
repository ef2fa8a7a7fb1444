#pragma once

// The fixture that runs a test on each Highway target and on CUDA, be it a GPU or the PTX interpreter.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "incerta/incerta.hpp"

namespace incerta::test {

/// A Highway target's bit, or 0 for CUDA.
using Target = std::int64_t;

/// A sanitized build leaves the longest cases to the other builds.
inline constexpr bool sanitized = INCERTA_SANITIZED;

std::vector<Target> every_target();
std::string name_of(const testing::TestParamInfo<Target>& target);

struct Setup {
  int threads = 2;
  Checks checks = Checks::immediate;
  std::shared_ptr<Allocator> allocator{};
};

class OnEveryTarget : public testing::TestWithParam<Target> {
 protected:
  OnEveryTarget();
  ~OnEveryTarget() override;

  [[nodiscard]] static Context make_context(const test::Setup& setup = {});

  /// Whether the test should take its smaller cases. Only CUDA is ever so slow: on the interpreter, or under
  /// compute-sanitizer, for which scripts/gpu-check sets INCERTA_TEST_BRIEF.
  [[nodiscard]] static bool brief();
  /// Whether it should take its largest, which are worth their time on a GPU and on the best CPU target.
  [[nodiscard]] static bool thorough();

  template <class T, int Rank>
  Array<T, Rank> put(const std::vector<T>& values, const Index (&shape)[Rank]) {
    return upload(ctx, view(values, shape));
  }
  template <class T>
  Array<T> put(const std::vector<T>& values) {
    return upload(ctx, view(values));
  }
  template <class T, int Rank>
  auto get(const View<T, Rank>& values) {
    return download(ctx, values);
  }

  Context ctx;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define INCERTA_SUITE(Name)   \
  using Name = OnEveryTarget; \
  INSTANTIATE_TEST_SUITE_P(On, Name, testing::ValuesIn(every_target()), name_of)
// NOLINTEND(bugprone-macro-parentheses)

/// What `call` throws, or "nothing was thrown".
std::string error_of(const std::function<void()>& call);
using testing::HasSubstr;

/// Standard normal numbers times `scale`, from the standard library's generator.
template <class T = float>
std::vector<T> normals(Index count, unsigned seed, double scale = 1);

/// Expects |got - want| <= relative * |want| + absolute for each element.
void expect_close(const std::vector<double>& got, const std::vector<double>& want, double relative,
                  double absolute = 0);

template <class T>
std::vector<double> as_doubles(const std::vector<T>& values) {
  return {values.begin(), values.end()};
}

}  // namespace incerta::test
