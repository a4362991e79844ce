/* What programs ask of Linux, where the translator has to answer in its place. */
#include "cases.h"

#include "amx.h"

#include <cpuid.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/shm.h>
#include <sys/socket.h>

enum { MIB = 1 << 20, SET_MDWE = 65, GET_MDWE = 66, AUTODISARM = INT_MIN };

static void run_self(const char *name) { execl("/proc/self/exe", "kernel", name, NULL); }

static void block(int how, int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(how, &set, NULL);
}

static int is_blocked(int number)
{
    sigset_t set;
    sigprocmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, number);
}

static volatile int calls, saw_term_blocked, saw_hup_blocked;

static void note_call(void)
{
    calls++;
    saw_term_blocked = is_blocked(SIGTERM);
    saw_hup_blocked = is_blocked(SIGHUP);
}

static void masks_of_waits(void)
{
    sigset_t during;
    sigemptyset(&during);
    sigaddset(&during, SIGTERM);
    handle(SIGUSR1, note_call, 0);
    block(SIG_BLOCK, SIGUSR1);
    block(SIG_BLOCK, SIGHUP);
    for (int way = 0; way < 3; way++) {
        raise(SIGUSR1);
        int result = way == 0 ? sigsuspend(&during) : way == 1 ? ppoll(NULL, 0, NULL, &during) : pselect(0, 0, 0, 0, 0, &during);
        assert(result == -1 && errno == EINTR && calls == way + 1 && saw_term_blocked && !saw_hup_blocked);
        assert(is_blocked(SIGUSR1) && is_blocked(SIGHUP) && !is_blocked(SIGTERM));
    }
}

static void segv_is_pending(void)
{
    sigset_t pending;
    assert(is_blocked(SIGSEGV) && sigpending(&pending) == 0 && sigismember(&pending, SIGSEGV));
    handle(SIGSEGV, note_call, 0);
    assert(calls == 0);
    block(SIG_UNBLOCK, SIGSEGV);
    assert(calls == 1);
}

static void blocked_segv(void)
{
    block(SIG_BLOCK, SIGSEGV);
    raise(SIGSEGV);
    run_self("segv-is-pending");
    abort();
}

static stack_t stack_in_handler;
static void note_stack(void) { sigaltstack(NULL, &stack_in_handler); }

static void disarmed_stack(void)
{
    stack_t stack = {new_pages(16, READ_WRITE), AUTODISARM, 16 * PAGE}, after;
    assert(sigaltstack(&stack, NULL) == 0);
    handle(SIGUSR1, note_stack, SA_ONSTACK);
    raise(SIGUSR1);
    sigaltstack(NULL, &after);
    assert(stack_in_handler.ss_flags == SS_DISABLE && after.ss_sp == stack.ss_sp && after.ss_flags == AUTODISARM);
}

static void leave_with_7(void) { _exit(7); }

static void long_instruction(void)
{
    assert(IN_CHILD(handle(SIGSEGV, leave_with_7, 0); __asm__ volatile(".fill 16, 1, 0x66; nop")) == 7);
}

static void empty_mask(void)
{
    unsigned char *odd = new_pages(1, READ_WRITE) + 4;
#define MOVE_UNDER(mask) \
    __asm__ volatile("kmovw %1, %%k1; vmovaps (%0), %%ymm0%{%%k1%}; vmovapd %%zmm0, (%0)%{%%k1%}" : : "r"(odd), "r"(mask))
    MOVE_UNDER(0);
    MOVE_UNDER(0x100);
    assert(IN_CHILD(handle(SIGSEGV, leave_with_7, 0); MOVE_UNDER(1)) == 7);
}

static void *zero_a_tile(void *unused)
{
    __asm__ volatile("tilezero %tmm0");
    return unused;
}

static void tiles_in_thread(void)
{
    pthread_t thread;
    assert(ask_for_amx() == 0);
    configure_tiles(16);
    assert(!pthread_create(&thread, NULL, zero_a_tile, NULL) && !pthread_join(thread, NULL));
}

static void no_keys(void) { assert(pkey_alloc(0, 0) == -1 && errno == ENOSPC); }

static void no_time_stamps(void)
{
    unsigned a, b, c, d;
    assert(prctl(PR_SET_TSC, PR_TSC_SIGSEGV) == 0);
    __cpuid(1, a, b, c, d);
    assert(IN_CHILD(handle(SIGSEGV, leave_with_7, 0); __rdtsc()) == 7);
}

