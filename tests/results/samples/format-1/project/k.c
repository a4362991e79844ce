#include <immintrin.h>
#define KERNEL(set) __attribute__((target(set), noipa))
KERNEL("avx2") void add_avx2(__m256i *p, int tail) {
  p[0] = _mm256_add_epi32(p[1], p[2]);
  if (tail) p[3] = _mm256_slli_epi32(_mm256_sub_epi32(p[4], p[5]), 3);
}
KERNEL("avx512f") void add_avx512(__m512i *p) { p[0] = _mm512_add_epi32(p[1], p[2]); }
KERNEL("avx512f") void dead_avx512(__m512i *p) { p[0] = _mm512_sub_epi32(p[1], p[2]); }
KERNEL("avx2") void spare_avx2(__m256i *p) { p[0] = _mm256_sub_epi32(p[1], p[2]); }
KERNEL("fma4") void dot_fma4(__m128 *p) { __asm__ volatile("vfmaddps %xmm0, %xmm1, %xmm2, %xmm3"); }
