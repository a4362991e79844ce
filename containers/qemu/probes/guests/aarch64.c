/*
 * Describe AArch64's branches, and the loads and stores of NEON, SVE and SME.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "../guest.h"

typedef struct {
    uint32_t mask, value;
} Encoding;

static const Encoding B_OR_BL = { 0x7c000000, 0x14000000 }, B_COND = { 0xff000000, 0x54000000 },
                      CBZ = { 0x7e000000, 0x34000000 }, TBZ = { 0x7e000000, 0x36000000 },
                      BRANCH_TO_REGISTER = { 0xfe9f0000, 0xd61f0000 }, MSR_FPCR = { 0xffffffe0, 0xd51b4400 },
                      MSR_SVCR = { 0xffffffe0, 0xd51b4240 }, SMSTART_OR_SMSTOP = { 0xfffff8ff, 0xd503407f },
                      AND_IMMEDIATE = { 0x7f800000, 0x12000000 }, ANDS_IMMEDIATE = { 0x7f800000, 0x72000000 },
                      BTI_C = { 0xffffffff, 0xd503245f }, ADRP_X16 = { 0x9f00001f, 0x90000010 },
                      LDR_X17_FROM_X16 = { 0xffc003ff, 0xf9400211 }, ADD_TO_X16 = { 0xffc003ff, 0x91000210 },
                      NEON_OR_FLOAT = { 0x0e000000, 0x0e000000 }, SVE = { 0x1e000000, 0x04000000 },
                      MOVE_REGISTER = { 0x3e000000, 0x3c000000 }, MOVE_PAIR = { 0x3e000000, 0x2c000000 },
                      MOVE_STRUCTURES = { 0xbf000000, 0x0c000000 }, MOVE_ONE_STRUCTURE = { 0xbf000000, 0x0d000000 },
                      SVE_MOVE_WHOLE = { 0x9fc0a000, 0x85800000 }, SVE_LOAD = { 0xfe000000, 0xa4000000 },
                      SVE_STORE = { 0xfe000000, 0xe4000000 }, SVE_BROADCAST = { 0xfe408000, 0x84408000 },
                      SVE_GATHER = { 0xbe000000, 0x84000000 }, MOVE_VECTORS = { 0xfe800000, 0xa0000000 },
                      MOVE_ARRAY_ROW = { 0xffdf8000, 0xe1000000 }, MOVE_ZT0 = { 0xffdf8000, 0xe11f8000 },
                      MOVE_TILE_SLICE = { 0xfe000000, 0xe0000000 };

static const Encoding UMOV_OR_SMOV = { 0xbfe0ec00, 0x0e002c00 }, FLOAT_CONVERSION = { 0x7f20fc00, 0x1e200000 },
                      LASTA_OR_CLASTA = { 0xff2ee000, 0x0520a000 }, CNTP = { 0xff3fc200, 0x25208000 };
/* FCMP, PTEST, the comparisons with a vector and with a signed constant, MATCH, and ANDS and its like on predicates. */
static const Encoding SETTERS_OF_FLAGS[] = {
    { 0xff20fc07, 0x1e202000 }, { 0xffffc21f, 0x2550c000 }, { 0xff000000, 0x24000000 },
    { 0xff204000, 0x25000000 }, { 0xff20e000, 0x45208000 }, { 0xff70c000, 0x25404000 },
};

enum { FP = 29, LR = 30, SP_OR_ZERO = 31, NEON_BYTES = 16, ZT0_BYTES = 64, VIRTUAL_BITS = 48, FIRST_COUNTER = 8 };

/* The forms of an access with lanes. The last four say what each lane adds to the address. */
enum { PREDICATED, COUNTED, REPLICATED, UNSIGNED_WORDS, SIGNED_WORDS, DOUBLEWORDS, ADDRESSES };

#define BITS(first, count) extract32(one->word, first, count)
#define SIGNED_BITS(first, count) ((int64_t)sextract32(one->word, first, count))
#define RD BITS(0, 5)
#define RN BITS(5, 5)
#define RM BITS(16, 5)

