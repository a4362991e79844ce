/*
 * Actions on integer lanes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

#define ADDITION(lane) BY_SIZE(lane, VPADDB, VPADDW, VPADDD, VPADDQ)
#define SUBTRACTION(lane) BY_SIZE(lane, VPSUBB, VPSUBW, VPSUBD, VPSUBQ)
#define ONES constant_lanes(1, -1)

/* The host shifts no bytes, so they are shifted as words and then masked. */
void shift_left(int lane, Place result, Place source, int count)
{
    op_shift(BY_SIZE(lane, VPSLLW, VPSLLW, VPSLLD, VPSLLQ), result, source, count);
    if (lane == 1) {
        op3(VPAND, result, result, constant_lanes(1, 0xff << count));
    }
}

void shift_right(int lane, bool is_arithmetic, Place result, Place source, int count)
{
    if (count == 0) {
        copy(result, source);
        return;
    }
    if (is_arithmetic && (lane == 2 || lane == 4)) {
        op_shift(lane == 2 ? VPSRAW : VPSRAD, result, source, count);
        return;
    }
    count = is_arithmetic ? MIN(count, lane * 8 - 1) : count;
    op_shift(BY_SIZE(lane, VPSRLW, VPSRLW, VPSRLD, VPSRLQ), result, source, count);
    if (lane == 1) {
        op3(VPAND, result, result, constant_lanes(1, 0xff >> count));
    }
    if (is_arithmetic) {
        Place sign = constant_lanes(lane, sign_bit(lane) >> count);
        op3(VPXOR, result, result, sign);
        op3(SUBTRACTION(lane), result, result, sign);
    }
}

static void greater(int lane, bool has_sign, Place result, Place first, Place second)
{
    if (!has_sign) {
        copy(T2, constant_lanes(lane, sign_bit(lane)));
        op3(VPXOR, T1, T2, first);
        op3(VPXOR, T2, T2, second);
        first = T1;
        second = T2;
    }
    op3(BY_SIZE(lane, VPCMPGTB, VPCMPGTW, VPCMPGTD, VPCMPGTQ), result, first, second);
}

void extreme(int lane, bool has_sign, bool is_maximum, Place result, Place first, Place second)
{
    if (lane == 8) {
        greater(lane, has_sign, T1, first, second);
        if (is_maximum) {
            op3(VPXOR, T1, T1, ONES);
        }
        op_blend(VPBLENDVB, result, first, second, T1);
    } else if (is_maximum) {
        Opcode opcode = has_sign ? BY_SIZE(lane, VPMAXSB, VPMAXSW, VPMAXSD) : BY_SIZE(lane, VPMAXUB, VPMAXUW, VPMAXUD);
        op3(opcode, result, first, second);
    } else {
        Opcode opcode = has_sign ? BY_SIZE(lane, VPMINSB, VPMINSW, VPMINSD) : BY_SIZE(lane, VPMINUB, VPMINUW, VPMINUD);
        op3(opcode, result, first, second);
    }
}

static void move(Path *path)
{
    copy(R, N);
}

static void one_instruction(Path *path)
{
    op3(path->op->action->opcodes[ctz32(path->op->lane)], R, N, M);
}

static void add(Path *path)
{
    op3(ADDITION(path->op->lane), R, N, M);
}

static void and_not(Path *path)
{
    op3(VPANDN, R, M, N);
}

static void minimum(Path *path)
{
    extreme(path->op->lane, is_signed(path->op), false, R, N, M);
}

static void maximum(Path *path)
{
    extreme(path->op->lane, is_signed(path->op), true, R, N, M);
}

static void difference(Path *path)
{
    int lane = path->op->lane;

    extreme(lane, is_signed(path->op), false, T0, N, M);
    maximum(path);
    op3(SUBTRACTION(lane), R, R, T0);
}

static void add_difference(Path *path)
{
    difference(path);
    op3(ADDITION(path->op->lane), R, R, A);
}

static void absolute(Path *path)
{
    int lane = path->op->lane;

    op3(VPXOR, T0, T0, T0);
    op3(SUBTRACTION(lane), T0, T0, N);
    extreme(lane, true, true, R, N, T0);
}

