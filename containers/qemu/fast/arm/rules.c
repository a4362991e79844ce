/*
 * The rules for the helpers of NEON, SVE, SME and Arm's scalar floats. 32-bit Arm calls many of the same helpers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "arm.h"

/* The top bytes of NZCV after FCMP, for less, equal and greater. */
enum { COMPARISON_FLAGS = 0x80 | 0x60 << 8 | 0x20 << 16 };

static bool has_no_data(Operation *op, const Call *call)
{
    return call->data == 0;
}

/* FPCR.AH and FPCR.EBF change the arithmetic itself. */
static bool has_usual_floats(void)
{
    ARMCPU *cpu = ARM_CPU(current_cpu);

    return !cpu_isar_feature(aa64_afp, cpu) && !cpu_isar_feature(aa64_ebf16, cpu);
}

/* For a bit of FPCR that the float status does not show. Its byte must stay as it is now. */
static bool require_clear(Operation *op, uint32_t bit)
{
    uint32_t now = cpu_env(current_cpu)->vfp.fpcr;
    int byte = ctz32(bit) / 8;

    op->mode.is_checked = true;
    op->mode.offset = offsetof(CPUARMState, vfp.fpcr) + byte;
    op->mode.value = extract32(now, byte * 8, 8);
    return !(now & bit);
}

static bool complete_scalar(Operation *op, const Call *call)
{
    op->count = 1;
    op->status.may_flush = op->status.offset;
    return call->rule->type < FLOAT || has_usual_floats();
}

static bool complete_neon(Operation *op, const Call *call)
{
    bool can_run = complete_scalar(op, call);

    op->count = call->bytes / MAX(op->d.size, op->n.size);
    finish_as_neon(op, call->most_bytes);
    return can_run && (call->rule->adjust || call->data == 0);
}

/* Inactive lanes keep their values, and saturation sets no flag. */
static bool complete_sve(Operation *op, const Call *call)
{
    bool can_run = complete_neon(op, call);

    op->saturated.size = 0;
    if (op->predicate.offset) {
        op->predicate.stride = call->size;
        op->predicate.is_usually_full = op->inactive.source == UNUSED;
    }
    if (op->inactive.source == UNUSED) {
        op->inactive = op->d;
    }
    return can_run;
}

static void choose_element(Operand *operand, int index, int bytes)
{
    if (bytes <= SEGMENT) {
        operand->source = ELEMENT;
        operand->offset += index * operand->size;
        return;
    }
    uint8_t *shuffle = new_shuffle();
    for (int i = 0; i < SEGMENT / operand->size; i++) {
        shuffle_element(shuffle, operand->size, i, index * operand->size);
    }
    operand->shuffle = shuffle;
}

static bool indexed(Operation *op, const Call *call)
{
    choose_element(&op->m, call->data, call->bytes);
    return true;
}

static bool indexed_fractions(Operation *op, const Call *call)
{
    return call->bytes <= SEGMENT && indexed(op, call) && multiply_fractions(op, call);
}

const uint8_t *permutation(Permutation kind, int part, int size, int bytes)
{
    uint8_t *shuffle = new_shuffle();
    int count = bytes / size;

    for (int i = 0; i < count; i++) {
        /* Among the elements of both vectors in a row. */
        int from = kind == UNZIP ? 2 * i + part : i % 2 * count + (kind == ZIP ? part * count / 2 + i / 2 : i - i % 2 + part);
        shuffle_element(shuffle, size, i, from / count * FROM_OTHER + from % count * size);
    }
    return shuffle;
}

static bool pairwise(Operation *op, const Call *call)
{
    if (call->bytes > SEGMENT) {
        return false;
    }
    op->n.other = op->m.other = op->m.offset;
    op->m.offset = op->n.offset;
    op->n.shuffle = permutation(UNZIP, 0, call->size, call->bytes);
    op->m.shuffle = permutation(UNZIP, 1, call->size, call->bytes);
    return true;
}

/* FCMLA. The data's two bits are the rotation. */
static bool complex_product(Operation *op, const Call *call)
{
    bool flips = call->data & 1, negates_imaginary = call->data & 2;
    uint8_t *n = new_shuffle(), *m = new_shuffle();

    for (int i = 0; i < SEGMENT / call->size; i++) {
        shuffle_element(n, call->size, i, (i - i % 2 + flips) * call->size);
        shuffle_element(m, call->size, i, (i ^ flips) * call->size);
    }
    op->n.shuffle = n;
    op->m.shuffle = flips ? m : NULL;
    op->m.negated = (flips != negates_imaginary ? EVEN_LANES : 0) | (negates_imaginary ? ODD_LANES : 0);
    return call->data < 4;
}