static bool is(uint32_t word, Encoding encoding)
{
    return (word & encoding.mask) == encoding.value;
}

static Register x_or_zero(int number)
{
    if (number == SP_OR_ZERO) {
        return (Register){ 0 };
    }
    return REGISTER(xregs[number]);
}

static int vector_bytes(CPUARMState *env)
{
    return (EX_TBFLAG_A64(env->hflags, VL) + 1) * NEON_BYTES;
}

static void decode_branch(Instruction *one)
{
    if (is(one->word, B_OR_BL)) {
        one->flow = BITS(31, 1) ? FLOW_CALL : FLOW_JUMP;
        one->target = one->pc + SIGNED_BITS(0, 26) * 4;
    } else if (is(one->word, B_COND) || is(one->word, CBZ) || is(one->word, TBZ)) {
        one->flow = FLOW_BRANCH;
        one->target = one->pc + SIGNED_BITS(5, is(one->word, TBZ) ? 14 : 19) * 4;
    } else if (is(one->word, BRANCH_TO_REGISTER)) {
        bool is_call = BITS(21, 1), is_return = BITS(22, 1), is_signed = BITS(11, 1);
        one->flow = is_call ? FLOW_CALL : is_return || RN == LR ? FLOW_RETURN : FLOW_JUMP;
        one->pointer = REGISTER(xregs[is_return && is_signed ? LR : RN]);
        one->ignored_bits = is_signed ? UINT64_MAX << VIRTUAL_BITS : 0;
    }
}

/* A mask that repeats within the register aligns nothing. */
static int64_t logical_immediate(const Instruction *one)
{
    int ones = BITS(10, 6) + 1, rotation = BITS(16, 6);

    if (BITS(22, 1)) {
        return ror64(MAKE_64BIT_MASK(0, ones), rotation);
    }
    return BITS(31, 1) || ones > 32 ? 0 : (int32_t)ror32(MAKE_64BIT_MASK(0, ones), rotation % 32);
}

