#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>

namespace incerta::cli {

/// While one exists, Ctrl-C or a request to end only raises a flag, so that a search can give its best so far.
/// Another, two seconds later, ends the program.
class Interruption {
 public:
  Interruption() {
    for (std::size_t i = 0; i < signals.size(); ++i) {
      previous_handlers()[i] = std::signal(signals[i], handle_signal);
      if (previous_handlers()[i] == SIG_IGN) std::signal(signals[i], SIG_IGN);
    }
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { restore(); }

  static bool is_requested() { return first_request_time() > 0; }
  /// Whether a step that is under way should be given up. mpirun kills its ranks a second after it asks them to end.
  static bool is_overdue() { return is_requested() && now() - first_request_time() > grace_seconds; }

 private:
  using Handler = void (*)(int);
  static constexpr double grace_seconds = 0.2;
  static constexpr double seconds_to_force = 2;
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};

  static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
  /// When the first request came, or 0.
  static std::atomic<double>& first_request_time() {
    static std::atomic<double> time;
    return time;
  }
  static std::array<Handler, signals.size()>& previous_handlers() {
    static std::array<Handler, signals.size()> earlier;
    return earlier;
  }
  static void restore() {
    for (std::size_t i = 0; i < signals.size(); ++i) std::signal(signals[i], previous_handlers()[i]);
  }
  // A second signal that comes at once does not end the program, since `timeout` sends one request as two signals.
  static void handle_signal(int signal) {
    if (!is_requested()) first_request_time() = now();
    if (now() - first_request_time() < seconds_to_force) return;
    restore();
    std::raise(signal);
  }
};

}  // namespace incerta::cli
