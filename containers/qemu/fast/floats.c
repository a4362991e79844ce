/*
 * Actions on float lanes. Halves are computed as singles. guards.c checks the results.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

#define FLOATS(singles, doubles) { NO_OPCODE, NO_OPCODE, singles, doubles }

/* Adding an integer of less than 51 bits to the bits of 1.5 * 2^52 adds it to that number. */
static const uint64_t MAGIC = 0x4338000000000000;

static Opcode opcode_of(Path *path)
{
    return path->op->action->opcodes[ctz32(path->op->lane)];
}

static void unary(Path *path)
{
    op2(opcode_of(path), R, N);
}

static void binary(Path *path)
{
    op3(opcode_of(path), R, N, M);
}

static void fused(Path *path)
{
    copy(R, A);
    binary(path);
}

static void difference(Path *path)
{
    binary(path);
    op3(VPAND, R, R, constant_lanes(path->op->lane, sign_bit(path->op->lane) - 1));
}

/* Of two zeros the host takes the second, so both orders are combined. */
static void float_extreme(Path *path)
{
    binary(path);
    op3(opcode_of(path), T0, M, N);
    op3(path->op->action == &FLOAT_MAXIMUM ? VPAND : VPOR, R, R, T0);
}

static void compare(Path *path)
{
    compare_floats(path->op->lane, R, N, M, path->op->action->relation);
}

/* Each byte of `detail`, from the lowest, is the top byte of a 32-bit result: for less, equal and greater. */
static void order(Path *path)
{
    int lane = path->op->lane;
    uint32_t results = path->op->detail;

    copy(R, constant_lanes(lane, extract32(results, 16, 8) << 24));
    compare_floats(lane, T0, N, M, IS_LESS);
    op_blend(VBLENDVPS, R, R, constant_lanes(lane, extract32(results, 0, 8) << 24), T0);
    compare_floats(lane, T0, N, M, IS_EQUAL);
    op_blend(VBLENDVPS, R, R, constant_lanes(lane, extract32(results, 8, 8) << 24), T0);
}

static void convert(Path *path)
{
    copy(R, N);
}

/* `detail` is the rounding. This raises no flag. */
static void round_to_integral(Path *path)
{
    op2_imm(path->op->lane == 4 ? VROUNDPS : VROUNDPD, R, N, path->op->detail | QUIETLY);
    compare_floats(path->op->lane, T0, N, N, IS_ORDERED);
}

static void from_integer(Path *path)
{
    const Operation *op = path->op;

    if (op->lane == 4) {
        op2(VCVTDQ2PS, R, N);
        /* The host's conversion is signed, and a half may overflow. */
        op3(VPCMPEQD, T0, T0, T0);
        if (op->d.size == 2) {
            test_range(4, T0, R, -1, HALF_TOO_LARGE);
        }
    } else {
        op3(VPADDQ, R, N, constant_lanes(8, MAGIC));
        op_shift(VPSRLQ, T0, R, 52);
        op3(VPCMPEQQ, T0, T0, constant_lanes(8, MAGIC >> 52));
        op3(VSUBPD, R, R, constant_lanes(8, MAGIC));
    }
    if (!is_signed(op)) {
        op3(VPANDN, T0, N, T0);
    }
}

static uint32_t top_bits_of_power(int lane, int exponent)
{
    return lane == 4 ? (127 + exponent) << 23 : (1023 + exponent) << 20;
}

/* `detail` is the rounding. Results that would saturate, and unsigned ones with the top bit set, are left to the fallback. */
static void to_integer(Path *path)
{
    const Operation *op = path->op;

    op2_imm(op->lane == 4 ? VROUNDPS : VROUNDPD, R, N, op->detail);
    test_range(op->lane, T0, R, -1, top_bits_of_power(op->lane, MIN(op->d.size * 8 - 1, 51)));
    if (op->lane == 4) {
        op2(VCVTTPS2DQ, R, R);
    } else {
        op3(VADDPD, R, R, constant_lanes(8, MAGIC));
        op3(VPSUBQ, R, R, constant_lanes(8, MAGIC));
    }
    if (op->d.type == UNSIGNED) {
        op3(VPANDN, T0, R, T0);
    }
}

#define ROUNDED(function, singles, doubles, how) \
    { .compute = function, .opcodes = FLOATS(singles, doubles), .check = how, .can_be_inexact = true, .least_lane = 4 }
#define UNROUNDED .check = NO_NANS, .ignores_rounding = true, .least_lane = 4
#define COMPARISON(what) { .compute = compare, .relation = what, UNROUNDED }

const Action FLOAT_ADD = ROUNDED(binary, VADDPS, VADDPD, SUM);
const Action FLOAT_SUBTRACT = ROUNDED(binary, VSUBPS, VSUBPD, SUM);
const Action FLOAT_DIFFERENCE = ROUNDED(difference, VSUBPS, VSUBPD, SUM);
const Action FLOAT_MULTIPLY = ROUNDED(binary, VMULPS, VMULPD, PRODUCT);
const Action FLOAT_DIVIDE = ROUNDED(binary, VDIVPS, VDIVPD, LIKE_N);
const Action FLOAT_ROOT = ROUNDED(unary, VSQRTPS, VSQRTPD, LIKE_N);
/* n * m + a, n * m - a, -(n * m) + a and -(n * m) - a. */
const Action FUSED_ADD = ROUNDED(fused, VFMADD231PS, VFMADD231PD, PRODUCT);
const Action FUSED_SUBTRACT = ROUNDED(fused, VFMSUB231PS, VFMSUB231PD, PRODUCT);
const Action FUSED_NEGATED_ADD = ROUNDED(fused, VFNMADD231PS, VFNMADD231PD, PRODUCT);
const Action FUSED_NEGATED_SUBTRACT = ROUNDED(fused, VFNMSUB231PS, VFNMSUB231PD, PRODUCT);
const Action FLOAT_MINIMUM = { .compute = float_extreme, .opcodes = FLOATS(VMINPS, VMINPD), UNROUNDED };
const Action FLOAT_MAXIMUM = { .compute = float_extreme, .opcodes = FLOATS(VMAXPS, VMAXPD), UNROUNDED };
const Action FLOAT_EQUAL = COMPARISON(IS_EQUAL);
const Action FLOAT_NOT_EQUAL = COMPARISON(IS_NOT_EQUAL);
const Action FLOAT_LESS = COMPARISON(IS_LESS);
const Action FLOAT_LESS_OR_EQUAL = COMPARISON(IS_LESS_OR_EQUAL);
const Action FLOAT_ORDER = { .compute = order, UNROUNDED };
const Action FLOAT_WIDEN = { .compute = convert, .check = LIKE_N, .ignores_rounding = true, .least_lane = 4 };
const Action FLOAT_NARROW = { .compute = convert, .check = LIKE_N, .can_be_inexact = true, .least_lane = 4 };
const Action FLOAT_ROUND = { .compute = round_to_integral, .check = BY_ITSELF, .least_lane = 4 };
const Action FROM_INTEGER = { .compute = from_integer, .check = BY_ITSELF, .can_be_inexact = true, .least_lane = 4 };
const Action TO_INTEGER = { .compute = to_integer, .check = BY_ITSELF, .can_be_inexact = true, .least_lane = 4 };
