// The files that a launch leaves for its caller.
#include <filesystem>
#include <fstream>

#include "launcher/launcher.h"

std::string beside_histogram(const std::string &name)
{
    return std::filesystem::path(options.histogram).replace_filename(name);
}

[[noreturn]] static void fail_to_write(const std::string &path)
{
    if (errno == ENOSPC || errno == EDQUOT)
        fail("the disk that holds " + path + " was full");
    fail("cannot write " + path + ": " + strerror(errno));
}

static bool write_file(const std::string &path, std::ios::openmode mode, const std::string &text)
{
    std::ofstream file(path, mode);
    file << text;
    file.close();
    return file.good();
}

void prepare_reports()
{
    if (options.histogram.empty())
        return;
    // An earlier launch's counts must not pass for this one's.
    for (const std::string &path : {options.histogram, beside_histogram("code.tsv")})
        if ((unlink(path.c_str()) < 0 && errno != ENOENT) || access(beside_histogram(".").c_str(), W_OK) < 0)
            fail_to_write(path);
}

static bool try_to_report(const std::string &file_name, const std::string &lines)
{
    fputs(lines.c_str(), stderr);
    return options.histogram.empty() || write_file(beside_histogram(file_name), std::ios::app, lines);
}

void report(const std::string &file_name, const std::string &lines)
{
    if (!try_to_report(file_name, lines))
        fail_to_write(beside_histogram(file_name));
}

void save(const std::string &path, const std::string &text)
{
    std::string draft = std::filesystem::path(path).replace_filename(".draft-" + std::to_string(getpid()));
    if (!write_file(draft, std::ios::trunc, text) || rename(draft.c_str(), path.c_str()) < 0)
        fail_to_write(path);
}

void fail(const std::string &reason)
{
    try_to_report("emulator-error.txt", "emulator error: " + reason + "\n");
    _exit(EMULATOR_FAULT);
}

void give_up(const std::string &reason)
{
    fputs("the translator cannot run this command: ", stderr);
    report("unsupported.txt", reason + "\n");
    _exit(EMULATOR_FAULT);
}
