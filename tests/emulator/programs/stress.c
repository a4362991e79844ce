/* Threads, a fast timer, forks and rewritten code, all at once. It prints the counts that an emulator must give. */
#include "cases.h"

#include <stdatomic.h>
#include <sys/time.h>

enum { THREADS = 4, LAPS = 12, ROUNDS = 3000 };

static atomic_long ticks, faults;
static unsigned char *shared_code;
static const int ones[16] = {[0 ... 15] = 1};
static __thread unsigned char *closed_page;

static void tick(void)
{
    __asm__ volatile("vpternlogq $255, %zmm1, %zmm1, %zmm1; vpxord %zmm20, %zmm20, %zmm20; kxorw %k1, %k1, %k1");
    ticks++;
}

static void open_page(void)
{
    mprotect(closed_page, PAGE, PROT_READ);
    faults++;
}

/* The loop has a native, an inlined and a masked instruction, and flags that live from one block to the next. */
static void add_up(void)
{
    int sums[32];
    long left = ROUNDS;
    __asm__ volatile("vpxor %%xmm1, %%xmm1, %%xmm1; vpxord %%zmm20, %%zmm20, %%zmm20; kxnorw %%k1, %%k1, %%k1\n"
                     "1: vpavgw %%ymm2, %%ymm2, %%ymm2; vpaddd %2, %%zmm1, %%zmm1; dec %0; jmp 2f\n"
                     "2: vpsubd %2, %%zmm20, %%zmm20%{%%k1%}; jnz 1b\n"
                     "vmovups %%zmm1, (%1); vmovups %%zmm20, 64(%1)"
                     : "+r"(left) : "r"(sums), "m"(ones) : "xmm1", "xmm2", "memory");
    for (int i = 0; i < 16; i++)
        assert(sums[i] == ROUNDS && sums[16 + i] == -ROUNDS);
}

/* The fault is in the middle of a block, whose two ends must each count once. */
static void fault_and_go_on(void)
{
    mprotect(closed_page, PAGE, PROT_NONE);
    __asm__ volatile("vpavgb %%ymm2, %%ymm2, %%ymm2; vpavgb (%0), %%zmm2, %%zmm2; vpavgb %%ymm2, %%ymm2, %%ymm2"
                     : : "r"(closed_page) : "xmm2", "memory");
}

/* Every thread rewrites its own function, in a page whose other functions are running. */
static void *work(void *index)
{
    unsigned char *code = shared_code + 64 * (long)index;
    closed_page = new_pages(1, PROT_NONE);
    for (int lap = 0; lap < LAPS; lap++) {
        add_up();
        fault_and_go_on();
        write_function(code, lap);
        for (int round = 0; round < 200; round++)
            assert(call(code) == lap);
        if (lap % THREADS != (long)index)
            continue;
        pid_t child = fork();
        if (!child) {
            add_up();
            lap % 2 ? raise(SIGKILL) : execl("/bin/true", "true", NULL);
        }
        assert(status_of(child) == (lap % 2 ? 128 + SIGKILL : 0));
    }
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    shared_code = new_pages(1, EVERYTHING);
    handle(SIGALRM, tick, SA_RESTART);
    handle(SIGSEGV, open_page, 0);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    for (long i = 0; i < THREADS; i++)
        pthread_create(threads + i, NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    signal(SIGALRM, SIG_IGN);
    assert(ticks > 0 && faults == THREADS * LAPS);
    long rounds = (THREADS + 1L) * LAPS * ROUNDS;
    printf("VPAVGB %d\nVPAVGW %ld\nVPSUBD %ld\nVPTERNLOGQ %ld\n", 3 * THREADS * LAPS, rounds, rounds, ticks);
}
