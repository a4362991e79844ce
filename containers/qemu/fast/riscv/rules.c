/*
 * The rules for the helpers of RVV and of RISC-V's scalar floats.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "exec/translation-block.h"
#include "riscv.h"

enum { ROUND_TO_NEAREST_UP = 0, ROUND_DOWN = 2 };

/* What the latest instruction that needed a rounding has asked for. It is a guess, since a guard checks the status. */
static FloatRoundMode latest_rounding;

static bool complete_scalar(Operation *op, const Call *call)
{
    op->count = 1;
    op->is_boxed = true;
    op->status.offset = offsetof(CPURISCVState, fp_status);
    return !riscv_cpu_cfg(current_state())->ext_zfinx;
}

/* vsetvli ends a block, so the block's first vl is a good guess of all later ones. */
bool complete_vector(Operation *op, const Call *call)
{
    int vlmax = current_vlmax();

    op->count = current_state()->vl;
    op->length.is_guessed = !BLOCK_FLAG(VL_EQ_VLMAX);
    op->length.offset = offsetof(CPURISCVState, vl);
    op->length.most = vlmax;
    op->tail_end = MAX(call->most_bytes, vlmax * op->d.size);
    if (FIELD_EX32(call->data, VDATA, VTA)) {
        op->tail = CONSTANT_OF(-1);
    }
    if (op->predicate.offset && !FIELD_EX32(call->data, VDATA, VM)) {
        op->predicate.stride = 1;
    }
    if (op->inactive.source == UNUSED) {
        op->inactive = FIELD_EX32(call->data, VDATA, VMA) ? CONSTANT_OF(-1) : op->d;
    }
    op->saturated.offset = offsetof(CPURISCVState, vxsat);
    op->saturated.size = sizeof_field(CPURISCVState, vxsat);
    if (call->rule->type >= FLOAT) {
        op->status.offset = offsetof(CPURISCVState, fp_status);
    }
    return BLOCK_FLAG(VSTART_EQ_ZERO) && op->count > 0 && op->count <= vlmax;
}

/* Both helpers raise an exception if frm is invalid, and neither does if it is 0. */
static bool choose_rounding(Operation *op, const Call *call)
{
    latest_rounding = call->data == RISCV_FRM_RTZ ? float_round_to_zero : float_round_nearest_even;
    op->status.rounding = latest_rounding;
    op->mode.is_checked = true;
    op->mode.offset = offsetof(CPURISCVState, frm);
    op->mode.value = RISCV_FRM_RNE;
    return call->data == RISCV_FRM_RNE || call->data == RISCV_FRM_RTZ || call->data == RISCV_FRM_DYN;
}

static bool as_rounded(Operation *op, const Call *call)
{
    op->status.rounding = latest_rounding;
    op->detail = latest_rounding == float_round_to_zero ? TOWARD_ZERO : TO_NEAREST;
    return true;
}

static bool scalar_bit(Operation *op, const Call *call)
{
    op->d.source = BITS;
    return true;
}

static bool mask_bits(Operation *op, const Call *call)
{
    op->d.source = BITS;
    op->tail = CONSTANT_OF(-1);
    op->tail_end = call->most_bytes;
    return op->count <= 64 && FIELD_EX32(call->data, VDATA, VTA_ALL_1S);
}

static bool of_masks(Operation *op, const Call *call)
{
    mask_bits(op, call);
    return op->count <= 128 && FIELD_EX32(call->data, VDATA, VTA_ALL_1S);
}

static bool into_one_register(Operation *op, const Call *call)
{
    op->tail_end = call->most_bytes;
    return true;
}

/* The front end has checked vl itself. */
static bool first_element(Operation *op, const Call *call)
{
    op->count = 1;
    op->length.is_guessed = false;
    return into_one_register(op, call);
}

static bool lane_numbers(Operation *op, const Call *call)
{
    op->n.source = LANE_NUMBERS;
    return true;
}

