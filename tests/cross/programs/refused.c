/* Reads lines of an instruction word and its name, and says of each whether the chip refuses it. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { ROOM = 32 };

static sigjmp_buf landing;
static char *code;
static volatile int was_refused;

/* What follows the word is illegal too, so there is always a signal. */
static void on_signal(int signal, siginfo_t *info, void *context)
{
#ifdef __loongarch__
    void *place = (void *)((ucontext_t *)context)->uc_mcontext.__pc;
#else
    void *place = info->si_addr;
#endif
    was_refused = signal == SIGILL && place == code;
    siglongjmp(landing, 1);
}

int main(void)
{
    static unsigned long long word;
    static char name[64];
    const int signals[] = { SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGTRAP };

    code = mmap(NULL, ROOM, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
        sigaction(signals[i], &(struct sigaction){ .sa_sigaction = on_signal, .sa_flags = SA_SIGINFO }, NULL);
    while (scanf("%llx %63s", &word, name) == 2) {
        memset(code, 0, ROOM);
        for (size_t i = 0; i < sizeof(word); i++)
            code[i] = word >> 8 * i;
        __builtin___clear_cache(code, code + ROOM);
        if (!sigsetjmp(landing, 1))
            ((void (*)(void))code)();
        printf("%s %s %llx\n", was_refused ? "refused" : "ran", name, word);
    }
}
