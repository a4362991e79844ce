/*
 * Describe the branches of 32-bit Arm, and its vector loads and stores. A Thumb word has its first half on top.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "../guest.h"

enum { THUMB_FRAME = 7, ARM_FRAME = 11, SP = 13, LR = 14, PC = 15, ALWAYS = 14, UNCONDITIONAL = 15, FIRST_LONG_THUMB = 0xe800, THUMB_FLOAT = 0x3b };

typedef struct {
    uint32_t mask, value;
} Pattern;

static const Pattern
    ARM_B = { 0x0e000000, 0x0a000000 }, ARM_BX = { 0x0fffffd0, 0x012fff10 }, ARM_MOV_PC = { 0x0ffffff0, 0x01a0f000 },
    ARM_LDM_PC = { 0x0e108000, 0x08108000 }, ARM_LDR_PC = { 0x0c10f000, 0x0410f000 }, ARM_ADD_PC = { 0x0de0f000, 0x0080f000 },
    ARM_AND = { 0x0fe00f00, 0x02000000 }, ARM_TST = { 0x0ff00f00, 0x03100000 }, ARM_BIC = { 0x0fe00f00, 0x03c00000 },
    ARM_STRUCTURES = { 0xff100000, 0xf4000000 }, ARM_NEON = { 0xfe000000, 0xf2000000 };
static const Pattern
    THUMB_IT = { 0xff000000, 0xbf000000 }, THUMB_CBZ = { 0xf5000000, 0xb1000000 }, THUMB_B_IF = { 0xf0000000, 0xd0000000 },
    THUMB_B = { 0xf8000000, 0xe0000000 }, THUMB_BX = { 0xff000000, 0x47000000 }, THUMB_POP_PC = { 0xff000000, 0xbd000000 },
    THUMB_LONG_B = { 0xf8008000, 0xf0008000 }, THUMB_LDM_PC = { 0xfe508000, 0xe8108000 }, THUMB_LDR_PC = { 0xff70f000, 0xf850f000 },
    THUMB_TABLE = { 0xfff0ffe0, 0xe8d0f000 }, THUMB_AND = { 0xffe0f000, 0xf0000000 }, THUMB_BIC = { 0xffe0f000, 0xf0200000 },
    THUMB_STRUCTURES = { 0xff100000, 0xf9000000 }, THUMB_NEON = { 0xef000000, 0xef000000 };
/* These are the same in both encodings. */
static const Pattern VMSR = { 0x0fff0fff, 0x0ee10a10 }, DOUBLES = { 0x0e000f00, 0x0c000b00 };
static const Pattern STORE_SINGLE = { 0x0f300f00, 0x0d000a00 };
static const Pattern VMRS_FLAGS = { 0x0fffffff, 0x0ef1fa10 }, FROM_LANE = { 0x0f100f1f, 0x0e100b10 },
                     FROM_SINGLE = { 0x0ff00f7f, 0x0e100a10 }, FROM_DOUBLE = { 0x0ff00fd0, 0x0c500b10 };
/* A stub of the PLT: two or three additions to IP, and a load of the program counter. */
static const Pattern STUB_START = { 0xfffff000, 0xe28fc000 }, STUB_ADD = { 0xfffff000, 0xe28cc000 }, STUB_END = { 0xfffff000, 0xe5bcf000 };

#define BITS(first, count) extract32(one->word, first, count)
#define SIGNED_BITS(first, count) ((int64_t)sextract32(one->word, first, count))
#define FITS(word, pattern) (((word) & (pattern).mask) == (pattern).value)
#define IS(pattern) FITS(one->word, pattern)
#define RN BITS(16, 4)

static void branch(Instruction *one, Flow flow, int64_t distance)
{
    one->flow = flow;
    one->target = (uint32_t)(one->pc + distance);
}

/* A return may itself restore registers, so each is probed once it has been taken. */
static void indirect(Instruction *one, int base, bool links, bool is_return)
{
    one->flow = links ? FLOW_CALL : is_return ? FLOW_RETURN : FLOW_JUMP;
    one->pointer = REGISTER(regs[is_return ? PC : base]);
    one->ignored_bits = 1;
    one->returns_if_taken = is_return;
}

static void structures(Instruction *one)
{
    static const uint8_t registers_of_types[16] = { 4, 4, 4, 4, 3, 3, 3, 1, 2, 2, 2 };
    enum { ALL_LANES = 3 };
    int size = BITS(10, 2) == ALL_LANES ? MIN(BITS(6, 2), 2) : BITS(10, 2);
    int span = BITS(23, 1) ? (BITS(8, 2) + 1) << size : 8 * registers_of_types[BITS(8, 4)];

    one->access = (Access){ .shape = WHOLE, .is_store = !BITS(21, 1), .base = REGISTER(regs[RN]), .span = span };
}

