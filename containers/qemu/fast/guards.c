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
#include "qemu/bswap.h"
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
enum { TOP_OF_EXPONENT = 1 << 30 };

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

/* Whether a path gives the right result if the guest flushes to zero. */
static bool minds_flushing(const Operation *op, bool is_careful)
{
    return !op->action->write && (op->status.flushes || (is_careful && op->status.may_flush));
}

void wanted_status(const Operation *op, bool is_careful, uint32_t *mask, uint32_t *bits)
{
    bool needs_inexact = op->action->can_be_inexact && (!is_careful || op->action->write);
    FloatExceptionFlags flags = needs_inexact ? float_flag_inexact : 0;

    *mask = bits_of((float_status){
        .float_exception_flags = flags,
        .float_rounding_mode = op->action->ignores_rounding ? 0 : ANY_ROUNDING,
        .flush_to_zero = !minds_flushing(op, is_careful),
        .flush_inputs_to_zero = !minds_flushing(op, is_careful),
        .rebias_overflow = true,
        .rebias_underflow = true,
    });
    *bits = bits_of((float_status){ .float_exception_flags = flags, .float_rounding_mode = op->status.rounding });
}

/*
 * The hot path of a product accepts only the middle half of the exponents, which is 2^-63 to 2^64 for singles. There the
 * exponent's top two bits differ. Finding that needs no constant, and a kernel is limited by its loads.
 */
static bool tests_one_bit(Path *path)
{
    const Operation *op = path->op;

    return op->action->check == PRODUCT && op->d.size == op->lane && !path->is_careful && !path->is_masked;
}

bool checks_operands(Path *path)
{
    return !tests_one_bit(path) || minds_flushing(path->op, false);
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
    if (check == SUM && !minds_flushing(op, path->is_careful)) {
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

/* Clears T0's lanes where a flushed input could matter. It is enough to test the least magnitude that is not zero. */
static void refuse_subnormal_singles(const Operation *op)
{
    const Place registers[] = { N, M, A };

    for (int i = 0; i < (op->a.source == UNUSED ? 2 : 3); i++) {
        Place doubled = i ? T2 : T1;
        op3(VPADDD, doubled, registers[i], registers[i]);
        op3(VPADDD, doubled, doubled, constant_lanes(4, -1));
        if (i) {
            op3(VPMINUD, T1, T1, T2);
        }
    }
    op3(VPMAXUD, T2, T1, constant_lanes(4, 2 * SINGLE.least_normal - 1));
    op3(VPCMPEQD, T1, T1, T2);
    op3(VPAND, T0, T0, T1);
}

static void refuse_subnormals(const Operation *op)
{
    if (op->action->check == PRODUCT && op->lane == 4 && op->n.size == 4) {
        refuse_subnormal_singles(op);
        return;
    }
    refuse_subnormal(&op->n, op->lane, N);
    refuse_subnormal(&op->m, op->lane, M);
    refuse_subnormal(&op->a, op->lane, A);
}

/* Here VERDICT gathers the bit that is set in good lanes. */
static void check_one_bit(Path *path)
{
    const Operation *op = path->op;
    int bytes = path->lanes * op->lane;
    bool is_last = path->first + path->lanes == path->count;
    Place verdict = path->first || op->status.flushes ? T0 : VERDICT;
    uint8_t tested[YMM_BYTES] = { 0 };

    if (op->status.flushes) {
        /* This path is long, and runs faster with the same test in one instruction. */
        op3(VPADDD, verdict, R, top_bits(op->lane, TOP_OF_EXPONENT / 2));
        refuse_subnormals(op);
    } else {
        op3(VPADDD, verdict, R, R);
        op3(VPXOR, verdict, verdict, R);
    }
    if (!path->first) {
        copy(VERDICT, verdict);
    } else {
        if (bytes < YMM_BYTES) {
            op3(VPOR | ONLY_YMM, T0, T0, constant_prefix(bytes, 0));
            bytes = YMM_BYTES;
        }
        op3(VPAND | ONLY_YMM, VERDICT, VERDICT, T0);
    }
    if (is_last) {
        for (int end = op->lane; end <= bytes; end += op->lane) {
            stl_le_p(tested + end - 4, TOP_OF_EXPONENT);
        }
        op2(VPTEST | (path->first ? ONLY_YMM : 0), VERDICT, constant_bytes(tested));
        jump(IF_NO_CARRY, path->otherwise);
    }
}

void check_floats(Path *path)
{
    const Operation *op = path->op;

    if (tests_one_bit(path)) {
        check_one_bit(path);
        return;
    }
    if (op->action->check == NO_NANS) {
        compare_floats(op->lane, T0, N, M, IS_ORDERED);
    } else if (op->action->check != BY_ITSELF) {
        test_result(path);
    }
    if (op->d.type == FLOAT && op->d.size == 2 && op->a.source != UNUSED) {
        refuse_halfway();
    }
    if (minds_flushing(op, path->is_careful)) {
        refuse_subnormals(op);
    }
    bool is_only_chunk = path->lanes == path->count;
    if (is_only_chunk && !path->is_masked && !path->is_cut) {
        op2(op->lane == 8 ? VTESTPD : VTESTPS, T0, constant_prefix(path->lanes * op->lane, 0xff));
        jump(IF_NO_CARRY, path->otherwise);
        return;
    }
    op3(VPANDN, path->first ? T0 : VERDICT, T0, load_mask(path, op->lane) ? MASK : constant_lanes(1, -1));
    if (path->first) {
        op3(VPOR | ONLY_YMM, VERDICT, VERDICT, T0);
    }
    if (path->first + path->lanes == path->count) {
        op2((op->lane == 8 ? VTESTPD : VTESTPS) | (is_only_chunk ? 0 : ONLY_YMM), VERDICT, VERDICT);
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
