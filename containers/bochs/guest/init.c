/* The guest's only program of ours: mount the container's files, run the command, report its status. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

struct command {
    const struct job *job;
    char *host_name, *directory, **arguments, **variables;
};

static char **take_strings(char **cursor, size_t count)
{
    char **strings = host_buffer((count + 1) * sizeof *strings);
    for (size_t i = 0; i < count; i++) {
        strings[i] = *cursor;
        *cursor += strlen(*cursor) + 1;
    }
    return strings;
}

static struct command fetch_command(void)
{
    size_t size = call_host(CALL_JOB, 0, NULL, 0);
    struct job *job = host_buffer(size);
    call_host(CALL_JOB, 0, job, size);

    char *cursor = (char *)(job + 1);
    char **places = take_strings(&cursor, 2);
    char **arguments = take_strings(&cursor, job->argument_count);
    return (struct command){job, places[0], places[1], arguments, take_strings(&cursor, job->variable_count)};
}

static void mount_at(const char *place, const char *type, const char *options)
{
    mkdir(place, 0755);
    must(mount(type, place, type, 0, options), place);
}

static void enter_container_files(void)
{
    mount_at("/dev", "devtmpfs", NULL);
    int device = must(open("/dev/fuse", O_RDWR | O_CLOEXEC), "/dev/fuse");
    char options[128];
    snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other,max_read=%d", device,
             FUSE_MAX_TRANSFER);
    mount_at("/container", "fuse", options);
    start_file_relay(device);
    must(chdir("/container"), "entering the container's files");
    must(mount(".", "/", NULL, MS_MOVE, NULL), "moving the root");
    must(chroot("."), "changing the root");
}

static void mount_kernel_files(void)
{
    mount_at("/proc", "proc", NULL);
    mount_at("/sys", "sysfs", NULL);
    mount_at("/dev", "devtmpfs", NULL);
    mount_at("/dev/shm", "tmpfs", "size=50%");
    mount_at("/dev/pts", "devpts", "ptmxmode=666");
    must(symlink("/proc/self/fd", "/dev/fd"), "/dev/fd");
    must(symlink("fd/0", "/dev/stdin"), "/dev/stdin");
    must(symlink("fd/1", "/dev/stdout"), "/dev/stdout");
    must(symlink("fd/2", "/dev/stderr"), "/dev/stderr");
}

static void set(const char *path, const char *value)
{
    int file = must(open(path, O_WRONLY), path);
    must(write(file, value, strlen(value)), path);
    close(file);
}

static void tune_kernel(void)
{
    /* The host learns from the console which process an illegal instruction killed. */
    set("/proc/sys/kernel/print-fatal-signals", "1");
    set("/proc/sys/kernel/printk", "7");
    /* A helper that the kernel started would be counted as the command. */
    set("/proc/sys/kernel/modprobe", "\n");
    /* Too little memory must show as our error, not as a null pointer in the command. */
    set("/proc/sys/vm/overcommit_memory", "1");
    set("/proc/sys/vm/compact_unevictable_allowed", "0");
    set("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
}

static void start_loopback(void)
{
    int handle = must(socket(AF_INET, SOCK_DGRAM, 0), "making a socket");
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    must(ioctl(handle, SIOCSIFFLAGS, &request), "starting the loopback");
    close(handle);
}

static void set_clock(void)
{
    int64_t now = call_host(CALL_TIME, 0, NULL, 0);
    must(clock_settime(CLOCK_REALTIME, &(struct timespec){now / 1000000000, now % 1000000000}), "setting the clock");
}

/* System calls rather than libc's wrappers, which would change init's threads too. */
static void become_caller(const struct job *job)
{
    setrlimit(RLIMIT_STACK, &(struct rlimit){job->stack_limit[0], job->stack_limit[1]});
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){job->file_limit[0], job->file_limit[1]});
    umask(job->umask);
    must(syscall(SYS_setgroups, job->group_count, job->groups), "setting the groups");
    must(syscall(SYS_setresgid, job->gid, job->gid, job->gid), "setting the group");
    must(syscall(SYS_setresuid, job->uid, job->uid, job->uid), "setting the user");
}

static _Noreturn void execute(const struct command *command, const struct stream streams[3])
{
    setsid();
    signal(SIGPIPE, SIG_DFL);
    for (int number = 0; number < 3; number++)
        must(dup2(streams[number].command_end, number), "connecting a stream");
    become_caller(command->job);
    must(chdir(command->directory), command->directory);
    environ = command->variables;
    execvp(command->arguments[0], command->arguments);
    int cause = errno;
    dprintf(STDERR_FILENO, "launch: %s: %s\n", command->arguments[0], strerror(cause));
    _exit(cause == ENOENT ? 127 : 126);
}

/* The host counts every address space but init's, and vfork stays in init's until the command itself starts. */
static pid_t spawn(const struct command *command, const struct stream streams[3])
{
    pid_t child = vfork();
    if (child == 0)
        execute(command, streams);
    return must(child, "starting the command");
}

static int wait_for(pid_t command)
{
    int status;
    while (must(wait(&status), "waiting for the command") != command)
        continue;
    kill(-1, SIGKILL);
    while (wait(NULL) > 0)
        continue;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int run(const struct command *command)
{
    static struct stream streams[3];
    int count = command->job->one_output_stream ? 2 : 3;
    for (int number = 0; number < count; number++)
        start_stream(&streams[number], number, command->job);
    if (count == 2)
        streams[STDERR_FILENO] = streams[STDOUT_FILENO];

    pid_t child = spawn(command, streams);
    for (int number = 0; number < count; number++)
        close(streams[number].command_end);
    int status = wait_for(child);
    for (int number = STDOUT_FILENO; number < count; number++)
        pthread_join(streams[number].thread, NULL);
    return status;
}

/* With no console, descriptors 0 to 2 are free, and a pipe that landed on one would be overwritten. */
static void occupy_standard_descriptors(void)
{
    while (must(open("/init", O_PATH | O_CLOEXEC), "/init") < STDERR_FILENO)
        continue;
}

int main(void)
{
    connect_to_host();
    occupy_standard_descriptors();
    signal(SIGPIPE, SIG_IGN);
    struct command command = fetch_command();
    start_heartbeat();
    enter_container_files();
    mount_kernel_files();
    start_shared_memory_watch();
    tune_kernel();
    start_loopback();
    must(sethostname(command.host_name, strlen(command.host_name)), "setting the host name");
    set_clock();
    int status = run(&command);
    sync();
    return call_host(CALL_EXIT, status, NULL, 0);
}