static bool from_fraction(Operation *op, const Call *call)
{
    op->n.size /= call->rule->detail;
    return true;
}

static bool from_bfloats(Operation *op, const Call *call)
{
    op->d.type = op->a.type = FLOAT;
    return true;
}

/* A constant count needs no wider lanes. */
static bool shift(Operation *op, const Call *call)
{
    if (op->m.source == CONSTANT) {
        int count = op->m.value & (MAX(op->d.size, op->n.size) * 8 - 1);
        op->right_shift = op->action == &SHIFT_LEFT ? -count : count;
        op->action = &MOVE;
        op->m.source = UNUSED;
    }
    return true;
}

/* Of the four fixed-point roundings, programs use two. */
static bool fixed_point(Operation *op, const Call *call)
{
    int rounding = current_state()->vxrm;

    op->mode.is_checked = true;
    op->mode.offset = offsetof(CPURISCVState, vxrm);
    op->mode.value = rounding;
    op->rounds = rounding == ROUND_TO_NEAREST_UP;
    return rounding == ROUND_TO_NEAREST_UP || rounding == ROUND_DOWN;
}

static bool scaling_shift(Operation *op, const Call *call)
{
    return op->m.source == CONSTANT && shift(op, call) && fixed_point(op, call);
}

static bool average(Operation *op, const Call *call)
{
    op->right_shift = 1;
    return fixed_point(op, call);
}

static bool fractions(Operation *op, const Call *call)
{
    return multiply_fractions(op, call) && fixed_point(op, call);
}

static bool slide_down(Operation *op, const Call *call)
{
    op->n.offset += op->m.value * call->size;
    op->length.most = 0;
    if (op->m.source != CONSTANT) {
        return false;
    }
    op->detail = current_vlmax() - op->m.value;
    op->m.value = 0;
    return op->detail > 0;
}

/* The lanes below the slide keep their values. */
static bool slide_up(Operation *op, const Call *call)
{
    op->detail = op->n.value;
    op->m.offset -= op->detail * call->size;
    op->length.most = 0;
    if (op->n.source != CONSTANT) {
        return false;
    }
    op->n = op->d;
    return !op->predicate.stride && op->detail < op->count;
}

static bool slide_one_down(Operation *op, const Call *call)
{
    op->n.offset += call->size;
    op->detail = op->count - 1;
    op->length.most = 0;
    return true;
}

static bool slide_one_up(Operation *op, const Call *call)
{
    op->m.offset -= call->size;
    return true;
}

static bool gather_one(Operation *op, const Call *call)
{
    bool is_known = op->m.source == CONSTANT && op->m.value < current_vlmax();

    op->n.source = ELEMENT;
    op->n.offset += op->m.value * call->size;
    op->m.source = UNUSED;
    return is_known;
}

static bool gather(Operation *op, const Call *call)
{
    op->detail = current_vlmax() * call->size;
    op->fields = DIV_ROUND_UP(op->detail, SEGMENT);
    for (int field = 0; field < MIN(op->fields, FEW_FIELDS); field++) {
        op->field_offsets[field] = op->m.offset + field * SEGMENT;
    }
    op->m.source = UNUSED;
    return op->fields <= FEW_FIELDS;
}

#define FLOATS .sizes = HSD, .type = FLOAT
#define WIDENED_FLOATS .sizes = HS, .type = FLOAT, .wide = "d"
/* A rule for the signed helper and one for the unsigned, whose name has a u. */
#define EITHER_SIGN(before, after, ...) \
    { before after, __VA_ARGS__, .type = SIGNED }, { before "u" after, __VA_ARGS__, .type = UNSIGNED }

