// The part of Intel SDE's command line that the launcher takes.
#include <filesystem>

#include "chip/describe.h"
#include "launcher/launcher.h"

Options options;

std::string tool_file(const std::string &name)
{
    std::error_code error;
    return std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / name;
}

static void print_help()
{
    puts("Usage: launch -CHIP [options] -- command [arguments]\n");
    for (const ChipName &chip : chip_names())
        printf("     -%-19s Set chip-check and CPUID for %s CPU\n", chip.flag.c_str(), chip.name.c_str());
    puts("\n"
         "     -mix                     Count the command's instructions\n"
         "     -omix FILE               Where to write the counts (default sde-mix-out.txt)\n"
         "     -slow_instructions FILE  List the instructions that ran without a fast path, hottest first\n"
         "     -no_fast_paths           Run every emulated instruction on its reference handler\n"
         "     -name_instructions       Print the mnemonic and ISA set of each line of hex on standard input\n"
         "     --version                Print the version");
}

static void answer_question(const std::string &option)
{
    if (option == "-help" || option == "--help")
        print_help();
    else if (option == "-version" || option == "--version")
        puts("proofmatrix-translator emulator.  Version:  1.0");
    else if (option == "-name_instructions")
        name_instructions();
    else
        return;
    exit(0);
}

static std::string take_value(char **&argument)
{
    if (!argument[1] || argument[1] == std::string("--"))
        fail(std::string(*argument) + " needs a value");
    return *++argument;
}

// These belong to Intel SDE and to Bochs, and mean nothing here.
static bool is_ignored(const std::string &option)
{
    return option == "-guest_memory" || (option.starts_with("-mix_disable_") && option.ends_with("_stats"));
}

void parse_options(char **argument)
{
    // They are judged last, when it is known in which folder a complaint belongs.
    std::vector<std::string> chips;
    for (; *argument && *argument != std::string("--"); argument++) {
        std::string option = *argument;
        answer_question(option);
        if (option == "-omix")
            options.histogram = take_value(argument);
        else if (option == "-mix")
            options.histogram = options.histogram.empty() ? "sde-mix-out.txt" : options.histogram;
        else if (option == "-slow_instructions")
            options.slow_instructions = take_value(argument);
        else if (option == "-no_fast_paths")
            options.has_fast_paths = false;
        else if (is_ignored(option))
            take_value(argument);
        else
            chips.push_back(option);
    }
    if (!*argument || !argument[1])
        fail("no command; put it after --");
    options.command = argument + 1;
    for (const std::string &chip : chips)
        if (!chip.starts_with('-'))
            fail("unknown chip or option '" + chip + "'; -help lists them");
    if (chips.size() != 1)
        fail("name one chip, such as -spr, and no unknown option; -help lists them");
    options.chip_flag = chips[0].substr(1);
}
