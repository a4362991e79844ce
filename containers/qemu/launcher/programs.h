// Finds what an exec would really run, as the kernel does for scripts and as binfmt_misc does for foreign programs.
#pragma once

#include <sys/types.h>

#include <optional>

#include "launch.h"

struct Program {
  uint16_t elf_machine;
  bool is_64_bit;
  bool is_big_endian;
  // The ELF file, with every link resolved.
  std::string real_path;
  // The ELF file as the process names it. For a script, the interpreter's option and the script follow.
  Words words;
  bool is_script;
};

// Returns the path under which the launcher finds a file that a process names.
std::string seen_by(pid_t pid, const std::string& path);
// Returns nothing where the exec would fail, or the file cannot be read.
std::optional<Program> find_program(pid_t pid, const std::string& path);
// Returns the words that run the program on the chip. `first_argument` is the exec's argv[0].
Words emulator_command(const Program& program, const std::string& first_argument);
bool fits_chip(const Program& program);
// Returns the name of a program's architecture, for a sentence.
std::string architecture_title(const Program& program);
