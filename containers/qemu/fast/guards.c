/*
 * Decide whether the host's float results and flags are the guest's.
 *
 * They are if rounding is to nearest, nothing is flushed, and the result is finite and above the least normal number. The least
 * itself is not enough, since Arm detects underflow before rounding and x86 after. The only flag that such a result can raise is
 * inexact. The hot path needs that flag to be set already. The careful path asks the host for it, and also accepts exact zeros.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "writer.h"

/* The top 32 bits of numbers in a format, as a lane holds them. */
typedef struct {
    uint32_t least_normal, too_large;
    /* If a sum with an addend above this is zero, it is exact. */
    uint32_t large_addend;
} Format;

static const Format HALF_IN_SINGLE = { .least_normal = 0x38800000, .too_large = HALF_TOO_LARGE, .large_addend = 0 };
static const Format SINGLE = { .least_normal = 0x00800000, .too_large = 0x7f800000, .large_addend = 0x20000000 };
static const Format SINGLE_IN_DOUBLE = { .least_normal = 0x38100000, .too_large = 0x47efffff, .large_addend = 0 };
static const Format DOUBLE = { .least_normal = 0x00100000, .too_large = 0x7ff00000, .large_addend = 0x10000000 };

/* The bits of a single that a half lacks, and their value halfway between two halves. */
enum { BEYOND_HALF = 0x1fff, HALFWAY = 0x1000 };

static const Format *format_of(const Operand *operand, int lane)
{
    if (lane == 8) {
        return operand->size == 8 ? &DOUBLE : &SINGLE_IN_DOUBLE;
    }
    return operand->size == 2 && operand->type == FLOAT ? &HALF_IN_SINGLE : &SINGLE;
}

static Place top_bits(int lane, uint32_t bits)
{
    return constant_lanes(lane, lane == 8 ? (uint64_t)bits << 32 : bits);
}

static uint32_t bits_of(float_status status)
{
    uint32_t bits;

    memcpy(&bits, &status, sizeof(bits));
    return bits;
}

void compare_floats(int lane, Place result, Place first, Place second, Relation relation)
{
    op3_imm(lane == 8 ? VCMPPD : VCMPPS, result, first, second, relation);
}

/* Adding the bias makes a magnitude from `high` up negative. */
void test_range(int lane, Place result, Place source, int32_t low, uint32_t high)
{
    uint32_t bias = 0x80000000 - high;

    op3(VPAND, result, source, top_bits(lane, INT32_MAX));
    op3(VPADDD, result, result, top_bits(lane, bias));
    op3(VPCMPGTD, result, result, top_bits(lane, low + bias));
}

/* Whether this path gives the right result if the guest flushes to zero. */
static bool minds_flushing(Path *path)
{
    return path->op->status.flushes || (path->is_careful && path->op->status.may_flush);
}

void require_status(Path *path, bool needs_inexact)
{
    const Operation *op = path->op;
    bool checks_flushing = op->action->write || !minds_flushing(path);
    float_status checked = {
        .float_exception_flags = needs_inexact ? float_flag_inexact : 0,
        .float_rounding_mode = 7,
        .flush_to_zero = checks_flushing,
        .flush_inputs_to_zero = checks_flushing,
        .rebias_overflow = true,
        .rebias_underflow = true,
    };
    float_status wanted = { .float_exception_flags = checked.float_exception_flags, .float_rounding_mode = op->status.rounding };

    if (bits_of(wanted)) {
        load_general(SCRATCH, STATE(op->status.offset), 4);
        general_imm(AND_IMM, 4, SCRATCH, bits_of(checked));
        general_imm(CMP_IMM, 4, SCRATCH, bits_of(wanted));
    } else {
        general_imm(TEST_IMM, 4, STATE(op->status.offset), bits_of(checked));
    }
    jump(IF_NOT_EQUAL, path->otherwise);
}

static void skip_if_inexact(Path *path, Label *label)
{
    general_imm(TEST_BYTE, 1, STATE(path->op->status.offset), float_flag_inexact);
    jump(IF_NOT_ZERO, label);
}

static void require_boxes(Path *path)
{
    const Operand *operands[] = { &path->op->n, &path->op->m, &path->op->a };
    int size = 0;

    for (int i = 0; i < ARRAY_SIZE(operands); i++) {
        if (operands[i]->source == SCALAR && operands[i]->type == FLOAT && operands[i]->size < 8) {
            general(size ? AND_FROM : MOV_FROM, 8, SCRATCH, path->inputs[operands[i]->offset]);
            size = operands[i]->size;
        }
    }
    if (size) {
        general_one(NOT, 8, SCRATCH);
        general_imm(SHR, 8, SCRATCH, size * 8);
        jump(IF_NOT_ZERO, path->failed);
    }
}

void begin_floats(Path *path)
{
    const Operation *op = path->op;
    Label is_known = { 0 };

    if (op->is_boxed) {
        require_boxes(path);
    }
    if (op->status.offset) {
        require_status(path, op->action->can_be_inexact && !path->is_careful);
    }
    if (op->action->can_be_inexact && path->is_careful) {
        skip_if_inexact(path, &is_known);
        op_memory(VLDMXCSR, constant_lanes(4, MXCSR_DEFAULT));
        place_label(&is_known);
    }
}

