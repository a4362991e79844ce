#include "native.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

#include <csignal>
#include <fstream>

#include "borrowed/counts/counts.h"
#include "machine.h"
#include "memory.h"

namespace {

// A function may keep data this far below the stack pointer.
constexpr size_t kRedZone = 128;

unsigned long long& path_register(user_regs_struct& registers) {
  return registers.orig_rax == SYS_open ? registers.rdi : registers.rsi;
}

}  // namespace

std::optional<RedirectedOpen> RedirectedOpen::begin(pid_t pid, user_regs_struct registers) {
  const Memory memory(pid);
  const int folder = registers.orig_rax == SYS_open ? AT_FDCWD : static_cast<int>(registers.rdi);
  const std::string file = machine_file(pid, folder, memory.text_at(path_register(registers)));
  if (file.empty()) return std::nullopt;
  RedirectedOpen open;
  open.path_ = path_register(registers);
  open.borrowed_at_ = registers.rsp - kRedZone - file.size() - 1;
  open.borrowed_ = memory.bytes_at(open.borrowed_at_, file.size() + 1);
  if (!memory.write(open.borrowed_at_, file.c_str(), file.size() + 1)) return std::nullopt;
  path_register(registers) = open.borrowed_at_;
  ptrace(PTRACE_SETREGS, pid, 0, &registers);
  return open;
}

void RedirectedOpen::finish(pid_t pid) const {
  user_regs_struct registers;
  if (ptrace(PTRACE_GETREGS, pid, 0, &registers)) return;
  Memory(pid).write(borrowed_at_, borrowed_.data(), borrowed_.size());
  path_register(registers) = path_;
  ptrace(PTRACE_SETREGS, pid, 0, &registers);
}

bool is_crash_signal(int signal) {
  return signal == SIGABRT || signal == SIGTRAP || signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE ||
         signal == SIGILL;
}

std::optional<NativeFault> native_fault(pid_t pid, int signal) {
  NativeFault fault = {.signal = signal, .program = counts::host_program(pid)};
  std::ifstream file("/proc/" + std::to_string(pid) + "/cmdline");
  for (std::string word; getline(file, word, '\0');) fault.command.push_back(word);
  // A process that has turned off its core dumps, as `timeout` does, hides its program.
  if (fault.program.empty() && !fault.command.empty()) fault.program = fault.command.front();
  if (fault.program == tool_file(options.chip.architecture->emulator)) return std::nullopt;
  siginfo_t origin;
  user_regs_struct registers;
  if (!ptrace(PTRACE_GETSIGINFO, pid, 0, &origin) && origin.si_code > 0 && !ptrace(PTRACE_GETREGS, pid, 0, &registers)) {
    fault.pc = registers.rip;
    fault.address = reinterpret_cast<uint64_t>(origin.si_addr);
  }
  return fault;
}
