/*
 * Describe RISC-V's branches, and its vector loads and stores.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "../guest.h"

enum { LOAD = 0x03, LOAD_FLOAT = 0x07, IMMEDIATE = 0x13, AUIPC = 0x17, STORE_FLOAT = 0x27 };
enum { VECTOR = 0x57, BRANCH = 0x63, JALR = 0x67, JAL = 0x6f, SYSTEM = 0x73 };
enum { ANDI = 7, CSR_WRITE = 1, FIRST_WIDE_VECTOR = 5, T3 = 28 };
/* A compressed instruction's function and quadrant, as octal digits. */
enum { C_ARITHMETIC = 041, C_J = 051, C_BEQZ = 061, C_BNEZ = 071, C_JR_OR_MOVE = 042, C_ANDI = 2 };
enum { UNIT_STRIDE, UNORDERED_INDICES, STRIDED, ORDERED_INDICES };
/* One group of vector instructions writes a scalar register. Its FUNCTION and RS1 tell them apart. */
enum { TO_SCALAR = 0x10, TO_FLOAT = 1, TO_INTEGER = 2, VFIRST = 0x11 };
enum { FA0 = 10, VECTOR_RESULT = 8 };
/* With a unit stride, RS2 holds one of these. */
enum { WHOLE_REGISTERS = 8, MASK_REGISTER = 11, FIRST_FAULTING = 16 };

#define BITS(first, count) extract32(one->word, first, count)
#define SIGNED_BITS(first, count) ((int64_t)sextract32(one->word, first, count))
#define OPCODE BITS(0, 7)
#define RD BITS(7, 5)
#define FUNCTION BITS(12, 3)
#define RS1 BITS(15, 5)
#define RS2 BITS(20, 5)
#define STRIDE_KIND BITS(26, 2)

static vaddr upper_address(vaddr pc, uint32_t auipc)
{
    return pc + (int64_t)sextract32(auipc, 12, 20) * 4096;
}

/* A jump that links to another register, as millicode and the PLT do, is no call. */
static void jump_to_register(Instruction *one, int link, int base)
{
    one->flow = link == xRA ? FLOW_CALL : !link && base == xRA ? FLOW_RETURN : FLOW_JUMP;
    one->pointer = REGISTER(gpr[base]);
}

static void decode_jalr(Instruction *one)
{
    uint32_t before;

    jump_to_register(one, RD, RS1);
    one->target = SIGNED_BITS(20, 12);
    /* A far call names its target in two halves. */
    if (one->flow != FLOW_RETURN && read_guest(one->pc - 4, &before, 4) && extract32(before, 0, 12) == (RS1 << 7 | AUIPC)) {
        one->pointer = (Register){ 0 };
        one->target += upper_address(one->pc - 4, before);
    }
}

static void decode_compressed(Instruction *one)
{
    int64_t sign = SIGNED_BITS(12, 1);

    switch (BITS(13, 3) << 3 | BITS(0, 2)) {
    case C_ARITHMETIC:
        one->and_mask = BITS(10, 2) == C_ANDI ? sign * 32 + BITS(2, 5) : 0;
        break;
    case C_J:
        one->flow = FLOW_JUMP;
        one->target = one->pc + sign * 2048 + (BITS(8, 1) << 10 | BITS(9, 2) << 8 | BITS(6, 1) << 7 | BITS(7, 1) << 6 |
                                               BITS(2, 1) << 5 | BITS(11, 1) << 4 | BITS(3, 3) << 1);
        break;
    case C_BEQZ:
    case C_BNEZ:
        one->flow = FLOW_BRANCH;
        one->target = one->pc + sign * 256 + (BITS(5, 2) << 6 | BITS(2, 1) << 5 | BITS(10, 2) << 3 | BITS(3, 2) << 1);
        break;
    case C_JR_OR_MOVE:
        if (RD && !BITS(2, 5)) {
            jump_to_register(one, BITS(12, 1) ? xRA : 0, RD);
        }
        break;
    }
}

static Access vector_access(CPURISCVState *env, const Instruction *one)
{
    int register_size = riscv_cpu_cfg(env)->vlenb, fields = BITS(29, 3) + 1, sew = FIELD_EX64(env->vtype, VTYPE, VSEW);
    int most_lanes = vext_get_vlmax(register_size, sew, sextract32(FIELD_EX64(env->vtype, VTYPE, VLMUL), 0, 3));
    int encoded_size = FUNCTION ? 2 << (FUNCTION - FIRST_WIDE_VECTOR) : 1;
    Access access = { .shape = SCATTERED, .is_store = OPCODE == STORE_FLOAT, .base = REGISTER(gpr[RS1]) };
    bool has_indices = STRIDE_KIND == UNORDERED_INDICES || STRIDE_KIND == ORDERED_INDICES;

    access.element = encoded_size;
    access.lane = fields * (has_indices ? 1 << sew : encoded_size);
    if (STRIDE_KIND == UNIT_STRIDE) {
        access.shape = RS2 == WHOLE_REGISTERS ? WHOLE : MASKED;
        access.span = RS2 == WHOLE_REGISTERS ? fields * register_size : most_lanes * access.lane;
        access.may_be_spill = RS2 == WHOLE_REGISTERS;
        access.never_faults = RS2 == FIRST_FAULTING;
    } else if (STRIDE_KIND == STRIDED && RS2) {
        access.stride = REGISTER(gpr[RS2]);
        access.span = (most_lanes - 1) * SHORT_STRIDE + access.lane;
    }
    return access;
}

