/* Change the rounding mode, restore the initial SSE state as Linux does for a new program, and print MXCSR. */
#include <immintrin.h>
#include <stdint.h>
#include <stdio.h>

enum { SSE_STATE = 2 };

static struct {
    uint8_t legacy[512];
    uint64_t in_use, layout, reserved[6];
} initial __attribute__((aligned(64))) = {.layout = 1ull << 63 | SSE_STATE};

int main(void)
{
    _MM_SET_ROUNDING_MODE(_MM_ROUND_TOWARD_ZERO);
    _xrstor(&initial, SSE_STATE);
    return printf("%#x\n", _mm_getcsr()) < 0;
}
