/* Do the work that the first argument names: scalar, avx2, or threads with the number of threads that share it. */
#include <immintrin.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "timing.h"

enum { SORTED = 1000000, VECTORS = 512, PASSES = 40000, SHARES = 2, STEPS = 100000000 };

static volatile int result;

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void sort_numbers(void)
{
    static int numbers[SORTED];
    for (int i = 0; i < SORTED; i++)
        numbers[i] = rand();
    qsort(numbers, SORTED, sizeof *numbers, compare);
    result = numbers[0];
}

/* The inner loop of an int8 matrix product. */
__attribute__((target("avx2"))) static void multiply_bytes(void)
{
    static __m256i rows[VECTORS];
    __m256i sum = _mm256_setzero_si256();
    memset(rows, rand(), sizeof rows);
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < VECTORS; i++) {
            __m256i pairs = _mm256_maddubs_epi16(rows[i], _mm256_set1_epi8(pass));
            sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
        }
    }
    result = _mm256_extract_epi32(sum, 0);
}

static void *do_shares(void *shares)
{
    unsigned long state = 1;
    for (long step = 0; step < STEPS * (long)shares; step++)
        state = state * 6364136223846793005 + (state >> 33) + 1;
    result = state;
    return NULL;
}

static void share_among(long threads)
{
    pthread_t started[SHARES];
    for (int i = 0; i < threads; i++)
        pthread_create(&started[i], NULL, do_shares, (void *)(SHARES / threads));
    for (int i = 0; i < threads; i++)
        pthread_join(started[i], NULL);
}

int main(int count, char **arguments)
{
    const char *work = count > 1 ? arguments[1] : "scalar";
    clockid_t clock = strcmp(work, "threads") ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_MONOTONIC;
    double start = seconds_on(clock);
    if (!strcmp(work, "threads"))
        share_among(count > 2 && atoi(arguments[2]) > 1 ? SHARES : 1);
    else if (!strcmp(work, "avx2"))
        multiply_bytes();
    else
        sort_numbers();
    printf("%s %f\n", work, seconds_on(clock) - start);
}
