// Runs a command so that every Arm or RISC-V program that it starts runs on one emulated chip, and counts.
// It takes the part of Intel SDE's command line that the x86 emulators take.
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <elf.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "counter/ledger.h"
#include "decoder.h"
#include "launch.h"
#include "tally.h"
#include "tracer.h"

namespace fs = std::filesystem;

Options options;

namespace {

constexpr Architecture kArchitectures[] = {
    {"arm64", EM_AARCH64, "qemu-aarch64", "/lib/ld-linux-aarch64.so.1", "/usr/aarch64-linux-gnu"},
    {"riscv64", EM_RISCV, "qemu-riscv64", "/lib/ld-linux-riscv64-lp64d.so.1", "/usr/riscv64-linux-gnu"},
};

constexpr char kHelp[] = R"(
     -mix                      Count the command's instructions
     -omix FILE                Where to write the counts (default sde-mix-out.txt)
     -name_instructions ARCH   Print the mnemonic and sets of each "HEX MODE" line on standard input
     -is_active                Succeed only under another launch
     --version                 Print the version)";

const Architecture& find_architecture(const std::string& name) {
  for (const Architecture& architecture : kArchitectures) {
    if (name == architecture.name) return architecture;
  }
  fail("unknown architecture '" + name + "'");
}

std::vector<Chip> read_chips() {
  std::ifstream table(tool_file("chips.tsv"));
  std::string flag, architecture, cpu;
  if (!(table >> flag >> architecture >> cpu)) fail("cannot read " + tool_file("chips.tsv"));
  std::vector<Chip> chips;
  while (table >> flag >> architecture >> cpu) {
    chips.push_back({static_cast<int>(chips.size()), flag, &find_architecture(architecture), cpu});
  }
  return chips;
}

Chip find_chip(const std::string& option) {
  for (const Chip& chip : read_chips()) {
    if (option == "-" + chip.flag) return chip;
  }
  fail("unknown chip or option '" + option + "'; -help lists them");
}

// Returns the number of the chip of a launch that this process already runs under, or -1.
long outer_chip() { return syscall(SYS_ioctl, LEDGER_CALL, CALL_CHIP, 0L, 0L); }

std::string take_value(char**& argument) {
  if (!argument[1] || argument[1] == std::string("--")) fail(std::string(*argument) + " needs a value");
  return *++argument;
}

void print_help() {
  std::cout << "Usage: launch -CHIP [options] -- command [arguments]\n\n";
  for (const Chip& chip : read_chips()) std::cout << "     -" << chip.flag << "\n";
  std::cout << kHelp << "\n";
}

void name_instructions(const Architecture& architecture) {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  Decoder decoder(architecture.elf_machine);
  uint32_t word;
  unsigned mode;
  while (std::cin >> std::hex >> word >> std::dec >> mode) {
    const Instruction& instruction = decoder.decode(word, mode);
    std::cout << instruction.mnemonic << '\t' << instruction.sets << '\n';
  }
}

// Exits if the option asks a question.
void answer_question(char** argument) {
  const std::string option = *argument;
  if (option == "-help" || option == "--help") {
    print_help();
  } else if (option == "-version" || option == "--version") {
    std::cout << "proofmatrix-qemu emulator.  Version:  " << kVersion << "\n";
  } else if (option == "-name_instructions") {
    name_instructions(find_architecture(take_value(argument)));
  } else if (option == "-is_active") {
    exit(outer_chip() < 0);
  } else {
    return;
  }
  exit(0);
}

void parse_options(char** argument) {
  // They are judged last, when it is known in which folder a complaint belongs.
  Words chips;
  for (; *argument && *argument != std::string("--"); argument++) {
    answer_question(argument);
    const std::string option = *argument;
    if (option == "-omix") {
      options.histogram = fs::absolute(take_value(argument));
    } else if (option == "-mix") {
      if (options.histogram.empty()) options.histogram = fs::absolute("sde-mix-out.txt");
    } else {
      chips.push_back(option);
    }
  }
  if (!*argument || !argument[1]) fail("no command; put it after --");
  while (*++argument) options.command.push_back(*argument);
  for (const std::string& chip : chips) options.chip = find_chip(chip);
  if (chips.size() != 1) fail("name one chip, such as -neoverse-v2; -help lists them");
}

// A test driver tells a crash from a failure by how its child ended, so end as the command did.
[[noreturn]] void end_as(int status) {
  if (WIFSIGNALED(status)) {
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

}  // namespace

std::string tool_file(const std::string& name) {
  static const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  return (folder / name).lexically_normal();
}

const std::string& sysroot() {
  static const std::string folder = access(tool_file("../sysroot").c_str(), F_OK) ? "" : tool_file("../sysroot");
  return folder;
}

void append_report(const std::string& name, const std::string& text) {
  if (options.histogram.empty()) return;
  std::ofstream file(fs::path(options.histogram).replace_filename(name), std::ios::app);
  if (!(file << text << std::flush) && name != "emulator-error.txt") fail_with_errno("cannot write " + name);
}

void fail(const std::string& reason) {
  const std::string line = "emulator error: " + reason + "\n";
  std::cerr << line;
  append_report("emulator-error.txt", line);
  _exit(kEmulatorFault);
}

void fail_with_errno(const std::string& action) { fail(action + ": " + strerror(errno)); }

int main(int, char** arguments) {
  parse_options(arguments + 1);
  // An earlier launch's counts must not pass for this one's.
  unlink(options.histogram.c_str());
  Tally tally;
  if (const long outer = outer_chip(); outer >= 0) {
    // A process has one tracer at most, and the outer launch counts this command too.
    if (outer != options.chip.number) fail("a launch on " + options.chip.flag + " is inside one on another chip");
    tally.write();
    become_command();
  }
  const int status = trace_command(tally);
  tally.write();
  end_as(status);
}
