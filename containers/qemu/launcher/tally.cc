#include "tally.h"

#include <csignal>
#include <cstring>
#include <filesystem>
#include <format>
#include <fstream>
#include <iostream>

#include "borrowed/counts/drivers.h"
#include "borrowed/launchers/histogram.h"
#include "borrowed/launchers/profile.h"
#include "memory.h"
#include "programs.h"
#include "symbols.h"

namespace fs = std::filesystem;

namespace {

constexpr size_t kLongestName = 4096;
// The words of containers/README.md.
const std::map<ChipCause, std::string> kCauses = {{CAUSE_LANDING_PAD, "landing-pad"},
                                                  {CAUSE_AUTHENTICATION, "authentication"},
                                                  {CAUSE_STALE_CODE, "stale-code"},
                                                  {CAUSE_CYCLE_COUNTER, "cycle-counter"}};

std::string descriptor_path(pid_t pid, int descriptor) { return std::format("/proc/{}/fd/{}", pid, descriptor); }

// Returns -1 where SIGKILL has ended the process since it called.
int take_memory(pid_t pid, int descriptor, size_t size) {
  const int ours = open(descriptor_path(pid, descriptor).c_str(), O_RDWR | O_CLOEXEC);
  if (ours >= 0 && ftruncate(ours, size)) fail_with_errno("cannot make room for a process's counts");
  return ours;
}

// Returns the words that follow QEMU's own options.
Words command_line(pid_t pid) {
  std::ifstream file(std::format("/proc/{}/cmdline", pid));
  Words words;
  for (std::string word; getline(file, word, '\0') && word != "--";) {}
  for (std::string word; getline(file, word, '\0');) words.push_back(word);
  return words;
}

// A file of the `sysroot` has the path that it would have if it were installed, as it is on x86.
std::string path_as_installed(std::string path) {
  if (path.ends_with(" (deleted)")) path.resize(path.rfind(' '));
  return !sysroot().empty() && path.starts_with(sysroot() + "/") ? path.substr(sysroot().size()) : path;
}

// SVE_LENGTH and its like are our own parts of an extension. A chip has or lacks the whole.
std::string extensions_of(const Instruction& instruction) {
  const std::string& sets = instruction.sets;
  return sets == "SVE_LENGTH" || sets == "SME_STATE" || sets == "RVV_CONFIG" ? sets.substr(0, sets.find('_')) : sets;
}

bool is_crash_of_qemu(const Process& process, int signal) {
  const bool is_crash = signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS || signal == SIGILL;
  return is_crash && !process.blocks->has_ended();
}

}  // namespace

std::string program_of(pid_t pid) {
  const std::string host = counts::host_program(pid);
  if (host != tool_file(options.chip.architecture->emulator)) return host;
  const Words words = command_line(pid);
  if (words.empty()) return "";
  std::error_code gone;
  const std::string path = fs::canonical(seen_by(pid, words[0]), gone);
  return path_as_installed(gone ? words[0] : path);
}

Tally::Tally() : decoder_(options.chip.architecture->elf_machine), report_(fs::path(options.histogram).parent_path()) {}

long Tally::answer(pid_t pid, int call, long a, long b) {
  const std::lock_guard lock(mutex_);
  switch (call) {
    case CALL_CHIP: return options.chip.number;
    case CALL_START: return start_process(pid, a, b);
    case CALL_FILE: return add_file(pid, a, b);
    case CALL_PLAN:
    case CALL_MUTANT:
    case CALL_CHANGED: return watcher_.answer(pid, ProbeCall(call), a, b);
    case CALL_TEST: return 1 + report_.test(Memory(pid).bytes_at(a, std::min<size_t>(b, kLongestName)));
    case CALL_FAILED: fail(Memory(pid).bytes_at(a, std::min<size_t>(b, kLongestName)));
    default: break;
  }
  const auto found = processes_.find(a);
  if (found == processes_.end()) return -EINVAL;
  Process& process = found->second;
  if (call == CALL_FORK) {
    inheritances_.try_emplace(a, process.blocks, process.command_line, process.program).first->second.heirs++;
  } else if (call == CALL_THREAD) {
    const int counts = take_memory(pid, b, sizeof(LedgerCounts));
    if (counts < 0) return -errno;
    process.threads.push_back(counts);
  } else if (call == CALL_FAULT) {
    add_fault(pid, process, b);
  } else if (call == CALL_GIVE_UP) {
    process.given_up_on = b;
  } else if (Finding finding; call == CALL_FINDING && Memory(pid).read(b, finding)) {
    process.findings.push_back(finding);
  }
  return 0;
}

long Tally::start_process(pid_t pid, int descriptor, long parent) {
  const int ledger = take_memory(pid, descriptor, sizeof(Ledger));
  if (ledger < 0) return -errno;
  Inheritance inherited;
  if (const auto found = inheritances_.find(parent); found != inheritances_.end()) {
    inherited = found->second;
    if (--found->second.heirs == 0) inheritances_.erase(found);
  } else {
    inherited.command_line = report_.process(command_line(pid));
    inherited.program = program_of(pid);
  }
  processes_[next_ledger_] = {.pid = pid,
                              .command_line = inherited.command_line,
                              .program = inherited.program,
                              .blocks = std::make_shared<Blocks>(ledger, inherited.blocks)};
  return ledger_numbers_[pid] = next_ledger_++;
}

