// Starts the command under the engine, waits for it, and reports the reason if the engine has to stop.
#include <asm/hwcap2.h>
#include <linux/futex.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <chrono>
#include <fstream>
#include <iterator>
#include <optional>
#include <set>

#include "chip/describe.h"
#include "launcher/collector.h"
#include "launchers/command_line.h"

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

Ledger *ledger;

static volatile pid_t command_pid;

// gVisor answers with a made-up version of Linux, which would send the user after a newer kernel.
static bool is_under_gvisor()
{
    utsname system;
    uname(&system);
    return strstr(system.release, "gvisor") || strstr(system.version, "Sun Jan 10 15:06:54 PST 2016");
}

static void check_host()
{
    if (is_under_gvisor())
        give_up("this host runs programs under gVisor, which lacks parts of Linux that the translator needs");
    if (!__builtin_cpu_supports("x86-64-v3"))
        give_up("this host lacks AVX2, FMA or BMI2");
    if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
        give_up("this host's kernel does not allow FSGSBASE, which came with Linux 5.9");
}

// The segment is removed at once. Linux keeps it while it is attached, and lets others attach meanwhile.
static int create_ledger()
{
    int segment = shmget(IPC_PRIVATE, sizeof(Ledger), IPC_CREAT | SHM_NORESERVE | S_IRUSR | S_IWUSR);
    void *start = segment < 0 ? MAP_FAILED : shmat(segment, nullptr, 0);
    std::string reason = strerror(errno);
    shmctl(segment, IPC_RMID, nullptr);
    if (start == MAP_FAILED)
        give_up("this host does not give the translator the shared address space that it needs (" + reason + ")");
    madvise(start, sizeof(Ledger), MADV_DONTDUMP);
    ledger = (Ledger *)start;
    ledger->launcher_pid = getpid();
    ledger->wanted_owner = ledger->owner = geteuid();
    ledger->has_fast_paths = options.has_fast_paths;
    ledger->has_fallbacks = options.has_fallbacks;
    ledger->watch.checks = options.checks.checks;
    tool_file("engine").copy(ledger->engine_path, sizeof ledger->engine_path - 1);
    if (!describe_chip(options.chip_flag, ledger->chip))
        fail_on_unknown_option("-" + options.chip_flag);
    for (const std::string &flag : options.lacked_by_host)
        if (!hide_from_host(flag, ledger->chip))
            fail("-host_lacks takes flags such as sse4a, adx and vaes, and not '" + flag + "'");
    cpuinfo_of(options.chip_flag, ledger->chip).copy(ledger->cpuinfo, sizeof ledger->cpuinfo - 1);
    return segment;
}

[[noreturn]] static void become_engine(int segment)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const char *path = getenv("PATH");
    std::string handover = first_handover(segment, SEARCH_FOR_COMMAND, path ? path : "/usr/local/bin:/usr/bin:/bin");
    std::vector<char *> environment;
    for (char **variable = environ; *variable; variable++)
        environment.push_back(*variable);
    environment.insert(environment.end(), {handover.data(), nullptr});
    execve(ledger->engine_path, options.command, environment.data());
    snprintf(ledger->ending.reason, sizeof ledger->ending.reason, "cannot run %s: %s", ledger->engine_path,
             strerror(errno));
    ledger->ending.kind = Ending::ENGINE_FAULT;
    _exit(EMULATOR_FAULT);
}

// A signal from the terminal has reached the command already.
static void on_signal(int number, siginfo_t *info, void *)
{
    ledger->doorbell++;
    if (number != SIGCHLD && info->si_code != SI_KERNEL && command_pid)
        kill(command_pid, number);
}

// This runs after the fork, so that the command inherits neither the handlers nor the limit.
static void prepare_to_supervise()
{
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    for (int number : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM})
        sigaction(number, &action, nullptr);
    signal(SIGPIPE, SIG_IGN);
    // Each file of code stays open until the end.
    rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

static void wait_for_doorbell(u32 seen, std::chrono::nanoseconds at_most)
{
    timespec limit = {.tv_sec = 0, .tv_nsec = at_most.count()};
    syscall(SYS_futex, &ledger->doorbell, FUTEX_WAIT, seen, &limit);
}

