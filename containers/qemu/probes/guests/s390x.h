/*
 * IBM Z's calling convention.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#define BOTH(general, floating) SAVED("r" #general, regs[general]), SAVED("f" #floating, vregs[floating][0])
static const SavedRegister SAVED_REGISTERS[] = {
    BOTH(6, 8), BOTH(7, 9), BOTH(8, 10), BOTH(9, 11), BOTH(10, 12), BOTH(11, 13), BOTH(12, 14), BOTH(13, 15),
};
#undef BOTH

enum { ROUNDING_BITS = 7 };
static const Mode MODES[] = { { "rounding", ROUNDING_BITS } };

#define STACK_POINTER REGISTER(regs[15])
#define LINK_REGISTER REGISTER(regs[14])
#define RESULT_REGISTER REGISTER(regs[2])
enum { LONGEST_INSTRUCTION = 6 };

static inline uint64_t guest_argument(CPUArchState *env, int number)
{
    return env->regs[2 + number];
}

static inline uint64_t guest_modes(CPUArchState *env)
{
    return env->fpc & ROUNDING_BITS;
}
