// Runs a command so that every Arm or RISC-V program that it starts runs on one emulated chip, and counts.
// It takes the part of Intel SDE's command line that the x86 emulators take.
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iostream>

#include "borrowed/launchers/command_line.h"
#include "chips.h"
#include "counter/ledger.h"
#include "decoder.h"
#include "launch.h"
#include "machine.h"
#include "tally.h"
#include "tracer.h"

namespace fs = std::filesystem;

Options options;

namespace {

constexpr char kOwnHelp[] = R"(     -CHIP+MODIFIER           Apply a row of modifiers.tsv, as in -neoverse-v2+no-sve

     -name_instructions ARCH  Print the mnemonic and sets of each "HEX MODE" line on standard input
     -is_active               Exit with 0 if this process already runs under a launch, and otherwise with 1)";

// Returns the number of the chip of a launch that this process already runs under, or -1.
long outer_chip() { return syscall(SYS_ioctl, LEDGER_CALL, CALL_CHIP, 0L, 0L); }

void print_own_help() {
  for (const std::string& flag : chip_flags()) printf("     -%s\n", flag.c_str());
  puts(kOwnHelp);
  puts(counts::kCheckHelp);
  puts(counts::kMutantHelp);
}

void name_instructions(const Architecture& architecture) {
  std::ios::sync_with_stdio(false);
  std::cin.tie(nullptr);
  Decoder decoder(architecture.elf_machine);
  Word word;
  unsigned mode;
  while (std::cin >> std::hex >> word >> std::dec >> mode) {
    const Instruction& instruction = decoder.decode(word, mode);
    std::cout << instruction.mnemonic << '\t' << instruction.sets << '\n';
  }
}

bool take_own_option(char**& argument) {
  const std::string option = *argument;
  if (counts::take_mutant_option(argument, options.mutant)) return true;
  if (option == "-checks") {
    const std::string names = take_value(argument);
    if (!counts::parse_checks(names, options.checks.checks)) fail("-checks does not know all of '" + names + "'");
    options.checks.checks &= ~CHECK_UPPER_HALVES;
    return true;
  }
  if (option == "-check_runtimes") return options.checks.checks_runtimes = true;
  // The others only ask a question, so the launcher exits once it has answered.
  if (option == "-is_active") exit(outer_chip() < 0);
  if (option != "-name_instructions") return false;
  name_instructions(find_architecture(take_value(argument)));
  exit(0);
}

void parse_options(char** arguments) {
  const Launcher launcher = {kName, kVersion, print_own_help, take_own_option};
  const CommandLine line = parse_command_line(arguments, launcher, options.histogram);
  if (!options.histogram.empty()) options.histogram = fs::absolute(options.histogram);
  for (char** word = line.command; *word; word++) options.command.push_back(*word);
  options.chip = find_chip(line.chip);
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
  remove_machine_files();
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
    if (outer != options.chip.number) {
      fail("cannot run a command on " + options.chip.flag + " from a program that already runs on another chip");
    }
    tally.write();
    become_command();
  }
  const int status = trace_command(tally);
  remove_machine_files();
  tally.write();
  end_as(status);
}
