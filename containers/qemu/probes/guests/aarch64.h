/*
 * AArch64's calling convention.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#define X(n) SAVED("x" #n, xregs[n])
#define D(n) SAVED("d" #n, vfp.zregs[n].d[0])
static const SavedRegister SAVED_REGISTERS[] = {
    X(19), X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27), X(28), X(29),
    D(8), D(9), D(10), D(11), D(12), D(13), D(14), D(15),
};
#undef X
#undef D

static const Mode MODES[] = {
    { "rounding", FPCR_RMODE_MASK },
    { "flushing", FPCR_FZ | FPCR_FZ16 | FPCR_FIZ },
    { "streaming", (uint64_t)R_SVCR_SM_MASK << 32 },
};

#define STACK_POINTER REGISTER(xregs[31])
#define LINK_REGISTER REGISTER(xregs[30])
#define RESULT_REGISTER REGISTER(xregs[0])
enum { LONGEST_INSTRUCTION = 4 };

static inline uint64_t guest_argument(CPUArchState *env, int number)
{
    return env->xregs[number];
}

static inline uint64_t guest_modes(CPUArchState *env)
{
    return env->vfp.fpcr | env->svcr << 32;
}
