/* Do scalar or AVX2 work, and print the seconds that it took. */
#include <immintrin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SORTED = 1000000, VECTORS = 512, PASSES = 40000 };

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

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int count, char **arguments)
{
    double start = now();
    if (count > 1 && strcmp(arguments[1], "avx2") == 0)
        multiply_bytes();
    else
        sort_numbers();
    printf("%f\n", now() - start);
}
