/* Faults that end a process, and faults that only look as if they did. */
#include "cases.h"

static sigjmp_buf back;
static _Alignas(64) char buffer[128];

static void null(void) { __asm__ volatile("addl $1, 24" ::: "memory"); }
static void wild_jump(void) { call((void *)0x1234); }
static void misaligned_sse(void) { __asm__ volatile("addps 4(%0), %%xmm0" : : "r"(buffer) : "xmm0"); }
static void misaligned_avx(void) { __asm__ volatile("vmovdqa %%ymm0, 16(%0)" : : "r"(buffer) : "memory"); }
static void misaligned_avx512(void) { __asm__ volatile("vmovaps 32(%0), %%zmm0" : : "r"(buffer) : "xmm0"); }
static void illegal(void) { __asm__ volatile("vpdpbssd %xmm2, %xmm1, %xmm0"); }

static void exit_2(void) { _exit(2); }
static void exit_0(void) { _exit(0); }
static void jump_back(void) { siglongjmp(back, 1); }
static void step_over(int number, siginfo_t *info, ucontext_t *context) { context->uc_mcontext.gregs[REG_RIP] += 5; }

static void meet_illegal_with(void *handler, int flags)
{
    handle(SIGILL, handler, flags);
    if (!sigsetjmp(back, 0))
        illegal();
}

static void handler_exits(void) { meet_illegal_with(exit_2, 0); }
static void handler_aborts(void) { meet_illegal_with(abort, 0); }
static void handler_succeeds(void) { meet_illegal_with(exit_0, 0); }
static void jumps_back(void) { meet_illegal_with(jump_back, SA_NODEFER); }
static void steps_over(void) { meet_illegal_with(step_over, 0); }
static void forked_probe(void)
{
    pid_t child = fork();
    if (!child)
        handler_exits();
    assert(status_of(child) == 2);
}

static void fail(void) { exit(1); }

int main(int count, char **arguments)
{
    return run_cases((struct named_case[]){{"null", null},
                                           {"wild-jump", wild_jump},
                                           {"misaligned-sse", misaligned_sse},
                                           {"misaligned-avx", misaligned_avx},
                                           {"misaligned-avx512", misaligned_avx512},
                                           {"illegal", illegal},
                                           {"handler-exits", handler_exits},
                                           {"handler-aborts", handler_aborts},
                                           {"handler-succeeds", handler_succeeds},
                                           {"jumps-back", jumps_back},
                                           {"steps-over", steps_over},
                                           {"forked-probe", forked_probe},
                                           {"fail", fail},
                                           {"abort", abort},
                                           {}},
                     arguments);
}
