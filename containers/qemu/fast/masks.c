/*
 * Results that are bits, and logic on them. A comparison has at most 64 bits, which gather in SCRATCH2.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

/* Returns whether this is the last chunk. */
static bool gather_bits(Path *path, Opcode opcode, Place source, int stride)
{
    op2(opcode, path->first ? SCRATCH : SCRATCH2, source);
    if (path->first) {
        general_imm(SHL, 8, SCRATCH, path->first * stride);
        general(OR_FROM, 8, SCRATCH2, SCRATCH);
    }
    return path->first + path->lanes == path->count;
}

/* The bits after the operation's own become ones. */
static void store_mask(const Operation *op, Place source)
{
    uint8_t ones[YMM_BYTES];

    for (int i = 0; i < YMM_BYTES; i++) {
        ones[i] = 0xff << MIN(MAX(op->count - i * 8, 0), 8);
    }
    op3(VPOR | ONLY_XMM, source, source, constant_bytes(ones));
    store_bytes(STATE(op->d.offset), source, XMM_BYTES);
    fill_tail(op, op->d.offset, XMM_BYTES);
}

/* With no tail, the bits are the output. */
void store_bits(Path *path, Place source)
{
    const Operation *op = path->op;

    if (op->lane == 2) {
        op2_imm(VEXTRACTI128, source, T0, 1);
        op3(VPACKSSWB | ONLY_XMM, source, source, T0);
    }
    if (!gather_bits(path, BY_SIZE(op->lane, VPMOVMSKB, VPMOVMSKB | ONLY_XMM, VMOVMSKPS, VMOVMSKPD), source, 1)) {
        return;
    }
    if (op->tail.source == UNUSED) {
        general_imm(AND_IMM, 4, SCRATCH2, MAKE_64BIT_MASK(0, path->count));
        general(MOV_FROM, 4, path->output, SCRATCH2);
    } else {
        op2(VMOVQ_GENERAL, T0, SCRATCH2);
        store_mask(op, T0);
    }
}

/* In the flags, bit 31 says that the first lane is true, bit 1 that any is, and bit 0 that the last is false. */
void store_predicate(Path *path, Place source)
{
    const Operation *op = path->op;

    op3(VPAND, source, source, constant_lanes(op->lane, 0x80));
    if (!gather_bits(path, VPMOVMSKB, source, op->lane)) {
        return;
    }
    store_general(STATE(op->d.offset), SCRATCH2, 8);
    if (!path->has_output) {
        return;
    }
    load_immediate(SCRATCH, 0);
    general(TEST, 8, SCRATCH2, SCRATCH2);
    general_one(SETNE, 1, SCRATCH);
    general(MOV_FROM, 4, path->output, SCRATCH2);
    general_imm(SHL, 4, path->output, 31);
    general_imm(SHL, 4, SCRATCH, 1);
    general(OR_FROM, 4, path->output, SCRATCH);
    general_one(NOT, 8, SCRATCH2);
    general_imm(SHR, 8, SCRATCH2, (op->count - 1) * op->lane);
    general_imm(AND_IMM, 4, SCRATCH2, 1);
    general(OR_FROM, 4, path->output, SCRATCH2);
}

/* Each of up to 128 lanes is a bit. `detail` says what is inverted. */
static void combine_masks(Path *path)
{
    const Operation *op = path->op;

    copy(M, STATE(op->m.offset));
    if (op->detail & INVERTS_M) {
        op3(VPXOR, M, M, constant_lanes(1, -1));
    }
    op3(op->action->opcodes[0], R, M, STATE(op->n.offset));
    if (op->detail & INVERTS_RESULT) {
        op3(VPXOR, R, R, constant_lanes(1, -1));
    }
    store_mask(op, R);
}

const Action AND_MASKS = { .write = combine_masks, .opcodes = { VPAND } };
const Action OR_MASKS = { .write = combine_masks, .opcodes = { VPOR } };
const Action XOR_MASKS = { .write = combine_masks, .opcodes = { VPXOR } };