/* FMLAL and FMLSL. The data holds whether it subtracts, whether it takes the upper halves, and the index. */
static bool widening_halves(Operation *op, const Call *call)
{
    int upper = call->data & 2 ? call->bytes / 2 : 0;

    op->action = call->data & 1 ? &FUSED_NEGATED_ADD : &FUSED_ADD;
    op->status.offset = offsetof(CPUARMState, vfp.fp_status[FPST_A64]);
    op->status.may_flush = true;
    op->n.offset += upper;
    if (call->rule->detail) {
        choose_element(&op->m, call->data >> 2, call->bytes);
    } else {
        op->m.offset += upper;
    }
    return require_clear(op, FPCR_FZ16);
}

/* BFMLAL. The data holds whether it takes the odd elements, and the index. */
static bool widening_bfloats(Operation *op, const Call *call)
{
    uint8_t *n = new_shuffle(), *m = new_shuffle();

    for (int i = 0; i < SEGMENT / 4; i++) {
        int element = 2 * i + (call->data & 1);
        shuffle_element(n, 2, 2 * i + 1, element * 2);
        shuffle_element(m, 2, 2 * i + 1, (call->rule->detail ? call->data >> 1 & 7 : element) * 2);
    }
    op->n.shuffle = n;
    op->m.shuffle = m;
    return call->data < (call->rule->detail ? 16 : 2);
}

static bool round_as(Operation *op, FloatRoundMode rounding)
{
    switch (rounding) {
    case float_round_nearest_even: op->detail = TO_NEAREST; return true;
    case float_round_down: op->detail = DOWNWARD; return true;
    case float_round_up: op->detail = UPWARD; return true;
    case float_round_to_zero: op->detail = TOWARD_ZERO; return true;
    default: return false;
    }
}

static bool rounding_in_data(Operation *op, const Call *call)
{
    return round_as(op, call->data);
}

/* QEMU sets a scalar conversion's rounding before it, and then puts the old one back. A guard checks this guess. */
static FloatRoundMode latest_rounding;

static bool note_rounding(Operation *op, const Call *call)
{
    latest_rounding = op->n.source == CONSTANT ? op->n.value : float_round_nearest_even;
    return true;
}

static bool as_rounded(Operation *op, const Call *call)
{
    op->status.rounding = latest_rounding;
    return call->data == 0 && round_as(op, latest_rounding);
}

/* The predicates of a comparison must be full, since the flags depend on their first and last active lanes. */
static bool into_predicate(Operation *op, const Call *call)
{
    op->d.source = PREDICATE;
    return true;
}

static bool compared_with_data(Operation *op, const Call *call)
{
    Operand *immediate = op->n.source == UNUSED ? &op->n : &op->m;

    immediate->source = CONSTANT;
    immediate->value = call->data;
    return into_predicate(op, call);
}

static bool ieee_halves(Operation *op, const Call *call)
{
    return require_clear(op, FPCR_AHP);
}

static bool order_flags(Operation *op, const Call *call)
{
    op->d.size = MAX(call->size, 4);
    op->detail = COMPARISON_FLAGS;
    return true;
}

static bool left_by_data(Operation *op, const Call *call)
{
    op->right_shift = -call->data;
    return true;
}

static bool right_by_data(Operation *op, const Call *call)
{
    op->right_shift = call->data;
    return true;
}

/* TBL and TBX. The data holds the first register, whether it is TBX, and the table's bytes. */
static bool table(Operation *op, const Call *call)
{
    op->detail = call->data >> 6;
    op->fields = op->detail / NEON_BYTES;
    for (int field = 0; field < op->fields; field++) {
        op->field_offsets[field] = register_offset(extract32(call->data, 0, 5) + field);
    }
    if (extract32(call->data, 5, 1)) {
        op->a = op->d;
    }
    return true;
}

static bool permute_segments(Operation *op, const Call *call)
{
    op->n.shuffle = permutation(call->rule->detail, call->data != 0, call->size, SEGMENT);
    op->n.other = op->m.offset;
    op->m.source = UNUSED;
    return call->bytes == SEGMENT || call->rule->detail == TRANSPOSE;
}

