#include "host/objective/programs.hpp"

#include <fcntl.h>
#include <omp.h>
#include <poll.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <list>
#include <regex>

#include "host/io/file/refuse.hpp"
#include "host/io/file/words.hpp"
#include "host/objective/program_guard.hpp"

namespace incerta::io {
namespace {

// The last line that is not blank, without a terminal's colour codes.
std::string last_line_of(std::string text) {
  constexpr std::string_view escape = "\x1b[";
  for (std::size_t at = text.rfind(escape); at != std::string::npos; at = text.rfind(escape)) {
    const std::size_t end = text.find_first_not_of("0123456789;?", at + 2);
    text.erase(at, end == std::string::npos ? end : end + 1 - at);
    if (text.find_first_not_of(" \t\r\n", text.find_first_of("\r\n", at)) != std::string::npos) break;
  }
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text.substr(text.find_last_of("\r\n") + 1);
}

// A word counts if it starts as a number does, so a unit may follow. After a colon, a number is a value in "loss:0.25"
// and "epoch:3", but part of a name in a quoted word or in a device, such as cuda:0.
std::vector<double> numbers_in_line(const std::string& line) {
  static const std::regex names(
      R"(\b(cuda|cpu|gpu|mps|xla|xpu|tpu|npu|hpu|task|replica):\d+(?![\d.])|\w*Device\([^)]*\)|shape=[(\[][^)\]]*[)\]]|)"
      R"('[A-Za-z_/][^' =]*'|"[A-Za-z_/][^" =]*")",
      std::regex::icase);
  constexpr std::size_t longest_line = 4096;  // std::regex recurses along a match.
  const std::string plain = line.size() > longest_line ? line : std::regex_replace(line, names, " ");
  std::vector<double> numbers;
  for (std::string_view text = plain; !text.empty();) {
    std::string_view word = text.substr(0, text.find_first_of(" \t,;:=()[]{}\"'"));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    if (word.starts_with('+')) word.remove_prefix(1);
    double number = 0;
    const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), number);
    const std::string_view unit(end, word.data() + word.size());
    if (failure != std::errc() || (!std::isfinite(number) && !unit.empty())) continue;
    // Further digits make it a date, a version or a hash, unless they are a total, an error or a unit's power.
    const bool is_decimal = contains(word.substr(0, word.size() - unit.size()), ".");
    if (std::ranges::none_of(unit, is_digit) || unit[0] == '/' || unit.starts_with("\u00B1") || unit.starts_with("+") ||
        (is_decimal && unit[0] != '.'))
      numbers.push_back(number);
  }
  return numbers;
}

// Under OMP_PROC_BIND, OpenMP binds this thread to one place, which a program would inherit. While one of these
// exists, the thread may use all of OpenMP's places.
class ScopedFullAffinity {
 public:
  ScopedFullAffinity() {
    cpu_set_t all{};
    for (int place = 0; place < omp_get_num_places(); ++place) {
      std::vector<int> cores(omp_get_place_num_procs(place));
      omp_get_place_proc_ids(place, cores.data());
      for (const int core : cores) CPU_SET(core, &all);
    }
    is_widened_ = CPU_COUNT(&all) > 0 && sched_getaffinity(0, sizeof own_, &own_) == 0 &&
                  sched_setaffinity(0, sizeof all, &all) == 0;
  }
  ScopedFullAffinity(const ScopedFullAffinity&) = delete;
  ScopedFullAffinity& operator=(const ScopedFullAffinity&) = delete;
  ~ScopedFullAffinity() {
    if (is_widened_) sched_setaffinity(0, sizeof own_, &own_);
  }

 private:
  cpu_set_t own_{};
  bool is_widened_ = false;
};