/* VLDR, VSTR, VLDM and VSTM, with which compilers also move vectors. A sum of lanes leaves by the VSTR of a single. */
static void doubles(Instruction *one)
{
    bool is_single = BITS(24, 1) && !BITS(21, 1), is_upwards = BITS(23, 1);
    int bytes = 4 * BITS(0, 8);

    if (RN != PC && (BITS(24, 1) || is_upwards)) {
        one->access = (Access){
            .shape = WHOLE,
            .is_store = !BITS(20, 1),
            .base = REGISTER(regs[RN]),
            .displacement = !is_upwards ? -bytes : is_single ? bytes : 0,
            .span = IS(STORE_SINGLE) ? 4 : is_single ? 8 : bytes,
        };
    }
}

/* A probe cannot tell whether an instruction with a condition has run, so none is described. */
static void decode_vectors(Instruction *one, Pattern of_structures, Pattern of_neon, bool is_conditional)
{
    int target = BITS(22, 1) << 4 | BITS(12, 4);

    if (IS(of_structures)) {
        structures(one);
    } else if (!IS(of_neon) && !is_conditional) {
        one->outlet = IS(VMRS_FLAGS) ? OUTLET_BRANCH : IS(FROM_LANE) || IS(FROM_SINGLE) || IS(FROM_DOUBLE) ? OUTLET_GENERAL : 0;
        if (IS(DOUBLES) || (IS(STORE_SINGLE) && RN != SP)) {
            doubles(one);
        }
    }
    one->access.may_be_spill = one->access.shape && (RN == THUMB_FRAME || RN == ARM_FRAME);
    one->may_set_modes = !IS(of_neon) && IS(VMSR);
    if (one->access.shape ? !one->access.is_store : IS(of_neon)) {
        one->vector_result = REGISTER(vfp.zregs[target / 2].d[target % 2]);
    }
}

static void decode_arm(Instruction *one)
{
    int condition = BITS(28, 4);

    if (IS(ARM_B)) {
        bool to_thumb = condition == UNCONDITIONAL;
        branch(one, to_thumb || BITS(24, 1) ? FLOW_CALL : FLOW_JUMP, 8 + 4 * SIGNED_BITS(0, 24) + 2 * (to_thumb && BITS(24, 1)));
    } else if (condition == UNCONDITIONAL) {
        return decode_vectors(one, ARM_STRUCTURES, ARM_NEON, false);
    } else if (IS(ARM_BX) || IS(ARM_MOV_PC)) {
        bool links = IS(ARM_BX) && BITS(5, 1);
        indirect(one, BITS(0, 4), links, !links && BITS(0, 4) == LR);
    } else if (IS(ARM_LDM_PC) || IS(ARM_LDR_PC) || IS(ARM_ADD_PC)) {
        indirect(one, PC, false, IS(ARM_LDM_PC) || RN == SP);
    } else if ((IS(ARM_AND) || IS(ARM_TST) || IS(ARM_BIC)) && BITS(12, 4) != SP) {
        one->and_mask = IS(ARM_BIC) ? ~(int64_t)BITS(0, 8) : BITS(0, 8);
    } else {
        decode_vectors(one, ARM_STRUCTURES, ARM_NEON, condition != ALWAYS);
    }
    if (condition < ALWAYS && one->flow && one->flow != FLOW_CALL) {
        one->flow = FLOW_BRANCH;
    }
}

static void decode_long_branch(Instruction *one)
{
    int64_t sign = SIGNED_BITS(26, 1), low = BITS(0, 11) << 1;
    bool links = BITS(14, 1), stays_thumb = BITS(12, 1);

    if (links || stays_thumb) {
        int64_t high = (1 & ~(BITS(13, 1) ^ sign)) << 23 | (1 & ~(BITS(11, 1) ^ sign)) << 22 | BITS(16, 10) << 12;
        branch(one, links ? FLOW_CALL : FLOW_JUMP, 4 + sign * (1 << 24) + high + low - (stays_thumb ? 0 : one->pc & 2));
    } else if (BITS(22, 4) < ALWAYS) {
        branch(one, FLOW_BRANCH, 4 + sign * (1 << 20) + (BITS(11, 1) << 19 | BITS(13, 1) << 18 | BITS(16, 6) << 12) + low);
    }
}

