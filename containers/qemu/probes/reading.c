/*
 * Remember what each translated block does, to say which instruction is to blame and what its author meant.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "heap_blocks.h"
#include "probes.h"

enum { MOST_BLOCKS = 2048, MOST_HARMLESS_BLOCKS = 32 };

typedef struct {
    vaddr start, end;
    /* Where it may go on, or 0. A call goes on after itself. */
    vaddr next[2];
    /* A bit for each callee-saved register that it writes, and for each that it loads. */
    uint64_t written, restored;
    uint16_t first_write[SAVED_COUNT];
    /* A bit for each power of two by which it rounds or tests a value. */
    uint64_t alignments;
    /* Whether it calls, jumps through a pointer, moves the stack or does anything that TCG does not show. */
    bool may_do_harm;
    bool is_trusted;
} Block;

static GHashTable *blocks;
static Block *current;

void note_block(vaddr pc)
{
    if (!blocks) {
        blocks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    }
    const Block *old = g_hash_table_lookup(blocks, (void *)pc);
    current = g_new0(Block, 1);
    current->start = pc;
    current->is_trusted = old && old->is_trusted;
    g_hash_table_replace(blocks, (void *)pc, current);
}

/* Returns whether one of them belonged to a harmless function. */
bool forget_blocks(vaddr start, vaddr end)
{
    GHashTableIter each;
    Block *block;
    bool was_trusted = false;

    if (!blocks) {
        return false;
    }
    for (g_hash_table_iter_init(&each, blocks); g_hash_table_iter_next(&each, NULL, (void **)&block);) {
        if (start <= block->start && block->start < end) {
            was_trusted |= block->is_trusted;
            g_hash_table_iter_remove(&each);
        }
    }
    return was_trusted;
}

/* A vector register may be saved in two parts. */
static uint64_t saved_bits(Register reg)
{
    uint64_t bits = 0;

    for (int saved = 0; saved < SAVED_COUNT; saved++) {
        if (reg.offset <= SAVED_REGISTERS[saved].offset && SAVED_REGISTERS[saved].offset < reg.offset + reg.size) {
            bits |= 1ull << saved;
        }
    }
    return bits;
}

/* These may write a register without naming it. */
static bool is_opaque(const TCGOp *op)
{
    switch (op->opc) {
    case INDEX_op_call:
    case INDEX_op_fast:
    case INDEX_op_fast_value:
    case INDEX_op_st_vec:
        return true;
    case INDEX_op_st:
    case INDEX_op_st32:
        return saved_bits((Register){ op->args[2], 1 });
    default:
        return false;
    }
}

static uint64_t alignment_of(int64_t mask)
{
    /* A test for the end of a page may ignore the lowest bits. */
    uint64_t unit = (mask | (HEAP_WIDEST_ACCESS - 1)) == HEAP_PAGE - 1 ? HEAP_PAGE : mask < 0 ? -mask : mask + 1;

    return mask && is_power_of_2(unit) ? unit : 0;
}

/* The instruction's own operations follow `start`. */
void note_instruction(const Instruction *one, const TCGOp *start, vaddr end)
{
    uint64_t written = 0;
    bool is_load = one->access.shape, has_general_result = false, has_hidden_effect = false;

    for (const TCGOp *op = QTAILQ_NEXT(start, link); op; op = QTAILQ_NEXT(op, link)) {
        int results = op->opc == INDEX_op_call ? TCGOP_CALLO(op) : tcg_op_defs[op->opc].nb_oargs;
        for (int result = 0; result < results; result++) {
            Register reg = register_of_global(arg_temp(op->args[result]));
            written |= saved_bits(reg);
            has_general_result |= reg.size;
            current->may_do_harm |= reg.size && reg.offset == STACK_POINTER.offset;
        }
        is_load |= op->opc == INDEX_op_qemu_ld || op->opc == INDEX_op_qemu_ld2;
        has_hidden_effect |= is_opaque(op);
    }
    if (one->access.shape || !has_general_result) {
        written |= saved_bits(one->vector_result);
    }
    for (uint64_t fresh = written & ~current->written; fresh; fresh &= fresh - 1) {
        current->first_write[ctz64(fresh)] = one->pc - current->start;
    }
    current->written |= written;
    current->restored |= is_load ? written : 0;
    current->alignments |= alignment_of(one->and_mask);
    current->may_do_harm |= one->may_set_modes || one->flow == FLOW_CALL || (has_hidden_effect && !one->flow) ||
                            (one->pointer.size && one->flow != FLOW_RETURN);
    current->end = end;
    current->next[0] = one->flow == FLOW_JUMP || one->flow == FLOW_RETURN ? 0 : end;
    current->next[1] = one->pointer.size || one->flow == FLOW_CALL ? 0 : one->target;
}

typedef struct {
    Block *each[MOST_BLOCKS];
    int count;
    /* Whether every block that it can reach has run, and is in the list. */
    bool is_complete;
} Function;

static void reach(Function *function, vaddr pc, int most)
{
    Block *block = blocks ? g_hash_table_lookup(blocks, (void *)pc) : NULL;

    for (int i = 0; i < function->count; i++) {
        if (function->each[i] == block) {
            return;
        }
    }
    if (block && function->count < most) {
        function->each[function->count++] = block;
    } else {
        function->is_complete = false;
    }
}

/* Returns the blocks of a function and of those that it jumps to, nearest first. */
static const Function *walk(vaddr entry, int most)
{
    static Function function;

    function.count = 0;
    function.is_complete = true;
    reach(&function, entry, most);
    for (int done = 0; done < function.count; done++) {
        for (int way = 0; way < ARRAY_SIZE(function.each[done]->next); way++) {
            if (function.each[done]->next[way]) {
                reach(&function, function.each[done]->next[way], most);
            }
        }
    }
    return &function;
}

/* Returns 0 if the function tries to restore the register, since its first write is then not the mistake. */
vaddr find_overwrite(vaddr entry, int saved)
{
    const Function *function = walk(entry, MOST_BLOCKS);
    vaddr first = 0;

    for (int i = 0; i < function->count; i++) {
        const Block *block = function->each[i];
        if (block->restored >> saved & 1) {
            return 0;
        }
        if (!first && block->written >> saved & 1) {
            first = block->start + block->first_write[saved];
        }
    }
    return first;
}

/* Says whether no path through a function can break the convention, so that its calls need no watching. */
bool is_harmless(vaddr entry)
{
    const Function *function = walk(entry, MOST_HARMLESS_BLOCKS);

    for (int i = 0; i < function->count; i++) {
        const Block *block = function->each[i];
        if (block->written || block->may_do_harm || counter_region(block->start).file == LEDGER_GENERATED) {
            return false;
        }
    }
    for (int i = 0; function->is_complete && i < function->count; i++) {
        function->each[i]->is_trusted = true;
    }
    return function->is_complete;
}

bool reaches(vaddr entry, vaddr pc, uint64_t *alignments)
{
    const Function *function = walk(entry, MOST_BLOCKS);
    bool is_reached = false;

    *alignments = 0;
    for (int i = 0; i < function->count; i++) {
        is_reached |= function->each[i]->start <= pc && pc < function->each[i]->end;
        *alignments |= function->each[i]->alignments;
    }
    return is_reached;
}
