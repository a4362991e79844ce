// What the launcher was asked to do, and how it ends.
#pragma once

#include <string>
#include <vector>

constexpr char EMULATOR_NAME[] = "bochs", EMULATOR_VERSION[] = "3.0";

struct Chip {
    std::string flag, model, added, excluded, name;
    std::string signature;  // Family, model and stepping, as in CPUID leaf 1, in hex.
};

struct Options {
    Chip chip;
    std::string histogram;  // Empty without -mix.
    unsigned memory_mib = 2048;
    bool show_console = false;
    std::vector<std::string> command;
};

extern Options options;

// The caller's standard streams. Descriptors 0 to 2 are Bochs's own.
extern int caller_streams[3];

// options.cc
void parse_options(char **arguments);
std::string tool_file(const std::string &name);

// report.cc
const int EMULATOR_FAULT = 125;
bool write_all(int descriptor, const std::string &text);
void prepare_reports();
void report(const std::string &file_name, const std::string &lines);
void report_quietly(const std::string &file_name, const std::string &lines);
void save_histogram(const std::string &text);
[[noreturn]] void fail(const std::string &reason);
[[noreturn]] void finish(int status);
bool has_finished();

// room.cc
void note_full_disk(const std::string &path);
void note_full_shared_memory();
void blame_lack_of_room(int status);
[[noreturn]] void fail_to_write(const std::string &path);

// machine.cc
[[noreturn]] void run_machine();

// names.cc
void name_instructions();
