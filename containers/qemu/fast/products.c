/*
 * Dot, matrix and outer products.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

#define SELECT(a, b, c, d) ((a) | (b) << 2 | (c) << 4 | (d) << 6)

/* Singles, by their bits. Within these bounds, no step of a BF16 dot product overflows or leaves the normal numbers. */
enum { SMALL_FACTOR = 0x2b800000, LARGE_FACTOR = 0x53800000, SMALL_SUM = 0x0d800000, LARGE_SUM = 0x71800000 };

/* Leaves the odd bytes of `reg` there as words, and puts the even ones into `even`. */
static void split_bytes(Place reg, Place even, bool has_sign)
{
    if (has_sign) {
        op_shift(VPSLLW, even, reg, 8);
        op_shift(VPSRAW, even, even, 8);
    } else {
        op3(VPAND, even, reg, constant_lanes(2, 0xff));
    }
    op_shift(has_sign ? VPSRAW : VPSRLW, reg, reg, 8);
}

/* VPMADDUBSW would saturate, so this goes through words. It spoils both factors. */
static void add_byte_products(Path *path, Place n, Place m)
{
    split_bytes(n, T0, path->op->n.type == SIGNED);
    split_bytes(m, T1, path->op->m.type == SIGNED);
    op3(VPMADDWD, n, n, m);
    op3(VPMADDWD, T0, T0, T1);
    op3(VPADDD, n, n, T0);
    op3(VPADDD, R, A, n);
}

/* Each segment holds two rows of n and two of m, of two lanes each. `step` adds their products to A, and leaves the sum in R. */
static void multiply_matrices(Path *path, void (*step)(Path *path, Place n, Place m))
{
    op2_imm(VPSHUFD, T2, N, SELECT(0, 0, 2, 2));
    op2_imm(VPSHUFD, MASK, M, SELECT(0, 2, 0, 2));
    step(path, T2, MASK);
    copy(A, R);
    op2_imm(VPSHUFD, N, N, SELECT(1, 1, 3, 3));
    op2_imm(VPSHUFD, M, M, SELECT(1, 3, 1, 3));
    step(path, N, M);
}

static void byte_dot(Path *path)
{
    add_byte_products(path, N, M);
}

static void byte_matrix(Path *path)
{
    multiply_matrices(path, add_byte_products);
}

/* Adds with rounding to odd, by finding the error of the nearest sum. It spoils both terms, T0 and T1. */
static void add_to_odd(Place sum, Place x, Place y)
{
    op3(VADDPS, sum, x, y);
    op3(VSUBPS, T0, sum, x);
    op3(VSUBPS, T1, sum, T0);
    op3(VSUBPS, y, y, T0);
    op3(VSUBPS, x, x, T1);
    op3(VADDPS, x, x, y);
    compare_floats(4, T0, x, constant_lanes(1, 0), IS_NOT_EQUAL);
    /* An error of the opposite sign means that the sum was rounded away from zero. */
    op3(VPXOR, x, x, sum);
    op_shift(VPSRAD, x, x, 31);
    op3(VPAND, x, x, T0);
    op3(VPADDD, sum, sum, x);
    op_shift(VPSRLD, T0, T0, 31);
    op3(VPOR, sum, sum, T0);
}

static void add_bfloat_products(Path *path, Place n, Place m)
{
    op_shift(VPSLLD, T0, n, 16);
    op_shift(VPSLLD, T1, m, 16);
    op3(VPAND, n, n, constant_lanes(4, 0xffff0000));
    op3(VPAND, m, m, constant_lanes(4, 0xffff0000));
    op3(VMULPS, n, n, m);
    op3(VMULPS, m, T0, T1);
    add_to_odd(R, n, m);
    copy(n, R);
    add_to_odd(R, n, A);
}

/* Clears T0 in each element of `size` bytes that is neither zero nor within the bounds, which are singles. */
static void require_moderate(Place source, int size, uint32_t low, uint32_t high)
{
    int shift = 32 - size * 8;
    uint32_t bias = sign_bit(size) - (high >> shift);

    op3(VPAND, T1, source, constant_lanes(size, sign_bit(size) - 1));
    op3(size == 2 ? VPCMPEQW : VPCMPEQD, T2, T1, constant_lanes(1, 0));
    op3(size == 2 ? VPADDW : VPADDD, T1, T1, constant_lanes(size, bias));
    op3(size == 2 ? VPCMPGTW : VPCMPGTD, T1, T1, constant_lanes(size, (low >> shift) + bias));
    op3(VPOR, T1, T1, T2);
    op3(VPAND, T0, T0, T1);
}

/* These products ignore the float status, and raise no flag. */
static void bfloat_products(Path *path)
{
    Place verdict = STACK(SAVED_MXCSR);

    op3(VPCMPEQD, T0, T0, T0);
    require_moderate(N, 2, SMALL_FACTOR, LARGE_FACTOR);
    require_moderate(M, 2, SMALL_FACTOR, LARGE_FACTOR);
    require_moderate(A, 4, SMALL_SUM, LARGE_SUM);
    op3(VPCMPEQD, T0, T0, constant_lanes(1, -1));
    op2(VMOVUPS_TO, T0, verdict);
    if (path->op->action == &BFLOAT_MATRIX) {
        multiply_matrices(path, add_bfloat_products);
    } else {
        add_bfloat_products(path, N, M);
    }
    copy(T0, verdict);
}

/*
 * Row i of d, which starts i * `detail` bytes in, gains n[i] * m. The predicate of the columns is at `a`.
 * This raises no flag and makes only the default NaN, so no result needs the fallback.
 */
static void outer_product(Path *path)
{
    const Operation *op = path->op;
    Place default_nan = constant_lanes(op->lane, op->lane == 4 ? 0x7fc00000 : 0x7ff8000000000000);

    require_full_predicate(op->a.offset, op->lane, op->count, path->failed);
    while (next_chunk(path)) {
        load_operand(path, &op->m, op->lane, M);
        for (int row = 0; row < op->count; row++) {
            Place sums = STATE(op->d.offset + row * op->detail + path->first * op->lane);
            broadcast(N, STATE(op->n.offset + row * op->lane), op->lane);
            copy(R, sums);
            op3(op->lane == 4 ? VFMADD231PS : VFMADD231PD, R, N, M);
            compare_floats(op->lane, T0, R, R, IS_UNORDERED);
            op_blend(VBLENDVPS, R, R, default_nan, T0);
            op2(VMOVUPS_TO, R, sums);
        }
    }
}

const Action BYTE_DOT = { .compute = byte_dot, .spoils_operands = true };
const Action BYTE_MATRIX = { .compute = byte_matrix, .spoils_operands = true };
const Action BFLOAT_DOT = { .compute = bfloat_products, .check = BY_ITSELF, .spoils_operands = true };
const Action BFLOAT_MATRIX = { .compute = bfloat_products, .check = BY_ITSELF, .spoils_operands = true };
const Action OUTER_PRODUCT = { .write = outer_product };
