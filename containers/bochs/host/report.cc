// The files that a launch leaves for its caller, and the two ways in which it ends.
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "launch.h"

int caller_streams[3] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};

// Shared with the supervisor, since the command may exit with any status that Bochs itself might.
static volatile bool *const finished =
    (bool *)mmap(nullptr, sizeof(bool), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

static const mode_t REPORT_MODE = 0644;

static std::string beside_histogram(const std::string &name)
{
    return std::filesystem::path(options.histogram).replace_filename(name);
}

bool write_all(int descriptor, const std::string &text)
{
    for (size_t done = 0; done < text.size();) {
        ssize_t written = write(descriptor, text.data() + done, text.size() - done);
        pollfd room = {descriptor, POLLOUT, 0};
        if (written >= 0)
            done += written;
        else if (errno == EAGAIN)
            poll(&room, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static bool write_file(const std::string &path, int flags, const std::string &text)
{
    int file = open(path.c_str(), O_WRONLY | O_CREAT | flags, REPORT_MODE);
    bool written = file >= 0 && write_all(file, text);
    return file >= 0 && close(file) == 0 && written;
}

void prepare_reports()
{
    if (options.histogram.empty())
        return;
    // An earlier launch's counts must not pass for this one's.
    if ((unlink(options.histogram.c_str()) < 0 && errno != ENOENT) || access(beside_histogram(".").c_str(), W_OK) < 0)
        fail_to_write(options.histogram);
}

static bool try_append(const std::string &file_name, const std::string &lines)
{
    return options.histogram.empty() || write_file(beside_histogram(file_name), O_APPEND, lines);
}

void report_quietly(const std::string &file_name, const std::string &lines)
{
    if (!try_append(file_name, lines))
        fail_to_write(beside_histogram(file_name));
}

void report(const std::string &file_name, const std::string &lines)
{
    write_all(caller_streams[STDERR_FILENO], lines);
    report_quietly(file_name, lines);
}

void save_histogram(const std::string &text)
{
    std::string draft = beside_histogram(".draft-" + std::to_string(getpid()));
    if (!write_file(draft, O_TRUNC, text) || rename(draft.c_str(), options.histogram.c_str()) < 0)
        fail_to_write(options.histogram);
}

void fail(const std::string &reason)
{
    std::string line = "emulator error: " + reason + "\n";
    write_all(caller_streams[STDERR_FILENO], line);
    try_append("emulator-error.txt", line);
    finish(EMULATOR_FAULT);
}

void finish(int status)
{
    *finished = true;
    _exit(status);
}

bool has_finished()
{
    return *finished;
}
