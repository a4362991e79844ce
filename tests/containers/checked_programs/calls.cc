// With `bad`, it breaks each rule of `registers`, `state` and `upper-halves` in turn. With `good`, it breaks none.
#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <thread>

#define SEPARATE extern "C" __attribute__((noipa))
#define PLANT(name, ...) (printf("[ RUN      ] %s\n", name), fflush(stdout), call_and_mend([] { __VA_ARGS__, sink = 0; }))

extern "C" {
using Kernel = long(long);
Kernel bad_register, bad_float_register, bad_order_of_restores, bad_on_a_late_path, bad_stack_pointer, bad_before_a_tail_call,
    bad_rounding, bad_flushing, bad_streaming, bad_caller_of_a_helper, good_register, good_float_register, good_streaming,
    good_private_calls, harmless;
extern char clobbering_code[], careful_code[], end_of_code[];
void call_and_mend(void (*)());
}

static float numbers __attribute__((vector_size(16)));
static volatile long sink;

SEPARATE void good_setter(int mode) { sink = fesetround(mode); }

SEPARATE void bad_rounding_through_the_c_library()
{
    good_setter(FE_DOWNWARD);
    numbers = numbers * numbers;
}

SEPARATE void good_rounding()
{
    int before = fegetround();
    good_setter(FE_UPWARD);
    numbers = numbers * numbers;
    good_setter(before);
}

SEPARATE void good_dispatcher(Kernel *kernel, long times)
{
    for (volatile long i = 0; i < times; i = i + 1)
        kernel(i + 7);
}

static Kernel *generate(const char *code, const char *end, const char *name)
{
    char *page = (char *)mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    fprintf(map, "%lx %tx %s\n", (long)page, end - code, name);
    fclose(map);
    memcpy(page, code, end - code);
    __builtin___clear_cache(page, page + (end - code));
    return (Kernel *)page;
}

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
        descend(depth % 5, [] {});
    }
    for (int depth : {0, 3, 1, 2000}) {
        try {
            descend(depth, [] { throw 1; });
        } catch (int) {
        }
    }
    int values[500] = {};
    if (!setjmp(landing))
        qsort(values, 500, sizeof *values, [](const void *, const void *) -> int { longjmp(landing, 1); });
    qsort(values, 500, sizeof *values, [](const void *, const void *) { return 0; });
}

constexpr size_t SIGNAL_STACK = 1 << 16;

SEPARATE void take_signals(char *stack, void (*work)())
{
    static volatile int ticks;
    ticks = 0;
    stack_t other = {stack, 0, SIGNAL_STACK};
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
    itimerval often = {{0, 500}, {0, 500}}, never = {};
    setitimer(ITIMER_REAL, &often, nullptr);
    while (ticks < 100)
        descend(2, work);
    setitimer(ITIMER_REAL, &never, nullptr);
    if (!sigsetjmp(landing_from_a_handler, 1))
        descend(3, [] { raise(SIGUSR1); });
}

// Their stacks are neighbours, and they resume in no fixed order.
SEPARATE void run_coroutines()
{
    static ucontext_t contexts[4];
    static char stacks[3][1 << 15];
    static int running = 3, turns;
    static auto yield = [] {
        int before = running;
        running = ++turns > 2000 ? 3 : rand() % 4;
        swapcontext(&contexts[before], &contexts[running]);
    };
    for (int i = 0; i < 3; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = {stacks[i], 0, sizeof *stacks};
        makecontext(&contexts[i], [] { for (;;) descend(rand() % 4, yield); }, 0);
    }
    while (turns <= 2000)
        descend(rand() % 3, yield);
}

// One call reaches both its own function and a leaf, which comes to be trusted. Two blocks end with that call.
struct Node {
    long (*evaluate)(const Node *);
    const Node *next;
};

SEPARATE long good_leaf(const Node *) { return 1; }

SEPARATE long good_branch(const Node *node)
{
    if (node->next->next)
        sink = 0;
    return node->next->evaluate(node->next) * sink;
}

SEPARATE void walk_trees()
{
    const Node leaf = {good_leaf}, low = {good_branch, &leaf}, middle = {good_branch, &low}, high = {good_branch, &middle};
    const Node root = {good_branch, &high};
    for (int i = 0; i < 300; i++)
        good_branch(&root);
}

#ifdef __x86_64__
#include "amd64.h"
#endif

static void behave()
{
    for (Kernel *kernel : {harmless, good_register, good_private_calls})
        good_dispatcher(kernel, 200);
#ifdef __x86_64__
    behave_on_x86();
#else
    good_dispatcher(good_float_register, 200);
#endif
#ifdef SME
    good_streaming(0);
#endif
    generate(careful_code, end_of_code, "good_generated")(0);
    descend(20000, [] {});
    walk_trees();
    jump_and_throw();
    char stack[SIGNAL_STACK];
    take_signals(stack, [] { good_rounding(), good_private_calls(0); });
    run_coroutines();
    std::thread([] { good_setter(FE_UPWARD); }).join();
    good_setter(FE_UPWARD);
}

static void misbehave()
{
    PLANT("Dispatch.Register", good_dispatcher(harmless, 200), good_dispatcher(bad_register, 1));
    PLANT("Again", bad_register(8));
    PLANT("Restores", bad_order_of_restores(0));
    PLANT("Late", [] { for (volatile int i = 0; i < 50001; i = i + 1) bad_on_a_late_path(i); }());
    PLANT("Tail", jump_and_throw(), bad_before_a_tail_call((long)"text"));
    PLANT("Helper", bad_caller_of_a_helper(0));
    PLANT("Generated", generate(clobbering_code, careful_code, "bad_generated")(0));
    PLANT("Rounding", bad_rounding(0));
    PLANT("Library", bad_rounding_through_the_c_library());
#ifdef __x86_64__
    misbehave_on_x86();
#else
    PLANT("Float", bad_float_register(7));
#endif
#ifndef __riscv
    PLANT("Flushing", bad_flushing(0));
#endif
#ifdef SME
    PLANT("Streaming", bad_streaming(0));
#endif
    call_and_mend((void (*)())bad_stack_pointer);
}

int main(int, char **arguments) { strcmp(arguments[1], "good") ? misbehave() : behave(); }
