/*
 * Reach the guest's registers and memory, from translated code and from a probe.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "exec/helper-head.h.inc"
#include "exec/page-protection.h"
#include "user/page-protection.h"
#include "probes.h"

Register register_of_global(const TCGTemp *temp)
{
    if (temp->kind != TEMP_GLOBAL || temp->mem_base != tcgv_ptr_temp(tcg_env)) {
        return (Register){ 0 };
    }
    return (Register){ temp->mem_offset, tcg_type_size(temp->base_type) };
}

/* Where TCG has a global for the register, the copy in memory may be out of date. */
TCGv_i64 gen_value_of(Register reg)
{
    TCGv_i64 value = tcg_temp_new_i64();

    if (!reg.size) {
        return tcg_constant_i64(0);
    }
    for (TCGTemp *temp = tcg_ctx->temps; temp < tcg_ctx->temps + tcg_ctx->nb_globals; temp++) {
        Register global = register_of_global(temp);
        if (global.size == 4 && global.offset == reg.offset) {
            tcg_gen_extu_i32_i64(value, temp_tcgv_i32(temp));
            return value;
        } else if (global.size == 8 && global.offset == reg.offset) {
            tcg_gen_extract_i64(value, temp_tcgv_i64(temp), 0, reg.size * 8);
            return value;
        }
    }
    (reg.size == 8 ? tcg_gen_ld_i64 : tcg_gen_ld32u_i64)(value, tcg_env, reg.offset);
    return value;
}

TCGv_i64 gen_target(const Instruction *one)
{
    TCGv_i64 target = tcg_temp_new_i64();

    tcg_gen_addi_i64(target, gen_value_of(one->pointer), one->target);
    tcg_gen_andi_i64(target, target, ~one->ignored_bits);
    return target;
}

TCGv_i64 gen_address(const Access *access)
{
    TCGv_i64 address = tcg_temp_new_i64();

    tcg_gen_addi_i64(address, gen_value_of(access->base), access->displacement);
    if (access->index.size) {
        TCGv_i64 index = gen_value_of(access->index);
        if (access->is_index_signed) {
            tcg_gen_sextract_i64(index, index, 0, access->index.size * 8);
        }
        tcg_gen_shli_i64(index, index, access->shift);
        tcg_gen_add_i64(address, address, index);
    }
    tcg_gen_extract_i64(address, address, 0, TARGET_ABI_BITS);
    return address;
}

void add_piece(Pieces *pieces, vaddr start, uint64_t size)
{
    if (size && pieces->count < MOST_PIECES) {
        pieces->each[pieces->count++] = (Piece){ start, size };
    }
}

void pieces_at(CPUArchState *env, const Instruction *one, vaddr address, Pieces *pieces)
{
    pieces->count = 0;
    if (one->access.shape == WHOLE) {
        add_piece(pieces, address, one->access.span);
    } else {
        guest_pieces(env, one, address, pieces);
    }
    for (int i = 0; i < pieces->count; i++) {
        pieces->each[i].start = cpu_untagged_addr(env_cpu(env), pieces->each[i].start);
    }
}

bool read_guest(vaddr address, void *bytes, size_t size)
{
    if (!page_check_range(address, size, PAGE_READ) && !page_check_range(address, size, PAGE_EXEC)) {
        return false;
    }
    memcpy(bytes, g2h_untagged(address), size);
    return true;
}

#define PROBE_TYPES (dh_typemask(ptr, 1) | dh_typemask(ptr, 2) | dh_typemask(i64, 3))

static void gen_call(TCGHelperInfo *kind, void *function, const void *data, TCGv_i64 value)
{
    tcg_gen_call3(function, kind, NULL, tcgv_ptr_temp(tcg_env), tcgv_ptr_temp(tcg_constant_ptr(data)),
                  tcgv_i64_temp(value ?: tcg_constant_i64(0)));
}

void gen_probe(void *function, const void *data, TCGv_i64 value)
{
    static TCGHelperInfo kind = { .name = "probe", .flags = TCG_CALL_NO_WG, .typemask = PROBE_TYPES };

    gen_call(&kind, function, data, value);
}

void gen_writing_probe(void *function, const void *data, TCGv_i64 value)
{
    static TCGHelperInfo kind = { .name = "writing_probe", .typemask = PROBE_TYPES };

    gen_call(&kind, function, data, value);
}

/* Only the pages that are touched take memory. */
void *reserve(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (memory == MAP_FAILED) {
        counter_fail("cannot map memory for the checks");
    }
    madvise(memory, size, MADV_NOHUGEPAGE);
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}