long Tally::add_file(pid_t pid, int descriptor, uint64_t setenv_answer) {
  const std::string readable = descriptor_path(pid, descriptor);
  std::error_code gone;
  const std::string path = path_as_installed(fs::read_symlink(readable, gone));
  if (gone) return -gone.value();
  if (fs::path(path).filename() == "libc.so.6") {
    const uint64_t offset = offset_of_export(readable, "setenv");
    Memory(pid).write(setenv_answer, &offset, sizeof offset);
  }
  const counts::Id id = report_.file(path, readable);
  paths_[id] = path;
  watcher_.add_file(id, path, readable);
  return id;
}

void Tally::add_fault(pid_t pid, Process& process, uint64_t address) {
  Fault fault = {};
  if (!Memory(pid).read<LedgerFault>(address, fault)) return;
  if (const auto explained = explanations_.extract(pid)) fault.explanation = explained.mapped();
  const bool is_in_block = fault.block && fault.bytes_executed < (*process.blocks)[fault.block].code.size();
  fault.is_fetch = !is_in_block && fault.signal == SIGSEGV && fault.address == fault.pc;
  if (is_in_block) {
    process.cuts[{fault.block, fault.bytes_executed}]++;
  } else if (fault.is_fetch && fault.block) {
    place_at_jump(process, fault);
  } else {
    fault.block = 0;
  }
  if (fault.signal) process.faults[fault.signal] = fault;
}

void Tally::place_at_jump(const Process& process, Fault& fault) const {
  const auto [block, code] = (*process.blocks)[fault.block];
  for (uint32_t at = 0; at < code.size(); at += decoder_.size_of(word_at(code, at), block.mode)) {
    fault.bytes_executed = at;
  }
  fault.file = block.file;
  fault.offset = block.offset + fault.bytes_executed;
}

void Tally::add_native_crash(const NativeFault& fault, const std::string& parent) {
  report_.add(counts::Crash{.process = report_.process(fault.command),
                            .signal = fault.signal,
                            .offset = fault.pc,
                            .address = fault.address,
                            .program = fault.program,
                            .parent = parent,
                            .cause = "native"});
}

void Tally::process_ended(pid_t pid, const Ending& ending) {
  const std::lock_guard lock(mutex_);
  const bool is_stopped = ending.signal && !is_crash_signal(ending.signal);
  const bool has_driver = is_stopped && counts::is_test_driver(ending.parent);
  bool is_unfinished = is_stopped && (!has_driver || ending.is_after_command);
  // A signal to a whole group may end a child before its driver.
  const bool awaits_driver = has_driver && ending.parent_pid && !ending.is_after_command;
  if (const auto number = ledger_numbers_.extract(pid)) {
    Process process = std::move(processes_.extract(number.mapped()).mapped());
    const bool is_left_running = ending.is_after_command && !process.blocks->has_ended();
    is_unfinished = is_left_running || (is_stopped && !has_driver);
    Ending seen = ending;
    // A process that the launcher kills after the command has ended does not make the counts lower bounds.
    if (is_left_running) seen.signal = 0;
    if (awaits_driver) {
      stopped_.emplace(ending.parent_pid, Stopped{std::move(process), seen});
    } else {
      finish(process, seen, is_unfinished);
    }
  }
  while (auto child = stopped_.extract(pid)) {
    if (awaits_driver) {
      stopped_.emplace(ending.parent_pid, std::move(child.mapped()));
    } else {
      finish(child.mapped().process, child.mapped().ending, is_unfinished);
    }
  }
}

void Tally::finish(Process& process, const Ending& ending, bool is_unfinished) {
  const int signal = ending.signal;
  if (is_unfinished) report_.add_killed(process.command_line);
  if (is_crash_of_qemu(process, signal)) fail(std::format("QEMU itself crashed: {}", strsignal(signal)));
  is_exact_ &= signal != SIGKILL;
  generated_.reset();
  add_counts(process, signal == SIGKILL, is_unfinished);
  watcher_.add(process, [&](int32_t file) { return file_id(process, file); });
  const auto fatal = process.faults.find(process.given_up_on ? process.given_up_on : signal);
  if (fatal != process.faults.end()) {
    add_crash(process, fatal->second, ending.parent);
  } else if (is_crash_signal(signal)) {
    add_crash(process, {{.signal = signal, .file = LEDGER_GENERATED}}, ending.parent);
  }
}

counts::Id Tally::file_id(const Process& process, int32_t file) {
  if (file == LEDGER_VDSO) return report_.vdso();
  if (file != LEDGER_GENERATED) return file;
  if (!generated_) generated_ = report_.generated(process.pid);
  return *generated_;
}

