/*
 * Describe POWER's branches, and its vector loads and stores.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "../guest.h"

/* Primary opcodes. */
enum { PREFIX = 1, VMX = 4, PAIR = 6, ADDIS = 15, BC = 16, B = 18, TO_REGISTER = 19, RLWINM = 21, ANDI = 28, ROTATE = 30 };
enum { INDEXED = 31, LFD = 50, STFS = 52, STFD = 54, LD = 58, VSX = 60, VSX_DISPLACED = 61, STD = 62, FLOAT = 63 };
/* Extended opcodes. That of a vector store is its load's with STORING added. */
enum { BCLR = 16, BCCTR = 528, MTFSB1 = 38, MTFSB0 = 70, MTFSFI = 134, MFFS = 583, MTFSF = 711, STORING = 128 };
enum { LVX = 103, LXVX = 268, LXVL = 269, LXVLL = 301, LXVDSX = 332, LXVPX = 333, LVXL = 359, LXVWSX = 364 };
enum { LXVW4X = 780, LXVH8X = 812, LXVD2X = 844, LXVB16X = 876 };
enum { STXSIWX = 140, STVEWX = 199, STXSSPX = 652, STFSX = 663, STXSDX = 716, STFDX = 727, STFIWX = 983 };
/* The primary opcodes that follow a prefix. */
enum { PLXV = 50, PSTXV = 54, PLXVP = 58, PSTXVP = 62 };
enum { MFVSRD = 51, MFVSRWZ = 115, MFVSRLD = 307 };
/* With VMX as the primary opcode, masks and values of the low 11 bits. */
enum { VEXTU_MASK = 0x63f, VEXTU = 0x60d, VCLZLSBB = 0x602, VCMP_MASK = 0x43e, RECORDING_VCMP = 0x406 };
/* With VSX, the same for XVCMP with a dot. */
enum { XVCMP_MASK = 0x638, RECORDING_XVCMP = 0x618, ALL_OR_NONE = 0xa, VECTOR_CONDITION = 6 };
enum { RLDICL, RLDICR };
enum { ALIGNED = 1, WITH_LENGTH };
enum { SP = 1, TOC = 2, R12 = 12, ALWAYS = 0x14, FRAME = 31, VECTOR = 16, FIRST_VMX = 32 };

static const Register NO_REGISTER;

#define BITS(first, count) extract64(one->word, first, count)
#define SIGNED_BITS(first, count) sextract64(one->word, first, count)
#define OPCODE BITS(26, 6)
#define RT BITS(21, 5)
#define RA BITS(16, 5)
#define RB BITS(11, 5)
#define EXTENDED BITS(1, 10)
#define BASE(number) ((number) ? REGISTER(gpr[number]) : NO_REGISTER)

/* The slot of each stub of the PLT that has run. A stub finds it through its own file's TOC pointer. */
static GHashTable *slots;

static void note_stub(CPUArchState *env, vaddr pc)
{
    uint32_t words[4];
    int next = 0;
    vaddr slot = env->gpr[TOC];
    int base = TOC;

    if (!read_guest(pc, words, sizeof(words))) {
        return;
    }
    next += words[next] >> 16 == (STD << 10 | TOC << 5 | SP);
    if (words[next] >> 16 == (ADDIS << 10 | R12 << 5 | TOC)) {
        slot += (int16_t)words[next++] * 65536L;
        base = R12;
    }
    if (words[next] >> 16 == (LD << 10 | R12 << 5 | base) && words[next + 1] >> 21 == (INDEXED << 5 | R12)) {
        slots = slots ?: g_hash_table_new(NULL, NULL);
        g_hash_table_insert(slots, (void *)pc, (void *)(slot + (int16_t)words[next]));
    }
}

static void decode_flow(Instruction *one)
{
    bool is_always = OPCODE == B || (RT & ALWAYS) == ALWAYS, links = BITS(0, 1);

    one->flow = links ? FLOW_CALL : is_always ? FLOW_JUMP : FLOW_BRANCH;
    if (OPCODE != TO_REGISTER) {
        one->target = (BITS(1, 1) ? 0 : one->pc) + SIGNED_BITS(2, OPCODE == B ? 24 : 14) * 4;
        /* This only reads the program counter. */
        if (links && one->target == one->pc + 4) {
            one->flow = FLOW_JUMP;
        }
        return;
    }
    one->pointer = EXTENDED == BCLR ? REGISTER(lr) : REGISTER(ctr);
    one->ignored_bits = 3;
    one->returns_if_taken = EXTENDED == BCLR && !links;
    if (one->returns_if_taken && is_always) {
        one->flow = FLOW_RETURN;
    }
}

