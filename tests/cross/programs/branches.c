/* Shows what chained jumps, the inline jump cache and settling BTI while translating could break. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#ifdef __aarch64__
#define LOAD_RESULT(number) (0xd2800000 | (number) << 5)
#define RETURN 0xd65f03c0
#define JUMP_BY_4096 0x14000400
#elif defined __arm__
#define LOAD_RESULT(number) (0xe3a00000 | (number))
#define RETURN 0xe12fff1e
#define JUMP_BY_4096 0xea0003fe
#elif defined __powerpc64__
#define LOAD_RESULT(number) (0x38600000 | (number))
#define RETURN 0x4e800020
#define JUMP_BY_4096 0x48001000
#elif defined __s390x__
#define LOAD_RESULT(number) (0xa7290000 | (number))
#define RETURN 0x07fe0700
#define JUMP_BY_4096 0xa7f40800
#elif defined __loongarch__
#define LOAD_RESULT(number) (0x03800004 | (number) << 10)
#define RETURN 0x4c000020
#define JUMP_BY_4096 0x50100000
#else
#define LOAD_RESULT(number) (0x00000513 | (number) << 20)
#define RETURN 0x00008067
#define JUMP_BY_4096 0x0000106f
#endif

enum { PAGE = 4096, ALL = PROT_READ | PROT_WRITE | PROT_EXEC, THREADS = 3 };

static sigjmp_buf escape;
static volatile int alarms;

static void on_fault(int signal)
{
    siglongjmp(escape, signal);
}

static void on_alarm(int signal)
{
    alarms++;
}

/* It runs the code often enough for its jumps to be chained and cached. */
static void run(void *code)
{
    int signal = sigsetjmp(escape, 1);
    long value = 0;

    for (int i = 0; !signal && i < 10; i++) {
        value = ((long (*volatile)(void))code)();
    }
    printf(" %s %ld", signal ? "signal" : "value", signal ? signal : value);
}

static void try(const char *what, uint32_t *jump, uint32_t *target)
{
    printf("%s:", what);
    run(jump);
    run(target);
    printf("\n");
}

static void write_code(uint32_t *at, uint32_t first)
{
    at[0] = first;
    at[1] = RETURN;
    __builtin___clear_cache(at, at + 2);
}

static float step(float x)
{
    return x * 0.5f + 0.25f;
}

/* Only a signal ends this loop, whose every branch is chained or cached. */
static void *spin(void *result)
{
    float (*volatile call)(float) = step, x = 1;

    for (int i = 0; i < 100 || alarms < 5; i++) {
        x = call(x);
    }
    *(float *)result = x;
    return NULL;
}

int main(void)
{
    uint32_t *jump = mmap(NULL, 2 * PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *target = jump + PAGE / 4;
    pthread_t threads[THREADS];
    float results[THREADS];

    signal(SIGSEGV, on_fault);
    signal(SIGILL, on_fault);
    signal(SIGALRM, on_alarm);
    write_code(jump, JUMP_BY_4096);
    write_code(target, LOAD_RESULT(1));
    try("first", jump, target);
    write_code(target, LOAD_RESULT(2));
    try("rewritten", jump, target);
    mprotect(target, PAGE, PROT_READ);
    try("not executable", jump, target);
    mprotect(target, PAGE, ALL);
    try("executable again", jump, target);
    munmap(target, PAGE);
    try("unmapped", jump, target);
    mmap(target, PAGE, ALL, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    write_code(target, LOAD_RESULT(3));
    try("mapped again", jump, target);
#ifdef __aarch64__
    mprotect(target, PAGE, PROT_READ | PROT_EXEC);
    try("before BTI", jump, target);
    mprotect(target, PAGE, PROT_READ | PROT_EXEC | PROT_BTI);
    try("with BTI", jump, target);
    mprotect(target, PAGE, PROT_READ | PROT_EXEC);
    try("after BTI", jump, target);
#endif
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 2000 }, { 0, 2000 } }, NULL);
    for (int i = 0; i < THREADS; i++) {
        pthread_create(threads + i, NULL, spin, results + i);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("thread: %.2f\n", results[i]);
    }
}
