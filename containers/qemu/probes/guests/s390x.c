/*
 * Describe IBM Z's branches, and its vector loads and stores.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "../guest.h"

/* First bytes. */
enum { BCR = 0x07, BASR = 0x0d, LDR = 0x28, STD = 0x60, LD = 0x68, STE = 0x70, BRXH = 0x84, BRXLE = 0x85, HALF_LOGIC = 0xa5, SHORT = 0xa7, CONTROL = 0xb2 };
enum { FLOAT = 0xb3, LONG = 0xc0, REVERSED = 0xe6, VECTOR = 0xe7, COMPARE = 0xec };
/* The second halves of opcodes. */
enum { TMLL = 1, BRC = 4, BRAS = 5, BRCT = 6, BRCTG = 7, NILL = 7, NILF = 11 };
enum { SFPC = 0x84, SFASR = 0x85, SRNM = 0x99, LFPC = 0x9d, SRNMB = 0xb8, LFAS = 0xbd, LDGR = 0xc1 };
enum { RISBG = 0x55, RISBGN = 0x59, BRXHG = 0x44, BRXLG = 0x45, CGRJ = 0x64, CLGRJ = 0x65, CRJ = 0x76, CLRJ = 0x77, CGIJ = 0x7c, CLIJ = 0x7f };
/* That of a vector store is its load's with STORING added. */
enum { VLEB, VLEH, VLEG, VLEF, VLLEZ, VLREP, VL, VLBB, VLM = 0x36, VLL = 0x37, STORING = 8 };
enum { VLGV = 0x21, VFEE = 0x80, VFAE = 0x82, VTM = 0xd8, VFCE = 0xe8, VFCH = 0xeb, VCEQ = 0xf8, VCH = 0xfb };
enum { FRAME = 11, VECTOR_RESULT = 24, NONE_TRUE = 3 };
enum { RETURN_ADDRESS = 14, SP = 15, ALWAYS = 15, VECTOR_BYTES = 16 };
/* The bytes of a stub of the PLT, around the distance to its slot: LARL, and then LG and BR. */
static const uint8_t STUB_START[] = { 0xc0, 0x10 }, STUB_END[] = { 0xe3, 0x10, 0x10, 0x00, 0x00, 0x04, 0x07, 0xf1 };

static const Register NO_REGISTER;

/* Bits are numbered from the left, as in IBM's manual. */
#define BITS(first, count) extract64(one->word, 64 - (first) - (count), count)
#define SIGNED_BITS(first, count) sextract64(one->word, 64 - (first) - (count), count)
#define R1 BITS(8, 4)
#define R2 BITS(12, 4)
#define V1 (R1 | BITS(36, 1) << 4)
#define LAST_BYTE BITS(40, 8)
#define BASE(number) ((number) ? REGISTER(regs[number]) : NO_REGISTER)

static void branch(Instruction *one, Flow flow, int bits)
{
    one->flow = flow;
    one->target = one->pc + 2 * SIGNED_BITS(16, bits);
}

static void decode_immediate(Instruction *one, int bits)
{
    if (R2 == BRC && R1) {
        branch(one, R1 == ALWAYS ? FLOW_JUMP : FLOW_BRANCH, bits);
    } else if (R2 == BRAS) {
        branch(one, R1 == RETURN_ADDRESS ? FLOW_CALL : FLOW_JUMP, bits);
    } else if (bits == 16 && (R2 == BRCT || R2 == BRCTG)) {
        branch(one, FLOW_BRANCH, bits);
    } else if (R2 == (bits == 16 ? TMLL : NILF) && R1 != SP) {
        one->and_mask = SIGNED_BITS(16, bits);
    }
}

static void decode_comparison(Instruction *one)
{
    int first = BITS(18, 6), last = BITS(26, 6);

    switch (LAST_BYTE) {
    case BRXHG: case BRXLG: case CGRJ: case CLGRJ: case CRJ: case CLRJ: case CGIJ ... CLIJ:
        branch(one, FLOW_BRANCH, 16);
        break;
    case RISBG: case RISBGN:
        one->and_mask = BITS(24, 1) && !BITS(32, 8) ? UINT64_MAX >> first & UINT64_MAX << (63 - last) : 0;
        break;
    }
}

static Access vector_access(const Instruction *one)
{
    static const int lane_sizes[] = { [VLEB] = 1, [VLEH] = 2, [VLEG] = 8, [VLEF] = 4 };
    int load = LAST_BYTE & ~STORING;
    Access access = {
        .shape = WHOLE,
        .is_store = LAST_BYTE & STORING,
        .may_be_spill = BITS(16, 4) == FRAME,
        .base = BASE(BITS(16, 4)),
        .index = load < VLM ? BASE(R2) : NO_REGISTER,
        .displacement = BITS(20, 12),
        .span = VECTOR_BYTES,
    };

    if (load <= VLEF) {
        access.span = lane_sizes[load];
    } else if (load <= VLREP && !access.is_store) {
        access.span = 1 << BITS(34, 2);
    } else if (load == VLM && BITS(0, 8) == VECTOR) {
        access.span *= MAX(1, 1 + (int)(R2 | BITS(37, 1) << 4) - (int)V1);
    } else if (load == VLL && BITS(0, 8) == VECTOR) {
        access.shape = MASKED;
    } else if (load != VL && load != VLBB) {
        return (Access){ 0 };
    }
    /* It stops at a boundary. With the other first byte, this opcode reverses a whole vector. */
    access.never_faults = LAST_BYTE == VLBB && BITS(0, 8) == VECTOR;
    return access;
}

