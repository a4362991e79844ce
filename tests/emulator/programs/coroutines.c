/* Coroutines that take turns on one stack, which they copy away and back, as greenlet and libaco do. */
#include "cases.h"

#include <ucontext.h>

enum { COROUTINES = 50, TURNS = 6, STACK_SIZE = 8192 };

static _Alignas(16) char stack[STACK_SIZE];
static struct coroutine {
    ucontext_t context;
    char saved[STACK_SIZE];
} coroutines[COROUTINES];
static char copiers_stack[STACK_SIZE];
static ucontext_t first, copier;
static int current, is_clobbering;
static long total;

static void keep(long *value) { __asm__ volatile("" : "+r"(*value)); }

__asm__(".text; clobber: test %edi, %edi; jz 1f; not %r15; 1: ret");
void clobber(int is_wanted);

/* It is entered anew each time, on a stack of its own, and never returns. */
static void copy_and_go_on(void)
{
    memcpy(coroutines[current].saved, stack, STACK_SIZE);
    current = (current + 7) % COROUTINES;
    memcpy(stack, coroutines[current].saved, STACK_SIZE);
    setcontext(&coroutines[current].context);
}

static void prepare(ucontext_t *context, char *its_stack, void (*function)(void))
{
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = its_stack, .ss_size = STACK_SIZE};
    context->uc_link = &first;
    makecontext(context, function, 0);
}

/* Each level has a value of its own in a callee-saved register. */
__attribute__((noinline)) static void take_turn(long own, int depth)
{
    keep(&own);
    if (depth) {
        take_turn(own * 3, depth - 1);
    } else {
        prepare(&copier, copiers_stack, copy_and_go_on);
        swapcontext(&coroutines[current].context, &copier);
    }
    total += own;
}

static void run(void)
{
    for (long turn = 0, own = current + 1; turn < TURNS; turn++) {
        take_turn(own + 100 * turn, (own + turn) % 3);
        clobber(is_clobbering && turn == TURNS - 2 && own == 1);
    }
}

static void take_turns(void)
{
    for (int index = COROUTINES - 1; index >= 0; index--) {
        prepare(&coroutines[index].context, stack, run);
        memcpy(coroutines[index].saved, stack, STACK_SIZE);
    }
    swapcontext(&first, &coroutines[0].context);
    assert(total > COROUTINES * TURNS * 100);
}

static void take_turns_and_clobber(void)
{
    is_clobbering = 1;
    take_turns();
}

int main(int count, char **arguments)
{
    return run_cases((struct named_case[]){{"good", take_turns}, {"bad", take_turns_and_clobber}, {}}, arguments);
}
