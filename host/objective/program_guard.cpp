#include "host/objective/program_guard.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "host/io/file/refuse.hpp"

namespace incerta::io {
namespace {

// The guard runs after a fork of a process with threads, so it may not allocate.
[[noreturn]] void guard_until_closed(int socket) {
  setsid();
  prctl(PR_SET_NAME, "program-guard");  // So that killing incerta by name spares it.
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  dup2(socket, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  constexpr std::size_t most_groups = 65'536;
  std::array<pid_t, most_groups> groups{};
  // A positive message adds a group in a free slot, and a negative one frees that group's slot.
  for (pid_t message = 0; recv(STDIN_FILENO, &message, sizeof message, MSG_WAITALL) == sizeof message;) {
    auto* slot = std::ranges::find(groups, std::max(0, -message));
    if (slot != groups.end()) *slot = std::max(0, message);
  }
  for (const pid_t group : groups) {
    if (group > 0) kill(-group, SIGKILL);
  }
  _exit(0);
}

}  // namespace

ProgramGuard::ProgramGuard() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) refuse_with_errno("the programs' guard");
  id_ = fork();
  if (id_ == 0) guard_until_closed(ends[1]);
  close(ends[1]);
  socket_ = ends[0];
  if (id_ > 0) return;
  close(socket_);
  refuse_with_errno("the programs' guard");
}

ProgramGuard::~ProgramGuard() {
  close(socket_);
  waitpid(id_, nullptr, 0);
}

void ProgramGuard::send(pid_t message) const { ::send(socket_, &message, sizeof message, MSG_NOSIGNAL); }

}  // namespace incerta::io
