// The launcher starts the command under the engine, outlives it, and turns the ledger into reports.
#pragma once

#include <string>
#include <vector>

#include "common/ledger.h"
#include "counts/checks.h"
#include "counts/mutants.h"

constexpr char EMULATOR_NAME[] = "translator", EMULATOR_VERSION[] = "1.0";

struct Options {
    std::string chip_flag;
    std::string histogram;  // This is empty without -mix.
    std::string slow_instructions;
    bool has_fast_paths = true, has_fallbacks = true;
    // The flags of features.tsv that the host is taken to lack.
    std::vector<std::string> lacked_by_host;
    counts::CheckOptions checks;
    counts::MutantOptions mutant;
    char **command = nullptr;
};

extern Options options;

// --- options.cc

void parse_options(char **arguments);
std::string tool_file(const std::string &name);

// --- report.cc

void prepare_reports();
std::string beside_histogram(const std::string &name);
// Writes to standard error, and to a file beside the histogram.
void report(const std::string &file_name, const std::string &lines);
// Writes a file so that it appears whole or not at all.
void save(const std::string &path, const std::string &text);
// Both end the launch. `fail` reports a fault of the emulator, and `give_up` a command that needs Bochs.
[[noreturn]] void fail(const std::string &reason);
[[noreturn]] void give_up(const std::string &reason);

// --- libc_hooks.cc

// Finds setenv and unsetenv, if the file is a C library.
void find_hooks(FileRecord &file, const std::string &path, const std::string &readable);

// --- writers.cc

// Whether a process of the launch has a descriptor through which it can change the file.
bool is_open_for_writing(const FileRecord &file);

// --- Bochs's host/names.cc

struct InstructionName {
    std::string mnemonic, isa_set;
};
InstructionName name_of(unsigned opcode, unsigned vector_length);
void name_instructions();
