#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "tests/ptx/fault.hpp"
#include "tests/ptx/parse.hpp"

namespace ptx {

struct Type {
  enum class Kind : std::uint8_t { predicate, untyped, unsigned_integer, signed_integer, floating, bfloat, tf32 };
  Kind kind = Kind::untyped;
  std::uint8_t bits = 0;

  [[nodiscard]] constexpr unsigned bytes() const { return bits / 8U; }
  [[nodiscard]] constexpr bool is_signed() const { return kind == Kind::signed_integer; }
  [[nodiscard]] constexpr bool is_real() const { return kind >= Kind::floating; }
  [[nodiscard]] constexpr bool is_double() const { return is_real() && bits == 64; }
  bool operator==(const Type&) const = default;
};

inline std::optional<Type> type_named(std::string_view name) {
  using enum Type::Kind;
  if (name == "pred") return Type{predicate, 1};
  if (name == "bf16") return Type{bfloat, 16};
  if (name == "tf32") return Type{tf32, 32};
  constexpr std::array kinds{untyped, unsigned_integer, signed_integer, floating};
  constexpr std::array<std::string_view, 4> widths{"8", "16", "32", "64"};
  const std::size_t kind = std::string_view("busf").find(name.front());
  const auto* const width = std::ranges::find(widths, name.substr(1));
  if (kind == std::string_view::npos || width == widths.end()) return std::nullopt;
  return Type{kinds[kind], static_cast<std::uint8_t>(8 << (width - widths.begin()))};
}

/// `generic` if the name is not that of a state space.
inline Space space_named(std::string_view name) {
  if (name == "global") return Space::global;
  if (name == "const") return Space::constant;
  if (name == "shared" || name == "shared::cta") return Space::shared;
  if (name == "local") return Space::local;
  return name == "param" ? Space::param : Space::generic;
}

/// An opcode with its modifiers, such as `ld.global.v4.f32`. Decoding takes the modifiers that it understands, so that
/// one which is left over shows an instruction that the interpreter does not know.
class Mnemonic {
 public:
  explicit Mnemonic(std::string_view text) : opcode_(text.substr(0, text.find('.'))) {
    for (text.remove_prefix(opcode_.size()); !text.empty();) {
      const std::string_view part = text.substr(1, text.find('.', 1) - 1);
      if (const auto named = type_named(part)) {
        types_.push_back(*named);
      } else {
        modifiers_.push_back(part);
      }
      text.remove_prefix(1 + part.size());
    }
  }

  [[nodiscard]] std::string_view opcode() const { return opcode_; }
  [[nodiscard]] bool is(std::string_view opcode) const { return opcode_ == opcode; }
  /// Without bits if there is none.
  [[nodiscard]] Type type(std::size_t which = 0) const { return which < types_.size() ? types_[which] : Type{}; }
  [[nodiscard]] bool is_exhausted() const { return modifiers_.empty(); }

  bool take(std::string_view modifier) { return std::erase(modifiers_, modifier) > 0; }

  /// The first of `choices` that is present, or an empty view.
  std::string_view take_one_of(std::initializer_list<std::string_view> choices) {
    for (const std::string_view choice : choices) {
      if (take(choice)) return choice;
    }
    return {};
  }

  Space take_space() {
    const std::string_view name = take_one_of({"global", "const", "shared", "shared::cta", "local", "param"});
    return space_named(name);
  }

  /// Hints about caches change no result.
  void take_cache_hints() {
    take_one_of({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
    std::erase_if(modifiers_, [](auto hint) { return hint.starts_with("L1::") || hint.starts_with("L2::"); });
  }

 private:
  std::string_view opcode_;
  std::vector<Type> types_;
  std::vector<std::string_view> modifiers_;
};

}  // namespace ptx
