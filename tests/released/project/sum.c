#include <immintrin.h>

static volatile int seed = 1;

__attribute__((target("avx2"))) static int sum_avx2(void) {
    __m256i total = _mm256_setzero_si256();
    for (int i = 0; i < 100; i++) total = _mm256_add_epi32(total, _mm256_set1_epi32(seed));
    return _mm256_extract_epi32(total, 7);
}

__attribute__((target("avx512f"))) static int sum_avx512(void) {
    __m512i total = _mm512_setzero_si512();
    for (int i = 0; i < 100; i++) total = _mm512_add_epi32(total, _mm512_set1_epi32(seed));
    return _mm512_reduce_add_epi32(total) / 16;
}

int main(void) { return (__builtin_cpu_supports("avx512f") ? sum_avx512() : sum_avx2()) != 100; }