static bool zip(Operation *op, const Call *call)
{
    if (permute_segments(op, call)) {
        return true;
    }
    op->action = &INTERLEAVE;
    op->n.shuffle = NULL;
    op->m.source = VECTOR;
    op->n.offset += call->data;
    op->m.offset += call->data;
    op->d.size *= 2;
    op->count /= 2;
    op->overlaps = true;
    return true;
}

static bool unpack(Operation *op, const Call *call)
{
    op->n.size /= 2;
    op->overlaps = true;
    return true;
}

static void take_half(Operand *operand, bool is_top)
{
    operand->size /= 2;
    operand->half = is_top ? TOP : BOTTOM;
}

/* SVE2's widening instructions take every other element. The data says which, for n and for m. */
static bool separate_halves(Operation *op, const Call *call)
{
    take_half(&op->n, call->data & 1);
    take_half(&op->m, call->data & 2);
    return true;
}

static bool same_halves(Operation *op, const Call *call)
{
    take_half(&op->n, call->data);
    take_half(&op->m, call->data);
    return true;
}

static bool half_of_m(Operation *op, const Call *call)
{
    take_half(&op->m, call->data);
    return true;
}

static bool zeroing(Operation *op, const Call *call)
{
    op->inactive = CONSTANT_OF(0);
    return call->data == 0;
}

static bool negated(Operation *op, const Call *call)
{
    op->n.negated = ALL_LANES;
    return has_usual_floats();
}

static bool without_sign(Operation *op, const Call *call)
{
    op->m.source = CONSTANT;
    op->m.value = MAKE_64BIT_MASK(0, call->size * 8 - 1);
    return true;
}

static bool into_64_bits(Operation *op, const Call *call)
{
    op->d.size = 8;
    return true;
}

static bool few_segments(Operation *op, const Call *call)
{
    return call->bytes <= 4 * SEGMENT && is_power_of_2(call->bytes);
}

static bool tile_rows(Operation *op, const Call *call)
{
    op->detail = call->size * sizeof(ARMVectorReg);
    op->m.negated = call->rule->detail;
    return call->data == 0;
}

#define FLOATS .sizes = HSD, .type = FLOAT
#define FRACTIONS &MULTIPLY, HS, SIGNED, .wide = "l", .saturates = true
#define COMPARES FLOATS, .unsigned_ones = "d"
/* A rule for the signed helper and one for the unsigned, whose names differ in an s and a u. */
#define EITHER_SIGN(before, after, ...) \
    { before "s" after, __VA_ARGS__, .type = SIGNED }, { before "u" after, __VA_ARGS__, .type = UNSIGNED }

static const Rule scalar_rules[] = {
    { "vfp_add*", "nms", &FLOAT_ADD, FLOATS },
    { "vfp_sub*", "nms", &FLOAT_SUBTRACT, FLOATS },
    { "vfp_mul*", "nms", &FLOAT_MULTIPLY, FLOATS },
    { "vfp_div*", "nms", &FLOAT_DIVIDE, FLOATS },
    { "vfp_sqrt*", "ns", &FLOAT_ROOT, FLOATS },
    { "{vfp,advsimd}_muladd*", "nmas", &FUSED_ADD, FLOATS },
    { "vfp_min{,num}*", "nms", &FLOAT_MINIMUM, FLOATS },
    { "vfp_max{,num}*", "nms", &FLOAT_MAXIMUM, FLOATS },
    { "vfp_cmp{,e}*_a64", "nms", &FLOAT_ORDER, COMPARES, .adjust = order_flags },
    { "vfp_fcvtds", "ns", &FLOAT_WIDEN, S, FLOAT, .wide = "d" },
    { "vfp_fcvtsd", "ns", &FLOAT_NARROW, S, FLOAT, .wide = "n" },
    { "vfp_fcvt_f16_to_f32", "ns-", &FLOAT_WIDEN, H, FLOAT, .wide = "d", .adjust = ieee_halves },
    { "vfp_fcvt_f32_to_f16", "ns-", &FLOAT_NARROW, H, FLOAT, .wide = "n", .adjust = ieee_halves },
    { "set_rmode", "ns", &SWAP_ROUNDING, S, .adjust = note_rounding },
    { "rint*", "ns", &FLOAT_ROUND, SD, FLOAT, .adjust = as_rounded },
    { "vfp_tosls", "ncs", &TO_INTEGER, S, FLOAT, .signed_ones = "d", .adjust = as_rounded },
    { "vfp_touls", "ncs", &TO_INTEGER, S, FLOAT, .unsigned_ones = "d", .adjust = as_rounded },
    { "vfp_tosqs", "ncs", &TO_INTEGER, S, FLOAT, .wide = "d", .signed_ones = "d", .adjust = as_rounded },
    { "vfp_tosld", "ncs", &TO_INTEGER, S, FLOAT, .wide = "n", .signed_ones = "d", .adjust = as_rounded },
    { "vfp_tould", "ncs", &TO_INTEGER, S, FLOAT, .wide = "n", .unsigned_ones = "d", .adjust = as_rounded },
    { "vfp_tosqd", "ncs", &TO_INTEGER, D, FLOAT, .signed_ones = "d", .adjust = as_rounded },
    { "vfp_touqd", "ncs", &TO_INTEGER, D, FLOAT, .unsigned_ones = "d", .adjust = as_rounded },
    { "vfp_sqtos", "ncs", &FROM_INTEGER, S, FLOAT, .wide = "n", .signed_ones = "n", .adjust = has_no_data },
    { "vfp_uqtos", "ncs", &FROM_INTEGER, S, FLOAT, .wide = "n", .unsigned_ones = "n", .adjust = has_no_data },
    { "vfp_sqtod", "ncs", &FROM_INTEGER, D, FLOAT, .signed_ones = "n", .adjust = has_no_data },
    { "vfp_uqtod", "ncs", &FROM_INTEGER, D, FLOAT, .unsigned_ones = "n", .adjust = has_no_data },
    { 0 },
};