// A program that inherited what mpirun tells a rank would take itself for that rank, and hang if it used MPI.
std::vector<char*> environment_outside_mpi() {
  const bool is_a_rank = std::getenv("PMIX_RANK") != nullptr || std::getenv("PMI_RANK") != nullptr;
  std::vector<char*> kept;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const bool is_mpis = text.starts_with("OMPI_") || text.starts_with("PMIX_") || text.starts_with("PMI_");
    if (!is_a_rank || !is_mpis || text.starts_with("OMPI_ALLOW_")) kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

// A running program. It leads a process group, so that whatever it starts ends with it.
class ChildProcess {
 public:
  ChildProcess(std::vector<std::string> words, char* const* environment, const ProgramGuard& guard, RunOutcome& outcome)
      : guard_(guard), outcome_(outcome) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) refuse_with_errno("a pipe for " + shown(words[0]));
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    const int failure = spawn(arguments.data(), environment, ends[1]);
    close(ends[1]);
    if (failure != 0) {
      close(ends[0]);
      if (id_ > 0) end();
      refuse(shown(words[0]), "{}", std::generic_category().message(failure));
    }
    pipe_ = ends[0];
    fcntl(pipe_, F_SETFL, O_NONBLOCK);
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  ~ChildProcess() {
    end();
    close(pipe_);
  }

  /// The pipe from the program's standard output, or -1 once the program has closed it.
  [[nodiscard]] int pipe() const { return is_output_closed_ ? -1 : pipe_; }

  /// Takes what the program has printed, and sets its outcome if it has ended or run out of time.
  bool has_finished(double seconds) {
    siginfo_t end{};
    waitid(P_PID, static_cast<id_t>(id_), &end, WEXITED | WNOHANG | WNOWAIT);
    read_output();
    if (end.si_pid == 0) {
      if (std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count() < seconds) return false;
      outcome_.failure = "ran out of time";
    } else if (end.si_code != CLD_EXITED || end.si_status != 0) {
      outcome_.failure =
          fmt::format("{} {}", end.si_code == CLD_EXITED ? "exited with status" : "was ended by signal", end.si_status);
    } else {
      outcome_.line = last_line_of(tail_);
      outcome_.numbers = numbers_in_line(outcome_.line);
      outcome_.failure = outcome_.numbers.empty() ? "printed no number on its last line, " + shown(outcome_.line) : "";
    }
    return true;
  }

 private:
  // Returns 0 or an errno. The child tells the guard of itself before the program starts: after posix_spawn, a parent
  // that was killed at once could not. Unlike fork, vfork takes no longer in a process with much memory.
  int spawn(char* const* arguments, char* const* environment, int output) {
    volatile int failure = 0;
    // NOLINTBEGIN(bugprone-unsafe-functions,clang-analyzer-unix.Vfork): on Linux the child may make system calls.
    const pid_t id = vfork();
    if (id == 0) {
      setpgid(0, 0);
      guard_.watch(getpid());
      dup2(output, STDOUT_FILENO);
      close(STDIN_FILENO);
      if (open("/dev/null", O_RDONLY) == STDIN_FILENO) execvpe(arguments[0], arguments, environment);
      failure = errno;
      _exit(EXIT_FAILURE);
    }
    // NOLINTEND(bugprone-unsafe-functions,clang-analyzer-unix.Vfork)
    id_ = id;
    return id < 0 ? errno : failure;
  }

  void end() const {
    kill(-id_, SIGKILL);
    guard_.forget(id_);
    waitpid(id_, nullptr, 0);
  }

  // A program that prints without pause must not keep the others waiting.
  void read_output() {
    constexpr std::size_t room = 1 << 16;
    constexpr int most_reads = 16;
    char block[room];
    for (int reads = 0; reads < most_reads; ++reads) {
      const ssize_t got = read(pipe_, block, room);
      is_output_closed_ = got == 0;
      if (got <= 0) return;
      tail_.append(block, static_cast<std::size_t>(got));
      tail_.erase(0, tail_.size() - std::min(tail_.size(), room));
    }
  }

  const ProgramGuard& guard_;
  RunOutcome& outcome_;
  pid_t id_ = 0;
  int pipe_ = -1;
  bool is_output_closed_ = false;
  std::string tail_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace

std::vector<RunOutcome> run_programs(const std::vector<std::vector<std::string>>& commands,
                                     const ProgramLimits& limits) {
  std::vector<RunOutcome> outcomes(commands.size());
  std::signal(SIGCHLD, SIG_DFL);  // If it were inherited as ignored, the children would vanish unseen.
  const std::vector<char*> environment = environment_outside_mpi();
  const ScopedFullAffinity affinity;
  const ProgramGuard guard;
  std::list<ChildProcess> running;
  for (std::size_t next = 0; (next < commands.size() || !running.empty()) && !limits.stop();) {
    for (; next < commands.size() && std::ssize(running) < limits.at_once; ++next) {
      outcomes[next].started = true;
      try {
        running.emplace_back(commands[next], environment.data(), guard, outcomes[next]);
      } catch (const Error& error) {
        outcomes[next].failure = fmt::format("could not start ({})", error.what());
      }
    }
    if (running.empty()) continue;
    std::vector<pollfd> pipes;
    bool ending = false;
    for (const ChildProcess& child : running) {
      pipes.push_back({.fd = child.pipe(), .events = POLLIN, .revents = 0});
      ending = ending || child.pipe() < 0;
    }
    // A program that has closed its output is about to exit, which no pipe will signal.
    constexpr int short_wait_ms = 1;
    constexpr int usual_wait_ms = 20;
    poll(pipes.data(), pipes.size(), ending ? short_wait_ms : usual_wait_ms);
    running.remove_if([&](ChildProcess& child) { return child.has_finished(limits.seconds); });
  }
  return outcomes;
}

}  // namespace incerta::io
