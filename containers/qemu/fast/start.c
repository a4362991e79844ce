/*
 * Decide which fast paths this process uses, and take their registers from TCG.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "qemu/cpuid.h"
#include "host/cpuinfo.h"
#include "user/guest-base.h"
#include "qemu/memalign.h"
#include "memory.h"
#include "rules.h"
#include "writer.h"

enum { CACHE_LINE = 64 };

bool fast_branches, fast_vectors;

static bool host_has_vectors(void)
{
    unsigned a, b, c, d;

    __cpuid(1, a, b, c, d);
    return (cpuinfo & CPUINFO_AVX2) && (c & bit_FMA) && (c & bit_F16C);
}

void fast_start(TCGContext *s)
{
    /* The tests compare us with QEMU's own code. Instructions are counted in the same way by both. */
    fast_branches = !getenv("PROOFMATRIX_PLAIN_QEMU");
    fast_vectors = fast_branches && !guest_base && host_has_vectors();
    if (!fast_branches) {
        return;
    }
    tcg_regset_set_reg(s->reserved_regs, SCRATCH.reg);
    tcg_regset_set_reg(s->reserved_regs, SCRATCH2.reg);
    if (fast_vectors) {
        x86_start(s);
        for (TCGReg reg = FIRST_OWN_VECTOR; reg <= TCG_REG_XMM15; reg++) {
            tcg_regset_set_reg(s->reserved_regs, reg);
        }
    }
}

void *fast_allocate_cpu(size_t size)
{
    return qemu_memalign(CACHE_LINE, size + CACHE_LINE) + -vectors_in_cpu % CACHE_LINE;
}

void fast_free_cpu(void *cpu)
{
    qemu_vfree(QEMU_ALIGN_PTR_DOWN(cpu, CACHE_LINE));
}