static void multiply_bytes(void)
{
    op_shift(VPSRLW, T0, N, 8);
    op3(VPAND, T1, M, constant_lanes(2, 0xff00));
    op3(VPMULLW, T0, T0, T1);
    op3(VPMULLW, R, N, M);
    op3(VPAND, R, R, constant_lanes(2, 0x00ff));
    op3(VPOR, R, R, T0);
}

static void multiply_quadwords(void)
{
    op_shift(VPSRLQ, T0, N, 32);
    op_shift(VPSRLQ, T1, M, 32);
    op3(VPMULUDQ, T0, T0, M);
    op3(VPMULUDQ, T1, T1, N);
    op3(VPADDQ, T0, T0, T1);
    op_shift(VPSLLQ, T0, T0, 32);
    op3(VPMULUDQ, R, N, M);
    op3(VPADDQ, R, R, T0);
}

static void multiply(Path *path)
{
    const Operation *op = path->op;

    if (op->lane == 1) {
        multiply_bytes();
    } else if (op->lane < 8) {
        op3(op->lane == 2 ? VPMULLW : VPMULLD, R, N, M);
    } else if (op->n.size <= 4 && op->m.size <= 4 && op->n.type == op->m.type) {
        op3(is_signed(op) ? VPMULDQ : VPMULUDQ, R, N, M);
    } else {
        multiply_quadwords();
    }
}

static void multiply_add(Path *path)
{
    multiply(path);
    op3(ADDITION(path->op->lane), R, A, R);
}

static void multiply_subtract(Path *path)
{
    multiply(path);
    op3(SUBTRACTION(path->op->lane), R, A, R);
}

static void equal(Path *path)
{
    op3(BY_SIZE(path->op->lane, VPCMPEQB, VPCMPEQW, VPCMPEQD, VPCMPEQQ), R, N, M);
}

static void not_equal(Path *path)
{
    equal(path);
    op3(VPXOR, R, R, ONES);
}

static void less(Path *path)
{
    greater(path->op->lane, is_signed(path->op), R, M, N);
}

static void less_or_equal(Path *path)
{
    greater(path->op->lane, is_signed(path->op), R, N, M);
    op3(VPXOR, R, R, ONES);
}

/* Only as many bits of a count are used as number the bits of n. */
static void load_counts(const Operation *op)
{
    op3(VPAND, T0, M, constant_lanes(op->lane, op->n.size * 8 - 1));
}

static void shift_left_by_lanes(Path *path)
{
    const Operation *op = path->op;

    op3(VPAND, T0, M, constant_lanes(op->lane, op->d.size * 8 - 1));
    op3(op->lane == 4 ? VPSLLVD : VPSLLVQ, R, N, T0);
}

static void shift_right_by_lanes(Path *path)
{
    const Operation *op = path->op;

    load_counts(op);
    if (op->lane == 4) {
        op3(is_signed(op) ? VPSRAVD : VPSRLVD, R, N, T0);
        return;
    }
    op3(VPSRLVQ, R, N, T0);
    if (is_signed(op)) {
        copy(T1, constant_lanes(8, sign_bit(8)));
        op3(VPSRLVQ, T1, T1, T0);
        op3(VPXOR, R, R, T1);
        op3(VPSUBQ, R, R, T1);
    }
}

static void rotate(Path *path)
{
    const Operation *op = path->op;
    bool is_left = op->action == &ROTATE_LEFT;

    load_counts(op);
    copy(T1, constant_lanes(op->lane, op->n.size * 8));
    op3(SUBTRACTION(op->lane), T1, T1, T0);
    op3(op->lane == 4 ? VPSRLVD : VPSRLVQ, R, N, is_left ? T1 : T0);
    op3(op->lane == 4 ? VPSLLVD : VPSLLVQ, T2, N, is_left ? T0 : T1);
    op3(VPOR, R, R, T2);
}

/* The low byte of m is a signed count, and a negative one shifts to the right. Lanes have 32 bits. */
static void shift_either_way(Path *path)
{
    const Operation *op = path->op;

    op_shift(VPSLLD, T0, M, 24);
    op_shift(VPSRAD, T0, T0, 24);
    op3(VPXOR, T1, T0, ONES);
    op3(is_signed(op) ? VPSRAVD : VPSRLVD, T1, N, T1);
    shift_right(4, is_signed(op), R, T1, 1);
    if (op->action == &ROUNDING_SHIFT_EITHER_WAY) {
        op3(VPSUBD, R, T1, R);
    }
    /* No bit that decides saturation may leave the lane. */
    if (op->saturates) {
        op3(VPMINSD, T0, T0, constant_lanes(4, op->n.size * 8));
    }
    op3(VPSLLVD, T1, N, T0);
    op_blend(VBLENDVPS, R, T1, R, T0);
}

