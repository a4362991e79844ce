/*
 * Count a conditional instruction only if its condition holds, where it belongs to a set that a witness can name.
 *
 * Counts are kept for whole blocks. So such an instruction gets a block to itself, which takes back its count if it is skipped.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "linux-user/counter.h"

typedef struct {
    uint32_t mask, value;
} Encoding;

/* VFP, and then the divisions. NEON has a condition only in Thumb code, where it and its loads and stores come first. */
static const Encoding optional_in_arm[] = { { 0x0c000e00, 0x0c000a00 }, { 0x0fd000f0, 0x07100010 } };
static const Encoding optional_in_thumb[] = {
    { 0xef000000, 0xef000000 }, { 0xff100000, 0xf9000000 }, { 0xec000e00, 0xec000a00 }, { 0xffd000f0, 0xfb9000f0 },
};

enum { CONDITION_ALWAYS = 14 };

static bool is_optional(DisasContext *s, uint32_t insn)
{
    const Encoding *encodings = s->thumb ? optional_in_thumb : optional_in_arm;
    int count = s->thumb ? ARRAY_SIZE(optional_in_thumb) : ARRAY_SIZE(optional_in_arm);

    for (int i = 0; i < count; i++) {
        if ((insn & encodings[i].mask) == encodings[i].value) {
            return true;
        }
    }
    return false;
}

static void add_to_count_if_optional(DisasContext *s, int change)
{
    if (is_optional(s, s->insn)) {
        counter_add_to_block(change);
    }
}

/* A block ends by itself before an instruction that does not lie wholly in its page. */
static bool next_needs_a_block(DisasContext *s)
{
    vaddr pc = s->base.pc_next;

    if (pc + 4 > s->page_start + TARGET_PAGE_SIZE || (s->thumb && !s->condexec_mask)) {
        return false;
    }
    uint32_t insn = translator_ldl_end(cpu_env(current_cpu), &s->base, pc, MO_LE);
    if (s->thumb) {
        return is_optional(s, rol32(insn, 16));
    }
    return insn >> 28 < CONDITION_ALWAYS && is_optional(s, insn);
}

static void end_block_around_optional(DisasContext *s)
{
    if (s->base.is_jmp == DISAS_NEXT && ((s->condjmp && is_optional(s, s->insn)) || next_needs_a_block(s))) {
        s->base.is_jmp = DISAS_TOO_MANY;
    }
}
