#include "mutants.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <thread>

#include "../launchers/command_line.h"
#include "elf_file.h"

namespace counts {
namespace {

// Both are in the order of mutant.h.
constexpr const char* kKindNames[] = {"", "value", "drop", "nan", "idle"};
constexpr const char* kOutletNames[] = {"store", "general", "branch", "stack", "return"};

std::atomic<bool> is_out_of_time;

void parse_mutant(const std::string& text, MutantOptions& options) {
  const std::string hint = "-mutant takes value, drop, nan or idle, a colon, and outlets from store, general, branch, stack and return";
  std::istringstream parts(text);
  std::string name;
  std::getline(parts, name, ':');
  const auto kind = std::ranges::find(kKindNames, name);
  while (std::getline(parts, name, ',')) {
    const auto outlet = std::ranges::find(kOutletNames, name);
    if (outlet == std::end(kOutletNames)) fail(hint + ", and not '" + text + "'");
    options.outlets |= 1 << (outlet - kOutletNames);
  }
  if (kind == std::end(kKindNames) || kind == kKindNames || !options.outlets) fail(hint + ", and not '" + text + "'");
  options.kind = static_cast<MutantKind>(kind - kKindNames);
}

MutantRange parse_range(const std::string& text) {
  MutantRange range = {};
  char extra = 0;
  if (sscanf(text.c_str(), "%lx:%lx:%lx%c", &range.identity, &range.start, &range.size, &extra) != 3) {
    fail("-mutant_in takes three hexadecimal numbers, as ID:START:SIZE, and not '" + text + "'");
  }
  return range;
}

unsigned parse_seconds(const std::string& text) {
  int seconds = 0;
  char extra = 0;
  if (sscanf(text.c_str(), "%9d%c", &seconds, &extra) != 1 || seconds <= 0) {
    fail("-cpu_limit takes a whole number of seconds, and not '" + text + "'");
  }
  return seconds;
}

struct Process {
  pid_t pid = 0;
  // These include the children that it has waited for.
  uint64_t ticks = 0;
};

std::multimap<pid_t, Process> processes_by_parent() {
  constexpr int kFieldsBeforeTimes = 9;
  constexpr int kTimes = 4;
  std::multimap<pid_t, Process> children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end; entry.increment(error)) {
    Process process = {.pid = atoi(entry->path().filename().c_str())};
    std::string line;
    if (!process.pid || !std::getline(std::ifstream(entry->path() / "stat"), line, '\0')) continue;
    // The program's name may hold anything, and ends at the last bracket.
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    std::string skipped;
    pid_t parent = 0;
    fields >> skipped >> parent;
    for (int i = 0; i < kFieldsBeforeTimes; ++i) fields >> skipped;
    for (uint64_t i = 0, ticks = 0; i < kTimes && fields >> ticks; ++i) process.ticks += ticks;
    children.emplace(parent, process);
  }
  return children;
}

std::vector<Process> descendants() {
  auto children = processes_by_parent();
  std::vector<Process> found = {{.pid = getpid()}};
  for (size_t next = 0; next < found.size(); ++next) {
    while (auto child = children.extract(found[next].pid)) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

void watch_cpu_time(unsigned seconds) {
  const uint64_t limit = static_cast<uint64_t>(seconds) * sysconf(_SC_CLK_TCK);
  while (true) {
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    const std::vector<Process> processes = descendants();
    uint64_t ticks = 0;
    for (const Process& process : processes) ticks += process.ticks;
    if (ticks > limit) is_out_of_time = true;
    if (!is_out_of_time) continue;
    for (const Process& process : processes) kill(process.pid, SIGKILL);
  }
}

uint64_t hash_bytes(uint64_t hash, const char* bytes, size_t size) {
  for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
    uint64_t word = 0;
    memcpy(&word, bytes + done, std::min(sizeof word, size - done));
    hash = mutant_hash(hash, word);
  }
  return hash;
}

}  // namespace

bool take_mutant_option(char**& argument, MutantOptions& options) {
  const std::string option = *argument;
  if (option == "-outlets") {
    options.finds_outlets = true;
  } else if (option == "-test_lines") {
    options.reads_test_lines = true;
  } else if (option == "-mutant") {
    parse_mutant(take_value(argument), options);
  } else if (option == "-mutant_in") {
    options.ranges.push_back(parse_range(take_value(argument)));
  } else if (option == "-cpu_limit") {
    options.cpu_seconds = parse_seconds(take_value(argument));
  } else {
    return false;
  }
  return true;
}

void plan_mutant(const MutantOptions& options, Mutant& mutant) {
  if (options.ranges.empty() != (options.kind == MUTANT_NONE)) fail("-mutant and -mutant_in need each other");
  if (options.ranges.size() > MUTANT_RANGES) fail("a mutant has room for " + std::to_string(MUTANT_RANGES) + " ranges");
  mutant.kind = options.kind;
  mutant.outlets = options.outlets;
  mutant.reads_test_lines = options.reads_test_lines;
  mutant.range_count = options.ranges.size();
  std::ranges::copy(options.ranges, mutant.ranges);
}

void limit_cpu_time(const MutantOptions& options) {
  if (!options.cpu_seconds) return;
  // The launcher's signals must go on reaching its first thread.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread(watch_cpu_time, options.cpu_seconds).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

bool has_run_out_of_time() { return is_out_of_time; }

uint64_t identity_of(int descriptor) {
  const auto file = ElfFile::read(descriptor);
  const std::string build_id = file ? file->build_id() : "";
  uint64_t hash = hash_bytes(0, build_id.data(), build_id.size());
  if (!build_id.empty()) return hash;
  std::vector<char> buffer(1 << 16);
  off_t done = 0;
  for (ssize_t size; (size = pread(descriptor, buffer.data(), buffer.size(), done)) > 0; done += size) {
    hash = hash_bytes(hash, buffer.data(), size);
  }
  return hash;
}

std::string name_of_outlet(unsigned outlet) { return kOutletNames[std::countr_zero(outlet) % std::size(kOutletNames)]; }

}  // namespace counts