/* Of bytes only. */
static void count_ones(Path *path)
{
    uint8_t counts[YMM_BYTES];

    for (int i = 0; i < YMM_BYTES; i++) {
        counts[i] = ctpop8(i % 16);
    }
    copy(T2, constant_bytes(counts));
    op3(VPAND, T0, N, constant_lanes(1, 15));
    shift_right(1, false, T1, N, 4);
    op3(VPSHUFB, T0, T2, T0);
    op3(VPSHUFB, T1, T2, T1);
    op3(VPADDB, R, T0, T1);
}

/* n and m, which are unsigned and half as wide, become the two halves of a lane. */
static void interleave(Path *path)
{
    shift_left(path->op->lane, R, M, path->op->lane * 4);
    op3(VPOR, R, R, N);
}

/* The first `detail` lanes come from n, and the others from m. */
static void join(Path *path)
{
    int from_n = path->op->detail - path->first;

    if (from_n <= 0 || from_n >= path->lanes) {
        copy(R, from_n <= 0 ? M : N);
        return;
    }
    copy(T0, constant_prefix(from_n * path->op->lane, 0xff));
    op_blend(VPBLENDVB, R, M, N, T0);
}

/* These treat floats as bits, and raise no flag. */
static void take_sign(Path *path)
{
    const Operation *op = path->op;
    Place sign = constant_lanes(op->lane, sign_bit(op->lane));

    if (op->action == &XOR_SIGN) {
        op3(VPAND, R, M, sign);
    } else {
        op3(VPXOR, R, N, M);
        op3(op->action == &COPY_SIGN ? VPAND : VPANDN, R, R, sign);
    }
    op3(VPXOR, R, R, N);
}

const Action MOVE = { .compute = move };
const Action ADD = { .compute = add };
const Action SUBTRACT = { .compute = one_instruction, .opcodes = { VPSUBB, VPSUBW, VPSUBD, VPSUBQ } };
const Action AND = { .compute = one_instruction, .opcodes = { VPAND, VPAND, VPAND, VPAND } };
const Action OR = { .compute = one_instruction, .opcodes = { VPOR, VPOR, VPOR, VPOR } };
const Action XOR = { .compute = one_instruction, .opcodes = { VPXOR, VPXOR, VPXOR, VPXOR } };
const Action AND_NOT = { .compute = and_not };
const Action MINIMUM = { .compute = minimum };
const Action MAXIMUM = { .compute = maximum };
const Action DIFFERENCE = { .compute = difference };
const Action ADD_DIFFERENCE = { .compute = add_difference };
const Action ABSOLUTE = { .compute = absolute };
const Action MULTIPLY = { .compute = multiply };
const Action MULTIPLY_ADD = { .compute = multiply_add };
const Action MULTIPLY_SUBTRACT = { .compute = multiply_subtract };
const Action EQUAL = { .compute = equal };
const Action NOT_EQUAL = { .compute = not_equal };
const Action LESS = { .compute = less };
const Action LESS_OR_EQUAL = { .compute = less_or_equal };
const Action SHIFT_LEFT = { .compute = shift_left_by_lanes, .least_lane = 4 };
const Action SHIFT_RIGHT = { .compute = shift_right_by_lanes, .least_lane = 4 };
const Action ROTATE_LEFT = { .compute = rotate, .least_lane = 4 };
const Action ROTATE_RIGHT = { .compute = rotate, .least_lane = 4 };
const Action SHIFT_EITHER_WAY = { .compute = shift_either_way, .least_lane = 4 };
const Action ROUNDING_SHIFT_EITHER_WAY = { .compute = shift_either_way, .least_lane = 4 };
const Action COUNT_ONES = { .compute = count_ones };
const Action INTERLEAVE = { .compute = interleave };
const Action JOIN = { .compute = join };
const Action COPY_SIGN = { .compute = take_sign };
const Action COPY_OPPOSITE_SIGN = { .compute = take_sign };
const Action XOR_SIGN = { .compute = take_sign };
