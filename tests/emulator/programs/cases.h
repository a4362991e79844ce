/* A program that is a list of cases. Each argument names one to run, and is printed if it held. */
#define _GNU_SOURCE
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, READ_WRITE = PROT_READ | PROT_WRITE, EVERYTHING = READ_WRITE | PROT_EXEC };

struct named_case {
    const char *name;
    void (*run)(void);
};

static inline int run_cases(const struct named_case *cases, char **arguments)
{
    setvbuf(stdout, NULL, _IONBF, 0);
    for (arguments++; *arguments; arguments++) {
        const struct named_case *one = cases;
        while (strcmp(one->name, *arguments))
            assert((++one)->name);
        one->run();
        puts(one->name);
    }
    return 0;
}

static inline void handle(int number, void *handler, int flags)
{
    assert(sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, NULL) == 0);
}

static inline unsigned char *new_pages(int count, int access)
{
    return mmap(NULL, count * PAGE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static inline int status_of(pid_t child)
{
    int status;
    assert(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

#define IN_CHILD(action)  \
    ({                    \
        pid_t child = fork(); \
        if (!child) {     \
            action;       \
            _exit(0);     \
        }                 \
        status_of(child); \
    })

/* Writes a function that returns `value`, and returns its size. */
static inline int write_function(unsigned char *code, int value)
{
    enum { MOV_EAX = 0xb8, RET = 0xc3 };
    code[0] = MOV_EAX;
    memcpy(code + 1, &value, sizeof value);
    code[5] = RET;
    return 6;
}

static inline int call(void *code)
{
    __asm__ volatile("" ::: "memory");
    return ((int (*)(void))code)();
}
