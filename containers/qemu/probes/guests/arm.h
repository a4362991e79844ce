/*
 * The calling convention of 32-bit Arm.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#define BOTH(general, floating) SAVED("r" #general, regs[general]), SAVED("d" #floating, vfp.zregs[floating / 2].d[floating % 2])
static const SavedRegister SAVED_REGISTERS[] = {
    BOTH(4, 8), BOTH(5, 9), BOTH(6, 10), BOTH(7, 11), BOTH(8, 12), BOTH(9, 13), BOTH(10, 14), BOTH(11, 15),
};
#undef BOTH

static const Mode MODES[] = { { "rounding", FPCR_RMODE_MASK }, { "flushing", FPCR_FZ } };

#define STACK_POINTER REGISTER(regs[13])
#define LINK_REGISTER REGISTER(regs[14])
#define RESULT_REGISTER REGISTER(regs[0])
enum { LONGEST_INSTRUCTION = 4 };

static inline uint64_t guest_argument(CPUArchState *env, int number)
{
    return env->regs[number];
}

static inline uint64_t guest_modes(CPUArchState *env)
{
    return env->vfp.fpcr;
}

/* A function may have another encoding than its caller. */
bool was_thumb(vaddr pc);
#define MODE_AT(env, pc) was_thumb(pc)