/* Leaves the verdict on the result in T0. */
static void test_result(Path *path)
{
    const Operation *op = path->op;
    const Format *format = format_of(&op->d, op->lane);
    Check check = op->action->check;
    Place zero = constant_lanes(1, 0);

    /* A small sum is exact. */
    if (check == SUM && !minds_flushing(path)) {
        test_range(op->lane, T0, R, -1, format->too_large);
        return;
    }
    test_range(op->lane, T0, R, format->least_normal, format->too_large);
    if (check == PRODUCT && !path->is_careful) {
        return;
    }
    compare_floats(op->lane, T1, R, zero, IS_EQUAL);
    if (check == LIKE_N) {
        compare_floats(op->lane, T2, N, zero, IS_EQUAL);
        op3(VPAND, T1, T1, T2);
    } else if (check == PRODUCT) {
        compare_floats(op->lane, T2, N, zero, IS_EQUAL);
        compare_floats(op->lane, MASK, M, zero, IS_EQUAL);
        op3(VPOR, T2, T2, MASK);
        if (op->a.source != UNUSED) {
            test_range(op->lane, MASK, A, format->large_addend, format->too_large);
            op3(VPOR, T2, T2, MASK);
        }
        op3(VPAND, T1, T1, T2);
    }
    op3(VPOR, T0, T0, T1);
}

static void refuse_subnormal(const Operand *operand, int lane, Place reg)
{
    if (operand->source == UNUSED || operand->type < FLOAT) {
        return;
    }
    op3(VPAND, T1, reg, constant_lanes(lane, sign_bit(lane) - 1));
    compare_floats(lane, T2, T1, constant_lanes(1, 0), IS_NOT_EQUAL);
    compare_floats(lane, T1, T1, top_bits(lane, format_of(operand, lane)->least_normal), IS_LESS);
    op3(VPAND, T1, T1, T2);
    op3(VPANDN, T0, T1, T0);
}

/* Rounding a fused result to a single and then to a half can go wrong only if the single lies halfway. */
static void refuse_halfway(void)
{
    op3(VPAND, T1, R, constant_lanes(4, BEYOND_HALF));
    op3(VPCMPEQD, T1, T1, constant_lanes(4, HALFWAY));
    op3(VPANDN, T0, T1, T0);
}

void check_floats(Path *path)
{
    const Operation *op = path->op;

    if (op->action->check == NO_NANS) {
        compare_floats(op->lane, T0, N, M, IS_ORDERED);
    } else if (op->action->check != BY_ITSELF) {
        test_result(path);
    }
    if (op->d.type == FLOAT && op->d.size == 2 && op->a.source != UNUSED) {
        refuse_halfway();
    }
    if (minds_flushing(path)) {
        refuse_subnormal(&op->n, op->lane, N);
        refuse_subnormal(&op->m, op->lane, M);
        refuse_subnormal(&op->a, op->lane, A);
    }
    bool is_only_chunk = path->lanes == path->count;
    if (is_only_chunk && !path->is_masked && !path->is_cut) {
        op2(op->lane == 8 ? VTESTPD : VTESTPS, T0, constant_prefix(path->lanes * op->lane, 0xff));
        jump(IF_NO_CARRY, path->otherwise);
        return;
    }
    op3(VPANDN, path->first ? T0 : BAD, T0, load_mask(path, op->lane) ? MASK : constant_lanes(1, -1));
    if (path->first) {
        op3(VPOR | ONLY_YMM, BAD, BAD, T0);
    }
    if (path->first + path->lanes == path->count) {
        op2((op->lane == 8 ? VTESTPD : VTESTPS) | (is_only_chunk ? 0 : ONLY_YMM), BAD, BAD);
        jump(IF_NOT_ZERO, path->otherwise);
    }
}

void end_floats(Path *path)
{
    Label done = { 0 };

    if (!path->op->action->can_be_inexact || !path->is_careful) {
        return;
    }
    skip_if_inexact(path, &done);
    op_memory(VSTMXCSR, STACK(SAVED_MXCSR));
    general_imm(TEST_BYTE, 1, STACK(SAVED_MXCSR), MXCSR_INEXACT);
    jump(IF_ZERO, &done);
    general_imm(OR_IMM, 4, STATE(path->op->status.offset), float_flag_inexact);
    place_label(&done);
}

/* Gives the status the rounding that the operation names. It nearly always has it. */
static void set_rounding(Path *path)
{
    const Operation *op = path->op;
    Place status = STATE(op->status.offset);

    if (!path->is_careful) {
        require_status(path, false);
        return;
    }
    general_imm(AND_IMM, 4, status, ~bits_of((float_status){ .float_rounding_mode = 7 }));
    general_imm(OR_IMM, 4, status, bits_of((float_status){ .float_rounding_mode = op->status.rounding }));
}

const Action SET_ROUNDING = { .write = set_rounding, .has_careful_path = true };
