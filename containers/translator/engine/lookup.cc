#include "engine/lookup.h"

#include "engine/cache.h"

// The low 16 bits of an indirect jump's target lead to a chain of entries, each of which compares the target with
// its own address. The table is filled when the engine is built.
extern "C" u8 *indirect_entries[1 << 16];
extern "C" u8 *miss_stub;
asm(R"(
    .pushsection .text.miss, "ax"
first_miss:
    jmp *miss_stub(%rip)
    .data
    .balign 4096
indirect_entries:
    .rept 1 << 16
    .quad first_miss
    .endr
miss_stub:
    .quad 0
    .popsection
)");

void start_lookups()
{
    populate(indirect_entries, sizeof indirect_entries);
    miss_stub = cold.at;
    emit_exit(cold, new_exit(Exit::MISS, 0));
}

void emit_lookup()
{
    hot.zero_extend_word(rcx, rax);
    hot.jump_through_table(indirect_entries, rcx);
}

// RCX becomes RAX less the value.
static void emit_difference(u64 value)
{
    if (long(value) > -long(FIRST_LONG_ADDRESS) && long(value) < long(FIRST_LONG_ADDRESS)) {
        hot.add_constant(rcx, rax, -int(value));
    } else {
        hot.constant(rcx, -value);
        hot.add_register(rcx, rax);
    }
}

void emit_unless_rax_is(u64 value, const u8 *otherwise)
{
    emit_difference(value);
    hot.jump_unless_rcx_is_zero(otherwise);
}

// Returns where the entry starts. With LOOP a hit takes no branch, but only AMD's cores run that quickly.
static u8 *emit_entry(u64 key, const u8 *otherwise)
{
    u8 *miss = hot.at;
    if (!is_amd_host()) {
        emit_unless_rax_is(key, otherwise);
        return miss;
    }
    hot.jump(otherwise);
    u8 *entry = hot.at;
    emit_difference(key - 1);
    hot.loop(miss);
    return entry;
}

void spill_rax_and_rcx()
{
    hot.spill(rax, AT(spilled_rax));
    hot.spill(rcx, AT(spilled_rcx));
}

void reload_rax_and_rcx(Emitter &to)
{
    to.reload(rax, AT(spilled_rax));
    to.reload(rcx, AT(spilled_rcx));
}

u8 *link_indirect(u64 pc, u64 key, void (*emit_on_the_way)(u64 pc, u16 detail), u16 detail)
{
    Block *block = find(pc);
    if (Instruction first; !block && !decode_at(first, pc))
        return nullptr;
    Way way = key == pc ? Way::lookup : emit_on_the_way ? Way::checked_return : Way::plain_return;
    u8 *&first_entry = indirect_entries[key % std::size(indirect_entries)];
    // The builder's entry ends a chain, so it serves only where there is none yet.
    if (block && block->way == way && block->entry_detail == detail && !is_in_cache((u64)first_entry)) {
        __atomic_store_n(&first_entry, block->body - block->entry_size, __ATOMIC_RELEASE);
        return block->body;
    }
    make_room();
    u8 *entry = emit_entry(key, is_in_cache((u64)first_entry) ? first_entry : miss_stub);
    if (emit_on_the_way)
        emit_on_the_way(pc, detail);
    reload_rax_and_rcx(hot);
    if (block)
        hot.jump(block->body);
    else
        block = translate(pc, way);
    if (is_building) {
        block->way = way;
        block->entry_size = block->body - entry;
        block->entry_detail = detail;
    } else {
        __atomic_store_n(&first_entry, entry, __ATOMIC_RELEASE);
    }
    return block->body;
}