static const Rule scalar_rules[] = {
    { "set_rounding_mode{,_chkfrm}", "-c", &SET_ROUNDING, S, .adjust = choose_rounding },
    { "fadd_*", "-nm", &FLOAT_ADD, FLOATS },
    { "fsub_*", "-nm", &FLOAT_SUBTRACT, FLOATS },
    { "fmul_*", "-nm", &FLOAT_MULTIPLY, FLOATS },
    { "fdiv_*", "-nm", &FLOAT_DIVIDE, FLOATS },
    { "fsqrt_*", "-n", &FLOAT_ROOT, FLOATS },
    { "fmin_*", "-nm", &FLOAT_MINIMUM, FLOATS },
    { "fmax_*", "-nm", &FLOAT_MAXIMUM, FLOATS },
    { "fmadd_*", "-nma", &FUSED_ADD, FLOATS },
    { "fmsub_*", "-nma", &FUSED_SUBTRACT, FLOATS },
    { "fnmsub_*", "-nma", &FUSED_NEGATED_ADD, FLOATS },
    { "fnmadd_*", "-nma", &FUSED_NEGATED_SUBTRACT, FLOATS },
    { "feq_*", "-nm", &FLOAT_EQUAL, FLOATS, .unsigned_ones = "d", .adjust = scalar_bit },
    { "flt_*", "-nm", &FLOAT_LESS, FLOATS, .unsigned_ones = "d", .adjust = scalar_bit },
    { "fle_*", "-nm", &FLOAT_LESS_OR_EQUAL, FLOATS, .unsigned_ones = "d", .adjust = scalar_bit },
    { "fcvt_s_h", "-n", &FLOAT_WIDEN, H, FLOAT, .wide = "d" },
    { "fcvt_d_s", "-n", &FLOAT_WIDEN, S, FLOAT, .wide = "d" },
    { "fcvt_h_s", "-n", &FLOAT_NARROW, H, FLOAT, .wide = "n" },
    { "fcvt_s_d", "-n", &FLOAT_NARROW, S, FLOAT, .wide = "n" },
    { "fcvt_s_w", "-n", &FROM_INTEGER, S, FLOAT, .signed_ones = "n" },
    { "fcvt_s_l", "-n", &FROM_INTEGER, S, FLOAT, .wide = "n", .signed_ones = "n" },
    { "fcvt_d_w", "-n", &FROM_INTEGER, S, FLOAT, .wide = "d", .signed_ones = "n" },
    { "fcvt_d_l", "-n", &FROM_INTEGER, D, FLOAT, .signed_ones = "n" },
    { "fcvt_s_wu", "-n", &FROM_INTEGER, S, FLOAT, .unsigned_ones = "n" },
    { "fcvt_s_lu", "-n", &FROM_INTEGER, S, FLOAT, .wide = "n", .unsigned_ones = "n" },
    { "fcvt_d_wu", "-n", &FROM_INTEGER, S, FLOAT, .wide = "d", .unsigned_ones = "n" },
    { "fcvt_d_lu", "-n", &FROM_INTEGER, D, FLOAT, .unsigned_ones = "n" },
    { "fcvt_wu_s", "-n", &TO_INTEGER, S, FLOAT, .unsigned_ones = "d", .adjust = as_rounded },
    { "fcvt_wu_d", "-n", &TO_INTEGER, S, FLOAT, .wide = "n", .unsigned_ones = "d", .adjust = as_rounded },
    { "fcvt_w_s", "-n", &TO_INTEGER, S, FLOAT, .signed_ones = "d", .adjust = as_rounded },
    { "fcvt_l_s", "-n", &TO_INTEGER, S, FLOAT, .wide = "d", .signed_ones = "d", .adjust = as_rounded },
    { "fcvt_w_d", "-n", &TO_INTEGER, S, FLOAT, .wide = "n", .signed_ones = "d", .adjust = as_rounded },
    { "fcvt_l_d", "-n", &TO_INTEGER, D, FLOAT, .signed_ones = "d", .adjust = as_rounded },
    { 0 },
};

