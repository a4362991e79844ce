// A seccomp filter stops a process only at an exec, at QEMU's calls, and where a native program opens a file to read.
// The exec is rewritten before the kernel sees it, which is why a host's binfmt_misc never gets the program.
#include "tracer.h"

#include <elf.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>
#include <set>

#include "chip/calls.h"
#include "machine.h"
#include "memory.h"
#include "native.h"
#include "programs.h"

namespace {

using Registers = user_regs_struct;

constexpr int kSyscallSize = 2;
constexpr int kSyscallStop = SIGTRAP | 0x80;
constexpr int kTraceOptions = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                              PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL;

volatile pid_t command_pid;

sock_filter load(uint32_t offset) { return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset); }
sock_filter load_argument(int number) { return load(offsetof(seccomp_data, args) + number * sizeof(uint64_t)); }
sock_filter unless_equal_skip(uint32_t value, uint8_t rules) { return BPF_JUMP(BPF_JMP | BPF_JEQ, value, 0, rules); }
sock_filter if_any_bit_skip(uint32_t bits, uint8_t rules) { return BPF_JUMP(BPF_JMP | BPF_JSET, bits, rules, 0); }

void install_filter() {
  constexpr uint32_t kLeftAlone = O_ACCMODE | O_CREAT | O_PATH | OPEN_AS_GIVEN;
  const sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_filter trace = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRACE);
  sock_filter rules[] = {
      load(offsetof(seccomp_data, arch)), unless_equal_skip(AUDIT_ARCH_X86_64, 20),
      load(offsetof(seccomp_data, nr)),
      unless_equal_skip(SYS_execve, 1), trace,
      unless_equal_skip(SYS_execveat, 1), trace,
      unless_equal_skip(SYS_ioctl, 4), load_argument(0), unless_equal_skip(LEDGER_CALL, 1), trace, allow,
      unless_equal_skip(SYS_open, 4), load_argument(1), if_any_bit_skip(kLeftAlone, 1), trace, allow,
      unless_equal_skip(SYS_openat, 4), load_argument(2), if_any_bit_skip(kLeftAlone, 1), trace, allow,
      allow,
  };
  const sock_fprog filter = {std::size(rules), rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) {
    fail_with_errno("cannot install a seccomp filter");
  }
}

pid_t start_command() {
  int is_traced[2];
  char nothing = 0;
  if (pipe2(is_traced, O_CLOEXEC)) fail_with_errno("cannot make a pipe");
  const pid_t pid = fork();
  if (pid == 0) {
    close(is_traced[1]);
    if (read(is_traced[0], &nothing, 1) != 1) _exit(kEmulatorFault);
    install_filter();
    become_command();
  }
  if (pid < 0 || ptrace(PTRACE_SEIZE, pid, 0, kTraceOptions) || write(is_traced[1], &nothing, 1) != 1) {
    fail_with_errno("cannot start the command under ptrace");
  }
  close(is_traced[0]);
  close(is_traced[1]);
  return pid;
}

void forward_signals() {
  struct sigaction action = {};
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  action.sa_sigaction = [](int number, siginfo_t* origin, void*) {
    // What a terminal sends has reached the whole process group already.
    if (origin->si_code != SI_KERNEL && command_pid) kill(command_pid, number);
  };
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM}) {
    sigaction(number, &action, nullptr);
  }
  signal(SIGPIPE, SIG_IGN);
}

// Each thread's counts are a descriptor here.
void allow_many_descriptors() {
  rlimit limit;
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void skip_syscall(pid_t pid, Registers registers, long result) {
  registers.orig_rax = -1;
  registers.rax = result;
  ptrace(PTRACE_SETREGS, pid, 0, &registers);
}

std::string exec_path(pid_t pid, const Memory& memory, const Registers& registers) {
  if (registers.orig_rax == SYS_execve) return memory.text_at(registers.rdi);
  const std::string given = memory.text_at(registers.rsi);
  const int folder = registers.rdi;
  if (given.starts_with("/") || folder == AT_FDCWD) return given;
  // Its name is preferred, since the descriptor may be closed by the exec.
  const std::string descriptor = "/proc/self/fd/" + std::to_string(folder);
  std::error_code nameless;
  const std::string name = std::filesystem::canonical(seen_by(pid, descriptor), nameless);
  return (nameless ? descriptor : name) + (given.empty() ? "" : "/" + given);
}

long replace_machine_file(pid_t pid, int folder, uint64_t path) {
  const Memory memory(pid);
  const std::string file = machine_file(pid, folder, memory.text_at(path));
  return !file.empty() && file.size() < PATH_MAX && memory.write(path, file.c_str(), file.size() + 1);
}

// An exec that waits for memory in which to hold the emulator's command line.
struct Redirection {
  Registers registers;
  Words command;
  // The addresses of the program's own arguments, after the first.
  std::vector<uint64_t> arguments;
  uint64_t environment;

  size_t list_size() const { return (command.size() + arguments.size() + 1) * sizeof(uint64_t); }

  // Returns the new argument list, followed by the command's words, as they are to lie at an address.
  std::string laid_out_at(uint64_t address) const {
    std::vector<uint64_t> list;
    std::string words;
    for (const std::string& word : command) {
      list.push_back(address + list_size() + words.size());
      words.append(word).push_back('\0');
    }
    list.insert(list.end(), arguments.begin(), arguments.end());
    list.push_back(0);
    return std::string(reinterpret_cast<const char*>(list.data()), list_size()) + words;
  }
};

struct Parent {
  pid_t pid = 0;
  // What it ran when it started the child. It may have gone on to an exec since.
  std::string program;
};

Parent parent_of(pid_t pid) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  for (std::string line; getline(status, line);) {
    if (!line.starts_with("PPid:")) continue;
    const pid_t parent = atoi(line.c_str() + strlen("PPid:"));
    return {parent, program_of(parent)};
  }
  return {};
}

