/*
 * Check what a path assumes of the guest's state: its mode, count of lanes, predicate and float status.
 *
 * A kernel's inner loop makes the same assumptions again and again. The first operation to make them leaves its verdict on the
 * stack, and the later ones only look there, for as long as nothing can have changed the state.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

/* How far to look back for the same assumptions, in TCG's operations, and the most bytes that any of them reads. */
enum { FURTHEST = 256, WIDEST = 64 };

static int verdict_count;

void forget_verdicts(void)
{
    verdict_count = 0;
}

bool assumes_full_predicate(const Operation *op)
{
    return op->predicate.is_usually_full && op->count * op->predicate.stride <= 64;
}

static Assumptions assumptions_of(const Operation *op, bool is_careful, bool is_masked, bool is_cut)
{
    Assumptions assumed = { 0 };

    if (op->length.is_guessed && !is_cut) {
        assumed.length_offset = op->length.offset;
        assumed.count = op->count;
    }
    if (op->predicate.stride && !is_masked) {
        assumed.predicate_offset = op->predicate.offset;
        assumed.predicate_stride = op->predicate.stride;
        assumed.count = op->count;
    }
    if (op->status.offset && !op->action->changes_status) {
        assumed.status_offset = op->status.offset;
        wanted_status(op, is_careful, &assumed.status_mask, &assumed.status_bits);
    }
    return assumed;
}

void require_full_predicate(int offset, int stride, int count, Label *otherwise)
{
    int bits = count * stride;
    uint64_t wanted = 0;

    for (int bit = 0; bit < bits; bit += stride) {
        wanted |= 1ull << bit;
    }
    load_general(SCRATCH, STATE(offset), bits <= 16 ? 2 : bits <= 32 ? 4 : 8);
    general_one(NOT, 8, SCRATCH);
    if (bits <= 32) {
        general_imm(TEST_IMM, 4, SCRATCH, wanted);
    } else {
        general(TEST, 8, SCRATCH, constant_lanes(8, wanted));
    }
    jump(IF_NOT_ZERO, otherwise);
}

void require_bits(int offset, uint32_t mask, uint32_t bits, Label *otherwise)
{
    if (bits) {
        load_general(SCRATCH, STATE(offset), 4);
        general_imm(AND_IMM, 4, SCRATCH, mask);
        general_imm(CMP_IMM, 4, SCRATCH, bits);
    } else {
        general_imm(TEST_IMM, 4, STATE(offset), mask);
    }
    jump(IF_NOT_EQUAL, otherwise);
}

static void require(const Assumptions *assumed, Label *otherwise)
{
    if (assumed->length_offset) {
        general_imm(CMP_IMM, 4, STATE(assumed->length_offset), assumed->count);
        jump(IF_NOT_EQUAL, otherwise);
    }
    if (assumed->predicate_stride) {
        require_full_predicate(assumed->predicate_offset, assumed->predicate_stride, assumed->count, otherwise);
    }
    if (assumed->status_offset) {
        require_bits(assumed->status_offset, assumed->status_mask, assumed->status_bits, otherwise);
    }
}

void require_assumptions(Path *path, const Verdict *verdict)
{
    const Operation *op = path->op;
    Assumptions assumed = assumptions_of(op, path->is_careful, path->is_masked, path->is_cut);
    Place has_failed = STACK(VERDICTS + verdict->number);

    if (path->is_careful || verdict->role == UNSHARED) {
        require(&assumed, path->otherwise);
    } else if (verdict->role == LEAVES) {
        general_imm(MOV_BYTE, 1, has_failed, true);
        require(&assumed, path->otherwise);
        general_imm(MOV_BYTE, 1, has_failed, false);
    } else {
        general_imm(CMP_BYTE, 1, has_failed, false);
        jump(IF_NOT_EQUAL, path->otherwise);
    }
    if (path->is_cut) {
        general_imm(CMP_IMM, 4, STATE(op->length.offset), 0);
        jump(IF_EQUAL, path->failed);
    }
    if (op->mode.is_checked) {
        general_imm(CMP_BYTE, 1, STATE(op->mode.offset), op->mode.value);
        jump(IF_NOT_EQUAL, path->failed);
    }
}

static bool is_near(int offset, int other)
{
    return offset && ABS(offset - other) < WIDEST;
}

/* Whether one of TCG's own operations may write the state near either offset. */
static bool may_write_near(const TCGOp *op, int offset, int other)
{
    switch (op->opc) {
    case INDEX_op_call:
    case INDEX_op_set_label:
        return true;
    case INDEX_op_st8:
    case INDEX_op_st16:
    case INDEX_op_st32:
    case INDEX_op_st:
    case INDEX_op_st_vec:
        return arg_temp(op->args[1]) != tcgv_ptr_temp(tcg_env) || is_near(offset, op->args[2]) ||
               is_near(other, op->args[2]);
    default:
        return false;
    }
}

/* vl changes only at the end of a block. A float flag may be raised, but that makes no assumption false. */
static bool may_change(const TCGOp *op, const Assumptions *assumed)
{
    return may_write_near(op, assumed->predicate_offset, assumed->status_offset);
}

void share_verdict(Site *site, bool is_masked)
{
    Assumptions *assumed = &site->verdict.assumed;
    TCGOp *op = tcg_last_op();

    *assumed = assumptions_of(&site->op, false, is_masked, false);
    if (!assumed->predicate_stride && !assumed->status_offset) {
        return;
    }
    for (int i = 0; op && i < FURTHEST && !may_change(op, assumed); i++, op = QTAILQ_PREV(op, link)) {
        Site *earlier = site_of(op);
        if (!earlier) {
            continue;
        }
        if (earlier->op.action->changes_status || is_near(assumed->predicate_offset, earlier->op.d.offset)) {
            return;
        }
        if (memcmp(&earlier->verdict.assumed, assumed, sizeof(*assumed))) {
            continue;
        }
        if (earlier->verdict.role == UNSHARED && verdict_count < MOST_VERDICTS) {
            earlier->verdict.role = LEAVES;
            earlier->verdict.number = verdict_count++;
        }
        site->verdict.role = earlier->verdict.role == UNSHARED ? UNSHARED : READS;
        site->verdict.number = earlier->verdict.number;
        return;
    }
}

/* As NEON's instructions, which write at most 16 bytes of a register and leave only zeros above them. */
static bool is_short(const Operation *op)
{
    bool clears = op->tail.source == CONSTANT && op->tail.value == 0;

    return clears && !op->predicate.stride && op->count * op->d.size <= SEGMENT;
}

void share_zeros(Site *site)
{
    Operation *ours = &site->op;
    TCGOp *op = tcg_last_op();

    if (!is_short(ours) || ours->action->write || ours->d.source != VECTOR || ours->tail_end <= SEGMENT ||
        ours->tail_end > WIDEST) {
        return;
    }
    site->zeros_end = ours->tail_end;
    for (int i = 0; op && i < FURTHEST && !may_write_near(op, ours->d.offset, 0); i++, op = QTAILQ_PREV(op, link)) {
        Site *earlier = site_of(op);
        if (earlier && !is_short(&earlier->op)) {
            return;
        }
        if (earlier && earlier->op.d.offset == ours->d.offset && earlier->zeros_end == site->zeros_end) {
            ours->tail_end = SEGMENT;
            return;
        }
    }
}