/* A sum of lanes leaves by one of these, whose address has the form of a vector's. */
static Access scalar_store(const Instruction *one)
{
    return (Access){
        .shape = WHOLE,
        .is_store = true,
        .may_be_spill = BITS(16, 4) == FRAME,
        .base = BASE(BITS(16, 4)),
        .index = BASE(R2),
        .displacement = BITS(20, 12),
        .span = BITS(0, 8) == STD ? 8 : 4,
    };
}

static unsigned outlet_of(const Instruction *one)
{
    bool sets_condition = BITS(27, 1);

    switch (LAST_BYTE) {
    case VLGV:
        return OUTLET_GENERAL;
    case VTM:
        return OUTLET_BRANCH;
    case VFEE ... VFAE: case VFCE ... VFCH: case VCEQ ... VCH:
        return sets_condition ? OUTLET_BRANCH : 0;
    default:
        return 0;
    }
}

void guest_decode(CPUArchState *env, const uint8_t *code, Instruction *one)
{
    static const uint8_t lengths[] = { 2, 4, 4, 6 };

    one->size = lengths[code[0] >> 6];
    one->word = (uint64_t)ldl_be_p(code) << 32 | (uint64_t)lduw_be_p(code + 4) << 16;
    switch (BITS(0, 8)) {
    case BCR:
        if (R1 && R2) {
            one->returns_if_taken = R2 == RETURN_ADDRESS;
            one->flow = R1 != ALWAYS ? FLOW_BRANCH : one->returns_if_taken ? FLOW_RETURN : FLOW_JUMP;
            one->pointer = BASE(R2);
        }
        break;
    case BASR:
        one->flow = !R2 ? FLOW_NEXT : R1 == RETURN_ADDRESS ? FLOW_CALL : FLOW_JUMP;
        one->pointer = BASE(R2);
        break;
    case SHORT: case LONG:
        decode_immediate(one, BITS(0, 8) == SHORT ? 16 : 32);
        break;
    case BRXH: case BRXLE:
        branch(one, FLOW_BRANCH, 16);
        break;
    case COMPARE:
        decode_comparison(one);
        break;
    case HALF_LOGIC:
        one->and_mask = R2 == NILL && R1 != SP ? SIGNED_BITS(16, 16) : 0;
        break;
    case CONTROL:
        one->may_set_modes = code[1] == SRNM || code[1] == LFPC || code[1] == SRNMB || code[1] == LFAS;
        break;
    case FLOAT:
        one->may_set_modes = code[1] == SFPC || code[1] == SFASR;
        one->vector_result = code[1] == LDGR ? REGISTER(vregs[BITS(24, 4)][0]) : NO_REGISTER;
        break;
    case STD: case STE:
        if (BITS(16, 4) != SP) {
            one->access = scalar_store(one);
        }
        break;
    case LD: case LDR:
        one->vector_result = REGISTER(vregs[R1][0]);
        break;
    case VECTOR: case REVERSED:
        one->access = vector_access(one);
        one->outlet = BITS(0, 8) == VECTOR ? outlet_of(one) : 0;
        one->vector_result = one->access.is_store ? NO_REGISTER : REGISTER(vregs[V1][0]);
        break;
    }
}

/* A register of VLL or VSTL holds the number of its last byte. */
void guest_pieces(CPUArchState *env, const Instruction *one, vaddr address, Pieces *pieces)
{
    add_piece(pieces, address, 1 + MIN((uint32_t)env->regs[R2], VECTOR_BYTES - 1));
}

vaddr guest_through_stub(CPUArchState *env, vaddr pc)
{
    uint8_t stub[6 + sizeof(STUB_END)];
    uint64_t target;

    if (!read_guest(pc, stub, sizeof(stub)) || memcmp(stub, STUB_START, 2) || memcmp(stub + 6, STUB_END, sizeof(STUB_END))) {
        return pc;
    }
    return read_guest(pc + 2L * (int32_t)ldl_be_p(stub + 2), &target, sizeof(target)) ? be64_to_cpu(target) : pc;
}

void guest_sabotage(CPUArchState *env, const Instruction *one)
{
    if (one->flow == FLOW_RETURN) {
        spoil_register(one, &env->vregs[0][0], 8);
        return spoil_register(one, &env->vregs[VECTOR_RESULT], VECTOR_BYTES);
    }
    if (one->outlet == OUTLET_GENERAL) {
        return spoil_register(one, &env->regs[R1], 1 << BITS(34, 2));
    }
    /* QEMU keeps the two halves of an integer comparison, and makes the condition code when it is needed. */
    if (LAST_BYTE >= VCEQ) {
        env->cc_src = env->cc_dst = env->cc_src | env->cc_dst ? 0 : UINT64_MAX;
    } else {
        env->cc_op = env->cc_op == NONE_TRUE ? 0 : NONE_TRUE;
    }
    note_sabotage();
}
