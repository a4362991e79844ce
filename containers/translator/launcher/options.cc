// The options that only the translator's launcher takes.
#include <filesystem>

#include "chip/describe.h"
#include "chip/tables.h"
#include "launcher/launcher.h"
#include "launchers/command_line.h"

Options options;

std::string tool_file(const std::string &name)
{
    std::error_code error;
    return std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / name;
}

static void print_own_help()
{
    for (const ChipName &chip : chip_names())
        printf("     -%-19s Set chip-check and CPUID for %s CPU\n", chip.flag.c_str(), chip.name.c_str());
    puts("\n"
         "     -slow_instructions FILE  List the instructions that ran without a fast path, hottest first\n"
         "     -no_fast_paths           Run every emulated instruction on its reference handler\n"
         "     -no_fallbacks            Raise SIGILL where a fast path would leave its input to the handler\n"
         "     -host_lacks FLAG,...     Run as on a host without these flags of /proc/cpuinfo\n"
         "     -avx2_host               Emulate the vector instructions that a host with only AVX2 and AES lacks\n"
         "     -name_instructions       Print the mnemonic and ISA set of each line of hex on standard input");
    puts(counts::kCheckHelp);
    puts(counts::kMutantHelp);
}

static unsigned take_checks(char **&argument)
{
    std::string names = take_value(argument);
    unsigned checks = 0;
    if (!counts::parse_checks(names, checks))
        fail("-checks takes names from " + counts::names_of_checks(~0u) + ", and not '" + names + "'");
    return checks;
}

static void limit_host(const std::string &flags)
{
    std::ranges::copy(split(flags, ','), std::back_inserter(options.lacked_by_host));
}

static bool take_own_option(char **&argument)
{
    std::string option = *argument;
    if (option == "-name_instructions") {
        name_instructions();
        exit(0);
    }
    if (option == "-slow_instructions")
        options.slow_instructions = take_value(argument);
    else if (option == "-no_fast_paths")
        options.has_fast_paths = false;
    else if (option == "-no_fallbacks")
        options.has_fallbacks = false;
    else if (option == "-host_lacks")
        limit_host(take_value(argument));
    else if (option == "-avx2_host")
        limit_host("gfni,vaes,sha_ni,sha512,sm3,sm4,avx_vnni,avx_vnni_int8,avx_vnni_int16,avx_ifma,avx_ne_convert");
    else if (option == "-checks")
        options.checks.checks |= take_checks(argument);
    else if (option == "-check_runtimes")
        options.checks.checks_runtimes = true;
    else if (option == "-guest_memory")
        take_value(argument);  // It is accepted so that one command line serves Bochs too.
    else
        return counts::take_mutant_option(argument, options.mutant);
    return true;
}

void parse_options(char **arguments)
{
    Launcher launcher = {EMULATOR_NAME, EMULATOR_VERSION, print_own_help, take_own_option};
    CommandLine line = parse_command_line(arguments, launcher, options.histogram);
    options.chip_flag = line.chip;
    options.command = line.command;
}