void guest_decode(CPURISCVState *env, const uint8_t *code, Instruction *one)
{
    one->size = (code[0] & 3) == 3 ? 4 : 2;
    one->word = ldn_le_p(code, one->size);
    if (one->size == 2) {
        return decode_compressed(one);
    }
    switch (OPCODE) {
    case JAL:
        one->flow = RD == xRA ? FLOW_CALL : FLOW_JUMP;
        one->target = one->pc + (SIGNED_BITS(31, 1) << 20) + (BITS(12, 8) << 12 | BITS(20, 1) << 11 | BITS(21, 10) << 1);
        break;
    case JALR:
        decode_jalr(one);
        break;
    case BRANCH:
        one->flow = FLOW_BRANCH;
        one->target = one->pc + (SIGNED_BITS(31, 1) << 12) + (BITS(7, 1) << 11 | BITS(25, 6) << 5 | BITS(8, 4) << 1);
        break;
    case IMMEDIATE:
        one->and_mask = FUNCTION == ANDI && RD != xSP ? SIGNED_BITS(20, 12) : 0;
        break;
    case SYSTEM:
        one->may_set_modes = (BITS(20, 12) == CSR_FRM || BITS(20, 12) == CSR_FCSR) && (RS1 || FUNCTION % 4 == CSR_WRITE);
        break;
    case VECTOR:
        if (BITS(26, 6) == TO_SCALAR && (FUNCTION == TO_FLOAT || (FUNCTION == TO_INTEGER && RD))) {
            one->outlet = RS1 ? OUTLET_BRANCH : OUTLET_GENERAL;
        }
        break;
    case LOAD_FLOAT:
    case STORE_FLOAT:
        if (!FUNCTION || FUNCTION >= FIRST_WIDE_VECTOR) {
            one->access = vector_access(env, one);
        }
        break;
    }
}

void guest_pieces(CPURISCVState *env, const Instruction *one, vaddr address, Pieces *pieces)
{
    const Access *access = &one->access;
    const uint8_t *registers = (const uint8_t *)env->vreg;
    bool is_unmasked = BITS(25, 1);
    unsigned lanes = env->vill ? 0 : env->vl;

    if (STRIDE_KIND == UNIT_STRIDE && is_unmasked) {
        return add_piece(pieces, address, RS2 == MASK_REGISTER ? DIV_ROUND_UP(lanes, 8) : lanes * access->lane);
    }
    for (unsigned lane = 0; lane < lanes; lane++) {
        size_t index_at = RS2 * riscv_cpu_cfg(env)->vlenb + lane * access->element;
        if (!is_unmasked && !(registers[lane / 8] >> lane % 8 & 1)) {
            continue;
        }
        if (STRIDE_KIND == UNIT_STRIDE) {
            add_piece(pieces, address + lane * access->lane, access->lane);
        } else if (STRIDE_KIND == STRIDED) {
            add_piece(pieces, address + lane * env->gpr[RS2], access->lane);
        } else if (index_at + access->element <= sizeof(env->vreg)) {
            add_piece(pieces, address + ldn_le_p(registers + index_at, access->element), access->lane);
        }
    }
}

vaddr guest_through_stub(CPURISCVState *env, vaddr pc)
{
    uint32_t words[3];
    uint64_t target;

    if (!read_guest(pc, words, sizeof(words)) || extract32(words[0], 0, 12) != (T3 << 7 | AUIPC) ||
        extract32(words[1], 0, 12) != (T3 << 7 | LOAD) || extract32(words[2], 0, 7) != JALR) {
        return pc;
    }
    vaddr slot = upper_address(pc, words[0]) + sextract32(words[1], 20, 12);
    return read_guest(slot, &target, sizeof(target)) ? target : pc;
}

void guest_sabotage(CPURISCVState *env, const Instruction *one)
{
    int element = 1 << FIELD_EX64(env->vtype, VTYPE, VSEW), register_size = riscv_cpu_cfg(env)->vlenb;
    uint64_t *result = &env->gpr[RD];

    if (one->flow == FLOW_RETURN) {
        /* A float must keep the ones above it, or it turns into a NaN. */
        spoil_register(one, &env->fpr[FA0], env->fpr[FA0] >> 32 == UINT32_MAX ? 4 : 8);
        spoil_register(one, (char *)env->vreg + VECTOR_RESULT * register_size, register_size);
    } else if (one->outlet == OUTLET_BRANCH) {
        *result = RS1 == VFIRST ? -((int64_t)*result >= 0) : !*result;
        note_sabotage();
    } else if (FUNCTION == TO_FLOAT) {
        spoil_register(one, &env->fpr[RD], element);
    } else {
        spoil_register(one, result, element);
        *result = sextract64(*result, 0, element * 8);
    }
}
