#pragma once

// How a long call reports its progress, and why it ended.

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

namespace incerta {

/// Why a call ended. The result of every call that takes a `Progress` has one, as `stopped_by`.
enum class Stop {
  // The option of that name was reached.
  generations,
  evaluations,
  seconds,
  good_enough,
  stagnation,
  /// The progress callback returned false.
  progress,
  /// The limit on iterations was reached before the tolerance.
  iterations,
  /// The call did all that it was asked, or all that it could.
  finished,
};

/// The `State` of a call that has only its share to report.
struct NoState {};

/// A callback that a long call makes now and then, on the caller's thread. Returning false stops the call.
///   [](double share) { ... }         gets the share of the work that is done, from 0 to 1. It suits every call.
///   [](const State& state) { ... }   gets the result so far, where the call names a `State`.
/// A callback may also take both, in that order.
template <class State = NoState>
class Progress {
 public:
  Progress() = default;
  Progress(std::nullptr_t) {}

  template <class Function>
  requires(!std::is_same_v<Function, Progress>) Progress(Function function) {
    if constexpr (std::is_constructible_v<bool, Function> && !std::is_empty_v<Function>) {
      if (!function) return;
    }
    if constexpr (std::is_invocable_v<Function&, double, const State&>) {
      callback_ = std::move(function);
    } else if constexpr (takes_state<Function>()) {
      callback_ = [function = std::move(function)](double /*share*/, const State& state) mutable {
        return function(state);
      };
    } else {
      // Braces forbid narrowing, so that a share cannot turn into a count of 0. A generic lambda has no type to check.
      static_assert(
          requires(double share) { function({share}); } || !requires { std::function{function}; },
          "a progress callback takes the share that is done, as a double, or the call's state");
      callback_ = [function = std::move(function)](double share, const State& /*state*/) mutable {
        return function(share);
      };
    }
  }

  explicit operator bool() const { return static_cast<bool>(callback_); }

  /// Whether the call should go on, as it does without a callback.
  bool operator()(double share, const State& state = {}) const {
    return !callback_ || callback_(share < 1 ? (share > 0 ? share : 0) : 1, state);
  }

 private:
  template <class Function>
  static constexpr bool takes_state() {
    return std::conjunction_v<std::negation<std::is_same<State, NoState>>, std::is_invocable<Function&, const State&>>;
  }

  std::function<bool(double, const State&)> callback_;
};

}  // namespace incerta
