/*
 * Actions that combine all the lanes of n, and the first element of a if there is one, into one element.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

static uint64_t identity(const Operation *op)
{
    uint64_t least = is_signed(op) ? sign_bit(op->lane) : 0;

    if (op->action->step == &ADD) {
        return 0;
    }
    return op->action->step == &MAXIMUM ? least : ~least;
}

/* From here, the path deals with the one element of the result. */
static void narrow_to_one(Path *path)
{
    path->is_masked = path->is_cut = false;
    path->first = 0;
    path->lanes = path->count = 1;
    set_width(XMM_BYTES);
}

static void reduce_integers(Path *path)
{
    const Operation *op = path->op;
    void (*step)(Path *) = op->action->step->compute;
    int width = MIN(pow2ceil(path->count * op->lane), YMM_BYTES);

    while (next_chunk(path)) {
        load_operand(path, &op->n, op->lane, M);
        bool is_masked = load_mask(path, op->lane);
        if (!is_masked && path->lanes * op->lane < width) {
            copy(MASK, constant_lanes(1, -1));
            is_masked = true;
        }
        /* A short chunk has cleared the upper half of MASK. */
        set_width(width);
        if (is_masked) {
            copy(T0, constant_lanes(op->lane, identity(op)));
            op_blend(VPBLENDVB, M, T0, M, MASK);
        }
        if (path->first) {
            step(path);
        }
        copy(N, path->first ? R : M);
    }
    narrow_to_one(path);
    for (int half = width / 2; half >= op->lane; half /= 2) {
        if (half == XMM_BYTES) {
            op2_imm(VEXTRACTI128, N, M, 1);
        } else {
            op_shift(VPSRLDQ, M, N, half);
        }
        step(path);
        copy(N, R);
    }
    if (op->a.source != UNUSED) {
        load_operand(path, &op->a, op->lane, M);
        step(path);
    } else {
        copy(R, N);
    }
    store_result(path, R);
}

/* An overflow or a NaN in any step shows in the last sum, and small sums are exact. */
static void store_finite_sum(Path *path)
{
    int lane = path->op->lane;

    narrow_to_one(path);
    test_range(lane, T0, R, -1, lane == 4 ? 0x7f800000 : 0x7ff00000);
    op2(lane == 4 ? VTESTPS : VTESTPD, T0, constant_prefix(lane, 0xff));
    jump(IF_NO_CARRY, path->otherwise);
    store_result(path, R);
}

static void sum_in_order(Path *path)
{
    const Operation *op = path->op;

    path->lanes = 1;
    load_operand(path, &op->a, op->lane, R);
    for (path->first = 0; path->first < path->count; path->first++) {
        load_operand(path, &op->n, op->lane, N);
        op3(op->lane == 4 ? VADDSS : VADDSD, R, R, N);
    }
    store_finite_sum(path);
}

/* Leaves in `result` the sum of the segments from `first`, as a tree of adjacent pairs. */
static void sum_segments(const Operation *op, int first, int count, Place result)
{
    Opcode pairs = op->lane == 4 ? VHADDPS : VHADDPD;

    if (count == 1) {
        copy(result, STATE(op->n.offset + first * SEGMENT));
        for (int lanes = SEGMENT / op->lane; lanes > 1; lanes /= 2) {
            op3(pairs, result, result, result);
        }
        return;
    }
    Place other = REGISTER(result.reg + 1);
    sum_segments(op, first, count / 2, result);
    sum_segments(op, first + count / 2, count / 2, other);
    op3(op->lane == 4 ? VADDSS : VADDSD, result, result, other);
}

/* For one, two or four segments. */
static void sum_in_pairs(Path *path)
{
    sum_segments(path->op, 0, path->count * path->op->lane / SEGMENT, R);
    store_finite_sum(path);
}

const Action SUM_OF_ALL = { .write = reduce_integers, .step = &ADD, .can_mask = true };
const Action LEAST_OF_ALL = { .write = reduce_integers, .step = &MINIMUM, .can_mask = true };
const Action GREATEST_OF_ALL = { .write = reduce_integers, .step = &MAXIMUM, .can_mask = true };
const Action ORDERED_FLOAT_SUM = { .write = sum_in_order, .can_be_inexact = true };
const Action PAIRWISE_FLOAT_SUM = { .write = sum_in_pairs, .can_be_inexact = true };
