/*
 * Choose the probes for each instruction as QEMU translates it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "hooks.h"
#include "probes.h"

static bool is_checking;

/* The instruction that is being translated, and the code around it. */
static Instruction current;
static CodeRegion region;
static const struct Watch *watch;
static const TCGOp *last_probe;

void probes_start(void)
{
    is_checking = watch_of(LEDGER_GENERATED)->checks;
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

static bool is_on_heap(const Access *access)
{
    return access->shape && !(access->base.size && access->base.offset == STACK_POINTER.offset);
}

void probes_before(CPUState *cpu, const DisasContextBase *block)
{
    if (!is_checking) {
        return;
    }
    if (block->num_insns == 1) {
        region = counter_region(block->pc_first);
        watch = watch_of(region.file);
        watch_allocator(block->pc_first, &region);
        if (!watch->is_runtime) {
            note_block(block->pc_first);
        }
    }
    decode_in_block(cpu_env(cpu), block, &current);
    if (current.flow == FLOW_CALL) {
        watch_call(cpu_env(cpu), &current, &region);
    } else if (current.flow == FLOW_RETURN) {
        watch_return(&current, &region);
    } else if (current.may_set_modes) {
        watch_mode_setter(&current);
    } else if (watch->checks & CHECK_BOUNDS && !watch->is_runtime && is_on_heap(&current.access)) {
        watch_access(&current);
    }
    last_probe = tcg_last_op();
}

void probes_after(const DisasContextBase *block)
{
    if (is_checking && !watch->is_runtime) {
        note_instruction(&current, last_probe, block->pc_next);
    }
}
