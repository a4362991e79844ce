/*
 * Fused products of singles, for the guests that clear their float flags before each instruction.
 *
 * QEMU uses the host's floats only once inexact is set, so never for those guests. A double holds the exact product of two
 * singles, so here the error of the sum can be computed, and with it the flag. A file of helpers includes this after softfloat.h.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include <float.h>
#include <math.h>
#include "fpu/softfloat-helpers.h"
#include "hooks.h"

/* The bits of a double that a single lacks, and their value halfway between two singles. */
enum { BEYOND_SINGLE = (1 << 29) - 1, HALFWAY_BETWEEN_SINGLES = 1 << 28 };

typedef union {
    float32 bits;
    float value;
} HostSingle;

typedef union {
    double value;
    uint64_t bits;
} HostDouble;

static inline double widened(float32 bits, bool is_negated)
{
    return (HostSingle){ is_negated ? float32_chs(bits) : bits }.value;
}

static inline float32 fast_fused_single(float32 a, float32 b, float32 c, int flags, float_status *status)
{
    bool is_usual = fast_branches && get_float_rounding_mode(status) == float_round_nearest_even &&
                    float32_is_zero_or_normal(a) && float32_is_zero_or_normal(b) && float32_is_zero_or_normal(c);
    if (!is_usual) {
        return float32_muladd(a, b, c, flags, status);
    }
    double product = widened(a, flags & float_muladd_negate_product) * widened(b, false);
    double addend = widened(c, flags & float_muladd_negate_c);
    HostDouble sum = { product + addend };
    /* Knuth's error of a sum, which is exact. */
    double added = sum.value - product;
    double error = (product - (sum.value - added)) + (addend - added);
    HostSingle result = { .value = sum.value };

    /* Rounding twice can go wrong only if the double lies halfway. */
    bool is_doubtful = (sum.bits & BEYOND_SINGLE) == HALFWAY_BETWEEN_SINGLES && error != 0;
    if (is_doubtful || fabsf(result.value) <= FLT_MIN || fabsf(result.value) > FLT_MAX) {
        return float32_muladd(a, b, c, flags, status);
    }
    if (error != 0 || result.value != sum.value) {
        float_raise(float_flag_inexact, status);
    }
    return flags & float_muladd_negate_result ? float32_chs(result.bits) : result.bits;
}

#define float32_muladd fast_fused_single
