/* Scalar instructions that the translator answers itself, or rewrites. */
#include "cases.h"

enum { THREADS = 4, ROUNDS = 50000 };

static long total;

static void *add_many(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        long limit = -1;
        __asm__ volatile("cmpnlexadd %2, %0, %1" : "+r"(limit), "+m"(total) : "r"(1L));
    }
    return unused;
}

static void compare_and_add(void)
{
    int value = 5, compared = 5, is_zero;
    __asm__ volatile("cmpbxadd %3, %0, %1" : "+r"(compared), "+m"(value), "=@ccz"(is_zero) : "r"(2));
    assert(value == 5 && is_zero);
    compared = 6;
    __asm__ volatile("cmpbxadd %3, %0, %1" : "+r"(compared), "+m"(value), "=@ccz"(is_zero) : "r"(2));
    assert(value == 7 && compared == 5 && !is_zero);

    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(threads + i, NULL, add_many, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert(total == THREADS * ROUNDS);
}

static void direct_stores(void)
{
    static _Alignas(64) long line[8];
    long source[8] = {1, [7] = 8};
    __asm__ volatile("movdir64b %1, %0" : : "r"(line), "m"(source) : "memory");
    __asm__ volatile("movdiri %1, %0" : "=m"(line[1]) : "r"(-2L));
    assert(line[0] == 1 && line[1] == -2 && line[7] == 8);
}

static void short_wait(void) { __asm__ volatile("serialize; tpause %%ecx" : : "a"(0), "c"(0), "d"(0) : "cc"); }

/* A chip without LZCNT takes it for BSR. */
static void bit_scan(void)
{
    static int operand = 16;
    int result;
    __asm__ volatile("lzcnt %1, %0" : "=r"(result) : "m"(operand));
    assert(result == 4);
}

int main(int count, char **arguments)
{
    return run_cases((struct named_case[]){
        {"compare-and-add", compare_and_add}, {"direct-stores", direct_stores}, {"short-wait", short_wait},
        {"bit-scan", bit_scan}, {}}, arguments);
}
