#pragma once

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>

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

  static bool has_come() { return flag(); }

 private:
  using Handler = void (*)(int);
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};

  static std::atomic<bool>& flag() {
    static std::atomic<bool> raised;
    return raised;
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
    static std::atomic<std::time_t> first;
    if (!flag().exchange(true)) first = std::time(nullptr);
    if (std::time(nullptr) - first < 2) return;
    restore();
    std::raise(signal);
  }
};

}  // namespace incerta::cli