/* SVE's instructions that have no predicate call these helpers too. */
static const Rule neon_rules[] = {
    { "gvec_fadd_*", "dnmsD", &FLOAT_ADD, FLOATS },
    { "gvec_fsub_*", "dnmsD", &FLOAT_SUBTRACT, FLOATS },
    { "gvec_fabd_*", "dnmsD", &FLOAT_DIFFERENCE, FLOATS },
    { "gvec_fmul_*", "dnmsD", &FLOAT_MULTIPLY, FLOATS },
    { "gvec_fdiv_*", "dnmsD", &FLOAT_DIVIDE, FLOATS },
    { "gvec_vfma_*", "bnmsD", &FUSED_ADD, FLOATS },
    { "gvec_vfms_*", "bnmsD", &FUSED_NEGATED_ADD, FLOATS },
    { "gvec_fmul_idx_*", "dnmsD", &FLOAT_MULTIPLY, FLOATS, .adjust = indexed },
    { "gvec_fmla_idx_*", "dnmasD", &FUSED_ADD, FLOATS, .adjust = indexed },
    { "gvec_fmls_idx_*", "dnmasD", &FUSED_NEGATED_ADD, FLOATS, .adjust = indexed },
    { "gvec_fcmla*", "dnmasD", &FUSED_ADD, FLOATS, .adjust = complex_product },
    { "gvec_fmin{,num}_*", "dnmsD", &FLOAT_MINIMUM, FLOATS },
    { "gvec_fmax{,num}_*", "dnmsD", &FLOAT_MAXIMUM, FLOATS },
    { "gvec_faddp_*", "dnmsD", &FLOAT_ADD, FLOATS, .adjust = pairwise },
    { "gvec_fmin{,num}p_*", "dnmsD", &FLOAT_MINIMUM, FLOATS, .adjust = pairwise },
    { "gvec_fmax{,num}p_*", "dnmsD", &FLOAT_MAXIMUM, FLOATS, .adjust = pairwise },
    { "gvec_fceq_*", "dnmsD", &FLOAT_EQUAL, COMPARES },
    { "gvec_fcgt_*", "dmnsD", &FLOAT_LESS, COMPARES },
    { "gvec_fcge_*", "dmnsD", &FLOAT_LESS_OR_EQUAL, COMPARES },
    { "gvec_fceq0_*", "dnsD", &FLOAT_EQUAL, COMPARES, .adjust = zero_is_m },
    { "gvec_fclt0_*", "dnsD", &FLOAT_LESS, COMPARES, .adjust = zero_is_m },
    { "gvec_fcle0_*", "dnsD", &FLOAT_LESS_OR_EQUAL, COMPARES, .adjust = zero_is_m },
    { "gvec_fcgt0_*", "dmsD", &FLOAT_LESS, COMPARES, .adjust = zero_is_n },
    { "gvec_fcge0_*", "dmsD", &FLOAT_LESS_OR_EQUAL, COMPARES, .adjust = zero_is_n },
    { "gvec_vcvt_s*", "dnsD", &FROM_INTEGER, H | D, FLOAT, .signed_ones = "n" },
    { "gvec_vcvt_u*", "dnsD", &FROM_INTEGER, H | D, FLOAT, .unsigned_ones = "n" },
    { "gvec_vcvt_sf", "dnsD", &FROM_INTEGER, S, FLOAT, .signed_ones = "n" },
    { "gvec_vcvt_uf", "dnsD", &FROM_INTEGER, S, FLOAT, .unsigned_ones = "n" },
    { "gvec_vcvt_rm_s*", "dnsD", &TO_INTEGER, FLOATS, .signed_ones = "d", .adjust = rounding_in_data },
    { "gvec_vcvt_rm_u*", "dnsD", &TO_INTEGER, FLOATS, .unsigned_ones = "d", .adjust = rounding_in_data },
    { "gvec_fmlal_a64", "bnm-D", &FUSED_ADD, H, FLOAT, .wide = "d", .adjust = widening_halves },
    { "gvec_fmlal_idx_a64", "bnm-D", &FUSED_ADD, H, FLOAT, .wide = "d", .detail = 1, .adjust = widening_halves },
    { "gvec_bfmlal", "dnmasD", &FUSED_ADD, S, FLOAT, .adjust = widening_bfloats },
    { "gvec_bfmlal_idx", "dnmasD", &FUSED_ADD, S, FLOAT, .detail = 1, .adjust = widening_bfloats },
    { "gvec_bfdot", "dnma-D", &BFLOAT_DOT, S, BFLOAT },
    { "gvec_bfdot_idx", "dnma-D", &BFLOAT_DOT, S, BFLOAT, .adjust = indexed },
    { "gvec_bfmmla", "dnma-D", &BFLOAT_MATRIX, S, BFLOAT },

    EITHER_SIGN("gvec_", "dot_4b", "dnmaD", &BYTE_DOT, S),
    EITHER_SIGN("gvec_", "dot_idx_4b", "dnmaD", &BYTE_DOT, S, .adjust = indexed),
    EITHER_SIGN("gvec_", "mmla_b", "dnmaD", &BYTE_MATRIX, S),
    { "gvec_usdot_4b", "dnmaD", &BYTE_DOT, S, .signed_ones = "m" },
    { "gvec_usdot_idx_4b", "dnmaD", &BYTE_DOT, S, .signed_ones = "m", .adjust = indexed },
    { "gvec_sudot_idx_4b", "dnmaD", &BYTE_DOT, S, .signed_ones = "n", .adjust = indexed },
    { "gvec_usmmla_b", "dnmaD", &BYTE_MATRIX, S, .signed_ones = "m" },
    { "gvec_mul_idx_*", "dnmD", &MULTIPLY, HSD, .adjust = indexed },
    { "gvec_mla_idx_*", "dnmaD", &MULTIPLY_ADD, HSD, .adjust = indexed },
    { "gvec_mls_idx_*", "dnmaD", &MULTIPLY_SUBTRACT, HSD, .adjust = indexed },
    { "gvec_addp_*", "dnmD", &ADD, BHSD, .adjust = pairwise },
    EITHER_SIGN("gvec_", "minp_*", "dnmD", &MINIMUM, BHS, .adjust = pairwise),
    EITHER_SIGN("gvec_", "maxp_*", "dnmD", &MAXIMUM, BHS, .adjust = pairwise),
    EITHER_SIGN("gvec_", "mulh_*", "dnmD", &MULTIPLY, BHS, .wide = "l", .adjust = keep_high_half),
    { "neon_sqdmulh_*", "dnm-D", FRACTIONS, .adjust = multiply_fractions },
    { "neon_sqrdmulh_*", "dnm-D", FRACTIONS, .rounds = true, .adjust = multiply_fractions },
    { "neon_sqdmulh_idx_*", "dnm-D", FRACTIONS, .adjust = indexed_fractions },
    { "neon_sqrdmulh_idx_*", "dnm-D", FRACTIONS, .rounds = true, .adjust = indexed_fractions },
    EITHER_SIGN("gvec_", "rshl_*", "dnmD", &ROUNDING_SHIFT_EITHER_WAY, BHS),
    EITHER_SIGN("neon_", "qshl_*", "dnm-D", &SHIFT_EITHER_WAY, BH, .saturates = true),
    EITHER_SIGN("neon_", "qrshl_*", "dnm-D", &ROUNDING_SHIFT_EITHER_WAY, BH, .saturates = true),
    EITHER_SIGN("neon_", "qshli_*", "dn-D", &MOVE, BHS, .wide = "l", .saturates = true, .adjust = left_by_data),
    { "neon_sqshlui_*", "dn-D", &MOVE, BHS, .signed_ones = "n", .wide = "l", .saturates = true, .adjust = left_by_data },
    { "gvec_cnt_b", "dnD", &COUNT_ONES, B },
    { "simd_tblx", "dn-D", &LOOK_UP, B, .adjust = table },
    { 0 },
};

