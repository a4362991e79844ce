#include "machine.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <format>
#include <fstream>
#include <map>

#include "chips.h"
#include "programs.h"

namespace fs = std::filesystem;

namespace {

constexpr char kCpuinfo[] = "/proc/cpuinfo";
constexpr char kCpus[] = "/sys/devices/system/cpu";
constexpr mode_t kFileMode = 0444, kFolderMode = 0755;

// It is empty until the files have been written.
std::string root;

// The cores from `first` to `last`, in the two forms that Linux prints.
struct Cores {
  int first, last;

  std::string list() const { return first == last ? std::to_string(first) : std::format("{}-{}", first, last); }

  std::string mask(int count) const {
    constexpr int kDigit = 4, kGroup = 32;
    std::string text;
    for (int lowest = (count - 1) / kDigit * kDigit; lowest >= 0; lowest -= kDigit) {
      int digit = 0;
      for (int bit = 0; bit < kDigit; bit++) digit |= (first <= lowest + bit && lowest + bit <= last) << bit;
      text += std::format("{:x}{}", digit, lowest && lowest % kGroup == 0 ? "," : "");
    }
    return text;
  }
};

template <typename Value>
void put(const fs::path& file, const Value& value) {
  std::error_code shown_below;
  fs::create_directories(file.parent_path(), shown_below);
  if (!(std::ofstream(file) << value << std::endl)) fail_with_errno("cannot write " + file.string());
  chmod(file.c_str(), kFileMode);
}

// QEMU knows the chip's features, so it writes this file. Returns the fields of the last core.
std::map<std::string, std::string> write_cpuinfo(const fs::path& file) {
  const std::string emulator = tool_file(options.chip.architecture->emulator);
  const char* words[] = {emulator.c_str(), "-cpu", options.chip.cpu.c_str(), "-describe", emulator.c_str(), nullptr};
  char* no_variables[] = {nullptr};
  fs::create_directory(file.parent_path());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, file.c_str(), O_WRONLY | O_CREAT, kFileMode);
  pid_t child;
  int status = 1;
  if (!posix_spawn(&child, words[0], &actions, nullptr, const_cast<char**>(words), no_variables)) {
    waitpid(child, &status, 0);
  }
  posix_spawn_file_actions_destroy(&actions);
  if (status) fail("QEMU cannot describe " + options.chip.flag);
  std::map<std::string, std::string> fields;
  std::ifstream text(file);
  for (std::string line; getline(text, line);) {
    const size_t colon = line.find(": ");
    if (colon != line.npos) fields[line.substr(0, line.find_first_of("\t:"))] = line.substr(colon + 2);
  }
  return fields;
}

// Each core has one thread, and all are in one package.
void write_topology(const fs::path& folder, int core, int count) {
  const Cores own = {core, core}, all = {0, count - 1};
  put(folder / "core_id", core);
  put(folder / "cluster_id", 0);
  put(folder / "physical_package_id", 0);
  const std::pair<std::string, Cores> groups[] = {
      {"thread_siblings", own}, {"core_cpus", own}, {"core_siblings", all}, {"cluster_cpus", all}, {"package_cpus", all}};
  for (const auto& [name, cores] : groups) {
    put(folder / name, cores.mask(count));
    put(folder / (name + "_list"), cores.list());
  }
}

void write_caches(const fs::path& folder, int core, int count) {
  const Words& caches = options.chip.caches;
  for (size_t index = 0; index < caches.size(); index++) {
    const fs::path cache = folder / std::format("index{}", index);
    const Words shape = split(caches[index], '/');
    const int kibibytes = stoi(shape.at(0)), ways = stoi(shape.at(1)), line = stoi(shape.at(2));
    const Cores sharing = index + 1 == caches.size() ? Cores{0, count - 1} : Cores{core, core};
    put(cache / "id", sharing.first);
    put(cache / "level", std::max<size_t>(index, 1));
    put(cache / "type", index == 0 ? "Data" : index == 1 ? "Instruction" : "Unified");
    put(cache / "size", std::format("{}K", kibibytes));
    put(cache / "ways_of_associativity", ways);
    put(cache / "coherency_line_size", line);
    put(cache / "number_of_sets", kibibytes * 1024 / ways / line);
    put(cache / "shared_cpu_list", sharing.list());
    put(cache / "shared_cpu_map", sharing.mask(count));
  }
}

void write_arm_identification(const fs::path& folder, const std::map<std::string, std::string>& cpuinfo) {
  // This value of the architecture's field means that the ID registers say the rest.
  uint64_t midr = 0xf0000;
  for (const auto& [name, shift] : {std::pair{"implementer", 24}, {"variant", 20}, {"part", 4}, {"revision", 0}}) {
    midr |= stoull(cpuinfo.at(std::string("CPU ") + name), nullptr, 0) << shift;
  }
  put(folder / "midr_el1", std::format("{:#018x}", midr));
  put(folder / "revidr_el1", std::format("{:#018x}", 0));
}

void write_cpus(const fs::path& folder, const std::map<std::string, std::string>& cpuinfo) {
  // QEMU counts the cores of /proc/cpuinfo in the same way.
  const int count = sysconf(_SC_NPROCESSORS_ONLN);
  for (const char* name : {"online", "possible", "present"}) put(folder / name, Cores{0, count - 1}.list());
  for (const char* name : {"offline", "isolated"}) put(folder / name, "");
  put(folder / "kernel_max", std::max(count, CPU_SETSIZE) - 1);
  for (int core = 0; core < count; core++) {
    const fs::path cpu = folder / std::format("cpu{}", core);
    put(cpu / "online", 1);
    write_topology(cpu / "topology", core, count);
    write_caches(cpu / "cache", core, count);
    if (options.chip.architecture->name == std::string("arm64")) {
      write_arm_identification(cpu / "regs/identification", cpuinfo);
    }
  }
}

void write_files() {
  const char* chosen = getenv("TMPDIR");
  for (const std::string folder : {"/dev/shm", "/tmp", chosen ? chosen : "."}) {
    std::string name = fs::absolute(folder) / "proofmatrix-chip-XXXXXX";
    if (root.empty() && mkdtemp(name.data())) root = name;
  }
  if (root.empty()) fail_with_errno("cannot make a temporary folder for the chip's /proc/cpuinfo");
  // A test may change its user.
  chmod(root.c_str(), kFolderMode);
  const mode_t former = umask(~kFolderMode);
  write_cpus(root + kCpus, write_cpuinfo(root + kCpuinfo));
  umask(former);
}

}  // namespace

std::string machine_file(pid_t pid, int folder, const std::string& path) {
  const bool is_in_folder = folder != AT_FDCWD && !path.starts_with('/');
  const std::string given = is_in_folder ? std::format("/proc/self/fd/{}/{}", folder, path) : path;
  std::error_code unresolved;
  const std::string real = fs::weakly_canonical(seen_by(pid, given), unresolved);
  if (real != kCpuinfo && !(real + "/").starts_with(std::string(kCpus) + "/")) return "";
  if (root.empty()) write_files();
  return root + real;
}

void remove_machine_files() {
  std::error_code ignored;
  if (!root.empty()) fs::remove_all(root, ignored);
}
