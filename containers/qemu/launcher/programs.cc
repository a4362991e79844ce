#include "programs.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

namespace fs = std::filesystem;

namespace {

// Both are the kernel's limits.
constexpr size_t kHeadSize = 256;
constexpr int kScriptDepth = 4;
constexpr char kBlanks[] = " \t";

std::string head_of(const std::string& path) {
  std::error_code ignored;
  if (access(path.c_str(), X_OK) || !fs::is_regular_file(path, ignored)) return "";
  std::string head(kHeadSize, '\0');
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  head.resize(std::max<ssize_t>(0, read(file, head.data(), head.size())));
  close(file);
  return head;
}

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(kBlanks);
  return first == text.npos ? "" : text.substr(first, text.find_last_not_of(kBlanks) + 1 - first);
}

// Returns the interpreter that a #! line names, and its one option if it has any.
Words interpreter_words(const std::string& head) {
  const std::string line = trimmed(head.substr(2, head.find('\n') - 2));
  const size_t blank = line.find_first_of(kBlanks);
  return blank == line.npos ? Words{line} : Words{line.substr(0, blank), trimmed(line.substr(blank))};
}

// A command of the `sysroot` stands in for the one in /usr/bin, as it would if it were installed.
std::string preferring_sysroot(const std::string& path) {
  if (sysroot().empty() || fs::path(path).parent_path() != "/usr/bin") return path;
  const std::string command = fs::path(sysroot()) / "commands" / fs::path(path).filename();
  return access(command.c_str(), X_OK) ? path : command;
}

Program elf_program(const std::string& head, const std::string& seen, Words words, bool is_script) {
  uint16_t machine;
  memcpy(&machine, head.data() + offsetof(Elf64_Ehdr, e_machine), sizeof machine);
  const bool is_big_endian = head[EI_DATA] == ELFDATA2MSB;
  if (is_big_endian) machine = __builtin_bswap16(machine);
  std::error_code unresolved;
  const std::string real_path = fs::canonical(seen, unresolved);
  return {machine, head[EI_CLASS] == ELFCLASS64, is_big_endian, unresolved ? words[0] : real_path, words, is_script};
}

// Returns the folder in which QEMU first looks for each absolute path.
std::string library_root() {
  const Architecture& architecture = *options.chip.architecture;
  if (const char* chosen = getenv("QEMU_LD_PREFIX")) return chosen;
  if (!sysroot().empty()) return sysroot();
  // A loader works only with its own C library, so an installed one is never mixed with the compiler's.
  return access(architecture.loader, F_OK) ? architecture.cross_root : "/";
}

}  // namespace

std::string seen_by(pid_t pid, const std::string& path) {
  const std::string process = "/proc/" + std::to_string(pid);
  if (path.starts_with("/proc/self/")) return process + path.substr(strlen("/proc/self"));
  if (path.starts_with("/dev/fd/")) return process + path.substr(strlen("/dev"));
  return process + (path.starts_with("/") ? "/root" : "/cwd/") + path;
}

std::optional<Program> find_program(pid_t pid, const std::string& path) {
  Words words = {preferring_sysroot(path)};
  for (int depth = 0; depth <= kScriptDepth; depth++) {
    const std::string seen = seen_by(pid, words[0]);
    const std::string head = head_of(seen);
    if (head.starts_with(ELFMAG) && head.size() >= sizeof(Elf32_Ehdr)) return elf_program(head, seen, words, depth > 0);
    if (!head.starts_with("#!")) break;
    Words interpreter = interpreter_words(head);
    // The image's own scripts, such as meson, need the image's own interpreter.
    if (!words[0].starts_with("/usr/")) interpreter[0] = preferring_sysroot(interpreter[0]);
    words.insert(words.begin(), interpreter.begin(), interpreter.end());
  }
  return std::nullopt;
}

Words emulator_command(const Program& program, const std::string& first_argument) {
  static const std::string root = library_root();
  Words command = {tool_file(options.chip.architecture->emulator), "-cpu", options.chip.cpu, "-L", root};
  command.insert(command.end(), options.chip.options.begin(), options.chip.options.end());
  if (!program.is_script) command.insert(command.end(), {"-0", first_argument});
  command.push_back("--");
  command.insert(command.end(), program.words.begin(), program.words.end());
  return command;
}

bool fits_chip(const Program& program) {
  const uint16_t machine = options.chip.architecture->elf_machine;
  return program.elf_machine == machine && program.is_64_bit == (machine != EM_ARM) &&
         program.is_big_endian == (machine == EM_S390);
}

std::string architecture_title(const Program& program) {
  switch (program.elf_machine) {
    case EM_X86_64: return "x86-64";
    case EM_386: return "32-bit x86";
    case EM_AARCH64: return program.is_big_endian ? "big-endian AArch64" : "AArch64";
    case EM_ARM: return program.is_big_endian ? "big-endian 32-bit Arm" : "32-bit Arm";
    case EM_PPC: return "32-bit PowerPC";
    case EM_PPC64: return program.is_big_endian ? "big-endian POWER" : "POWER";
    case EM_S390: return program.is_64_bit ? "IBM Z" : "31-bit IBM Z";
    case EM_LOONGARCH: return program.is_64_bit ? "LoongArch" : "32-bit LoongArch";
    case EM_RISCV: return program.is_64_bit ? "RISC-V" : "32-bit RISC-V";
    default: return "ELF machine " + std::to_string(program.elf_machine);
  }
}