static const Rule sve_rules[] = {
    { "sve_fadd_*", "dnmpsD", &FLOAT_ADD, FLOATS },
    { "sve_fsub_*", "dnmpsD", &FLOAT_SUBTRACT, FLOATS },
    { "sve_fabd_*", "dnmpsD", &FLOAT_DIFFERENCE, FLOATS },
    { "sve_fmul_*", "dnmpsD", &FLOAT_MULTIPLY, FLOATS },
    { "sve_fdiv_*", "dnmpsD", &FLOAT_DIVIDE, FLOATS },
    { "sve_fmin{,num}_*", "dnmpsD", &FLOAT_MINIMUM, FLOATS },
    { "sve_fmax{,num}_*", "dnmpsD", &FLOAT_MAXIMUM, FLOATS },
    { "sve_fadds_*", "dnpmsD", &FLOAT_ADD, FLOATS },
    { "sve_fsubs_*", "dnpmsD", &FLOAT_SUBTRACT, FLOATS },
    { "sve_fsubrs_*", "dmpnsD", &FLOAT_SUBTRACT, FLOATS },
    { "sve_fmuls_*", "dnpmsD", &FLOAT_MULTIPLY, FLOATS },
    { "sve_fmin{,nm}s_*", "dnpmsD", &FLOAT_MINIMUM, FLOATS },
    { "sve_fmax{,nm}s_*", "dnpmsD", &FLOAT_MAXIMUM, FLOATS },
    { "sve_fsqrt_*", "dnpsD", &FLOAT_ROOT, FLOATS },
    { "sve_fmla_zpzzz_*", "dnmapsD", &FUSED_ADD, FLOATS },
    { "sve_fmls_zpzzz_*", "dnmapsD", &FUSED_NEGATED_ADD, FLOATS },
    { "sve_fnmla_zpzzz_*", "dnmapsD", &FUSED_NEGATED_SUBTRACT, FLOATS },
    { "sve_fnmls_zpzzz_*", "dnmapsD", &FUSED_SUBTRACT, FLOATS },
    { "sve_fcmla_zpzzz_*", "dnmapsD", &FUSED_ADD, FLOATS, .adjust = complex_product },
    { "sve_scvt_ss", "dnpsD", &FROM_INTEGER, S, FLOAT, .signed_ones = "n" },
    { "sve_scvt_dd", "dnpsD", &FROM_INTEGER, D, FLOAT, .signed_ones = "n" },
    { "sve_fcvtzs_ss", "dnpsD", &TO_INTEGER, S, FLOAT, .signed_ones = "d", .detail = TOWARD_ZERO },
    { "sve_fcvtzs_dd", "dnpsD", &TO_INTEGER, D, FLOAT, .signed_ones = "d", .detail = TOWARD_ZERO },
    { "sve_frint_*", "dnpsD", &FLOAT_ROUND, SD, FLOAT, .adjust = as_rounded },
    { "sve_fneg_*", "dnpD", &MOVE, HSD, .adjust = negated },
    { "sve_fabs_*", "dnpD", &AND, HSD, .adjust = without_sign },
    { "sve_fadda_*", "anpsD", &ORDERED_FLOAT_SUM, SD, FLOAT },
    { "sve_faddv_*", "npsD", &PAIRWISE_FLOAT_SUM, SD, FLOAT, .adjust = few_segments },
    { "sme_fmopa_*", "dnmpasD", &OUTER_PRODUCT, SD, FLOAT, .adjust = tile_rows },
    { "sme_fmops_*", "dnmpasD", &OUTER_PRODUCT, SD, FLOAT, .detail = ALL_LANES, .adjust = tile_rows },

    { "sve_add_zpzz_*", "dnmpD", &ADD, BHSD },
    { "sve_sub_zpzz_*", "dnmpD", &SUBTRACT, BHSD },
    { "sve_and_zpzz_*", "dnmpD", &AND, BHSD },
    { "sve_orr_zpzz_*", "dnmpD", &OR, BHSD },
    { "sve_eor_zpzz_*", "dnmpD", &XOR, BHSD },
    { "sve_bic_zpzz_*", "dnmpD", &AND_NOT, BHSD },
    { "sve_mul_zpzz_*", "dnmpD", &MULTIPLY, BHSD },
    { "sve_mla_*", "danmpD", &MULTIPLY_ADD, BHSD },
    { "sve_mls_*", "danmpD", &MULTIPLY_SUBTRACT, BHSD },
    EITHER_SIGN("sve_", "mulh_zpzz_*", "dnmpD", &MULTIPLY, BHS, .wide = "l", .adjust = keep_high_half),
    EITHER_SIGN("sve_", "min_zpzz_*", "dnmpD", &MINIMUM, BHSD),
    EITHER_SIGN("sve_", "max_zpzz_*", "dnmpD", &MAXIMUM, BHSD),
    EITHER_SIGN("sve_", "abd_zpzz_*", "dnmpD", &DIFFERENCE, BHSD),
    EITHER_SIGN("sve_", "mini_*", "dnmD", &MINIMUM, BHSD),
    EITHER_SIGN("sve_", "maxi_*", "dnmD", &MAXIMUM, BHSD),
    { "sve_cmpeq_ppzz_*", "dnmpD", &EQUAL, BHSD, .adjust = into_predicate },
    { "sve_cmpne_ppzz_*", "dnmpD", &NOT_EQUAL, BHSD, .adjust = into_predicate },
    { "sve_cmpgt_ppzz_*", "dmnpD", &LESS, BHSD, SIGNED, .adjust = into_predicate },
    { "sve_cmpge_ppzz_*", "dmnpD", &LESS_OR_EQUAL, BHSD, SIGNED, .adjust = into_predicate },
    { "sve_cmphi_ppzz_*", "dmnpD", &LESS, BHSD, .adjust = into_predicate },
    { "sve_cmphs_ppzz_*", "dmnpD", &LESS_OR_EQUAL, BHSD, .adjust = into_predicate },
    { "sve_cmpeq_ppzi_*", "dnpD", &EQUAL, BHSD, .adjust = compared_with_data },
    { "sve_cmpne_ppzi_*", "dnpD", &NOT_EQUAL, BHSD, .adjust = compared_with_data },
    { "sve_cmpgt_ppzi_*", "dmpD", &LESS, BHSD, SIGNED, .adjust = compared_with_data },
    { "sve_cmpge_ppzi_*", "dmpD", &LESS_OR_EQUAL, BHSD, SIGNED, .adjust = compared_with_data },
    { "sve_cmplt_ppzi_*", "dnpD", &LESS, BHSD, SIGNED, .adjust = compared_with_data },
    { "sve_cmple_ppzi_*", "dnpD", &LESS_OR_EQUAL, BHSD, SIGNED, .adjust = compared_with_data },
    { "sve_cmphi_ppzi_*", "dmpD", &LESS, BHSD, .adjust = compared_with_data },
    { "sve_cmphs_ppzi_*", "dmpD", &LESS_OR_EQUAL, BHSD, .adjust = compared_with_data },
    { "sve_cmplo_ppzi_*", "dnpD", &LESS, BHSD, .adjust = compared_with_data },
    { "sve_cmpls_ppzi_*", "dnpD", &LESS_OR_EQUAL, BHSD, .adjust = compared_with_data },
    { "sve_fcmeq_*", "dnmpsD", &FLOAT_EQUAL, SD, FLOAT, .adjust = into_predicate },
    { "sve_fcmne_*", "dnmpsD", &FLOAT_NOT_EQUAL, SD, FLOAT, .adjust = into_predicate },
    { "sve_fcmgt_*", "dmnpsD", &FLOAT_LESS, SD, FLOAT, .adjust = into_predicate },
    { "sve_fcmge_*", "dmnpsD", &FLOAT_LESS_OR_EQUAL, SD, FLOAT, .adjust = into_predicate },
    { "sve_fcmeq0_*", "dnpsD", &FLOAT_EQUAL, SD, FLOAT, .adjust = compared_with_data },
    { "sve_fcmlt0_*", "dnpsD", &FLOAT_LESS, SD, FLOAT, .adjust = compared_with_data },
    { "sve_fcmle0_*", "dnpsD", &FLOAT_LESS_OR_EQUAL, SD, FLOAT, .adjust = compared_with_data },
    { "sve_fcmgt0_*", "dmpsD", &FLOAT_LESS, SD, FLOAT, .adjust = compared_with_data },
    { "sve_fcmge0_*", "dmpsD", &FLOAT_LESS_OR_EQUAL, SD, FLOAT, .adjust = compared_with_data },
    { "sve_abs_*", "dnpD", &ABSOLUTE, BHSD },
    { "sve_neg_*", "dmpD", &SUBTRACT, BHSD, .adjust = zero_is_n },
    { "sve_asr_zpzi_*", "dnpD", &MOVE, BHSD, SIGNED, .adjust = right_by_data },
    { "sve_lsr_zpzi_*", "dnpD", &MOVE, BHSD, .adjust = right_by_data },
    { "sve_lsl_zpzi_*", "dnpD", &MOVE, BHSD, .adjust = left_by_data },
    { "sve_movz_*", "dnpD", &MOVE, BHSD, .adjust = zeroing },
    { "sve_sel_zpzz_*", "dnipD", &MOVE, BHSD },
    { "sve_cpy_m_*", "dipnD", &MOVE, BHSD },
    { "sve_zip_*", "dnmD", &MOVE, BHSD, .detail = ZIP, .adjust = zip },
    { "sve_uzp_*", "dnmD", &MOVE, BHSD, .detail = UNZIP, .adjust = permute_segments },
    { "sve_trn_*", "dnmD", &MOVE, BHSD, .detail = TRANSPOSE, .adjust = permute_segments },
    EITHER_SIGN("sve_", "unpk_*", "dnD", &MOVE, HSD, .adjust = unpack),
    EITHER_SIGN("sve_", "addv_*", "npD", &SUM_OF_ALL, BHSD, .adjust = into_64_bits),
    EITHER_SIGN("sve_", "minv_*", "npD", &LEAST_OF_ALL, BHSD),
    EITHER_SIGN("sve_", "maxv_*", "npD", &GREATEST_OF_ALL, BHSD),
    EITHER_SIGN("sve2_", "addl_*", "dnmD", &ADD, HSD, .adjust = separate_halves),
    EITHER_SIGN("sve2_", "subl_*", "dnmD", &SUBTRACT, HSD, .adjust = separate_halves),
    EITHER_SIGN("sve2_", "mull_zzz_*", "dnmD", &MULTIPLY, HSD, .adjust = separate_halves),
    EITHER_SIGN("sve2_", "addw_*", "dnmD", &ADD, HSD, .adjust = half_of_m),
    EITHER_SIGN("sve2_", "mlal_zzzw_*", "dnmaD", &MULTIPLY_ADD, HSD, .adjust = same_halves),
    { 0 },
};