static int file_of_code(const char *path)
{
    unsigned char code[PAGE] = {};
    int file = open(path, O_RDWR | O_CREAT, 0600);
    write_function(code, 1);
    assert(write(file, code, PAGE) == PAGE);
    return file;
}

static void write_function_to(int file, long offset, int value)
{
    unsigned char code[16];
    int size = write_function(code, value);
    assert(pwrite(file, code, size, offset) == size);
}

static unsigned char *map_code(const char *path, int access)
{
    unsigned char *code = mmap(NULL, PAGE, access, MAP_PRIVATE, open(path, O_RDONLY), 0);
    assert(call(code) == 1);
    return code;
}

static void patched_through_proc(void)
{
    close(file_of_code("patched"));
    unsigned char *code = map_code("patched", PROT_READ | PROT_EXEC);
    write_function_to(open("/proc/self/mem", O_RDWR), (long)code, 2);
    assert(call(code) == 2);
}

static void dropped_page(void)
{
    close(file_of_code("dropped"));
    unsigned char *code = map_code("dropped", EVERYTHING);
    write_function(code, 2);
    assert(call(code) == 2 && madvise(code, PAGE, MADV_DONTNEED) == 0 && call(code) == 1);
}

static void rewritten_file(void)
{
    int early = file_of_code("early");
    close(file_of_code("late"));
    unsigned char *first = map_code("early", PROT_READ | PROT_EXEC), *second = map_code("late", PROT_READ | PROT_EXEC);
    write_function_to(early, 0, 2);
    write_function_to(open("late", O_WRONLY), 0, 3);
    assert(call(first) == 2 && call(second) == 3);
}

static void rewritten_by_child(void)
{
    close(file_of_code("code"));
    unsigned char *code = map_code("code", PROT_READ | PROT_EXEC);
    assert(IN_CHILD(write_function_to(open("code", O_WRONLY), 0, 2)) == 0 && call(code) == 2);
}

/* The writer has the file open before anything maps it, and the reader has no descriptor of the writer's. */
static void rewritten_by_parent(void)
{
    int file = file_of_code("code"), ends[2];
    char turn = 0;
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t reader = fork();
    if (!reader) {
        close(file);
        unsigned char *code = map_code("code", PROT_READ | PROT_EXEC);
        _exit(write(ends[0], &turn, 1) == 1 && read(ends[0], &turn, 1) == 1 ? call(code) : 0);
    }
    close(ends[0]);
    assert(read(ends[1], &turn, 1) == 1);
    write_function_to(file, 0, 2);
    assert(write(ends[1], &turn, 1) == 1 && status_of(reader) == 2);
}

static void shared_segment(void)
{
    int segment = shmget(IPC_PRIVATE, PAGE, 0700);
    unsigned char *code = shmat(segment, NULL, SHM_EXEC | SHM_RDONLY), *data = shmat(segment, NULL, 0);
    shmctl(segment, IPC_RMID, NULL);
    for (int value = 1; value < 3; value++) {
        write_function(data, value);
        assert(call(code) == value);
    }
    assert(shmdt(code) == 0 && IN_CHILD(handle(SIGSEGV, leave_with_7, 0); call(code)) == 7);
}

static void is_denied_exec_gain(void)
{
    assert(prctl(GET_MDWE, 0, 0, 0, 0) == 1 && new_pages(1, EVERYTHING) == MAP_FAILED);
    assert(mprotect(new_pages(1, READ_WRITE), PAGE, PROT_READ | PROT_EXEC) == -1 && errno == EACCES);
}

static void exec_gain(void)
{
    /* Linux has had this since 6.3. */
    if (prctl(SET_MDWE, 1, 0, 0, 0) == 0)
        run_self("is-denied-exec-gain");
    assert(errno == EINVAL);
}

static void is_limited(void)
{
    struct rlimit limit;
    assert(getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur == 400 * MIB && limit.rlim_max == 500 * MIB);
    assert(new_pages(300 * MIB / PAGE, PROT_NONE) != MAP_FAILED && new_pages(150 * MIB / PAGE, PROT_NONE) == MAP_FAILED);
    assert(setrlimit(RLIMIT_DATA, &(struct rlimit){20 * MIB, 20 * MIB}) == 0);
    assert(sbrk(10 * MIB) != (void *)-1 && sbrk(15 * MIB) == (void *)-1 && new_pages(15 * MIB / PAGE, READ_WRITE) == MAP_FAILED);
}

