/*
 * What the files of RISC-V's fast paths share.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include "cpu.h"
#include "target/riscv/internals.h"
#include "../rules.h"

static inline CPURISCVState *current_state(void)
{
    return cpu_env(current_cpu);
}

#define BLOCK_FLAG(name) FIELD_EX32(tcg_ctx->gen_tb->flags, TB_FLAGS, name)

static inline int current_vlmax(void)
{
    return vext_get_vlmax(riscv_cpu_cfg(current_state())->vlenb, BLOCK_FLAG(SEW), sextract32(BLOCK_FLAG(LMUL), 0, 3));
}

bool complete_vector(Operation *op, const Call *call);
bool unit_stride(Operation *op, const Call *call);
bool any_stride(Operation *op, const Call *call);