static Access neon_access(const Instruction *one)
{
    static const int registers_by_opcode[16] = { [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2 };
    Access access = { .shape = WHOLE, .is_store = !BITS(22, 1), .base = REGISTER(xregs[RN]) };

    if (is(one->word, MOVE_STRUCTURES)) {
        access.span = registers_by_opcode[BITS(12, 4)] * (8 << BITS(30, 1));
    } else if (is(one->word, MOVE_ONE_STRUCTURE)) {
        int scale = BITS(14, 2), fields = BITS(13, 1) * 2 + BITS(21, 1) + 1;
        access.span = fields << (scale == 3 ? BITS(10, 2) : scale == 2 ? 2 + BITS(10, 1) : scale);
    } else if (is(one->word, MOVE_PAIR)) {
        bool is_post_indexed = BITS(23, 2) == 1;
        access.span = 8 << BITS(30, 2);
        access.displacement = is_post_indexed ? 0 : SIGNED_BITS(15, 7) * access.span / 2;
    } else if (is(one->word, MOVE_REGISTER)) {
        int scale = BITS(23, 1) ? 4 : BITS(30, 2);
        access.span = 1 << scale;
        if (BITS(24, 1)) {
            access.displacement = BITS(10, 12) << scale;
        } else if (BITS(21, 1)) {
            access.index = x_or_zero(RM);
            access.index.size /= BITS(13, 1) ? 1 : 2;
            access.is_index_signed = BITS(15, 1);
            access.shift = BITS(12, 1) ? scale : 0;
        } else {
            bool is_post_indexed = BITS(10, 2) == 1;
            access.displacement = is_post_indexed ? 0 : SIGNED_BITS(12, 9);
        }
    }
    /* Saving the caller's D8 to D15 gives no result away. */
    bool holds_doubles = is(one->word, MOVE_PAIR) ? access.span == 16 : is(one->word, MOVE_REGISTER) && access.span == 8;
    if (!access.span || (access.is_store && holds_doubles && RN == SP_OR_ZERO && RD >= 8 && RD <= 15)) {
        return (Access){ 0 };
    }
    return access;
}

/* `memory` and `element` are the logarithms of the sizes of one field in memory and in a register. */
static Access contiguous(const Instruction *one, int bytes, int memory, int element, int fields, bool has_index)
{
    Access access = { .shape = MASKED, .base = REGISTER(xregs[RN]), .lane = fields << memory, .element = 1 << element };

    access.span = (bytes >> element) * access.lane;
    if (has_index) {
        access.index = x_or_zero(RM);
        access.shift = memory;
    } else {
        access.displacement = SIGNED_BITS(16, 4) * access.span;
    }
    return access;
}

static Access scattered(const Instruction *one, int element, int form)
{
    int memory = BITS(23, 2);
    Access access = { .shape = SCATTERED, .lane = 1 << memory, .element = 1 << element, .form = form };

    if (form != ADDRESSES) {
        access.base = REGISTER(xregs[RN]);
        access.shift = BITS(21, 1) ? memory : 0;
    } else if (is(one->word, SVE_STORE) ? BITS(15, 1) : BITS(21, 1)) {
        access.displacement = RM << memory;
    } else {
        access.base = x_or_zero(RM);
    }
    return access;
}

static Access sve_load(const Instruction *one, int bytes)
{
    enum { QUAD_INDEXED, QUAD, INDEXED, FIRST_FAULTING, PLAIN, FIELDS_INDEXED = PLAIN + 2, FIELDS };
    int high = BITS(23, 2), low = BITS(21, 2), kind = BITS(13, 3);

    if (kind <= QUAD) {
        return contiguous(one, NEON_BYTES << BITS(21, 1), high, high, 1, kind == QUAD_INDEXED);
    }
    if (kind >= FIELDS_INDEXED) {
        return contiguous(one, bytes, high, high, low + 1, kind == FIELDS_INDEXED);
    }
    /* A signed load has both sizes inverted. */
    int invert = high > low ? 3 : 0;
    Access access = contiguous(one, bytes, high ^ invert, low ^ invert, 1, kind < PLAIN);
    access.never_faults = kind == FIRST_FAULTING || (kind > PLAIN && BITS(20, 1));
    return access;
}

static Access sve_broadcast(const Instruction *one)
{
    int high = BITS(23, 2), low = BITS(13, 2), invert = high > low ? 3 : 0, size = 1 << (high ^ invert);

    return (Access){ .shape = MASKED, .base = REGISTER(xregs[RN]), .displacement = BITS(16, 6) * size, .span = size,
                     .lane = size, .element = 1 << (low ^ invert), .form = REPLICATED };
}

static Access sve_gather(const Instruction *one)
{
    int element = 2 + BITS(30, 1), memory = BITS(23, 2);
    bool has_addresses = BITS(15, 1) && !BITS(22, 1), is_non_temporal = has_addresses && !BITS(21, 1);
    bool is_prefetch = is_non_temporal ? BITS(element == 2 ? 14 : 13, 1) : !has_addresses && !memory && BITS(21, 1);

    if (is_prefetch || memory > element) {
        return (Access){ 0 };
    }
    int form = has_addresses ? ADDRESSES : BITS(15, 1) ? DOUBLEWORDS : BITS(22, 1) ? SIGNED_WORDS : UNSIGNED_WORDS;
    Access access = scattered(one, element, form);
    access.never_faults = !is_non_temporal && BITS(13, 1);
    return access;
}

static Access sve_store(const Instruction *one, int bytes)
{
    enum { NON_TEMPORAL = 1, INDEXED, FIELDS_INDEXED, BY_UNSIGNED_WORDS, BY_VECTOR, BY_SIGNED_WORDS, PLAIN };
    int memory = BITS(23, 2), low = BITS(21, 2), kind = BITS(13, 3), element = 3 - BITS(22, 1);

    switch (kind) {
    case NON_TEMPORAL: return scattered(one, element, ADDRESSES);
    case BY_UNSIGNED_WORDS: return scattered(one, element, UNSIGNED_WORDS);
    case BY_SIGNED_WORDS: return scattered(one, element, SIGNED_WORDS);
    case BY_VECTOR: return BITS(22, 1) ? scattered(one, 3 - BITS(21, 1), ADDRESSES) : scattered(one, 3, DOUBLEWORDS);
    }
    if (kind == FIELDS_INDEXED || (kind == PLAIN && BITS(20, 1))) {
        return contiguous(one, bytes, memory, memory, low + 1, kind == FIELDS_INDEXED);
    }
    return contiguous(one, bytes, memory, low, 1, kind == INDEXED);
}

static Access whole(const Instruction *one, int span, int64_t spans_away)
{
    return (Access){ .shape = WHOLE, .base = REGISTER(xregs[RN]), .span = span, .displacement = spans_away * span };
}

/* The quadword forms of SVE2.1 are left out, since no chip has them. */
static Access scalable_access(CPUARMState *env, const Instruction *one)
{
    int bytes = vector_bytes(env), streaming_bytes = (EX_TBFLAG_A64(env->hflags, SVL) + 1) * NEON_BYTES;
    bool is_store = BITS(21, 1);
    Access access = { 0 };

    if (is(one->word, SVE_MOVE_WHOLE) && BITS(29, 1) == BITS(30, 1)) {
        access = whole(one, BITS(14, 1) ? bytes : bytes / 8, SIGNED_BITS(16, 6) * 8 + BITS(10, 3));
        is_store = BITS(30, 1);
    } else if (is(one->word, SVE_LOAD)) {
        return sve_load(one, bytes);
    } else if (is(one->word, SVE_BROADCAST)) {
        return sve_broadcast(one);
    } else if (is(one->word, SVE_GATHER)) {
        return sve_gather(one);
    } else if (is(one->word, SVE_STORE)) {
        access = sve_store(one, bytes);
        is_store = true;
    } else if (is(one->word, MOVE_VECTORS)) {
        access = contiguous(one, bytes * (2 << BITS(15, 1)), BITS(13, 2), BITS(13, 2), 1, !BITS(22, 1));
        access.form = COUNTED;
    } else if (is(one->word, MOVE_ARRAY_ROW)) {
        access = whole(one, streaming_bytes, BITS(0, 4));
    } else if (is(one->word, MOVE_ZT0)) {
        access = whole(one, ZT0_BYTES, 0);
    } else if (is(one->word, MOVE_TILE_SLICE)) {
        int size = MIN(BITS(22, 3), 4);
        access = contiguous(one, streaming_bytes, size, size, 1, true);
    }
    access.is_store = is_store;
    return access;
}

static unsigned outlet_of(const Instruction *one)
{
    enum { SCVTF = 2, UCVTF = 3, FMOV_FROM_GENERAL = 7 };
    int opcode = BITS(16, 3);
    bool is_from_general = opcode == SCVTF || opcode == UCVTF || opcode == FMOV_FROM_GENERAL;

    if (is(one->word, UMOV_OR_SMOV) || is(one->word, LASTA_OR_CLASTA) || (is(one->word, FLOAT_CONVERSION) && !is_from_general)) {
        return RD == SP_OR_ZERO ? 0 : OUTLET_GENERAL;
    }
    for (int i = 0; i < ARRAY_SIZE(SETTERS_OF_FLAGS); i++) {
        if (is(one->word, SETTERS_OF_FLAGS[i])) {
            return OUTLET_BRANCH;
        }
    }
    return is(one->word, CNTP) && RD != SP_OR_ZERO ? OUTLET_BRANCH : 0;
}

void guest_decode(CPUARMState *env, const uint8_t *code, Instruction *one)
{
    uint32_t word = ldl_le_p(code);

    one->word = word;
    one->size = 4;
    decode_branch(one);
    one->may_set_modes = is(word, MSR_FPCR) || is(word, MSR_SVCR) || is(word, SMSTART_OR_SMSTOP);
    if ((is(word, AND_IMMEDIATE) && RD != SP_OR_ZERO) || is(word, ANDS_IMMEDIATE)) {
        one->and_mask = logical_immediate(one);
    }
    one->access = BITS(27, 1) ? neon_access(one) : scalable_access(env, one);
    if ((one->access.shape || is(word, NEON_OR_FLOAT) || is(word, SVE)) && !one->access.is_store) {
        one->vector_result = REGISTER(vfp.zregs[RD].d[0]);
        one->outlet = outlet_of(one);
    }
    one->access.may_be_spill = one->access.shape && one->access.shape != SCATTERED && RN == FP;
}

/* SME2's predicate-as-counter holds the size of its elements, their number, and whether it is inverted. */
static bool is_counted(uint16_t counter, int vector_size, int byte)
{
    int element = ctz32(counter);

    if (element > 3 || byte % (1 << element)) {
        return false;
    }
    int count = (counter & (pow2ceil(vector_size) * 8 - 1)) >> (element + 1);
    return (byte >> element < count) != extract32(counter, 15, 1);
}

static uint64_t offset_in_lane(CPUARMState *env, const Instruction *one, int byte)
{
    const Access *access = &one->access;
    const void *lane = (const char *)&env->vfp.zregs[access->form == ADDRESSES ? RN : RM] + byte;

    switch (access->form) {
    case UNSIGNED_WORDS: return (uint32_t)ldl_le_p(lane);
    case SIGNED_WORDS: return (int32_t)ldl_le_p(lane);
    default: return ldn_le_p(lane, access->element);
    }
}

void guest_pieces(CPUARMState *env, const Instruction *one, vaddr address, Pieces *pieces)
{
    const Access *access = &one->access;
    const uint64_t *predicate = env->vfp.pregs[BITS(10, 3) + (access->form == COUNTED ? FIRST_COUNTER : 0)].p;
    int bytes = vector_bytes(env), lanes = access->form <= COUNTED ? access->span / access->lane : bytes / access->element;

    for (int lane = 0; lane < lanes; lane++) {
        int byte = lane * access->element;
        if (access->form == COUNTED ? !is_counted(*predicate, bytes, byte) : !test_bit(byte, predicate)) {
            continue;
        }
        if (access->form == REPLICATED) {
            return add_piece(pieces, address, access->lane);
        }
        bool is_scattered = access->shape == SCATTERED;
        add_piece(pieces, address + (is_scattered ? offset_in_lane(env, one, byte) << access->shift : lane * access->lane),
                  access->lane);
    }
}

vaddr guest_through_stub(CPUARMState *env, vaddr pc)
{
    uint32_t words[4];
    uint64_t target;

    if (!read_guest(pc, words, sizeof(words))) {
        return pc;
    }
    int first = is(words[0], BTI_C);
    uint32_t page = words[first], load = words[first + 1];
    if (!is(page, ADRP_X16) || !is(load, LDR_X17_FROM_X16) || !is(words[first + 2], ADD_TO_X16)) {
        return pc;
    }
    int64_t pages = sextract32(page, 5, 19) * 4 + (int)extract32(page, 29, 2);
    vaddr slot = (((pc + first * 4) >> 12) + pages) << 12 | extract32(load, 10, 12) * 8;
    return read_guest(slot, &target, sizeof(target)) ? target : pc;
}

void guest_sabotage(CPUARMState *env, const Instruction *one)
{
    if (one->flow == FLOW_RETURN) {
        return spoil_register(one, &env->vfp.zregs[0], NEON_BYTES);
    }
    if (one->outlet == OUTLET_GENERAL) {
        bool is_wide = is(one->word, LASTA_OR_CLASTA) ? BITS(22, 2) == 3 : BITS(30, 2);
        return spoil_register(one, &env->xregs[RD], is_wide ? 8 : 4);
    }
    if (is(one->word, CNTP)) {
        env->xregs[RD] = !env->xregs[RD];
    } else {
        env->NF = ~env->NF;
        env->ZF = !env->ZF;
        env->CF = !env->CF;
    }
    note_sabotage();
}
