/*
 * Look for an indirect branch's target in QEMU's jump cache without leaving the block. This needs nothing of the host.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "hw/core/cpu.h"
#include "accel/tcg/tb-jmp-cache.h"
#include "exec/helper-proto-common.h"
#include "exec/translation-block.h"
#include "tcg/tcg-op-common.h"
#include "tcg/tcg-temp-internal.h"
#include "writer.h"

QEMU_BUILD_BUG_ON(offsetof(TranslationBlock, cflags) != offsetof(TranslationBlock, flags) + 4);

static void require_equal(Path *path, Place memory, uint64_t value)
{
    if (value == (int32_t)value) {
        general_imm(CMP_IMM, 8, memory, value);
    } else {
        load_immediate(SCRATCH2, value);
        general(CMP_WITH, 8, SCRATCH2, memory);
    }
    jump(IF_NOT_EQUAL, path->failed);
}

/* As the first part of tb_lookup(). */
static void find_block(Path *path)
{
    const Operation *op = path->op;
    Place pc = path->inputs[0];
    uint64_t both_flags = deposit64(op->target.flags, 32, 32, tcg_ctx->gen_tb->cflags);

    general(MOV_FROM, 4, SCRATCH, pc);
    general_imm(SHR, 4, SCRATCH, TB_JMP_CACHE_BITS);
    general(XOR_FROM, 4, SCRATCH, pc);
    general_imm(AND_IMM, 4, SCRATCH, TB_JMP_CACHE_SIZE - 1);
    general_imm(SHL, 4, SCRATCH, ctz32(sizeof_field(CPUJumpCache, array[0])));
    general(ADD_FROM, 8, SCRATCH, STATE(offsetof(CPUState, tb_jmp_cache) - sizeof(CPUState)));
    general(CMP_WITH, 8, pc, AT(SCRATCH, offsetof(CPUJumpCache, array[0].pc)));
    jump(IF_NOT_EQUAL, path->failed);
    load_general(SCRATCH, AT(SCRATCH, offsetof(CPUJumpCache, array[0].tb)), 8);
    general(TEST, 8, SCRATCH, SCRATCH);
    jump(IF_ZERO, path->failed);
    require_equal(path, AT(SCRATCH, offsetof(TranslationBlock, flags)), both_flags);
    require_equal(path, AT(SCRATCH, offsetof(TranslationBlock, cs_base)), op->target.cs_base);
    load_general(path->output, AT(SCRATCH, offsetof(TranslationBlock, tc.ptr)), 8);
}

const Action FIND_BLOCK = { .write = find_block };

void fast_jump(TCGv_i64 pc, uint32_t flags, uint64_t cs_base)
{
    /* The next block's cflags are taken to be this one's, which is false of a block that runs one instruction alone. */
    if (!fast_branches || tcg_ctx->gen_tb->cflags != current_cpu->tcg_cflags) {
        tcg_gen_lookup_and_goto_ptr();
        return;
    }
    Operation op = {
        .action = &FIND_BLOCK,
        .target = { .flags = flags, .cs_base = cs_base },
        .fallback = { .function = helper_lookup_tb_ptr, .count = 1, .arguments = { { STATE_POINTER } } },
    };
    TCGv_ptr code = tcg_temp_ebb_new_ptr();

    add_operation(&op, tcgv_ptr_temp(code), (TCGTemp *[MOST_INPUTS]){ tcgv_i64_temp(pc) });
    tcg_emit_op(INDEX_op_goto_ptr, 1)->args[0] = tcgv_ptr_arg(code);
    TCGOP_TYPE(tcg_last_op()) = TCG_TYPE_PTR;
    tcg_temp_free_ptr(code);
}
