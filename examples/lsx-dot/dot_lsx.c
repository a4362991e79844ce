#include <lsxintrin.h>

#include "dot.h"

int32_t dot_lsx(const int8_t *a, const int8_t *b, size_t count) {
  __m128i sums = __lsx_vldi(0);
  size_t done = 0;
  for (; done + sizeof sums <= count; done += sizeof sums) {
    const __m128i x = __lsx_vld(a + done, 0), y = __lsx_vld(b + done, 0);
    /* Two products of -128 would overflow 16 bits, so each is widened before it is added. */
    const __m128i even = __lsx_vmulwev_h_b(x, y), odd = __lsx_vmulwod_h_b(x, y);
    sums = __lsx_vadd_w(sums, __lsx_vadd_w(__lsx_vhaddw_w_h(even, even), __lsx_vhaddw_w_h(odd, odd)));
  }
  const v4i32 lanes = (v4i32)sums;
  return lanes[0] + lanes[1] + lanes[2] + lanes[3] + dot_scalar(a + done, b + done, count - done);
}
