/*
 * Ask the launcher how to watch each file, and tell it what was found there.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "probes.h"

const FilePlan *plan_of(int32_t file)
{
    static GHashTable *plans;

    plans = plans ?: g_hash_table_new(NULL, NULL);
    FilePlan *plan = g_hash_table_lookup(plans, GINT_TO_POINTER(file));
    if (!plan) {
        plan = g_new0(FilePlan, 1);
        counter_call(CALL_PLAN, file, (long)plan);
        g_hash_table_insert(plans, GINT_TO_POINTER(file), plan);
    }
    return plan;
}

const struct Watch *watch_of(int32_t file)
{
    return &plan_of(file)->watch;
}

FilePlace place_at(vaddr pc)
{
    CodeRegion region = counter_region(pc);

    return (FilePlace){ region.file, pc - region.start + region.offset };
}

/* A short instruction may be the last thing in its mapping. */
static void read_code(vaddr pc, uint8_t *code)
{
    for (int size = LONGEST_INSTRUCTION; size && !read_guest(pc, code, size); size -= 2) {
    }
}

void send_finding(CPUArchState *env, vaddr culprit, Finding *finding)
{
    finding->culprit = place_at(culprit);
    finding->test = counter_test();
    finding->mode = MODE_AT(env, culprit);
    read_code(culprit, finding->code);
    counter_call(CALL_FINDING, counter_ledger(), (long)finding);
}

void decode_in_block(CPUArchState *env, const DisasContextBase *block, Instruction *one)
{
    uint8_t code[LONGEST_INSTRUCTION] = { 0 };
    vaddr pc = block->pc_next;

    /* Only the block's first page is known to be there. */
    if (translator_is_same_page(block, pc + sizeof(code) - 1)) {
        memcpy(code, g2h_untagged(pc), sizeof(code));
    } else {
        read_code(pc, code);
    }
    *one = (Instruction){ .pc = pc };
    guest_decode(env, code, one);
}
