/*
 * Turn a chunk's lanes into the guest's elements, and store them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

/* Rounding adds the last bit that is shifted out. Done in this way, it cannot overflow. */
static void shift_result(const Operation *op)
{
    if (op->right_shift < 0) {
        shift_left(op->lane, R, R, -op->right_shift);
    } else if (op->rounds) {
        shift_right(op->lane, is_signed(op), R, R, op->right_shift - 1);
        shift_right(op->lane, is_signed(op), T0, R, 1);
        op3(BY_SIZE(op->lane, VPSUBB, VPSUBW, VPSUBD, VPSUBQ), R, R, T0);
    } else {
        shift_right(op->lane, is_signed(op), R, R, op->right_shift);
    }
}

/* T0 is not zero where a lane has saturated. */
static void note_saturation(Path *path)
{
    const Operation *op = path->op;
    Place flag = STATE(op->saturated.offset);

    if (load_mask(path, op->lane)) {
        op3(VPAND, T0, T0, MASK);
    }
    if (op->saturated.size == 1) {
        op2(VPTEST, T0, T0);
        general_one(SETNE, 1, SCRATCH);
        general(OR_TO_BYTE, 1, SCRATCH, flag);
        return;
    }
    if (path->lanes * op->lane > XMM_BYTES) {
        op2_imm(VEXTRACTI128, T0, T1, 1);
        op3(VPOR, T0, T0, T1);
    }
    op3(VPOR | ONLY_XMM, T0, T0, flag);
    store_bytes(flag, T0, XMM_BYTES);
}

static void saturate(Path *path)
{
    const Operation *op = path->op;
    bool is_result_signed = op->d.type == SIGNED;
    /* The difference of two unsigned numbers may be negative. */
    bool has_sign = is_signed(op) || op->action == &SUBTRACT;
    uint64_t half = sign_bit(op->d.size);

    copy(T0, R);
    extreme(op->lane, has_sign, false, R, R, constant_lanes(op->lane, is_result_signed ? half - 1 : 2 * half - 1));
    if (has_sign) {
        extreme(op->lane, true, true, R, R, constant_lanes(op->lane, is_result_signed ? -half : 0));
    }
    if (op->saturated.size) {
        op3(VPXOR, T0, T0, R);
        note_saturation(path);
    }
}

static void truncate_lanes(Path *path, int size)
{
    int lane = path->op->lane, kept = SEGMENT / lane * size;
    uint8_t picks[YMM_BYTES];

    for (int i = 0; i < YMM_BYTES; i++) {
        int at = i % SEGMENT;
        picks[i] = at < kept ? at / size * lane + at % size : ZERO_BYTE;
    }
    op3(VPSHUFB, R, R, constant_bytes(picks));
    if (path->lanes * lane > XMM_BYTES) {
        op2_imm(VEXTRACTI128, R, T0, 1);
        op3((kept == 8 ? VPUNPCKLQDQ : kept == 4 ? VPUNPCKLDQ : VPUNPCKLWD) | ONLY_XMM, R, R, T0);
    }
}

static void narrow(Path *path)
{
    const Operand *d = &path->op->d;

    if (d->type != FLOAT) {
        truncate_lanes(path, d->size);
    } else if (d->size == 2) {
        op2_imm(VCVTPS2PH, R, R, TO_NEAREST);
    } else {
        op2(VCVTPD2PS, R, R);
    }
}

/* Gives the elements that MASK has clear another value. */
static void replace_masked(Path *path, Operand other)
{
    if (other.source == CONSTANT && other.value == 0) {
        op3(VPAND, R, R, MASK);
        return;
    }
    other.size = path->op->d.size;
    load_operand(path, &other, other.size, T0);
    op_blend(VPBLENDVB, R, T0, R, MASK);
}

