/*
 * RISC-V's calling convention. A call need not keep vl, vtype or vxrm.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#define BOTH(n, index) SAVED("s" #n, gpr[index]), SAVED("fs" #n, fpr[index])
static const SavedRegister SAVED_REGISTERS[] = {
    BOTH(0, 8), BOTH(1, 9), BOTH(2, 18), BOTH(3, 19), BOTH(4, 20), BOTH(5, 21),
    BOTH(6, 22), BOTH(7, 23), BOTH(8, 24), BOTH(9, 25), BOTH(10, 26), BOTH(11, 27),
};
#undef BOTH

static const Mode MODES[] = { { "rounding", UINT8_MAX } };

#define STACK_POINTER REGISTER(gpr[xSP])
#define LINK_REGISTER REGISTER(gpr[xRA])
#define RESULT_REGISTER REGISTER(gpr[xA0])
enum { LONGEST_INSTRUCTION = 4 };

static inline uint64_t guest_argument(CPUArchState *env, int number)
{
    return env->gpr[xA0 + number];
}

static inline uint64_t guest_modes(CPUArchState *env)
{
    return env->frm;
}