void Tally::add_counts(Process& process, bool was_killed, bool is_unfinished) {
  const std::vector<uint64_t> entries = process.take_counts(was_killed);
  if (options.histogram.empty()) return;
  auto cut = process.cuts.begin();
  for (uint32_t number = 1; number < entries.size(); number++) {
    uint64_t count = entries[number];
    if (!count) continue;
    const auto [block, code] = (*process.blocks)[number];
    const counts::Id file = file_id(process, block.file);
    if (!plain_counts_.contains(file)) watcher_.note_run(block.file, file);
    std::vector<uint64_t>& plain = plain_counts_[file];
    for (uint32_t at = 0; at < code.size(); at += decoder_.size_of(word_at(code, at), block.mode)) {
      for (; cut != process.cuts.end() && cut->first <= std::pair(number, at); ++cut) {
        if (cut->first.first == number) count -= std::min(count, cut->second);
      }
      if (!count) break;
      const Instruction& instruction = decoder_.decode(word_at(code, at), block.mode);
      if (is_unfinished) {
        report_.add({.file = file,
                     .mnemonic = instruction.mnemonic,
                     .sets = instruction.sets,
                     .count = count,
                     .is_unfinished = true});
        continue;
      }
      if (instruction.is_plain) {
        if (plain.size() <= instruction.number) plain.resize(instruction.number + 1);
        plain[instruction.number] += count;
        continue;
      }
      totals_[&instruction] += count;
      report_.add(counts::Executed{file, block.offset + at, instruction.mnemonic, instruction.sets, count, true,
                                   process.command_line, block.test, block.first_reached});
    }
  }
}

void Tally::add_crash(const Process& process, const Fault& fault, const std::string& parent) {
  counts::Crash crash = {.process = process.command_line, .signal = fault.signal, .offset = fault.offset};
  crash.program = process.program;
  crash.parent = parent;
  crash.alignment = fault.explanation.alignment;
  const auto cause = kCauses.find(fault.explanation.cause);
  if (fault.is_fetch) crash.cause = "fetch";
  if (cause != kCauses.end()) crash.cause = cause->second;
  // A jump to an address where nothing is mapped lies in no file.
  if (fault.block || fault.file != LEDGER_GENERATED) crash.file = file_id(process, fault.file);
  if (fault.signal == SIGSEGV || fault.signal == SIGBUS) crash.address = fault.address;
  std::string sets;
  if (fault.block) {
    const auto [block, whole] = (*process.blocks)[fault.block];
    const auto code = whole.subspan(fault.bytes_executed);
    const Instruction& instruction = decoder_.decode(word_at(code), block.mode);
    crash.bytes.assign(code.begin(), code.begin() + std::min(code.size(), decoder_.size_of(word_at(code), block.mode)));
    crash.mnemonic = instruction.mnemonic == kUnknownMnemonic ? "" : instruction.mnemonic;
    sets = extensions_of(instruction);
  }
  report_.add(crash);
  // The message below blames the instruction, and a raised signal has none.
  if (fault.signal != SIGILL || !crash.cause.empty() || !fault.pc) return;
  const std::string message = std::format(
      "TID 0 SDE-ERROR: Executed instruction not valid for specified chip ({}): {:#x} {} {}\nImage: {}\n",
      options.chip.flag, fault.pc, crash.mnemonic.empty() ? "unknown" : crash.mnemonic,
      sets.empty() ? "" : "[" + sets + "]", paths_.contains(crash.file) ? paths_[crash.file] : "<generated>");
  std::cerr << message;
  append_report("sde-error.txt", message);
}

void Tally::other_program(const std::string& path, const std::string& architecture, bool is_native) {
  if (!path.starts_with(tool_file("")) && other_programs_.insert(path).second) {
    append_report("other-programs.tsv", std::format("{}\t{}\t{}\n", is_native ? "ran" : "refused", architecture, path));
  }
}

std::string Tally::histogram() const {
  Histogram histogram;
  for (const auto& [instruction, count] : totals_) histogram.add(instruction->mnemonic, instruction->sets, count);
  return histogram.text(kName, kVersion);
}

void Tally::write() {
  if (options.histogram.empty()) return;
  // The lock is kept, so that the thread that profiles is not writing when the launcher exits.
  mutex_.lock();
  if (Profile::is_due(true)) save_profile();
  for (const auto& [file, plain] : plain_counts_) {
    for (size_t number = 0; number < plain.size(); number++) {
      if (!plain[number]) continue;
      const Instruction& instruction = decoder_.numbered(number);
      totals_[&instruction] += plain[number];
      report_.add({.file = file, .mnemonic = instruction.mnemonic, .sets = instruction.sets, .count = plain[number]});
    }
  }
  watcher_.finish();
  if (const std::string problem = report_.write(is_exact_); !problem.empty()) fail(problem);
  // The histogram comes last, since a launch that has one is taken to be complete.
  std::ofstream file(options.histogram);
  if (!(file << histogram() << std::flush)) fail_with_errno("cannot write " + options.histogram);
}
