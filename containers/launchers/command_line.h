// The part of Intel SDE's command line that the launchers of the translator, Bochs and QEMU all take.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

// Each launcher defines this. It reports the reason as an error of the emulator, and ends the launch.
[[noreturn]] void fail(const std::string &reason);

// What differs between the launchers.
struct Launcher {
    const char *name, *version;
    // Prints the lines of -help that list the chips and the launcher's own options.
    std::function<void()> print_own_help;
    // Acts on the option at `argument`, or returns false if it is not one of the launcher's own.
    std::function<bool(char **&argument)> take_own_option;
};

struct CommandLine {
    std::string chip;  // This is the chip's flag without its dash. The launcher must check that it has such a chip.
    char **command;    // The list ends with a null pointer.
};

// Moves `argument` from an option to its value, and returns the value.
inline std::string take_value(char **&argument)
{
    if (!argument[1] || argument[1] == std::string("--"))
        fail("the option " + std::string(*argument) + " needs a value");
    return *++argument;
}

[[noreturn]] inline void fail_on_unknown_option(const std::string &option)
{
    fail("unknown chip or option '" + option + "'; `launch -help` lists the known ones");
}

inline void exit_after_help_or_version(const std::string &option, const Launcher &launcher)
{
    if (option == "-help" || option == "--help") {
        puts("Usage: launch -CHIP [options] -- command [arguments]\n");
        launcher.print_own_help();
        puts("     -mix                     Count the command's instructions\n"
             "     -omix FILE               Write the counts to FILE (default sde-mix-out.txt)\n"
             "     --version                Print the version");
        exit(0);
    }
    if (option == "-version" || option == "--version") {
        printf("proofmatrix-%s emulator.  Version:  %s\n", launcher.name, launcher.version);
        exit(0);
    }
}

// `words` are the arguments that are no known option.
inline std::string only_chip(const std::vector<std::string> &words)
{
    std::string given;
    for (const std::string &word : words) {
        if (!word.starts_with('-'))
            fail_on_unknown_option(word);
        given += " " + word;
    }
    if (words.size() != 1)
        fail("the command line must name one chip and only known options, but it has" +
             (words.empty() ? " no chip" : given) + "; `launch -help` lists the chips and options");
    return words[0].substr(1);
}

// Sets `histogram` as soon as it is known, and checks the rest last, since `fail` writes beside the histogram.
inline CommandLine parse_command_line(char **argument, const Launcher &launcher, std::string &histogram)
{
    std::vector<std::string> other_words;
    for (; *argument && *argument != std::string("--"); argument++) {
        std::string option = *argument;
        exit_after_help_or_version(option, launcher);
        if (option == "-omix")
            histogram = take_value(argument);
        else if (option == "-mix")
            histogram = histogram.empty() ? "sde-mix-out.txt" : histogram;
        else if (option.starts_with("-mix_disable_") && option.ends_with("_stats"))
            take_value(argument);  // These turn off reports that only Intel SDE writes.
        else if (!launcher.take_own_option(argument))
            other_words.push_back(option);
    }
    if (!*argument || !argument[1])
        fail("there is no command to run; put it after `--`");
    return {only_chip(other_words), argument + 1};
}
