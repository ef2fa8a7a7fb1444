#pragma once

#include <sys/types.h>

namespace incerta::io {

/// A watchdog process, which kills the watched process groups once its parent has ended, even by SIGKILL.
class ProgramGuard {
 public:
  ProgramGuard();
  ProgramGuard(const ProgramGuard&) = delete;
  ProgramGuard& operator=(const ProgramGuard&) = delete;
  ~ProgramGuard();

  void watch(pid_t group) const { send(group); }
  /// To be called before the group's leader is reaped, after which its id may be reused.
  void forget(pid_t group) const { send(-group); }

 private:
  void send(pid_t message) const;

  int socket_ = -1;
  pid_t id_ = 0;
};

}  // namespace incerta::io