static Access indexed_access(const Instruction *one)
{
    Access access = { .shape = WHOLE, .is_store = EXTENDED & STORING, .base = BASE(RA), .index = REGISTER(gpr[RB]), .span = VECTOR };

    switch (EXTENDED & ~STORING) {
    case LXVX: case LXVW4X: case LXVH8X: case LXVD2X: case LXVB16X:
        return access;
    case LXVPX:
        access.span = 2 * VECTOR;
        return access;
    case LXVDSX: case LXVWSX:
        access.span = EXTENDED == LXVDSX ? 8 : 4;
        access.shape = access.is_store ? NO_ACCESS : WHOLE;
        return access;
    case LVX: case LVXL:
        access.shape = MASKED;
        access.form = ALIGNED;
        return access;
    case LXVL: case LXVLL:
        access.shape = MASKED;
        access.form = WITH_LENGTH;
        access.index = (Register){ 0 };
        return access;
    default:
        return (Access){ 0 };
    }
}

static Access displaced_access(const Instruction *one, bool is_store, int span)
{
    return (Access){ .shape = WHOLE, .is_store = is_store, .base = BASE(RA), .displacement = SIGNED_BITS(4, 12) * 16, .span = span };
}

static Access prefixed_access(const Instruction *one)
{
    int opcode = BITS(58, 6), single = opcode & ~1;
    bool is_plain_load_or_store = !BITS(20, 6);

    if (!is_plain_load_or_store || (single != PLXV && single != PSTXV && opcode != PLXVP && opcode != PSTXVP)) {
        return (Access){ 0 };
    }
    return (Access){
        .shape = WHOLE,
        .is_store = single == PSTXV || opcode == PSTXVP,
        .base = BASE(BITS(48, 5)),
        .displacement = SIGNED_BITS(0, 18) * 65536 + BITS(32, 16),
        .span = opcode >= PLXVP ? 2 * VECTOR : VECTOR,
    };
}

/* A sum of lanes leaves by one of these. Each of STFS and STFD is followed by its form with an update. */
static Access scalar_store(const Instruction *one)
{
    Access access = { .shape = WHOLE, .is_store = true, .base = BASE(RA) };

    if (STFS <= OPCODE && OPCODE <= STFD + 1) {
        access.span = OPCODE < STFD ? 4 : 8;
        access.displacement = SIGNED_BITS(0, 16);
    } else if (OPCODE == VSX_DISPLACED && BITS(1, 1)) {
        access.span = BITS(0, 1) ? 4 : 8;
        access.displacement = SIGNED_BITS(2, 14) * 4;
    } else if (OPCODE == INDEXED) {
        bool is_word = EXTENDED == STXSIWX || EXTENDED == STVEWX || EXTENDED == STXSSPX || EXTENDED == STFSX || EXTENDED == STFIWX;
        access.span = is_word ? 4 : EXTENDED == STXSDX || EXTENDED == STFDX ? 8 : 0;
        access.index = REGISTER(gpr[RB]);
    }
    return access.span && RA != SP ? access : (Access){ 0 };
}

static int64_t and_mask(const Instruction *one)
{
    int edge = BITS(6, 5) | BITS(5, 1) << 5;

    if (OPCODE == ANDI) {
        return BITS(0, 16);
    }
    if (RB || RA == SP) {
        return 0;
    }
    if (OPCODE == RLWINM) {
        return (int32_t)(UINT32_MAX >> BITS(6, 5) & UINT32_MAX << (31 - BITS(1, 5)));
    }
    return BITS(1, 1) ? 0 : BITS(2, 3) == RLDICL ? UINT64_MAX >> edge : BITS(2, 3) == RLDICR ? UINT64_MAX << (63 - edge) : 0;
}

static Register vector_register(int number)
{
    return REGISTER(vsr[number]);
}

