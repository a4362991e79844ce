/*
 * LoongArch's calling convention.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "target/loongarch/vec.h"

#define BOTH(n) SAVED("s" #n, gpr[23 + n]), SAVED("fs" #n, fpr[24 + n].vreg.D(0))
static const SavedRegister SAVED_REGISTERS[] = {
    BOTH(0), BOTH(1), BOTH(2), BOTH(3), BOTH(4), BOTH(5), BOTH(6), BOTH(7), SAVED("s8", gpr[31]), SAVED("fp", gpr[22]),
};
#undef BOTH

enum { ROUNDING_BITS = 3 << 8 };
static const Mode MODES[] = { { "rounding", ROUNDING_BITS } };

#define STACK_POINTER REGISTER(gpr[3])
#define LINK_REGISTER REGISTER(gpr[1])
#define RESULT_REGISTER REGISTER(gpr[4])
enum { LONGEST_INSTRUCTION = 4 };

static inline uint64_t guest_argument(CPUArchState *env, int number)
{
    return env->gpr[4 + number];
}

static inline uint64_t guest_modes(CPUArchState *env)
{
    return env->fcsr0 & ROUNDING_BITS;
}
