#pragma once

#include <gtest/gtest.h>

#include <functional>

#include "incerta/array.hpp"
#include "incerta/launch.cuh"

namespace incerta::test {

class Interpreted : public testing::Test {
 protected:
  /// Runs `call` in a child process, which the interpreter must end with a message that matches `pattern`.
  static void expect_fault(const std::function<void()>& call, const std::string& pattern) {
    EXPECT_DEATH(call(), "PTX interpreter: .*(" + pattern + ")");
  }

  Context ctx = Context::cuda();
};

}  // namespace incerta::test
