// What the tracer does for the x86 programs of a launch, which no emulator watches.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <optional>

#include "launch.h"

// An open or openat that was sent to one of the chip's files. The new path borrows a stretch of the stack.
class RedirectedOpen {
 public:
  // Returns nothing where the path is no file of the chip's.
  static std::optional<RedirectedOpen> begin(pid_t pid, user_regs_struct registers);
  // Gives the stack and the register back, once the call has returned.
  void finish(pid_t pid) const;

 private:
  uint64_t path_;
  uint64_t borrowed_at_;
  std::string borrowed_;
};

// A signal that will be a crash if the process dies of it. By then /proc no longer says what the process was.
struct NativeFault {
  int signal;
  Words command;
  std::string program;
  // Both are 0 for a signal that was raised or sent.
  uint64_t pc;
  uint64_t address;
};

bool is_crash_signal(int signal);
// Describes the signal at which a thread has stopped. Returns nothing for an emulated program.
std::optional<NativeFault> native_fault(pid_t pid, int signal);
