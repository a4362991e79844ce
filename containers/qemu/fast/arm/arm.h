/*
 * What the files of Arm's fast paths share.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "cpu.h"
#include "target/arm/tcg/translate.h"
#include "target/arm/tcg/translate-a64.h"
#include "../rules.h"
#include "hooks.h"

enum { NEON_BYTES = 16, REGISTER_COUNT = 32 };

static inline int register_offset(int number)
{
    return offsetof(CPUARMState, vfp.zregs) + number % REGISTER_COUNT * sizeof(ARMVectorReg);
}

/* A write to a NEON register clears the rest of it, up to `end`. Saturation sets FPSR.QC. */
static inline void finish_as_neon(Operation *op, int end)
{
    op->tail = CONSTANT_OF(0);
    op->tail_end = end;
    op->saturated.offset = offsetof(CPUARMState, vfp.qc);
    op->saturated.size = sizeof_field(CPUARMState, vfp.qc);
}

typedef enum { UNZIP = 1, TRANSPOSE, ZIP } Permutation;

/* The shuffle for part 0 or 1 of a permutation of two vectors of up to 16 bytes. */
const uint8_t *permutation(Permutation kind, int part, int size, int bytes);

bool complete_sve_move(Operation *op, const Call *call);
