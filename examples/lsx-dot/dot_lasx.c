#include <lasxintrin.h>

#include "dot.h"

int32_t dot_lasx(const int8_t *a, const int8_t *b, size_t count) {
  v8i32 sums = {0};
  size_t done = 0;
  for (; done + sizeof sums <= count; done += sizeof sums) {
    const __m256i x = __lasx_xvld(a + done, 0), y = __lasx_xvld(b + done, 0);
    const __m256i even = __lasx_xvmulwev_h_b(x, y), odd = __lasx_xvmulwod_h_b(x, y);
    sums += (v8i32)__lasx_xvaddwev_w_h(even, odd) + (v8i32)__lasx_xvaddwod_w_h(even, odd);
  }
  int32_t sum = dot_scalar(a + done, b + done, count - done);
  for (int lane = 0; lane < 8; lane++) sum += sums[lane];
  return sum;
}