// A process that has changed its user waits for this before its exec. As the creator, our own user keeps its access.
static void lend_segment(int segment)
{
    shmid_ds status;
    const u32 wanted = ledger->wanted_owner;
    if (wanted == ledger->owner || shmctl(segment, IPC_STAT, &status) < 0)
        return;
    status.shm_perm.uid = wanted;
    shmctl(segment, IPC_SET, &status);
    ledger->owner = wanted;
    syscall(SYS_futex, &ledger->owner, FUTEX_WAKE, INT_MAX);
}

// Returns as waitpid does. Any child but the command is an orphan, and the program that started it never saw it end.
static pid_t reap(int &status)
{
    pid_t ended = waitpid(-1, &status, WNOHANG | __WALL);
    for (u32 index = 0; ended > 0 && ended != command_pid && index < ledger->image_count; index++)
        if (ledger->images[index].pid == ended)
            ledger->images[index].parent_program = NO_PARENT;
    return ended;
}

// Returns the command's status, or nothing if the engine has ended the launch.
static std::optional<int> supervise(Collector &collector, Snapshots &snapshots, int segment)
{
    // The first processes are collected soon, so that the next can share their translations.
    constexpr auto LONGEST_PERIOD = 40ms;
    auto period = 5ms;
    for (auto next_collection = Clock::now() + period; ledger->ending.kind < Ending::ENGINE_FAULT;) {
        u32 seen = ledger->doorbell;
        collector.open_new_files();
        lend_segment(segment);
        int status;
        for (pid_t ended; (ended = reap(status)) > 0;)
            if (ended == command_pid)
                return status;
        if (Clock::now() >= next_collection) {
            collector.collect(false);
            period = std::min(period + 1ms, LONGEST_PERIOD);
            next_collection = Clock::now() + period;
        }
        snapshots.tend();
        wait_for_doorbell(seen, period);
    }
    return {};
}

// Only children are killed, since any other pid may belong to an unrelated process by now. The launcher is a
// subreaper, so each remaining process becomes its child once its own parent is dead.
static void kill_children()
{
    for (u32 index = 0; index < ledger->image_count; index++) {
        pid_t pid = ledger->images[index].pid;
        if (siginfo_t info; pid && waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
            kill(pid, SIGKILL);
    }
}

static std::set<pid_t> list_children()
{
    std::ifstream list("/proc/thread-self/children");
    return {std::istream_iterator<pid_t>(list), {}};
}

// Kills the processes that have outlived the command, and returns whether they are all gone.
static bool end_survivors(Collector &collector, const std::set<pid_t> &callers_jobs)
{
    command_pid = 0;
    for (int status; reap(status) > 0;) {}
    collector.note_finished();
    for (auto deadline = Clock::now() + 10s; Clock::now() < deadline;) {
        u32 seen = ledger->doorbell;
        pid_t ended = waitpid(-1, nullptr, WNOHANG | __WALL);
        if (ended > 0)
            continue;
        if (ended < 0 || (!callers_jobs.empty() && std::ranges::includes(callers_jobs, list_children())))
            return true;
        collector.open_new_files();
        kill_children();
        wait_for_doorbell(seen, 10ms);
    }
    return false;
}

static void stop_if_engine_failed()
{
    if (ledger->ending.kind == Ending::UNSUPPORTED)
        give_up(ledger->ending.reason);
    if (ledger->ending.kind != Ending::NONE)
        fail(ledger->ending.reason);
}

int main(int, char **arguments)
{
    constexpr int KILLED_BY_SIGNAL = 128;
    parse_options(arguments + 1);
    prepare_reports();
    check_host();
    int segment = create_ledger();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);
    // A shell that execs the launcher hands it its own background jobs, such as the tee of `> >(tee log)`.
    std::set<pid_t> callers_jobs = list_children();
    command_pid = fork();
    if (command_pid == 0)
        become_engine(segment);
    if (command_pid < 0)
        fail(std::string("cannot start the command: ") + strerror(errno));
    prepare_to_supervise();

    Tally tally;
    Snapshots snapshots(segment);
    Collector collector(tally, snapshots);
    int status = supervise(collector, snapshots, segment).value_or(0);
    bool is_exact = end_survivors(collector, callers_jobs);
    stop_if_engine_failed();
    collector.collect(true);
    tally.write(is_exact);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : KILLED_BY_SIGNAL + WTERMSIG(status));
}
