/*
 * What the patch to QEMU's RISC-V front end calls. This is compiled as part of it, since its context is private.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "linux-user/fast/hooks.h"
#include "linux-user/fast/riscv/moves.h"

/* Any change to the block's flags ends the block, except that a vector instruction clears vstart. */
static void fast_riscv_jump(DisasContext *s)
{
    const TranslationBlock *block = s->base.tb;

    if (!s->fcfi_enabled && FIELD_EX32(block->flags, TB_FLAGS, VSTART_EQ_ZERO)) {
        fast_jump(cpu_pc, block->flags, block->cs_base);
    } else {
        lookup_and_goto_ptr(s);
    }
}

/* Returns VLMAX for a legal vtype on a chip whose vl is simply the lesser of AVL and VLMAX. Otherwise returns 0. */
static uint32_t plain_vlmax(DisasContext *s, uint32_t vtype)
{
    const RISCVCPUConfig *chip = s->cfg_ptr;
    int sew = FIELD_EX64(vtype, VTYPE, VSEW);
    int lmul = sextract32(FIELD_EX64(vtype, VTYPE, VLMUL), 0, 3);
    bool is_legal = vtype >> R_VTYPE_ALTFMT_SHIFT == 0 && lmul != -4 && (8 << sew) <= (chip->elen >> MAX(-lmul, 0));

    if (!fast_branches || !is_legal || !chip->ext_zve32x || chip->rvv_vl_half_avl || chip->rvv_vsetvl_x0_vill) {
        return 0;
    }
    return vext_get_vlmax(chip->vlenb, sew, lmul);
}

/*
 * With a constant vtype, the next block's flags depend only on whether vl is VLMAX, so each case can be chained.
 * The block must still end here, since the counter records one element width for each block.
 */
static bool set_vector_length(DisasContext *s, int rd, TCGv wanted, uint32_t vtype)
{
    uint32_t vlmax = plain_vlmax(s, vtype);

    if (!vlmax) {
        return false;
    }
    TCGv vl = tcg_temp_new();
    tcg_gen_umin_tl(vl, wanted, tcg_constant_tl(vlmax));
    tcg_gen_trunc_tl_i32(cpu_vl, vl);
    if (!s->vstart_eq_zero) {
        tcg_gen_movi_i32(cpu_vstart, 0);
    }
    tcg_gen_st_i64(tcg_constant_i64(vtype), tcg_env, offsetof(CPURISCVState, vtype));
    if (s->vill) {
        tcg_gen_st8_i32(tcg_constant_i32(0), tcg_env, offsetof(CPURISCVState, vill));
    }
    gen_set_gpr(s, rd, vl);
    finalize_rvv_inst(s);

    if (tcgv_i64_temp(wanted)->kind != TEMP_CONST) {
        TCGLabel *partial = gen_new_label();
        tcg_gen_brcondi_tl(TCG_COND_NE, vl, vlmax, partial);
        gen_goto_tb(s, 1, s->cur_insn_len);
        gen_set_label(partial);
    }
    gen_goto_tb(s, 0, s->cur_insn_len);
    s->base.is_jmp = DISAS_NORETURN;
    return true;
}

static bool fast_vsetvli(DisasContext *s, arg_vsetvli *a)
{
    TCGv wanted;

    if (a->rs1) {
        wanted = get_gpr(s, a->rs1, EXT_ZERO);
    } else if (a->rd) {
        wanted = tcg_constant_tl(RV_VLEN_MAX);
    } else if (s->vl_eq_vlmax) {
        wanted = tcg_constant_tl(vext_get_vlmax(s->cfg_ptr->vlenb, s->sew, s->lmul));
    } else {
        wanted = tcg_temp_new();
        tcg_gen_ext_i32_tl(wanted, cpu_vl);
    }
    return set_vector_length(s, a->rd, wanted, a->zimm);
}

static bool fast_vsetivli(DisasContext *s, arg_vsetivli *a)
{
    return set_vector_length(s, a->rd, tcg_constant_tl(a->rs1), a->zimm);
}

static bool has_vector_csrs(DisasContext *s)
{
    return fast_branches && s->cfg_ptr->ext_zicsr && s->cfg_ptr->ext_zve32x;
}

/* QEMU returns to its main loop after any access to a CSR. Compilers read vlenb in inner loops, to find their spilled vectors. */
static bool fast_read_csr(DisasContext *s, int rd, int csr)
{
    if (!has_vector_csrs(s) || (csr != CSR_VLENB && csr != CSR_VL)) {
        return false;
    }
    TCGv value = tcg_temp_new();
    tcg_gen_ext_i32_tl(value, csr == CSR_VL ? cpu_vl : tcg_constant_i32(s->cfg_ptr->vlenb));
    gen_set_gpr(s, rd, value);
    return true;
}

/* The block still ends here, since the rules take the rounding that a block starts with. */
static bool fast_write_csr(DisasContext *s, int csr, TCGv value)
{
    if (!has_vector_csrs(s) || csr != CSR_VXRM) {
        return false;
    }
    TCGv rounding = tcg_temp_new();
    tcg_gen_andi_tl(rounding, value, VCSR_VXRM >> VCSR_VXRM_SHIFT);
    tcg_gen_st8_tl(rounding, tcg_env, offsetof(CPURISCVState, vxrm));
    gen_goto_tb(s, 0, s->cur_insn_len);
    s->base.is_jmp = DISAS_NORETURN;
    return true;
}