class Tracer {
 public:
  explicit Tracer(Tally& tally) : tally_(tally) {}

  int run() {
    const pid_t command = start_command();
    command_pid = command;
    parents_[command] = {getpid(), program_of(getppid())};
    forward_signals();
    allow_many_descriptors();
    counts::limit_cpu_time(options.mutant);
    tally_.start_profile();
    int command_status = 0;
    int status;
    // A shell that execs the launcher hands it its own background jobs, which are not ours to wait for.
    for (pid_t pid; (command_pid || !threads_.empty()) && (pid = waitpid(-1, &status, __WALL)) > 0;) {
      if (WIFSTOPPED(status)) {
        on_stop(pid, status);
        continue;
      }
      threads_.erase(pid);
      waiting_.erase(pid);
      const Parent& parent = parents_[pid];
      const bool is_orphan = pid != command_pid && !threads_.contains(parent.pid);
      const Ending ending = {.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                             .parent = is_orphan ? "" : parent.program,
                             .parent_pid = pid == command_pid ? 0 : parent.pid,
                             .is_after_command = !command_pid};
      tally_.process_ended(pid, ending);
      if (const auto fault = native_faults_.extract(pid); fault && fault.mapped().signal == ending.signal) {
        tally_.add_native_crash(fault.mapped(), ending.parent);
      }
      opening_.erase(pid);
      parents_.erase(pid);
      if (pid == command_pid) {
        command_status = status;
        command_pid = 0;
        for (const pid_t left : threads_) kill(left, SIGKILL);
      }
    }
    return command_status;
  }

