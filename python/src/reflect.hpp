#pragma once

// Lists a struct's fields and an enumeration's words once, for converting them in either direction.

#include <string_view>
#include <tuple>
#include <utility>

namespace incerta::python {

/// Pairs of a name and a pointer to a member, or of a word and a value. A type that is not listed has `false`.
template <class T>
inline constexpr auto members = false;

template <class T>
concept Listed = !std::is_same_v<std::remove_const_t<decltype(members<T>)>, bool>;

/// Calls `visit(name, member)` until that returns true, and says whether it did.
template <Listed T, class Visit>
bool find_member(const Visit& visit) {
  return std::apply([&](const auto&... each) { return (visit(each.first, each.second) || ...); }, members<T>);
}

}  // namespace incerta::python

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
// Each rescan expands one more name, so a list may have over 60.
#define INCERTA_RESCAN(...) INCERTA_RESCAN_16(INCERTA_RESCAN_16(INCERTA_RESCAN_16(__VA_ARGS__)))
#define INCERTA_RESCAN_16(...) INCERTA_RESCAN_4(INCERTA_RESCAN_4(INCERTA_RESCAN_4(INCERTA_RESCAN_4(__VA_ARGS__))))
#define INCERTA_RESCAN_4(...) INCERTA_RESCAN_1(INCERTA_RESCAN_1(INCERTA_RESCAN_1(INCERTA_RESCAN_1(__VA_ARGS__))))
#define INCERTA_RESCAN_1(...) __VA_ARGS__
#define INCERTA_NO_ARGUMENTS ()
#define INCERTA_PAIRS_LATER() INCERTA_PAIRS
#define INCERTA_PAIRS(scope, name, ...)           \
  std::pair(std::string_view(#name), scope::name) \
      __VA_OPT__(, INCERTA_PAIRS_LATER INCERTA_NO_ARGUMENTS(scope, __VA_ARGS__))

/// The struct is a dict of these fields in Python.
#define INCERTA_FIELDS(Struct, ...) \
  template <>                       \
  inline constexpr auto members<Struct> = std::make_tuple(INCERTA_RESCAN(INCERTA_PAIRS(&Struct, __VA_ARGS__)))
/// The enumeration is one of these strings in Python.
#define INCERTA_WORDS(Enumeration, ...)        \
  template <>                                  \
  inline constexpr auto members<Enumeration> = \
      std::make_tuple(INCERTA_RESCAN(INCERTA_PAIRS(Enumeration, __VA_ARGS__)))
// NOLINTEND(bugprone-macro-parentheses)