void guest_decode(CPUArchState *env, const uint8_t *code, Instruction *one)
{
    one->word = (uint32_t)ldl_le_p(code);
    one->size = OPCODE == PREFIX ? 8 : 4;
    one->word = ldn_le_p(code, one->size);
    switch (OPCODE) {
    case STD: case ADDIS: case LD:
        if (RT == TOC || (RT == R12 && RA == TOC)) {
            note_stub(env, one->pc);
        }
        break;
    case TO_REGISTER:
        if (EXTENDED == BCLR || EXTENDED == BCCTR) {
            decode_flow(one);
        }
        break;
    case B: case BC:
        decode_flow(one);
        break;
    case ANDI: case RLWINM: case ROTATE:
        one->and_mask = and_mask(one);
        break;
    case FLOAT:
        one->may_set_modes = EXTENDED == MTFSB1 || EXTENDED == MTFSB0 || EXTENDED == MTFSFI || EXTENDED == MTFSF ||
                             (EXTENDED == MFFS && RA);
        break;
    case VMX:
        if ((BITS(0, 11) & VEXTU_MASK) == VEXTU || (BITS(0, 11) == VCLZLSBB && RA < 2)) {
            one->outlet = OUTLET_GENERAL;
        } else if ((BITS(0, 11) & VCMP_MASK) == RECORDING_VCMP) {
            one->outlet = OUTLET_BRANCH;
        }
        one->vector_result = vector_register(FIRST_VMX + RT);
        break;
    case VSX:
        one->outlet = (BITS(0, 11) & XVCMP_MASK) == RECORDING_XVCMP ? OUTLET_BRANCH : 0;
        one->vector_result = vector_register(BITS(0, 1) * FIRST_VMX + RT);
        break;
    case LFD:
        one->vector_result = vector_register(RT);
        break;
    case INDEXED:
        one->outlet = EXTENDED == MFVSRD || EXTENDED == MFVSRWZ || EXTENDED == MFVSRLD ? OUTLET_GENERAL : 0;
        one->access = indexed_access(one);
        /* LVX rounds its own address, so its author knew that it reads a whole aligned vector. */
        one->and_mask = one->access.form == ALIGNED ? -VECTOR : 0;
        if (one->access.shape && !one->access.is_store) {
            one->vector_result = vector_register((one->access.form == ALIGNED || BITS(0, 1)) * FIRST_VMX + RT);
        }
        break;
    case VSX_DISPLACED:
        if (BITS(0, 2) == 1) {
            one->access = displaced_access(one, BITS(2, 1), VECTOR);
            one->vector_result = one->access.is_store ? NO_REGISTER : vector_register(BITS(3, 1) * FIRST_VMX + RT);
        }
        break;
    case PAIR:
        one->access = displaced_access(one, BITS(0, 1), 2 * VECTOR);
        break;
    case PREFIX:
        one->access = prefixed_access(one);
        break;
    }
    if (!one->access.shape) {
        one->access = scalar_store(one);
    }
    one->access.may_be_spill = one->access.shape && RA == FRAME;
}

void guest_pieces(CPUArchState *env, const Instruction *one, vaddr address, Pieces *pieces)
{
    if (one->access.form == ALIGNED) {
        add_piece(pieces, ROUND_DOWN(address, VECTOR), VECTOR);
    } else {
        add_piece(pieces, address, MIN(env->gpr[RB] >> 56, VECTOR));
    }
}

vaddr guest_through_stub(CPUArchState *env, vaddr pc)
{
    vaddr slot = slots ? (vaddr)g_hash_table_lookup(slots, (void *)pc) : 0;
    uint64_t target;

    return slot && read_guest(slot, &target, sizeof(target)) ? target : pc;
}

void guest_sabotage(CPUArchState *env, const Instruction *one)
{
    if (one->flow == FLOW_RETURN) {
        spoil_register(one, &env->vsr[1].VsrD(0), 8);
        spoil_register(one, &env->vsr[FIRST_VMX + 2], VECTOR);
    } else if (one->outlet == OUTLET_BRANCH) {
        env->crf[VECTOR_CONDITION] ^= ALL_OR_NONE;
        note_sabotage();
    } else if (OPCODE == INDEXED) {
        spoil_register(one, &env->gpr[RA], EXTENDED == MFVSRWZ ? 4 : 8);
    } else {
        spoil_register(one, &env->gpr[RT], 1);
    }
}
