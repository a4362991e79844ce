/*
 * Choose the probes for each instruction as QEMU translates it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "hooks.h"
#include "probes.h"

static bool is_checking, has_mutant;

/* The instruction that is being translated, and the code around it. */
static Instruction current;
static FilePlace place;
static CodeRegion region;
static const FilePlan *plan;
static const TCGOp *last_probe;
static AfterProbe after;

void probes_start(void)
{
    is_checking = watch_of(LEDGER_GENERATED)->checks;
    has_mutant = start_mutant();
}

void probes_thread_ended(void)
{
    free_frames();
}

void probes_code_unmapped(vaddr start, vaddr end)
{
    if (is_checking && forget_blocks(start, end)) {
        distrust_callees();
    }
}

static void add_checks(CPUArchState *env, const DisasContextBase *block)
{
    bool is_runtime = plan->watch.is_runtime;

    if (block->num_insns == 1) {
        watch_allocator(block->pc_first, &region);
        if (!is_runtime) {
            note_block(block->pc_first);
        }
    }
    if (current.flow == FLOW_CALL) {
        watch_call(env, &current, &region);
    } else if (current.flow == FLOW_RETURN && !current.returns_if_taken) {
        watch_return(&current, &region);
    } else if (current.may_set_modes) {
        watch_mode_setter(&current);
    } else if (plan->watch.checks & CHECK_BOUNDS && !is_runtime && current.access.shape && !is_on_stack(&current.access)) {
        watch_access(&current);
    }
}

void probes_before(CPUState *cpu, const DisasContextBase *block)
{
    if (block->num_insns == 1) {
        region = counter_region(block->pc_first);
        plan = plan_of(region.file);
    }
    after.function = NULL;
    if (!is_checking && !has_mutant && !plan->finds_outlets) {
        return;
    }
    decode_in_block(cpu_env(cpu), block, &current);
    place = (FilePlace){ region.file, current.pc - region.start + region.offset };
    if (is_checking) {
        add_checks(cpu_env(cpu), block);
    }
    if (has_mutant && !current.returns_if_taken) {
        after = plant_mutant(&current, place);
    } else if (plan->finds_outlets) {
        after = watch_outlet(&current, place);
    }
    last_probe = tcg_last_op();
}

void probes_returning(void)
{
    Instruction taken = current;

    taken.flow = FLOW_RETURN;
    if (is_checking && current.returns_if_taken) {
        watch_return(&taken, &region);
    }
    if (has_mutant && current.returns_if_taken) {
        plant_mutant(&taken, place);
    }
}

void probes_after(const DisasContextBase *block)
{
    if (is_checking && !plan->watch.is_runtime) {
        note_instruction(&current, last_probe, block->pc_next);
    }
    if (after.function) {
        (has_mutant ? gen_writing_probe : gen_probe)(after.function, after.data, after.value);
    }
}