static void address_limit(void)
{
    assert(setrlimit(RLIMIT_AS, &(struct rlimit){400 * MIB, 500 * MIB}) == 0);
    run_self("is-limited");
    abort();
}

static void answer_call(int number, unsigned verdict)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    assert(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) == 0);
}

static void answer_42(int number, siginfo_t *info, ucontext_t *context)
{
    assert(info->si_syscall == SYS_getuid);
    context->uc_mcontext.gregs[REG_RAX] = 42;
}

static void is_filtered(void)
{
    handle(SIGSYS, answer_42, 0);
    assert(syscall(SYS_getuid) == 42 && syscall(SYS_gettid) == -1 && errno == EDOM);
    assert(IN_CHILD(answer_call(SYS_getgid, SECCOMP_RET_KILL_PROCESS); getgid()) == 128 + SIGSYS);
}

static void strict_mode(void)
{
    assert(IN_CHILD(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT); syscall(SYS_exit, 7)) == 7);
    assert(IN_CHILD(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT); getgid(); syscall(SYS_exit, 7)) == 128 + SIGKILL);
}

static void filters(void)
{
    /* The translator needs this call for itself. */
    answer_call(SYS_gettid, SECCOMP_RET_ERRNO | EDOM);
    answer_call(SYS_getuid, SECCOMP_RET_TRAP);
    run_self("is-filtered");
    abort();
}

static void refused_namespace(void)
{
    assert(syscall(SYS_clone, CLONE_NEWPID | SIGCHLD, 0, 0, 0, 0) == -1 && errno == EPERM);
}

static void nothing(void) {}

static void deleted_self(void)
{
    char path[PAGE] = "", after[PAGE] = "";
    assert(readlinkat(open("/proc/self", O_PATH), "exe", path, PAGE - 1) > 0 && strstr(path, "/copy") && unlink(path) == 0);
    assert(readlink("/proc/self/exe", after, PAGE - 1) > 0 && strstr(after, "/copy (deleted)"));
    run_self("nothing");
    abort();
}

static void no_file_size(void)
{
    char text[PAGE] = "";
    assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){}) == 0);
    assert(read(open("/proc/cpuinfo", O_RDONLY), text, PAGE - 1) > 0 && strstr(text, "Intel"));
}

static void count_to_1000(void)
{
    for (int round = 0; round < 1000; round++)
        __asm__ volatile("vpabsq %zmm1, %zmm2");
}

static void let_the_launcher_look(void) { usleep(200000); }

static int exec_at_once(void *unused) { return execl("/bin/true", "true", NULL); }

static int count_late(void *unused)
{
    let_the_launcher_look();
    count_to_1000();
    return 0;
}

static pid_t share_memory_with(int (*function)(void *))
{
    return clone(function, new_pages(16, READ_WRITE) + 16 * PAGE, CLONE_VM | SIGCHLD, NULL);
}

/* In each pair of processes that share their memory, one goes on counting after the other has left. */
static void sharers(void)
{
    int ends[2];
    assert(status_of(share_memory_with(exec_at_once)) == 0 && pipe(ends) == 0);
    count_late(NULL);
    assert(IN_CHILD(share_memory_with(count_late)) == 0);
    close(ends[1]);
    assert(read(ends[0], ends, 1) == 0);
    let_the_launcher_look();
}

static const struct named_case CASES[] = {
    {"masks-of-waits", masks_of_waits}, {"blocked-segv", blocked_segv}, {"segv-is-pending", segv_is_pending},
    {"disarmed-stack", disarmed_stack}, {"long-instruction", long_instruction}, {"empty-mask", empty_mask},
    {"tiles-in-thread", tiles_in_thread}, {"no-keys", no_keys}, {"no-time-stamps", no_time_stamps},
    {"patched-through-proc", patched_through_proc}, {"dropped-page", dropped_page}, {"rewritten-file", rewritten_file},
    {"rewritten-by-child", rewritten_by_child}, {"rewritten-by-parent", rewritten_by_parent},
    {"shared-segment", shared_segment}, {"exec-gain", exec_gain}, {"is-denied-exec-gain", is_denied_exec_gain},
    {"address-limit", address_limit}, {"is-limited", is_limited}, {"filters", filters}, {"is-filtered", is_filtered},
    {"refused-namespace", refused_namespace}, {"deleted-self", deleted_self}, {"nothing", nothing},
    {"strict-mode", strict_mode}, {"no-file-size", no_file_size}, {"sharers", sharers}, {}};

int main(int count, char **arguments) { return run_cases(CASES, arguments); }