#ifdef TARGET_AARCH64
static const Rule sve_move_rules[] = {
    { "sve_{ld,st}1*_r", "-pxD", .sizes = BHSD },
    { "sve_{ld,st}2*_r", "-pxD", .sizes = BHSD, .detail = 2 },
    { "sve_{ld,st}3*_r", "-pxD", .sizes = BHSD, .detail = 3 },
    { "sve_{ld,st}4*_r", "-pxD", .sizes = BHSD, .detail = 4 },
    { 0 },
};

static const Rule sve_resizing_move_rules[] = {
    EITHER_SIGN("sve_ld1b*", "_r", "-pxD", .sizes = HSD, .detail = -1),
    EITHER_SIGN("sve_ld1h*", "_le_r", "-pxD", .sizes = SD, .detail = -2),
    EITHER_SIGN("sve_ld1s*", "_le_r", "-pxD", .sizes = D, .detail = -4),
    { "sve_st1b*_r", "-pxD", .sizes = HSD, .detail = -1 },
    { "sve_st1h*_le_r", "-pxD", .sizes = SD, .detail = -2 },
    { "sve_st1s*_le_r", "-pxD", .sizes = D, .detail = -4 },
    { 0 },
};
#endif

const size_t vectors_in_cpu = offsetof(ArchCPU, env.vfp.zregs);

const RuleTable rule_tables[] = {
    { scalar_rules, { "b", "h", "s", "d" }, complete_scalar },
    { neon_rules, { "b", "h", "s", "d" }, complete_neon },
    { sve_rules, { "b", "h", "s", "d" }, complete_sve },
#ifdef TARGET_AARCH64
    { sve_move_rules, { "bb", "hh_le", "ss_le", "dd_le" }, complete_sve_move },
    { sve_resizing_move_rules, { "b", "h", "s", "d" }, complete_sve_move },
#endif
    { 0 },
};
