// The launcher runs Bochs in a child process, and reports the reason if that process dies.
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "launch.h"

static void set_aside_caller_streams()
{
    for (int number = 0; number < 3; number++) {
        if (fcntl(number, F_GETFD) < 0)
            open("/dev/null", O_RDWR);  // It takes the number of the closed descriptor.
    }
    for (int number = 0; number < 3; number++)
        caller_streams[number] = dup(number);
}

[[noreturn]] static void become_machine(pid_t supervisor, int log)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != supervisor)
        _exit(EMULATOR_FAULT);
    int nowhere = open("/dev/null", O_RDWR);
    dup2(nowhere, STDIN_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    run_machine();
}

static std::string end_of_log(int log)
{
    std::string text(300, '\0');
    off_t start = std::max<off_t>(0, lseek(log, 0, SEEK_END) - text.size());
    text.resize(std::max<ssize_t>(0, pread(log, text.data(), text.size(), start)));
    std::erase(text, '=');
    std::replace(text.begin(), text.end(), '\n', ' ');
    return text;
}

static std::string explain_death(int status, int log)
{
    if (!WIFSIGNALED(status))
        return "Bochs stopped: " + end_of_log(log);
    if (WTERMSIG(status) == SIGVTALRM)
        return "Bochs hung, so the launcher stopped it";
    if (WTERMSIG(status) == SIGKILL)
        return "Bochs was killed, probably because the container has less memory than guest_memory";
    return std::string("Bochs crashed: ") + strsignal(WTERMSIG(status));
}

// The linker sends the C library here in place of Bochs's own main.
extern "C" int __wrap_main(int, char **arguments)
{
    parse_options(arguments + 1);
    prepare_reports();
    set_aside_caller_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    int log = memfd_create("bochs-log", 0), status;
    pid_t supervisor = getpid(), machine = fork();
    if (machine == 0)
        become_machine(supervisor, log);
    if (machine < 0 || waitpid(machine, &status, 0) < 0)
        fail(std::string("cannot run Bochs: ") + strerror(errno));
    if (!has_finished() || !WIFEXITED(status))
        fail(explain_death(status, log));
    return WEXITSTATUS(status);
}
