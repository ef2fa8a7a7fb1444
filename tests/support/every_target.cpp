#include "tests/support/every_target.hpp"

#include <hwy/targets.h>

#include <cmath>
#include <cstdlib>
#include <random>

namespace incerta::test {

std::vector<Target> every_target() {
  std::vector<Target> targets = hwy::SupportedAndGeneratedTargets();
  if (!cuda_devices().empty()) targets.push_back(0);
  return targets;
}

std::string name_of(const testing::TestParamInfo<Target>& target) {
  return target.param == 0 ? "cuda" : hwy::TargetName(target.param);
}

OnEveryTarget::OnEveryTarget() : ctx(make_context()) { hwy::SetSupportedTargetsForTest(GetParam()); }
OnEveryTarget::~OnEveryTarget() { hwy::SetSupportedTargetsForTest(0); }

Context OnEveryTarget::make_context(const test::Setup& setup) {
  if (GetParam() == 0) return Context::cuda({.checks = setup.checks, .allocator = setup.allocator});
  return Context::cpu({setup.threads, setup.checks, setup.allocator});
}

bool OnEveryTarget::brief() {
  if (GetParam() != 0) return false;
  return cuda_devices().front().name == "PTX interpreter" || std::getenv("INCERTA_TEST_BRIEF") != nullptr;
}

bool OnEveryTarget::thorough() {
  return GetParam() == 0 ? !brief() : GetParam() == every_target().front() && !sanitized;
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

template <class T>
std::vector<T> normals(Index count, unsigned seed, double scale) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal(0, scale);
  std::vector<T> values(static_cast<std::size_t>(count));
  for (T& value : values) value = static_cast<T>(normal(generator));
  return values;
}
template std::vector<float> normals(Index, unsigned, double);
template std::vector<double> normals(Index, unsigned, double);

void expect_close(const std::vector<double>& got, const std::vector<double>& want, double relative, double absolute) {
  ASSERT_EQ(got.size(), want.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == want[i]) continue;  // Infinities have no difference.
    ASSERT_NEAR(got[i], want[i], relative * std::fabs(want[i]) + absolute) << "at element " << i;
  }
}

}  // namespace incerta::test