void finish_result(Path *path)
{
    const Operation *op = path->op;

    if (op->right_shift) {
        shift_result(op);
    }
    if (op->saturates) {
        saturate(path);
    }
    if (op->d.size < op->lane && op->d.source != BITS) {
        narrow(path);
    }
    if (op->d.source != VECTOR) {
        return;
    }
    if (path->is_masked) {
        load_predicate_mask(path, op->d.size);
        replace_masked(path, op->inactive);
    }
    if (path->is_cut) {
        load_length_mask(path, op->d.size);
        replace_masked(path, op->tail.source == CONSTANT ? op->tail : op->d);
    }
}

void fill_tail(const Operation *op, int offset, int from)
{
    if (op->tail.source != CONSTANT || from >= op->tail_end) {
        return;
    }
    op3((op->tail.value ? VPCMPEQD : VPXOR) | (op->tail_end - from > XMM_BYTES ? ONLY_YMM : ONLY_XMM), T2, T2, T2);
    while (from < op->tail_end) {
        int piece = MIN(pow2floor(op->tail_end - from), from ? MIN(from & -from, YMM_BYTES) : YMM_BYTES);
        store_bytes(STATE(offset + from), T2, piece);
        from += piece;
    }
}

/* The last elements are stored together with the start of the tail, since a load of both would stall otherwise. */
static void store_vector(Path *path, Place source)
{
    const Operation *op = path->op;
    int at = path->first * op->d.size, bytes = path->lanes * op->d.size;
    int padded = ROUND_UP(bytes, XMM_BYTES);
    bool is_last = path->first + path->lanes == path->count;

    if (op->is_upper_half) {
        load_bytes(T2, STATE(op->d.offset), 8);
        op3(VPUNPCKLQDQ | ONLY_XMM, source, T2, source);
        bytes = XMM_BYTES;
    } else if (is_last && bytes < padded && op->tail.source == CONSTANT && at + padded <= op->tail_end) {
        set_width(padded);
        op3(op->tail.value ? VPOR : VPAND, source, source, constant_prefix(bytes, ~op->tail.value));
        bytes = padded;
    }
    store_bytes(STATE(op->d.offset + at), source, bytes);
    if (is_last) {
        fill_tail(op, op->d.offset, at + bytes);
    }
}

static void store_to_memory(Path *path, Place source)
{
    int size = path->op->d.size;
    Place memory = AT(path->inputs[0], path->first * size);

    if (!path->is_masked && !path->is_cut) {
        store_bytes(memory, source, path->lanes * size);
        return;
    }
    /* The first element is active. Hosts differ in the address that they give for a masked store's fault. */
    if (path->first == 0) {
        store_bytes(memory, source, size);
    }
    set_width(path->lanes * size);
    load_mask(path, size);
    op3(VMASKMOVPS_TO, source, MASK, memory);
}

static void store_scalar(Path *path, Place source)
{
    const Operation *op = path->op;
    int size = keeps_box(op) ? 8 : op->d.size;

    if (op->is_boxed && op->d.type == FLOAT && size < 8) {
        op3(VPOR, source, source, constant_prefix(size, 0));
        size = 8;
    }
    if (size < 4) {
        op2_imm(size == 1 ? VPEXTRB : VPEXTRW, source, path->output, 0);
    } else {
        op2(size == 4 ? VMOVD_TO : VMOVQ_TO_GENERAL, source, path->output);
    }
    /* Where floats are boxed, the same registers hold 32-bit integers with their sign extended. */
    if (op->is_boxed && size == 4) {
        general(MOVSXD, 8, path->output, path->output);
    }
}

void store_result(Path *path, Place source)
{
    switch (path->op->d.source) {
    case VECTOR:
        store_vector(path, source);
        break;
    case MEMORY:
        store_to_memory(path, source);
        break;
    case SCALAR:
        store_scalar(path, source);
        break;
    case BITS:
        store_bits(path, source);
        break;
    case PREDICATE:
        store_predicate(path, source);
        break;
    default:
        g_assert_not_reached();
    }
}
