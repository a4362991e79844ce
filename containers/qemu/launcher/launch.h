// What every part of the launcher shares: the command line, and how a launch ends on a fault of ours.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "borrowed/counts/checks.h"
#include "borrowed/counts/mutants.h"

using Words = std::vector<std::string>;

struct Architecture {
  // Debian's name for it.
  const char* name;
  uint16_t elf_machine;
  const char* emulator;
  const char* loader;
  // Where Debian's cross compilers keep their C library.
  const char* cross_root;
};

struct Chip {
  // It tells the chip from any other, modifiers included.
  int number = 0;
  std::string flag;
  const Architecture* architecture = nullptr;
  // The value of QEMU's -cpu option.
  std::string cpu;
  // QEMU's other options.
  Words options;
  // As in chips.tsv.
  Words caches;
};

struct Options {
  Chip chip;
  // Empty where nothing is to be counted.
  std::string histogram;
  Words command;
  counts::CheckOptions checks;
  counts::MutantOptions mutant;
};

constexpr char kName[] = "qemu";
constexpr char kVersion[] = "11.1.4";
constexpr int kEmulatorFault = 125;

extern Options options;

// Returns the path of a file in the launcher's own folder.
std::string tool_file(const std::string& name);
// Returns the folder of the suite's `sysroot` packages, or an empty string where it has none.
const std::string& sysroot();
// Appends to a file beside the histogram, if there is to be one.
void append_report(const std::string& name, const std::string& text);
[[noreturn]] void fail(const std::string& reason);
[[noreturn]] void fail_with_errno(const std::string& action);
