#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "incerta/view.hpp"

namespace incerta::test {

/// Runs `property` on generated cases, which it checks with EXPECT. RC_PARAMS, which CTest sets, gives the seed.
template <class Property>
void for_generated_cases(const Property& property) {
  EXPECT_TRUE(rc::check([&] {
    property();
    RC_ASSERT_FALSE(testing::Test::HasFailure());
  }));
}

inline Index any_between(Index least, Index greatest) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, greatest + 1));
}
inline unsigned any_seed() { return static_cast<unsigned>(any_between(0, 1 << 30)); }

}  // namespace incerta::test