/* A helper takes vd, v0, then vs1 or a scalar, and then vs2. */
static const Rule vector_rules[] = {
    { "vfadd_v{v,f}_*", "dpmn-D", &FLOAT_ADD, FLOATS },
    { "vfsub_v{v,f}_*", "dpmn-D", &FLOAT_SUBTRACT, FLOATS },
    { "vfrsub_vf_*", "dpnm-D", &FLOAT_SUBTRACT, FLOATS },
    { "vfmul_v{v,f}_*", "dpmn-D", &FLOAT_MULTIPLY, FLOATS },
    { "vfdiv_v{v,f}_*", "dpmn-D", &FLOAT_DIVIDE, FLOATS },
    { "vfrdiv_vf_*", "dpnm-D", &FLOAT_DIVIDE, FLOATS },
    { "vfsqrt_v_*", "dpn-D", &FLOAT_ROOT, FLOATS },
    { "vfmin_v{v,f}_*", "dpmn-D", &FLOAT_MINIMUM, FLOATS },
    { "vfmax_v{v,f}_*", "dpmn-D", &FLOAT_MAXIMUM, FLOATS },
    { "vfmacc_v{v,f}_*", "bpmn-D", &FUSED_ADD, FLOATS },
    { "vfmsac_v{v,f}_*", "bpmn-D", &FUSED_SUBTRACT, FLOATS },
    { "vfnmsac_v{v,f}_*", "bpmn-D", &FUSED_NEGATED_ADD, FLOATS },
    { "vfnmacc_v{v,f}_*", "bpmn-D", &FUSED_NEGATED_SUBTRACT, FLOATS },
    { "vfmadd_v{v,f}_*", "fpma-D", &FUSED_ADD, FLOATS },
    { "vfmsub_v{v,f}_*", "fpma-D", &FUSED_SUBTRACT, FLOATS },
    { "vfnmsub_v{v,f}_*", "fpma-D", &FUSED_NEGATED_ADD, FLOATS },
    { "vfnmadd_v{v,f}_*", "fpma-D", &FUSED_NEGATED_SUBTRACT, FLOATS },
    { "vfwadd_v{v,f}_*", "dpmn-D", &FLOAT_ADD, WIDENED_FLOATS },
    { "vfwsub_v{v,f}_*", "dpmn-D", &FLOAT_SUBTRACT, WIDENED_FLOATS },
    { "vfwadd_w{v,f}_*", "dpmn-D", &FLOAT_ADD, HS, FLOAT, .wide = "dn" },
    { "vfwmul_v{v,f}_*", "dpmn-D", &FLOAT_MULTIPLY, WIDENED_FLOATS },
    { "vfwmacc_v{v,f}_*", "bpmn-D", &FUSED_ADD, WIDENED_FLOATS },
    { "vfwmaccbf16_v{v,f}", "bpmn-D", &FUSED_ADD, H, BFLOAT, .wide = "d", .adjust = from_bfloats },
    { "vfwcvtbf16_f_f_v", "dpn-D", &FLOAT_WIDEN, H, BFLOAT, .wide = "d", .adjust = from_bfloats },
    { "vfwcvt_f_f_v_*", "dpn-D", &FLOAT_WIDEN, WIDENED_FLOATS },
    { "vfncvt_f_f_w_*", "dpn-D", &FLOAT_NARROW, HS, FLOAT, .wide = "n" },
    { "vfcvt_f_x_v_*", "dpn-D", &FROM_INTEGER, FLOATS, .signed_ones = "n" },
    { "vfcvt_f_xu_v_*", "dpn-D", &FROM_INTEGER, FLOATS, .unsigned_ones = "n" },
    { "vfwcvt_f_x_v_*", "dpn-D", &FROM_INTEGER, WIDENED_FLOATS, .signed_ones = "n" },
    { "vfcvt_x_f_v_*", "dpn-D", &TO_INTEGER, FLOATS, .signed_ones = "d", .adjust = as_rounded },
    { "vfcvt_xu_f_v_*", "dpn-D", &TO_INTEGER, FLOATS, .unsigned_ones = "d", .adjust = as_rounded },
    { "vfncvt_x_f_w_*", "dpn-D", &TO_INTEGER, HS, FLOAT, .wide = "n", .signed_ones = "d", .adjust = as_rounded },
    { "vmfeq_v{v,f}_*", "dpmn-D", &FLOAT_EQUAL, FLOATS, .unsigned_ones = "d", .adjust = mask_bits },
    { "vmfne_v{v,f}_*", "dpmn-D", &FLOAT_NOT_EQUAL, FLOATS, .unsigned_ones = "d", .adjust = mask_bits },
    { "vmflt_v{v,f}_*", "dpmn-D", &FLOAT_LESS, FLOATS, .unsigned_ones = "d", .adjust = mask_bits },
    { "vmfle_v{v,f}_*", "dpmn-D", &FLOAT_LESS_OR_EQUAL, FLOATS, .unsigned_ones = "d", .adjust = mask_bits },
    { "vmfgt_vf_*", "dpnm-D", &FLOAT_LESS, FLOATS, .unsigned_ones = "d", .adjust = mask_bits },
    { "vmfge_vf_*", "dpnm-D", &FLOAT_LESS_OR_EQUAL, FLOATS, .unsigned_ones = "d", .adjust = mask_bits },
    { "vfred{u,o}sum_vs_*", "dpan-D", &ORDERED_FLOAT_SUM, SD, FLOAT, .adjust = into_one_register },
    { "vfwred{u,o}sum_vs_*", "dpan-D", &ORDERED_FLOAT_SUM, WIDENED_FLOATS, .adjust = into_one_register },
    { "vfsgnj_v{v,f}_*", "dpmn-D", &COPY_SIGN, HSD },
    { "vfsgnjn_v{v,f}_*", "dpmn-D", &COPY_OPPOSITE_SIGN, HSD },
    { "vfsgnjx_v{v,f}_*", "dpmn-D", &XOR_SIGN, HSD },

    { "vadd_v{v,x}_*", "dpmn-D", &ADD, BHSD },
    { "vsub_v{v,x}_*", "dpmn-D", &SUBTRACT, BHSD },
    { "vrsub_vx_*", "dpnm-D", &SUBTRACT, BHSD },
    { "vand_v{v,x}_*", "dpmn-D", &AND, BHSD },
    { "vandn_v{v,x}_*", "dpmn-D", &AND_NOT, BHSD },
    { "vor_v{v,x}_*", "dpmn-D", &OR, BHSD },
    { "vxor_v{v,x}_*", "dpmn-D", &XOR, BHSD },
    EITHER_SIGN("vmin", "_v{v,x}_*", "dpmn-D", &MINIMUM, BHSD),
    EITHER_SIGN("vmax", "_v{v,x}_*", "dpmn-D", &MAXIMUM, BHSD),
    { "vsll_v{v,x}_*", "dpmn-D", &SHIFT_LEFT, BHSD, .adjust = shift },
    { "vsrl_v{v,x}_*", "dpmn-D", &SHIFT_RIGHT, BHSD, .adjust = shift },
    { "vsra_v{v,x}_*", "dpmn-D", &SHIFT_RIGHT, BHSD, SIGNED, .adjust = shift },
    { "vwsll_v{v,x}_*", "dpmn-D", &SHIFT_LEFT, BHS, .wide = "d", .adjust = shift },
    { "vnsrl_w{v,x}_*", "dpmn-D", &SHIFT_RIGHT, BHS, .wide = "n", .adjust = shift },
    { "vnsra_w{v,x}_*", "dpmn-D", &SHIFT_RIGHT, BHS, SIGNED, .wide = "n", .adjust = shift },
    { "vror_v{v,x}_*", "dpmn-D", &ROTATE_RIGHT, BHSD },
    { "vrol_v{v,x}_*", "dpmn-D", &ROTATE_LEFT, BHSD },
    { "vmul_v{v,x}_*", "dpmn-D", &MULTIPLY, BHSD },
    EITHER_SIGN("vmulh", "_v{v,x}_*", "dpmn-D", &MULTIPLY, BHS, .wide = "l", .adjust = keep_high_half),
    { "vmacc_v{v,x}_*", "bpmn-D", &MULTIPLY_ADD, BHSD },
    { "vnmsac_v{v,x}_*", "bpmn-D", &MULTIPLY_SUBTRACT, BHSD },
    { "vmadd_v{v,x}_*", "fpma-D", &MULTIPLY_ADD, BHSD },
    { "vnmsub_v{v,x}_*", "fpma-D", &MULTIPLY_SUBTRACT, BHSD },
    EITHER_SIGN("vwadd", "_v{v,x}_*", "dpmn-D", &ADD, BHS, .wide = "d"),
    EITHER_SIGN("vwsub", "_v{v,x}_*", "dpmn-D", &SUBTRACT, BHS, .wide = "d"),
    EITHER_SIGN("vwadd", "_w{v,x}_*", "dpmn-D", &ADD, BHS, .wide = "dn"),
    EITHER_SIGN("vwsub", "_w{v,x}_*", "dpmn-D", &SUBTRACT, BHS, .wide = "dn"),
    EITHER_SIGN("vwmul", "_v{v,x}_*", "dpmn-D", &MULTIPLY, BHS, .wide = "d"),
    EITHER_SIGN("vwmacc", "_v{v,x}_*", "bpmn-D", &MULTIPLY_ADD, BHS, .wide = "d"),
    { "vwmulsu_v{v,x}_*", "dpmn-D", &MULTIPLY, BHS, .wide = "d", .signed_ones = "n" },
    { "vwmaccsu_v{v,x}_*", "bpmn-D", &MULTIPLY_ADD, BHS, .wide = "d", .signed_ones = "m" },
    { "vwmaccus_vx_*", "bpmn-D", &MULTIPLY_ADD, BHS, .wide = "d", .signed_ones = "n" },
    EITHER_SIGN("vsadd", "_v{v,x}_*", "dpmn-D", &ADD, BHS, .wide = "l", .saturates = true),
    EITHER_SIGN("vssub", "_v{v,x}_*", "dpmn-D", &SUBTRACT, BHS, .wide = "l", .saturates = true),
    EITHER_SIGN("vaadd", "_v{v,x}_*", "dpmn-D", &ADD, BHS, .wide = "l", .adjust = average),
    { "vsmul_v{v,x}_*", "dpmn-D", &MULTIPLY, BHS, SIGNED, .wide = "l", .saturates = true, .adjust = fractions },
    { "vssrl_vx_*", "dpmn-D", &SHIFT_RIGHT, BHSD, .adjust = scaling_shift },
    { "vssra_vx_*", "dpmn-D", &SHIFT_RIGHT, BHSD, SIGNED, .adjust = scaling_shift },
    EITHER_SIGN("vnclip", "_wx_*", "dpmn-D", &SHIFT_RIGHT, BHS, .wide = "n", .saturates = true, .adjust = scaling_shift),
    { "vmseq_v{v,x}_*", "dpmn-D", &EQUAL, BHSD, .adjust = mask_bits },
    { "vmsne_v{v,x}_*", "dpmn-D", &NOT_EQUAL, BHSD, .adjust = mask_bits },
    EITHER_SIGN("vmslt", "_v{v,x}_*", "dpmn-D", &LESS, BHSD, .adjust = mask_bits),
    EITHER_SIGN("vmsle", "_v{v,x}_*", "dpmn-D", &LESS_OR_EQUAL, BHSD, .adjust = mask_bits),
    EITHER_SIGN("vmsgt", "_vx_*", "dpnm-D", &LESS, BHSD, .adjust = mask_bits),
    { "vmand_mm", "d-mn-D", &AND_MASKS, B, .adjust = of_masks },
    { "vmandn_mm", "d-mn-D", &AND_MASKS, B, .detail = INVERTS_M, .adjust = of_masks },
    { "vmnand_mm", "d-mn-D", &AND_MASKS, B, .detail = INVERTS_RESULT, .adjust = of_masks },
    { "vmor_mm", "d-mn-D", &OR_MASKS, B, .adjust = of_masks },
    { "vmorn_mm", "d-mn-D", &OR_MASKS, B, .detail = INVERTS_M, .adjust = of_masks },
    { "vmnor_mm", "d-mn-D", &OR_MASKS, B, .detail = INVERTS_RESULT, .adjust = of_masks },
    { "vmxor_mm", "d-mn-D", &XOR_MASKS, B, .adjust = of_masks },
    { "vmxnor_mm", "d-mn-D", &XOR_MASKS, B, .detail = INVERTS_RESULT, .adjust = of_masks },
    { "vredsum_vs_*", "dpan-D", &SUM_OF_ALL, BHSD, .adjust = into_one_register },
    EITHER_SIGN("vwredsum", "_vs_*", "dpan-D", &SUM_OF_ALL, BHS, .wide = "d", .adjust = into_one_register),
    EITHER_SIGN("vredmin", "_vs_*", "dpan-D", &LEAST_OF_ALL, BHSD, .adjust = into_one_register),
    EITHER_SIGN("vredmax", "_vs_*", "dpan-D", &GREATEST_OF_ALL, BHSD, .adjust = into_one_register),

    { "vmv_v_{v,x}_*", "dn-D", &MOVE, BHSD },
    { "vset_velem0_*", "dn-D", &MOVE, BHSD, .adjust = first_element },
    { "{vmerge_vvm,vmerge_vxm,vfmerge_vfm}_*", "dpni-D", &MOVE, BHSD },
    { "vid_v_*", "dp-D", &MOVE, BHSD, .adjust = lane_numbers },
    { "vzext_vf2_*", "dpn-D", &MOVE, HSD, .detail = 2, .adjust = from_fraction },
    { "vzext_vf4_*", "dpn-D", &MOVE, SD, .detail = 4, .adjust = from_fraction },
    { "vzext_vf8_*", "dpn-D", &MOVE, D, .detail = 8, .adjust = from_fraction },
    { "vsext_vf2_*", "dpn-D", &MOVE, HSD, SIGNED, .detail = 2, .adjust = from_fraction },
    { "vsext_vf4_*", "dpn-D", &MOVE, SD, SIGNED, .detail = 4, .adjust = from_fraction },
    { "vsext_vf8_*", "dpn-D", &MOVE, D, SIGNED, .detail = 8, .adjust = from_fraction },
    { "vslidedown_vx_*", "dpmn-D", &JOIN, BHSD, .adjust = slide_down },
    { "vslideup_vx_*", "dpnm-D", &JOIN, BHSD, .adjust = slide_up },
    { "{vslide1down_vx,vfslide1down_vf}_*", "dpmn-D", &JOIN, BHSD, .adjust = slide_one_down },
    { "{vslide1up_vx,vfslide1up_vf}_*", "dpnm-D", &JOIN, BHSD, .detail = 1, .adjust = slide_one_up },
    { "vrgather_vx_*", "dpmn-D", &MOVE, BHSD, .adjust = gather_one },
    { "vrgather_vv_*", "dpnm-D", &LOOK_UP, BHSD, .adjust = gather },
    { 0 },
};

static const Rule move_rules[] = {
    { "v{l,s}e*_v{,_mask}", "dpx-D", &MOVE, BHSD, .adjust = unit_stride },
    { "vlse*_v", "dpxy-D", &LOAD_STRIDED, BHSD, .adjust = any_stride },
    { "vsse*_v", "dpxy-D", &STORE_STRIDED, BHSD, .adjust = any_stride },
    { 0 },
};

const size_t vectors_in_cpu = offsetof(ArchCPU, env.vreg);

const RuleTable rule_tables[] = {
    { scalar_rules, { "b", "h", "s", "d" }, complete_scalar },
    { vector_rules, { "b", "h", "w", "d" }, complete_vector },
    { move_rules, { "8", "16", "32", "64" }, complete_vector },
    { 0 },
};
