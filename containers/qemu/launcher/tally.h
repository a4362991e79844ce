// Answers the counter's calls, adds up each process's counts when it ends, and writes the launch's files.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "borrowed/counts/counts.h"
#include "decoder.h"
#include "launch.h"
#include "native.h"
#include "process.h"
#include "watcher.h"

// Returns the path of the program that a process runs, whether natively or under QEMU.
std::string program_of(pid_t pid);

struct Ending {
  // The signal that killed the process, or 0.
  int signal = 0;
  // The program that started it. An orphan has none.
  std::string parent;
  pid_t parent_pid = 0;
  bool is_after_command = false;
};

class Tally {
 public:
  Tally();

  long answer(pid_t pid, int call, long a, long b);
  void explain_next_fault(pid_t thread, const Explanation& explanation) { explanations_[thread] = explanation; }
  void add_native_crash(const NativeFault& fault, const std::string& parent);
  // Any thread's id may be given.
  void process_ended(pid_t pid, const Ending& ending);
  // Notes the exec of a program that is not of the chip's architecture.
  void other_program(const std::string& path, const std::string& architecture, bool is_native);
  void write();
  // Starts a thread that keeps profile.tsv up to date.
  void start_profile();

 private:
  // The blocks of a parent, kept until each of its children has started a ledger of its own.
  struct Inheritance {
    std::shared_ptr<const Blocks> blocks;
    int command_line;
    std::string program;
    int heirs = 0;
  };

  // A process that a signal ended under a test driver. Its work counts unless the driver is killed too.
  struct Stopped {
    Process process;
    Ending ending;
  };

  void finish(Process& process, const Ending& ending, bool is_unfinished);
  long start_process(pid_t pid, int descriptor, long parent);
  long add_file(pid_t pid, int descriptor, uint64_t setenv_answer);
  void add_fault(pid_t pid, Process& process, uint64_t address);
  void place_at_jump(const Process& process, Fault& fault) const;
  void add_counts(Process& process, bool was_killed, bool is_unfinished);
  void add_crash(const Process& process, const Fault& fault, const std::string& parent);
  counts::Id file_id(const Process& process, int32_t file);
  std::string histogram() const;
  void sample(double seconds);
  void save_profile();

  // The thread that profiles reads the members below.
  std::mutex mutex_;
  std::map<const Instruction*, double> sampled_seconds_;
  Decoder decoder_;
  counts::Report report_;
  Watcher watcher_{report_, decoder_};
  std::map<long, Process> processes_;
  std::map<pid_t, long> ledger_numbers_;
  // By the pid of the driver that is still running.
  std::multimap<pid_t, Stopped> stopped_;
  std::map<long, Inheritance> inheritances_;
  std::map<pid_t, Explanation> explanations_;
  long next_ledger_ = 0;
  std::map<counts::Id, std::string> paths_;
  // The id of the generated code of the process that is being added up.
  std::optional<counts::Id> generated_;
  // By file, how often each kind of instruction ran without a row of its own. A kind is its `Instruction::number`.
  std::map<counts::Id, std::vector<uint64_t>> plain_counts_;
  std::map<const Instruction*, uint64_t> totals_;
  std::set<std::string> other_programs_;
  bool is_exact_ = true;
};
