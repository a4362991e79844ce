// Writes the translation of one block.
#include "engine/cache.h"
#include "engine/checks/checks.h"
#include "engine/checks/outlets.h"
#include "engine/emulate.h"
#include "engine/lookup.h"
#include "vector/vector.h"

static void emit_jump(u64 pc)
{
    hot.start_patchable_jump();
    emit_target(pc);
}

// Bochs's decoder has widened a short displacement already.
static u64 direct_target(const Instruction &one) { return (u64)one.end + (int)one.bx.Id(); }

// LOOP and JRCXZ have no long form, so the copy hops over the jump to the next instruction.
static void emit_loop(const Instruction &one)
{
    hot.copy(one.start, one.end);
    u8 *from = hot.at;
    emit_jump((u64)one.end);
    from[-1] = hot.at - from;
    emit_jump(direct_target(one));
}

// Such an instruction spills RAX anyway and does not read it, so a counter just before it need not reload RAX.
static bool takes_rax_from_counter(const Instruction &one)
{
    bool is_indirect = one.flow == Flow::indirect_jump || one.flow == Flow::indirect_call;
    return one.flow == Flow::ret || (is_indirect && one.is_rip_relative());
}

static void emit_indirect(const Instruction &one, Spot &spot, const Region &region)
{
    if (!spot.is_rax_spilled)
        hot.spill(rax, AT(spilled_rax));
    hot.spill(rcx, AT(spilled_rcx));
    spot.is_rax_spilled = true;
    if (one.flow == Flow::ret)
        hot.pop(rax);
    else
        hot.load_rax_from_operand(one);
    if (one.id() == BX_IA_RET_Op64_Iw)
        hot.add_constant(rsp, rsp, one.bx.Iw());
    if (one.flow == Flow::ret)
        checks::emit_return(one, region);
    if (one.flow == Flow::indirect_call) {
        emit_push((u64)one.end);
        checks::emit_call(one, region);
    }
    emit_lookup();
}

static void emit_ending(const Instruction &one, Spot &spot, const Region &region)
{
    u64 next = (u64)one.end;
    switch (one.flow) {
    case Flow::branch:
        hot.start_patchable_branch(one);
        emit_target(direct_target(one));
        return emit_jump(next);
    case Flow::call:
        emit_push(next);
        checks::emit_call(one, region);
        return emit_jump(direct_target(one));
    case Flow::jump:
        return emit_jump(direct_target(one));
    case Flow::loop:
        return emit_loop(one);
    case Flow::system_call:
        emit_exit(hot, new_exit(Exit::SYSTEM_CALL, next));
        return emit_jump(next);
    case Flow::breakpoint:
        return emit_exit(hot, new_exit(Exit::BREAKPOINT, next));
    default:
        return emit_indirect(one, spot, region);
    }
}

static Exit *exit_for_run(const Instruction *first, int count)
{
    Exit *exit = new_exit(Exit::EMULATE, (u64)first->start, count + 1);
    for (int i = 0; i < count; i++) {
        exit->run()[i] = first[i].bx;
        exit->writes_flags |= may_write_flags(first[i]);
        exit->uses_fs |= first[i].bx.seg() == BX_SEG_REG_FS;
    }
    exit->run()[count].execute1 = end_of_run;
    return exit;
}

void emit_reference_call(Emitter &to, const Instruction &one)
{
    Exit *exit = exit_for_run(&one, 1);
    BX_CPU_C::assignHandler(exit->run(), ~0u);
    if (!ledger->has_fallbacks)
        exit->run()->execute1 = BX_CPU_C::BxError;
    emit_exit(to, exit);
}

// Consecutive emulated instructions share one call, unless a probe comes between them. Returns how many they are.
static int emit_run(const Instruction *first, const Instruction *limit, const Region &region,
                    const checks::OutletWriter &outlets)
{
    auto ends_run = [&](auto &one) {
        return one.how != Instruction::EMULATED || checks::is_probed(one, region) || outlets.concerns(one);
    };
    int count = outlets.concerns(*first) ? 1 : std::find_if(first + 1, limit, ends_run) - first;
    emit_exit(hot, exit_for_run(first, count));
    return count;
}

// INC and DEC overwrite the same flags as the counter's own INC.
static bool lets_counter_use_flags(const Instruction &one)
{
    switch (one.id()) {
    case BX_IA_INC_Ed: case BX_IA_INC_Eq: case BX_IA_DEC_Ed: case BX_IA_DEC_Eq:
        return true;
    }
    return one.are_flags_dead;
}

// Whether the instruction overwrites the whole of its destination register without reading it, and cannot fault.
static bool lets_counter_use_destination(const Instruction &one)
{
    const bxInstruction_c &bx = one.bx;
    switch (one.id()) {
    case BX_IA_MOV_EdId: case BX_IA_MOV_EqId: case BX_IA_MOV_RRXIq:
        return bx.modC0() && bx.dst() != rsp;
    case BX_IA_MOV_Op64_GdEd: case BX_IA_MOV_Op64_EdGd: case BX_IA_MOV_GqEq: case BX_IA_MOV_EqGq:
        return bx.modC0() && bx.dst() != rsp && bx.dst() != bx.src();
    case BX_IA_LEA_GdM: case BX_IA_LEA_GqM:
        return bx.dst() != rsp && bx.dst() != bx.sibBase() && bx.dst() != bx.sibIndex();
    }
    return false;
}

