/*
 * What the counter must know of each architecture. ledger.h says what MODE is for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#if defined(TARGET_AARCH64)
#define ARGUMENT(env, n) ((env)->xregs[n])
#define MODE(env) FIELD_EX64((env)->svcr, SVCR, SM)
#elif defined(TARGET_RISCV)
#define ARGUMENT(env, n) ((env)->gpr[xA0 + (n)])
#define MODE(env) (8 << FIELD_EX64((env)->vtype, VTYPE, VSEW))
#elif defined(TARGET_ARM)
#define ARGUMENT(env, n) ((env)->regs[n])
#define MODE(env) ((env)->thumb)
#elif defined(TARGET_PPC)
#define ARGUMENT(env, n) ((env)->gpr[3 + (n)])
#define MODE(env) 0
#elif defined(TARGET_S390X)
#define ARGUMENT(env, n) ((env)->regs[2 + (n)])
#define MODE(env) 0
#elif defined(TARGET_LOONGARCH)
#define ARGUMENT(env, n) ((env)->gpr[4 + (n)])
#define MODE(env) 0
#endif

static inline vaddr faulting_pc(CPUState *cpu, int signal, vaddr address)
{
#ifdef TARGET_S390X
    /* These leave the program counter after the instruction, although that did not execute. */
    if (signal == TARGET_SIGILL || signal == TARGET_SIGFPE) {
        return address;
    }
#endif
    return cpu->cc->get_pc(cpu);
}

/* Corrects a block's bytes where it runs others than those at its address. */
static inline void find_executed_code(CPUArchState *env, const void **code, size_t *size)
{
#ifdef TARGET_S390X
    /* EXECUTE has just made an instruction, whose first two bits give its length. */
    static const uint8_t lengths[] = { 2, 4, 4, 6 };
    static __thread uint64_t made;

    if (env->ex_value) {
        made = cpu_to_be64(env->ex_value);
        *code = &made;
        *size = lengths[env->ex_value >> 62];
    }
#endif
}