 private:
  void on_stop(pid_t pid, int status) {
    const int event = status >> 16;
    const int signal = WSTOPSIG(status);
    threads_.insert(pid);
    if (!parents_.contains(pid)) parents_[pid] = parent_of(pid);
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK) on_fork(pid);
    if (!command_pid) kill(pid, SIGKILL);
    if (event == PTRACE_EVENT_SECCOMP) on_syscall(pid);
    if (event == PTRACE_EVENT_EXEC) on_exec_done(pid);
    if (signal == kSyscallStop) on_syscall_done(pid);
    if (!event && is_crash_signal(signal)) on_crash_signal(pid, signal);
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
      // Job control has stopped it.
      ptrace(PTRACE_LISTEN, pid, 0, 0);
    } else {
      const int delivered = event || signal == kSyscallStop ? 0 : signal;
      ptrace(waiting_.contains(pid) || opening_.contains(pid) ? PTRACE_SYSCALL : PTRACE_CONT, pid, 0, delivered);
    }
  }

  // Either the parent or the child may stop first. The parent cannot exec before it has stopped here.
  void on_fork(pid_t pid) {
    unsigned long child = 0;
    ptrace(PTRACE_GETEVENTMSG, pid, 0, &child);
    if (!parents_.contains(child)) parents_[child] = parent_of(child);
  }

  void on_exec_done(pid_t pid) {
    // A thread that execs takes the id of its process, and its own id is never heard of again.
    unsigned long former = 0;
    ptrace(PTRACE_GETEVENTMSG, pid, 0, &former);
    if (static_cast<pid_t>(former) != pid) threads_.erase(former);
    waiting_.erase(pid);
    opening_.erase(pid);
    native_faults_.erase(pid);
    tally_.process_ended(pid, {.is_after_command = !command_pid});
  }

  void on_syscall(pid_t pid) {
    Registers registers;
    if (ptrace(PTRACE_GETREGS, pid, 0, &registers)) return;
    if (registers.orig_rax == SYS_ioctl) {
      skip_syscall(pid, registers, answer(pid, registers.rsi, registers.rdx, registers.r10));
    } else if (registers.orig_rax == SYS_execve || registers.orig_rax == SYS_execveat) {
      on_exec(pid, registers);
    } else if (const auto open = RedirectedOpen::begin(pid, registers)) {
      opening_.insert_or_assign(pid, *open);
    }
  }

  long answer(pid_t pid, int call, long a, long b) {
    if (call == CALL_MACHINE_FILE) return replace_machine_file(pid, a, b);
    if (call != CALL_CAUSE) return tally_.answer(pid, call, a, b);
    tally_.explain_next_fault(pid, {ChipCause(a), static_cast<unsigned>(b)});
    return 0;
  }

  void on_syscall_done(pid_t pid) {
    if (const auto open = opening_.extract(pid)) open.mapped().finish(pid);
    finish_redirection(pid);
  }

  void on_crash_signal(pid_t pid, int signal) {
    if (const auto fault = native_fault(pid, signal)) native_faults_[pid] = *fault;
  }

  void on_exec(pid_t pid, const Registers& registers) {
    const Memory memory(pid);
    const std::optional<Program> program = find_program(pid, exec_path(pid, memory, registers));
    if (!program) return;
    if (fits_chip(*program)) return begin_redirection(pid, memory, registers, *program);
    const bool is_native = program->elf_machine == EM_X86_64 || program->elf_machine == EM_386;
    tally_.other_program(program->real_path, architecture_title(*program), is_native);
    if (is_native) return;
    std::cerr << "proofmatrix: " << program->real_path << " is built for " << architecture_title(*program) << ", which "
              << options.chip.flag << " cannot run\n";
    skip_syscall(pid, registers, -ENOEXEC);
  }

  // The process's stack is no place for the new command line: a Go program's stack has others below it.
  void begin_redirection(pid_t pid, const Memory& memory, Registers registers, const Program& program) {
    const bool is_at = registers.orig_rax == SYS_execveat;
    std::vector<uint64_t> arguments;
    for (uint64_t at = is_at ? registers.rdx : registers.rsi, next; memory.read(at, next) && next; at += sizeof next) {
      arguments.push_back(next);
    }
    const std::string first = arguments.empty() ? "" : memory.text_at(arguments.front());
    if (!arguments.empty()) arguments.erase(arguments.begin());
    const Redirection& redirection = waiting_[pid] = {registers, emulator_command(program, first), arguments,
                                                      is_at ? registers.r10 : registers.rdx};
    registers.orig_rax = SYS_mmap;
    registers.rdi = 0;
    registers.rsi = redirection.laid_out_at(0).size();
    registers.rdx = PROT_READ | PROT_WRITE;
    registers.r10 = MAP_PRIVATE | MAP_ANONYMOUS;
    registers.r8 = -1;
    registers.r9 = 0;
    ptrace(PTRACE_SETREGS, pid, 0, &registers);
  }

  // The mmap has returned. Fill its memory, and make the process execute its system call instruction again.
  void finish_redirection(pid_t pid) {
    const auto entry = waiting_.extract(pid);
    Registers registers;
    if (!entry || ptrace(PTRACE_GETREGS, pid, 0, &registers)) return;
    const Redirection& redirection = entry.mapped();
    const uint64_t address = registers.rax;
    const std::string laid_out = redirection.laid_out_at(address);
    registers = redirection.registers;
    if (!Memory(pid).write(address, laid_out.data(), laid_out.size())) return skip_syscall(pid, registers, -ENOMEM);
    registers.rip -= kSyscallSize;
    registers.rdi = address + redirection.list_size();
    registers.rsi = address;
    registers.rdx = redirection.environment;
    skip_syscall(pid, registers, SYS_execve);
  }

  Tally& tally_;
  std::set<pid_t> threads_;
  std::map<pid_t, Parent> parents_;
  std::map<pid_t, Redirection> waiting_;
  std::map<pid_t, RedirectedOpen> opening_;
  std::map<pid_t, NativeFault> native_faults_;
};

}  // namespace

int trace_command(Tally& tally) { return Tracer(tally).run(); }

void become_command() {
  if (const char* path = getenv("PATH"); !sysroot().empty()) {
    setenv("PATH", (sysroot() + "/commands:" + (path ? path : "/usr/bin:/bin")).c_str(), true);
  }
  std::vector<char*> arguments;
  for (std::string& word : options.command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int cause = errno;
  std::cerr << options.command[0] << ": " << strerror(cause) << "\n";
  _exit(cause == ENOENT ? 127 : 126);
}
