/* Ways to start and to end a process, and the things that only a whole emulated machine can do. */
#include "cases.h"

#include <asm/prctl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <time.h>

static char *const EXIT_7[] = {"sh", "-c", "exit 7", NULL};

static void spawn(void)
{
    pid_t child;
    assert(posix_spawn(&child, "/bin/sh", NULL, NULL, EXIT_7, environ) == 0 && status_of(child) == 7);
    assert(posix_spawn(&child, "/absent", NULL, NULL, EXIT_7, environ) == ENOENT);
    assert(posix_spawn(&child, "/etc/passwd", NULL, NULL, EXIT_7, environ) == EACCES);
}

static void by_descriptor(void)
{
    assert(IN_CHILD(fexecve(open("/bin/sh", O_RDONLY | O_CLOEXEC), EXIT_7, environ)) == 7);
    assert(IN_CHILD(syscall(SYS_execveat, open("/bin", O_PATH), "sh", EXIT_7, NULL, 0)) == 7);
}

static void write_script(const char *name, const char *text)
{
    int file = creat(name, 0755);
    assert(dprintf(file, "%s", text) > 0 && close(file) == 0);
}

static void scripts(void)
{
    write_script("inner", "#! /bin/sh -e \ntest \"$0|$1|$2|$3\" = './inner|a b|./outer|c'; exit 7\n");
    write_script("outer", "#!./inner a b\n");
    write_script("plain", "exit 7\n");
    assert(IN_CHILD(execl("./outer", "ignored", "c", NULL)) == 7);
    assert(execl("./plain", "plain", NULL) < 0 && errno == ENOEXEC);
}

static void *run_shell(void *unused)
{
    execv("/bin/sh", EXIT_7);
    return unused;
}

static void from_thread(void)
{
    pthread_t thread;
    assert(IN_CHILD(pthread_create(&thread, NULL, run_shell, NULL); pause()) == 7);
}

static void *do_nothing(void *unused) { return unused; }

static void no_descriptors(void)
{
    pthread_t thread;
    assert(IN_CHILD(close_range(0, ~0u, 0); setrlimit(RLIMIT_NOFILE, &(struct rlimit){});
                    assert(!pthread_create(&thread, NULL, do_nothing, NULL) && !pthread_join(thread, NULL));
                    _exit(IN_CHILD(_exit(7)))) == 7);
}

static void own_surroundings(void)
{
    struct timespec now;
    assert(strstr((char *)getauxval(AT_EXECFN), "processes") && getauxval(AT_SYSINFO_EHDR));
    assert(!clock_gettime(CLOCK_REALTIME, &now) && now.tv_sec > 1e9 && sched_getcpu() >= 0);
}

static void count_to_1000(void)
{
    for (int round = 0; round < 1000; round++)
        __asm__ volatile("vpabsq %zmm1, %zmm2");
}

/* Five processes count, and each ends in a way that leaves no chance to save anything. */
static void abrupt_ends(void)
{
    count_to_1000();
    assert(IN_CHILD(count_to_1000(); raise(SIGKILL)) == 128 + SIGKILL);
    assert(IN_CHILD(count_to_1000(); execv("/bin/sh", EXIT_7)) == 7);
    assert(IN_CHILD(count_to_1000(); if (!fork()) count_to_1000(); wait(NULL)) == 0);
}

/* They are more than the translator has slots for, so it must reuse them. */
static void many(void)
{
    for (int round = 0; round < 2500; round++)
        assert(IN_CHILD(__asm__ volatile("vpabsq %zmm1, %zmm2")) == 0);
}

static void be_traced(void) { ptrace(PTRACE_TRACEME, 0, NULL, NULL); }
static void own_gs(void) { syscall(SYS_arch_prctl, ARCH_SET_GS, EXIT_7); }
static void read_gs(void) { __asm__ volatile("mov %%gs:0, %%rax" ::: "rax"); }

/* Takes away the memory of the translator's logs, so that it crashes on the next new block. */
static void wreck_engine(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long start = 0, end = 0, from, to;
    for (char line[512]; fgets(line, sizeof line, maps);)
        if (strstr(line, "SYSV") && sscanf(line, "%lx-%lx", &from, &to) == 2 && to - from > end - start) {
            start = from;
            end = to;
        }
    /* The logs are in the large mapping, far behind the part through which the engine reports its end. */
    munmap((void *)(start + (1ul << 28)), end - start - (1ul << 28));
}

int main(int count, char **arguments)
{
    return run_cases((struct named_case[]){
        {"spawn", spawn}, {"by-descriptor", by_descriptor}, {"scripts", scripts}, {"from-thread", from_thread},
        {"no-descriptors", no_descriptors}, {"own-surroundings", own_surroundings}, {"abrupt-ends", abrupt_ends},
        {"many", many}, {"be-traced", be_traced}, {"own-gs", own_gs}, {"read-gs", read_gs},
        {"wreck-engine", wreck_engine}, {}}, arguments);
}
