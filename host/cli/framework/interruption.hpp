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
      handlers()[i] = std::signal(signals[i], note);
      if (handlers()[i] == SIG_IGN) std::signal(signals[i], SIG_IGN);
    }
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { restore(); }

  static bool has_come() { return first() > 0; }
  /// Whether a step that is under way should be given up. mpirun kills its ranks a second after it asks them to end.
  static bool is_overdue() { return has_come() && now() - first() > 0.2; }

 private:
  using Handler = void (*)(int);
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};

  static double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  }
  /// When the first request came, or 0.
  static std::atomic<double>& first() {
    static std::atomic<double> time;
    return time;
  }
  static std::array<Handler, signals.size()>& handlers() {
    static std::array<Handler, signals.size()> earlier;
    return earlier;
  }
  static void restore() {
    for (std::size_t i = 0; i < signals.size(); ++i) std::signal(signals[i], handlers()[i]);
  }
  // `timeout` sends one request as two signals.
  static void note(int signal) {
    if (!has_come()) first() = now();
    if (now() - first() < 2) return;
    restore();
    std::raise(signal);
  }
};

}  // namespace incerta::cli
