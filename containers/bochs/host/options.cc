// The options that only Bochs's launcher takes, and its table of chips.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "launch.h"
#include "launchers/command_line.h"

Options options;

static const unsigned LEAST_MEMORY_MIB = 256, MOST_MEMORY_MIB = 65536;

std::string tool_file(const std::string &name)
{
    return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

static std::vector<Chip> read_chips()
{
    std::ifstream table(tool_file("chips.tsv"));
    std::vector<Chip> chips;
    std::string line;
    if (!std::getline(table, line))
        fail("cannot read " + tool_file("chips.tsv"));
    while (std::getline(table, line)) {
        Chip &chip = chips.emplace_back();
        std::istringstream row(line);
        for (std::string *field : {&chip.flag, &chip.model, &chip.added, &chip.excluded, &chip.name, &chip.signature}) {
            std::getline(row, *field, '\t');
            if (*field == "-")
                field->clear();
        }
    }
    return chips;
}

static void print_own_help()
{
    for (const Chip &chip : read_chips())
        printf("     -%-19s Set chip-check and CPUID for Intel(R) %s CPU\n", chip.flag.c_str(), chip.name.c_str());
    puts("\n"
         "     -guest_memory MIB        Give the guest this much memory (default 2048)\n"
         "     -guest_console           Show the guest kernel's messages on standard error\n"
         "     -name_instructions       Print the mnemonic and ISA set of each line of hex on standard input");
}

static unsigned parse_memory(const std::string &text)
{
    char *end;
    unsigned long mib = strtoul(text.c_str(), &end, 10);
    if (*end || mib < LEAST_MEMORY_MIB || mib > MOST_MEMORY_MIB)
        fail("-guest_memory takes " + std::to_string(LEAST_MEMORY_MIB) + " to " + std::to_string(MOST_MEMORY_MIB) +
             " (MiB), not '" + text + "'");
    return mib;
}

static Chip find_chip(const std::string &flag)
{
    for (const Chip &chip : read_chips())
        if (flag == chip.flag)
            return chip;
    fail_on_unknown_option("-" + flag);
}

static bool take_own_option(char **&argument, std::string &memory)
{
    std::string option = *argument;
    if (option == "-name_instructions") {
        name_instructions();
        exit(0);
    }
    if (option == "-guest_memory")
        memory = take_value(argument);
    else if (option == "-guest_console")
        options.show_console = true;
    else
        return false;
    return true;
}

void parse_options(char **arguments)
{
    // The size is checked last, since an error is written beside the histogram.
    std::string memory = std::to_string(options.memory_mib);
    Launcher launcher = {EMULATOR_NAME, EMULATOR_VERSION, print_own_help,
                         [&](char **&argument) { return take_own_option(argument, memory); }};
    CommandLine line = parse_command_line(arguments, launcher, options.histogram);
    for (char **word = line.command; *word; word++)
        options.command.push_back(*word);
    options.memory_mib = parse_memory(memory);
    options.chip = find_chip(line.chip);
}
