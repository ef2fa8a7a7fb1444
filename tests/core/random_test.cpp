#include "incerta/random.hpp"

#include <gtest/gtest.h>

#include <array>

namespace incerta {
namespace {

using Words = std::array<std::uint32_t, 4>;
Words words_of(PhiloxBlock block) { return {block.x, block.y, block.z, block.w}; }

// The known answers published with Random123 (Salmon, Moraes, Dror and Shaw, 2011).
TEST(Philox, GivesThePublishedAnswers) {
  EXPECT_EQ(words_of(philox(0, {})), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(words_of(philox(~0ULL, {~0U, ~0U, ~0U, ~0U})), (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(words_of(philox(0x299f31d0a4093822, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344})),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Philox, AStreamIsItsBlocksInOrder) {
  RandomStream stream(9, 1, 2, 3);
  for (std::uint32_t block = 0; block < 3; ++block) {
    for (const std::uint32_t word : words_of(philox(9, {block, 1, 2, 3}))) EXPECT_EQ(stream.bits(), word);
  }
}

}  // namespace
}  // namespace incerta
