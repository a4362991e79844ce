/*
 * Describe LoongArch's branches, and its vector loads and stores.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "../guest.h"

/* Opcodes, by the number of top bits that they have. */
enum { BEQZ = 0x10, BCEQZ = 0x12, JIRL = 0x13, B = 0x14, BL = 0x15, BEQ = 0x16, BGEU = 0x1b }; /* 6 */
enum { PCADDU12I = 0x0e };                                                                     /* 7 */
enum { WHOLE_VECTORS = 0x2c, LOAD_LANE = 0x30, LAST_LANE = 0x33, FIRST_VECTOR = 0x70, LAST_VECTOR = 0x77 }; /* 8 */
enum { BSTRINS_D = 0x002, BSTRPICK_D = 0x003, ANDI = 0x00d, LD_D = 0x0a3, FLD_D = 0x0ae };     /* 10 */
enum { FST_S = 0x0ad, FST_D = 0x0af };                                                         /* 10 */
enum { FSTX_S = 0x7070, FSTX_D = 0x7078 };                                                     /* 17 */
enum { INDEXED_VECTORS = 0x384 };                                                              /* 12 */
enum { MOVFR2GR_S = 0x452d, MOVFR2GR_D = 0x452e, MOVGR2FCSR = 0x4530 };                        /* 22 */
/* The top 16 bits of LSX's forms. Those of LASX also have WIDE. */
enum { VSET = 0x729c, VPICKVE2GR = 0x72ef, VPICKVE2GR_UNSIGNED = 0x72f3, WIDE = 0x400, FIRST_VSET = 0x26, LAST_VSET = 0x2f };
enum { RA = 1, SP = 3, T3 = 15, FRAME = 22, LSX_BYTES = 16 };

#define BITS(first, count) extract32(one->word, first, count)
#define SIGNED_BITS(first, count) ((int64_t)sextract32(one->word, first, count))
#define TOP(count) BITS(32 - count, count)
#define RD BITS(0, 5)
#define RJ BITS(5, 5)
#define RK BITS(10, 5)

static void decode_flow(Instruction *one)
{
    int high_bits = TOP(6) == B || TOP(6) == BL ? 10 : TOP(6) <= BCEQZ ? 5 : 0;
    int64_t words = high_bits ? SIGNED_BITS(0, high_bits) * 65536 + BITS(10, 16) : SIGNED_BITS(10, 16);

    one->target = words * 4;
    if (TOP(6) == JIRL) {
        one->flow = RD == RA ? FLOW_CALL : !RD && RJ == RA ? FLOW_RETURN : FLOW_JUMP;
        one->pointer = REGISTER(gpr[RJ]);
    } else {
        one->flow = TOP(6) == BL ? FLOW_CALL : TOP(6) == B ? FLOW_JUMP : FLOW_BRANCH;
        one->target += one->pc;
    }
}

static Access vector_access(const Instruction *one)
{
    Access access = { .shape = WHOLE, .base = REGISTER(gpr[RJ]) };

    if (TOP(8) == WHOLE_VECTORS) {
        access.is_store = BITS(22, 1);
        access.span = LSX_BYTES << BITS(23, 1);
        access.displacement = SIGNED_BITS(10, 12);
    } else if (TOP(12) == INDEXED_VECTORS) {
        access.is_store = BITS(18, 1);
        access.span = LSX_BYTES << BITS(19, 1);
        access.index = REGISTER(gpr[RK]);
    } else if (LOAD_LANE <= TOP(8) && TOP(8) <= LAST_LANE && BITS(20, 4)) {
        int shift = clz32(BITS(20, 4) << 28);
        access.is_store = BITS(24, 1);
        access.span = 1 << shift;
        access.displacement = SIGNED_BITS(10, access.is_store ? 8 : 12 - shift) * access.span;
    } else if ((TOP(10) == FST_S || TOP(10) == FST_D) && RJ != SP) {
        /* A sum of lanes leaves by a scalar store. */
        access.is_store = true;
        access.span = TOP(10) == FST_S ? 4 : 8;
        access.displacement = SIGNED_BITS(10, 12);
    } else if (TOP(17) == FSTX_S || TOP(17) == FSTX_D) {
        access.is_store = true;
        access.span = TOP(17) == FSTX_S ? 4 : 8;
        access.index = REGISTER(gpr[RK]);
    } else {
        access.shape = NO_ACCESS;
    }
    return access;
}

static int64_t and_mask(const Instruction *one)
{
    bool is_from_bit_0 = !BITS(10, 6);
    int64_t low_bits = MAKE_64BIT_MASK(0, BITS(16, 6) + 1);

    switch (RD == SP ? 0 : TOP(10)) {
    case ANDI:
        return BITS(10, 12);
    case BSTRPICK_D:
        return is_from_bit_0 ? low_bits : 0;
    case BSTRINS_D:
        return is_from_bit_0 && !RJ ? ~low_bits : 0;
    default:
        return 0;
    }
}

static unsigned outlet_of(const Instruction *one)
{
    int top = TOP(16) & ~WIDE;

    if (top == VPICKVE2GR || top == VPICKVE2GR_UNSIGNED || TOP(22) == MOVFR2GR_S || TOP(22) == MOVFR2GR_D) {
        return RD ? OUTLET_GENERAL : 0;
    }
    return top == VSET && FIRST_VSET <= BITS(10, 6) && BITS(10, 6) <= LAST_VSET ? OUTLET_BRANCH : 0;
}

void guest_decode(CPUArchState *env, const uint8_t *code, Instruction *one)
{
    one->size = 4;
    one->word = (uint32_t)ldl_le_p(code);
    if (BEQZ <= TOP(6) && TOP(6) <= BGEU) {
        return decode_flow(one);
    }
    one->may_set_modes = TOP(22) == MOVGR2FCSR;
    one->and_mask = and_mask(one);
    one->access = vector_access(one);
    one->access.may_be_spill = one->access.shape && RJ == FRAME;
    one->outlet = outlet_of(one);
    if (one->access.shape ? !one->access.is_store : TOP(10) == FLD_D || (FIRST_VECTOR <= TOP(8) && TOP(8) <= LAST_VECTOR)) {
        one->vector_result = REGISTER(fpr[RD].vreg.D(0));
    }
}

/* Every access is whole. */
void guest_pieces(CPUArchState *env, const Instruction *one, vaddr address, Pieces *pieces)
{
    g_assert_not_reached();
}

vaddr guest_through_stub(CPUArchState *env, vaddr pc)
{
    uint32_t words[3];
    uint64_t target;

    if (!read_guest(pc, words, sizeof(words)) || words[0] >> 25 != PCADDU12I || extract32(words[0], 0, 5) != T3 ||
        words[1] >> 22 != LD_D || words[2] >> 26 != JIRL) {
        return pc;
    }
    vaddr slot = pc + (int64_t)sextract32(words[0], 5, 20) * 4096 + sextract32(words[1], 10, 12);
    return read_guest(slot, &target, sizeof(target)) ? target : pc;
}

void guest_sabotage(CPUArchState *env, const Instruction *one)
{
    if (one->flow == FLOW_RETURN) {
        spoil_register(one, &env->fpr[0], LSX_BYTES);
    } else if (one->outlet == OUTLET_BRANCH) {
        env->cf[BITS(0, 3)] ^= 1;
        note_sabotage();
    } else {
        /* A narrower result has been extended already, so this much of it is spoiled whatever its size. */
        spoil_register(one, &env->gpr[RD], 1);
    }
}
