/*
 * POWER's calling convention. The fields of the condition register are left out, for want of bits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#define BOTH(n) SAVED("r" #n, gpr[n]), SAVED("f" #n, vsr[n].VsrD(0))
#define ALL(n) BOTH(n), SAVED("v" #n, vsr[32 + n].u64[0]), SAVED("v" #n, vsr[32 + n].u64[1])
static const SavedRegister SAVED_REGISTERS[] = {
    BOTH(14), BOTH(15), BOTH(16), BOTH(17), BOTH(18), BOTH(19), ALL(20), ALL(21), ALL(22),
    ALL(23), ALL(24), ALL(25), ALL(26), ALL(27), ALL(28), ALL(29), ALL(30), ALL(31),
};
#undef BOTH
#undef ALL

static const Mode MODES[] = { { "rounding", FP_RN } };

#define STACK_POINTER REGISTER(gpr[1])
#define LINK_REGISTER REGISTER(lr)
#define RESULT_REGISTER REGISTER(gpr[3])
enum { LONGEST_INSTRUCTION = 8 };

static inline uint64_t guest_argument(CPUArchState *env, int number)
{
    return env->gpr[3 + number];
}

static inline uint64_t guest_modes(CPUArchState *env)
{
    return env->fpscr & FP_RN;
}
