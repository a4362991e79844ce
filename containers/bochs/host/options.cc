// The part of SDE's command line that the launcher takes.
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "launch.h"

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

static void print_help()
{
    puts("Usage: launch -CHIP [options] -- command [arguments]\n");
    for (const Chip &chip : read_chips())
        printf("     -%-19s Set chip-check and CPUID for Intel(R) %s CPU\n", chip.flag.c_str(), chip.name.c_str());
    puts("\n"
         "     -mix                 Count the command's instructions\n"
         "     -omix FILE           Where to write the counts (default sde-mix-out.txt)\n"
         "     -guest_memory MIB    The guest's memory (default 2048)\n"
         "     -guest_console       Show the guest kernel's messages on standard error\n"
         "     -name_instructions   Print the mnemonic and ISA set of each line of hex on standard input\n"
         "     --version            Print the version");
}

static void answer_question(const std::string &option)
{
    if (option == "-help" || option == "--help")
        print_help();
    else if (option == "-version" || option == "--version")
        puts("proofmatrix-bochs emulator.  Version:  3.0");
    else if (option == "-name_instructions")
        name_instructions();
    else
        return;
    exit(0);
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

static Chip find_chip(const std::string &option)
{
    for (const Chip &chip : read_chips())
        if (option == "-" + chip.flag)
            return chip;
    fail("unknown chip or option '" + option + "'; -help lists them");
}

static std::string take_value(char **&argument)
{
    if (!argument[1] || argument[1] == std::string("--"))
        fail(std::string(*argument) + " needs a value");
    return *++argument;
}

void parse_options(char **argument)
{
    // Judged last, when it is known in which folder a complaint belongs.
    std::string memory = std::to_string(options.memory_mib);
    std::vector<std::string> chips;

    for (; *argument && *argument != std::string("--"); argument++) {
        std::string option = *argument;
        answer_question(option);
        if (option == "-omix")
            options.histogram = take_value(argument);
        else if (option == "-mix")
            options.histogram = options.histogram.empty() ? "sde-mix-out.txt" : options.histogram;
        else if (option == "-guest_memory")
            memory = take_value(argument);
        else if (option == "-guest_console")
            options.show_console = true;
        else if (option.starts_with("-mix_disable_") && option.ends_with("_stats"))
            take_value(argument);
        else
            chips.push_back(option);
    }
    if (!*argument || !argument[1])
        fail("no command; put it after --");
    while (*++argument)
        options.command.push_back(*argument);
    options.memory_mib = parse_memory(memory);
    for (const std::string &chip : chips)
        options.chip = find_chip(chip);
    if (chips.size() != 1)
        fail("name one chip, such as -spr; -help lists them");
}
