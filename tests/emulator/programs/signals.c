/* Signals and faults, and the vector registers across them. It needs AVX-512. */
#include "cases.h"

#include <sys/time.h>

static sigjmp_buf back;
static char alternate[1 << 16];
static char *volatile seen_stack, *volatile seen_pc;
static siginfo_t seen;
static unsigned char *pages;
static const int ones[16] = {[0 ... 15] = 1};

static void leave(int number, siginfo_t *info, ucontext_t *context)
{
    seen = *info;
    seen_stack = __builtin_frame_address(0);
    seen_pc = (char *)context->uc_mcontext.gregs[REG_RIP];
    siglongjmp(back, number);
}

#define RAISES(number, action)                                                             \
    do {                                                                                   \
        sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL);    \
        handle(number, leave, SA_ONSTACK);                                                 \
        if (!sigsetjmp(back, 1)) {                                                         \
            action;                                                                        \
            abort();                                                                       \
        }                                                                                  \
    } while (0)

static void probe(void)
{
    extern char lacking[];
    RAISES(SIGILL, __asm__ volatile("lacking: vpdpbssd %xmm2, %xmm1, %xmm0"));
    assert(seen_pc == lacking && seen.si_addr == lacking && (size_t)(seen_stack - alternate) < sizeof alternate);
}

static int recurse(volatile int depth) { return depth < 0 ? 0 : recurse(depth + 1) + depth; }
static void overflow(void) { RAISES(SIGSEGV, recurse(0)); }

static void not_executable(void)
{
    pages = new_pages(1, READ_WRITE);
    RAISES(SIGSEGV, call(pages));
    assert(seen_pc == (char *)pages && seen.si_code == SEGV_ACCERR);
}

static void misaligned(void)
{
    pages = new_pages(1, READ_WRITE);
    RAISES(SIGSEGV, __asm__ volatile("vmovaps 32(%0), %%zmm16" : : "r"(pages)));
    assert(seen.si_code == SI_KERNEL);
}

static void division(void)
{
    volatile int zero = 0;
    RAISES(SIGFPE, zero = 7 / zero);
    assert(seen.si_code == FPE_INTDIV && seen.si_addr == seen_pc);
}

static void open_second_page(void)
{
    __asm__ volatile("vpternlogd $255, %zmm1, %zmm1, %zmm1; kxorw %k1, %k1, %k1");
    mprotect(pages + PAGE, PAGE, READ_WRITE);
}

static void resume(void)
{
    int sums[16];
    pages = new_pages(2, READ_WRITE);
    memcpy(pages + PAGE - 32, ones, sizeof ones);
    handle(SIGSEGV, open_second_page, 0);
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    __asm__ volatile(
        "kxnorw %%k1, %%k1, %%k1; vmovups %2, %%zmm1; vpaddd (%1), %%zmm1, %%zmm1%{%%k1%}; vmovups %%zmm1, %0"
        : "=m"(sums)
        : "r"(pages + PAGE - 32), "m"(ones)
        : "xmm1", "memory");
    assert(sums[0] == 2 && sums[15] == 2);
}

/* The loader binds this function now, between XSAVEC and XRSTOR. */
static void lazy_binding(void)
{
    int kept[16];
    __asm__ volatile("vmovups %1, %%zmm3; sub $128, %%rsp; call getppid@PLT; add $128, %%rsp; vmovups %%zmm3, (%0)"
                     :
                     : "b"(kept), "m"(ones)
                     : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "xmm3", "memory");
    assert(kept[0] == 1 && kept[15] == 1);
}

static volatile int ticks;
static void tick(void) { ticks++; }

static void set_timer(int microseconds)
{
    setitimer(ITIMER_REAL, &(struct itimerval){{0, microseconds}, {0, microseconds}}, NULL);
}

static void interrupted_calls(void)
{
    handle(SIGALRM, tick, SA_RESTART);
    set_timer(5000);
    while (ticks < 3) {}
    assert(sleep(100) > 0);
    pid_t child = fork();
    if (!child)
        _exit(usleep(50000) + 7);
    assert(status_of(child) == 7);
    set_timer(0);
}

static void *sleep_long(void *unused)
{
    sleep(1000);
    return unused;
}

static void cancel(void)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, sleep_long, NULL);
    usleep(1000);
    assert(!pthread_cancel(thread) && !pthread_join(thread, &result) && result == PTHREAD_CANCELED);
}

static void suspend(void)
{
    sigset_t blocked, none, after;
    sigemptyset(&none);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    handle(SIGUSR1, tick, 0);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    ticks = 0;
    raise(SIGUSR1);
    assert(ticks == 0 && sigsuspend(&none) < 0 && errno == EINTR && ticks == 1);
    assert(!sigprocmask(SIG_UNBLOCK, &blocked, &after) && sigismember(&after, SIGUSR1));
}

static void bad_pointers(void)
{
    void *bad = (void *)8;
    assert(syscall(SYS_rt_sigaction, SIGUSR1, bad, NULL, 8) < 0 && errno == EFAULT);
    assert(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, bad, 8) < 0 && errno == EFAULT);
    assert(syscall(SYS_sigaltstack, bad, NULL) < 0 && errno == EFAULT);
    assert(syscall(SYS_open, bad, O_RDONLY) < 0 && errno == EFAULT);
    assert(syscall(SYS_readlink, "/proc/self/exe", bad, 99) < 0 && errno == EFAULT);
    assert(syscall(SYS_execve, "/bin/true", bad, NULL) < 0 && errno == EFAULT);
}

static void no_room_for_frame(void)
{
    pid_t child = fork();
    if (!child) {
        sigaltstack(&(stack_t){.ss_sp = new_pages(16, PROT_NONE), .ss_size = 16 * PAGE}, NULL);
        handle(SIGUSR1, tick, SA_ONSTACK);
        signal(SIGSEGV, SIG_DFL);
        _exit(raise(SIGUSR1));
    }
    assert(status_of(child) == 128 + SIGSEGV);
}

int main(int count, char **arguments)
{
    return run_cases((struct named_case[]){
        {"probe", probe}, {"overflow", overflow}, {"not-executable", not_executable}, {"misaligned", misaligned},
        {"division", division}, {"resume", resume}, {"lazy-binding", lazy_binding},
        {"interrupted-calls", interrupted_calls}, {"cancel", cancel}, {"suspend", suspend},
        {"bad-pointers", bad_pointers}, {"no-room-for-frame", no_room_for_frame}, {}}, arguments);
}