// The counter goes where it is cheapest. It must keep the flags, unless they are about to be overwritten.
static void place_counter(Block &block, const Instruction *all)
{
    const Instruction *end = all + block.count, *place = std::find_if(all, end, lets_counter_use_flags);
    if (place == end)
        place = std::find_if(all, end, lets_counter_use_destination);
    block.counter_spills_rax = place == end;
    if (place == end)
        place = block.count && takes_rax_from_counter(end[-1]) ? end - 1 : all;
    block.counted_at = place - all;
}

// A pending signal takes away access to the counters, so each block also polls for signals, at no cost.
static void emit_counter(const Block &block, const Instruction &next, Spot &spot)
{
    u32 slot = COUNTERS + block.counter * sizeof(long);
    if (lets_counter_use_flags(next))
        return hot.increment(slot);
    int scratch = block.counter_spills_rax ? +rax : next.bx.dst();
    if (block.counter_spills_rax)
        hot.spill(rax, AT(spilled_rax));
    hot.reload(scratch, slot);
    hot.add_constant(scratch, scratch, 1);
    hot.spill(scratch, slot);
    spot.is_rax_spilled = takes_rax_from_counter(next);
    if (block.counter_spills_rax && !spot.is_rax_spilled)
        hot.reload(rax, AT(spilled_rax));
}

// A long NOP only aligns the original code.
static bool does_nothing(const Instruction &one)
{
    return one.id() == BX_IA_ENDBRANCH64 || (one.id() == BX_IA_NOP && one.end - one.opcode > 1);
}

// Code that may change unnoticed is compared with what was translated, each time that it is entered.
static void emit_comparison(const Block &block)
{
    u8 *changed = cold.at;
    reload_rax_and_rcx(cold);
    emit_exit(cold, new_exit(Exit::STALE, block.pc));
    spill_rax_and_rcx();
    u64 step = block.size < sizeof(u64) ? 1 : sizeof(u64);
    for (u64 done = 0; done < block.size; done += step) {
        u64 address = block.pc + std::min(done, block.size - step);
        step == 1 ? hot.load_rax_byte(address) : hot.load_rax(address);
        emit_unless_rax_is(step == 1 ? *(u8 *)address : *(u64 *)address, changed);
    }
    reload_rax_and_rcx(hot);
}

static void emit_body(Block &block, const Instruction *all, const Region &region)
{
    vector::BlockWriter vectors(all, block.count);
    checks::ModeWriter modes;
    checks::OutletWriter outlets(region, vectors);
    for (int i = 0, run_end = 0; i < block.count; i++) {
        const Instruction &one = all[i];
        bool is_probed = checks::is_probed(one, region), is_probed_early = is_probed && checks::needs_vectors(one);
        if (is_probed_early) {
            vectors.finish();
            checks::emit_probe(one);
        }
        outlets.before(one);
        u32 vector_state = vectors.before(one, one.flow != Flow::next);
        Spot &spot = block.spots[i];
        spot = {.host = u32(hot.at - block.body), .vector_state = vector_state, .guest = u16(one.start - all->start)};
        if (i == block.counted_at)
            emit_counter(block, one, spot);
        if (one.flow != Flow::next)
            return emit_ending(one, spot, region);
        if (does_nothing(one))
            continue;
        if (is_probed && !is_probed_early)
            checks::emit_probe(one);
        if (one.how == Instruction::INLINED) {
            vectors.emit(one);
        } else if (one.how == Instruction::NATIVE) {
            bool follows_room = i == 0 && block.counted_at && hot.at == block.body + Emitter::JUMP_SIZE;
            if (follows_room && hot.stretch_to_jump_size(one))
                spot.host = 0;
            spot.spilled_base = one.is_taken_for_bit_scan() ? hot.copy_as_bit_scan(one)
                                                            : hot.copy_relocated(one, one.rip_target());
            vectors.after_native(one);
        } else if (i >= run_end) {
            run_end = i + emit_run(&one, all + (i < block.counted_at ? block.counted_at : block.count), region, outlets);
        }
        modes.after(one);
        outlets.after(one);
    }
    vectors.finish();
    emit_jump((u64)all[block.count - 1].end);
}

static void emit_watch_on_environment(const Block &block, const Region &region)
{
    if (region.file < 0)
        return;
    const FileRecord &file = ledger->files[region.file];
    u64 offset = region.offset_of(block.pc);
    if (offset && (offset == file.setenv || offset == file.unsetenv))
        emit_exit(hot, new_exit(offset == file.setenv ? Exit::SETENV : Exit::UNSETENV, block.pc));
}

void write_block(Block &block, const Instruction *all, const Region &region, bool must_compare)
{
    place_counter(block, all);
    // kill() overwrites the first instruction, so that must be as long as a jump. All of our own here are.
    if (must_compare)
        emit_comparison(block);
    else if (block.counted_at || all->how == Instruction::INLINED)
        hot.room_for_jump();
    emit_watch_on_environment(block, region);
    checks::emit_watch_on_allocator(block.pc, region);
    if (block.count)
        emit_body(block, all, region);
    else
        emit_exit(hot, new_exit(all->how == Instruction::ILLEGAL ? Exit::ILLEGAL : Exit::UNSUPPORTED, block.pc));
}
