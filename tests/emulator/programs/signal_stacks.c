/* Alternate signal stacks that are too small for the registers of a chip with AVX-512 and AMX. */
#include "cases.h"

#include <sys/auxv.h>

#include "amx.h"

/* The values of MINSIGSTKSZ and SIGSTKSZ that programs were compiled with before glibc 2.34. */
enum { OLD_LEAST_SIZE = 2048, OLD_USUAL_SIZE = 8192 };

/* The memory below the stack is writable, so only the kernel's own check can notice an overflow. */
static int use_stack(size_t size)
{
    static char memory[128 << 10];
    return sigaltstack(&(stack_t){.ss_sp = memory + sizeof memory - size, .ss_size = size}, NULL);
}

static void do_nothing(void) {}

static int status_after_signal_on(size_t size)
{
    pid_t child = fork();
    if (child)
        return status_of(child);
    assert(use_stack(size) == 0);
    handle(SIGUSR1, do_nothing, SA_ONSTACK);
    _exit(raise(SIGUSR1));
}

static void frame_does_not_fit(void)
{
    assert(status_after_signal_on(OLD_LEAST_SIZE) == 128 + SIGSEGV);
    assert(status_after_signal_on(OLD_USUAL_SIZE) == 0);
}

static void amx_is_refused(void)
{
    assert(use_stack(OLD_USUAL_SIZE) == 0);
    assert(ask_for_amx() == -1 && errno == ENOSPC);
}

static void stack_is_refused(void)
{
    assert(use_stack(getauxval(AT_MINSIGSTKSZ) + PAGE) == 0 && ask_for_amx() == 0);
    assert(use_stack(OLD_USUAL_SIZE) == -1 && errno == ENOMEM);
}

int main(int count, char **arguments)
{
    return run_cases((struct named_case[]){{"frame-does-not-fit", frame_does_not_fit},
                                           {"amx-is-refused", amx_is_refused},
                                           {"stack-is-refused", stack_is_refused},
                                           {}},
                     arguments);
}