/* It is enough to know that none of the instructions just before is an IT. */
static bool may_be_conditional(vaddr pc)
{
    uint16_t halves[7];

    if (!read_guest(pc - sizeof(halves), halves, sizeof(halves))) {
        return true;
    }
    for (int i = 0; i < ARRAY_SIZE(halves); i++) {
        if (FITS((uint32_t)halves[i] << 16, THUMB_IT) && halves[i] % 16) {
            return true;
        }
    }
    return false;
}

static void decode_thumb(Instruction *one)
{
    if (IS(THUMB_CBZ)) {
        branch(one, FLOW_BRANCH, 4 + (BITS(25, 1) << 6 | BITS(19, 5) << 1));
    } else if (IS(THUMB_B_IF) && BITS(24, 4) < ALWAYS) {
        branch(one, FLOW_BRANCH, 4 + 2 * SIGNED_BITS(16, 8));
    } else if (IS(THUMB_B)) {
        branch(one, FLOW_JUMP, 4 + 2 * SIGNED_BITS(16, 11));
    } else if (IS(THUMB_LONG_B)) {
        decode_long_branch(one);
    } else if (IS(THUMB_BX)) {
        indirect(one, BITS(19, 4), BITS(23, 1), !BITS(23, 1) && BITS(19, 4) == LR);
    } else if (IS(THUMB_POP_PC) || IS(THUMB_LDM_PC)) {
        indirect(one, PC, false, true);
    } else if (IS(THUMB_LDR_PC) || IS(THUMB_TABLE)) {
        indirect(one, PC, false, RN == SP);
    } else if ((IS(THUMB_AND) || IS(THUMB_BIC)) && BITS(8, 4) != SP) {
        one->and_mask = IS(THUMB_BIC) ? ~(int64_t)BITS(0, 8) : BITS(0, 8);
    } else if (one->size == 4 && (BITS(26, 6) == THUMB_FLOAT || IS(THUMB_STRUCTURES) || IS(THUMB_NEON))) {
        decode_vectors(one, THUMB_STRUCTURES, THUMB_NEON, may_be_conditional(one->pc));
    }
    if ((one->flow == FLOW_JUMP || one->flow == FLOW_RETURN) && may_be_conditional(one->pc)) {
        one->flow = FLOW_BRANCH;
    }
}

/* The addresses that were last decoded as Arm code, which is far rarer than Thumb. */
static GHashTable *arm_code;

bool was_thumb(vaddr pc)
{
    return !g_hash_table_contains(arm_code, (void *)pc);
}

void guest_decode(CPUArchState *env, const uint8_t *code, Instruction *one)
{
    uint32_t first = lduw_le_p(code), second = lduw_le_p(code + 2);

    arm_code = arm_code ?: g_hash_table_new(NULL, NULL);
    one->size = env->thumb && first < FIRST_LONG_THUMB ? 2 : 4;
    if (env->thumb) {
        one->word = first << 16 | (one->size == 4 ? second : 0);
        decode_thumb(one);
        g_hash_table_remove(arm_code, (void *)one->pc);
    } else {
        one->word = second << 16 | first;
        decode_arm(one);
        g_hash_table_add(arm_code, (void *)one->pc);
    }
}

/* Every access is whole. */
void guest_pieces(CPUArchState *env, const Instruction *one, vaddr address, Pieces *pieces)
{
    g_assert_not_reached();
}

vaddr guest_through_stub(CPUArchState *env, vaddr pc)
{
    uint32_t words[4], slot = pc + 8, target;
    int at = 0;

    if (!read_guest(pc, words, sizeof(words))) {
        return pc;
    }
    for (; at < 3 && FITS(words[at], at ? STUB_ADD : STUB_START); at++) {
        slot += ror32(extract32(words[at], 0, 8), 2 * extract32(words[at], 8, 4));
    }
    bool is_stub = at && FITS(words[at], STUB_END);
    return is_stub && read_guest(slot + extract32(words[at], 0, 12), &target, sizeof(target)) ? target & ~1 : pc;
}

void guest_sabotage(CPUArchState *env, const Instruction *one)
{
    if (one->flow == FLOW_RETURN) {
        spoil_register(one, &env->vfp.zregs[0], 16);
    } else if (one->outlet == OUTLET_BRANCH) {
        env->NF = ~env->NF;
        env->ZF = !env->ZF;
        env->CF = !env->CF;
        note_sabotage();
    } else {
        spoil_register(one, &env->regs[BITS(12, 4)], IS(FROM_LANE) && (BITS(22, 1) || BITS(5, 1)) ? 1 : 4);
    }
}
