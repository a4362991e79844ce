// With `bad`, it breaks each rule of `registers`, `state` and `upper-halves` in turn. With `good`, it breaks none.
#include <fenv.h>
#include <immintrin.h>
#include <search.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <thread>

#define SEPARATE extern "C" __attribute__((noipa))

extern "C" {
using Kernel = long(long);
Kernel bad_register, bad_order_of_pops, bad_on_a_late_path, bad_stack_pointer, bad_before_a_tail_call, bad_direction,
    bad_mmx, bad_x87_control, bad_upper_halves, bad_caller_of_a_helper, good_register, good_direction, good_mmx,
    good_upper_halves, good_private_calls, good_private_calls_with_unwind_entries, good_call_for_its_own_address;
int bad_comparison(const void *, const void *);
void good_switch(void **from, void **to);
void call_and_mend(void (*)());
}

static __m128 numbers;
static volatile long sink;

SEPARATE void bad_inline_assembly() { asm volatile("not %r14"); }

SEPARATE void bad_rounding()
{
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    numbers = numbers * numbers;
}

SEPARATE void bad_rounding_through_the_c_library()
{
    fesetround(FE_DOWNWARD);
    numbers = numbers * numbers;
}

SEPARATE void good_setter() { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }

SEPARATE void bad_flushing()
{
    good_setter();
    numbers = numbers * numbers;
}

SEPARATE void good_rounding()
{
    unsigned before = _mm_getcsr();
    good_setter();
    fesetround(FE_UPWARD);
    numbers = numbers * numbers;
    fesetround(FE_TONEAREST);
    _mm_setcsr(before);
}

SEPARATE long good_dispatcher(long argument) { return bad_register(argument); }

SEPARATE __attribute__((target("avx2"))) __m256i good_wide_result(int value) { return _mm256_set1_epi32(value); }
SEPARATE __attribute__((target("avx2"))) void good_user_of_a_wide_result() { sink = good_wide_result(3)[3]; }

static void (*generate(const char *code, const char *name))()
{
    void *page = mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    fprintf(map, "%lx %zx %s\n", (long)page, strlen(code), name);
    fclose(map);
    return (void (*)())strcpy((char *)page, code);
}

#define NOT_RBX "\x48\xf7\xd3"
#define PUSH_RBX "\x53"
#define POP_RBX "\x5b"
#define RET "\xc3"

static jmp_buf landing;
static sigjmp_buf landing_from_a_handler;

SEPARATE void descend(long depth, void (*at_the_bottom)())
{
    long kept = sink + depth;
    depth ? descend(depth - 1, at_the_bottom) : at_the_bottom();
    sink = kept;
}

SEPARATE void jump_and_throw()
{
    for (volatile int depth = 0; depth < 700; depth = depth + 1) {
        if (!setjmp(landing))
            descend(depth % 5, [] { longjmp(landing, 1); });
    }
    for (int depth : {0, 3, 1, 2000}) {
        try {
            descend(depth, [] { throw 1; });
        } catch (int) {
        }
    }
}

SEPARATE void bad_after_jumps()
{
    if (!setjmp(landing))
        descend(3, [] { longjmp(landing, 1); });
    asm volatile("not %r13");
}

SEPARATE void take_signals()
{
    static char stack[1 << 16];
    static volatile int ticks;
    stack_t other = {stack, 0, sizeof stack};
    sigaltstack(&other, nullptr);
    struct sigaction action = {};
    action.sa_flags = SA_ONSTACK;
    action.sa_handler = [](int number) {
        good_rounding();
        ticks = ticks + 1;
        if (number == SIGUSR1)
            siglongjmp(landing_from_a_handler, 1);
    };
    sigaction(SIGALRM, &action, nullptr);
    sigaction(SIGUSR1, &action, nullptr);
    itimerval often = {{0, 200}, {0, 200}}, never = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    while (ticks < 100)
        descend(2, [] { good_rounding(), good_mmx(0), good_direction(0), good_upper_halves(0); });
    setitimer(ITIMER_REAL, &never, nullptr);
    if (!sigsetjmp(landing_from_a_handler, 1))
        descend(3, [] { raise(SIGUSR1); });
}

SEPARATE void run_coroutines()
{
    static ucontext_t outer, inner;
    static char stack[1 << 16];
    getcontext(&inner);
    inner.uc_stack = {stack, 0, sizeof stack};
    inner.uc_link = &outer;
    makecontext(&inner, [] { for (int i = 0; i < 9; i++) descend(i, [] { swapcontext(&inner, &outer); }); }, 0);
    for (int i = 0; i < 10; i++)
        descend(i % 3, [] { swapcontext(&outer, &inner); });

    alignas(16) static void *words[4096];
    static void *here, *there = &words[4000];
    words[4006] = (void *)+[] { for (;;) descend(sink % 3 & 3, [] { good_switch(&there, &here); }); };
    for (int i = 0; i < 1000; i++)
        descend(i % 4, [] { good_switch(&here, &there); });
}

static int behave()
{
    for (Kernel *kernel : {good_register, good_direction, good_mmx, good_upper_halves, good_call_for_its_own_address,
                           good_private_calls_with_unwind_entries})
        kernel(7);
    for (int i = 0; i < 3; i++)
        if (good_private_calls(0) != 1)
            return 1;
    good_user_of_a_wide_result();
    generate(PUSH_RBX NOT_RBX POP_RBX RET, "good_generated")();
    descend(5000, [] {});
    jump_and_throw();
    take_signals();
    run_coroutines();
    std::thread([] { good_setter(); }).join();
    good_setter();
    return 0;
}

#define PLANT(name, ...) (printf("[ RUN      ] %s\n", name), fflush(stdout), call_and_mend([] { __VA_ARGS__, sink = 0; }))

int main(int, char **arguments)
{
    if (!strcmp(arguments[1], "good"))
        return behave();
    PLANT("Dispatch.Register", good_dispatcher(7));
    PLANT("Again", bad_register(8));
    PLANT("Pops", bad_order_of_pops(0));
    PLANT("Late", [] { for (volatile int i = 0; i < 50001; i = i + 1) bad_on_a_late_path(i); }());
    PLANT("Tail", bad_before_a_tail_call((long)"text"));
    PLANT("Helper", bad_caller_of_a_helper(0));
    PLANT("Inline", bad_inline_assembly());
    PLANT("Jumps", bad_after_jumps());
    PLANT("Generated", generate(NOT_RBX RET, "bad_generated")());
    // The C library's call goes unwatched for the first function, and must not stay so for the second.
    static void *tree;
    tsearch(&tree, &tree, bad_comparison);
    tfind(&tree, &tree, [](const void *, const void *) { return 0; });
    PLANT("Callback", tfind(&tree, &tree, bad_comparison));
    PLANT("Direction", bad_direction(0));
    PLANT("Mmx", [] { for (volatile int i = 0; i < 100000; i = i + 1) bad_mmx(0); }());
    PLANT("X87", bad_x87_control(0));
    PLANT("Rounding", bad_rounding());
    PLANT("Library", bad_rounding_through_the_c_library());
    PLANT("Flushing", bad_flushing());
    PLANT("Upper", bad_upper_halves(0));
    call_and_mend((void (*)())bad_stack_pointer);
}
