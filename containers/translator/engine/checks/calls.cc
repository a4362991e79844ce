// Notes the registers and modes at each call, and compares them where the call returns to.
#include "engine/checks/parts.h"

namespace checks {
namespace {

constexpr Register CALLEE_SAVED[CALLEE_SAVED_COUNT] = {rbx, rbp, r12, r13, r14, r15};
constexpr u16 ALL_REGISTERS = 0xffff;
constexpr vector::GeneralOp COMPARE = {vector::ONE_BYTE, 0x3b, 8}, LOAD_ADDRESS_16 = {vector::ONE_BYTE, 0x8d, 2};
constexpr vector::GeneralOp STORE_CONSTANT_32 = {vector::ONE_BYTE, 0xc7, 4}, NOT = {vector::ONE_BYTE, 0xf7, 8};
constexpr vector::GeneralOp SUBTRACT = {vector::ONE_BYTE, 0x2b, 8};
constexpr int NOT_EXTENSION = 2;
// A stack pointer that is further off than the first belongs to another stack. A deeper frame is within the second.
constexpr u64 MOST_STACK_ERROR = 256, MOST_STACK_DEPTH = 8 << 20;

struct CallSite {
    u64 pc, return_address;
    u64 target;  // It is 0 for an indirect call.
};

// The targets that one indirect call of a runtime may reach with no frame: a runtime's own code, or one function that
// can break nothing, such as qsort's comparison. The first target decides, and any other ends the exemption for good.
struct Exemption {
    u64 return_address, start, size;
    bool is_withdrawn;
};

#define IN_FRAME(member) at_register(rcx, offsetof(CallFrame, member))

Place saved_register(int index) { return IN_FRAME(callee_saved) + index * sizeof(u64); }

// The frame in RCX becomes the one that is `frames` above it.
void emit_new_top(Emitter &to, int frames)
{
    encode(LOAD_ADDRESS_16, rcx, at_register(rcx, frames * long(sizeof(CallFrame))));
    to.spill(rcx, AT(checks.top));
}

// RAX and RCX are spilled. The target of an indirect call stays in RAX.
void emit_frame(Emitter &to, const CallSite &site)
{
    to.reload(rcx, AT(checks.top));
    emit_new_top(to, 1);
    if (!site.target)
        encode(STORE, rax, IN_FRAME(target));
    for (int index = 0; index < CALLEE_SAVED_COUNT; index++)
        encode(STORE, CALLEE_SAVED[index], saved_register(index));
    to.add_constant(rax, rsp, sizeof(u64));
    encode(STORE, rax, IN_FRAME(stack_pointer));
    to.reload(rax, AT(checks.modes));
    encode(STORE, rax, IN_FRAME(modes));
    encode(STORE_CONSTANT_32, 0, IN_FRAME(site));
    to.dword(remember(site));
    if (!site.target)
        encode(LOAD, rax, IN_FRAME(target));
}

struct {
    u64 count;
    Exemption all[4096];
} exemptions;

// All translations of one call share it. The result is null if the table is full.
Exemption *exemption_of(u64 return_address)
{
    Exemption *end = exemptions.all + exemptions.count;
    Exemption *found = std::ranges::find(exemptions.all, end, return_address, &Exemption::return_address);
    if (found == std::end(exemptions.all))
        return nullptr;
    if (found == end)
        exemptions.all[exemptions.count++].return_address = return_address;
    return found;
}

// This changes the flags, in which a runtime passes nothing.
void emit_frame_unless_exempt(const CallSite &site, const Exemption &exemption)
{
    u8 *test = hot.at, *unknown = cold.at;
    emit_exit(cold, new_exit(Exit::UNKNOWN_CALLEE, site.return_address));
    cold.jump(test);
    u8 *not_exempt = in_cold([&] {
        encode(vector::LOAD_GENERAL[1], rcx, Place::in_table(&exemption.is_withdrawn));
        vector::jump_if(vector::IF_ZERO, rcx, unknown);
        emit_frame(cold, site);
    });
    encode(LOAD, rcx, Place::of_register(rax));
    encode(SUBTRACT, rcx, Place::in_table(&exemption.start));
    encode(COMPARE, rcx, Place::in_table(&exemption.size));
    hot.branch_if_not_below(not_exempt);
    cold.jump(hot.at);
}

CallFrame *below(CallFrame *frame)
{
    return (CallFrame *)(round_down((u64)frame, RING_BYTES) + ((u64)frame - sizeof *frame) % RING_BYTES);
}

// Generated code has conventions of its own, so it is watched only when it is called.
bool watches_every_call(const Region &region) { return region.file >= 0 && !watch_of(region).is_runtime; }

bool is_watched(const CallSite &site, const Region &region)
{
    if (region.file < 0 || !watch_of(region).checks)
        return false;
    if (watches_every_call(region) || !site.target)
        return true;
    // A slot that is not yet bound leads back into its own stub, and may later lead anywhere.
    u64 callee = through_stub(site.target);
    const Region *other = callee == site.target ? nullptr : code_region(callee);
    return other && (other->file == region.file || !watch_of(*other).is_runtime);
}

// The fast path pops the frame. At any difference the engine looks closer. RAX and RCX are spilled.
void emit_comparison(u64 pc, u16 registers)
{
    // A runtime's watched calls all follow the platform's convention, which returns nothing in the flags.
    bool keeps_flags = !watch_of(*code_region(pc)).is_runtime && !are_flags_dead_at(pc);
    auto restore_flags = [=](Emitter &to) {
        if (!keeps_flags)
            return;
        to.reload(rax, AT(checks.flags));
        to.flags_from_rax();
    };
    u8 *doubt = cold.at;
    restore_flags(cold);
    emit_exit(cold, new_exit(Exit::DOUBTFUL_RETURN, pc));
    remember(registers);

    if (keeps_flags) {
        hot.flags_to_rax();
        hot.spill(rax, AT(checks.flags));
    }
    hot.reload(rcx, AT(checks.top));
    hot.reload(rax, AT(checks.modes));
    auto compare = [&](int reg, Place saved) {
        encode(COMPARE, reg, saved);
        hot.branch_if_not_equal(doubt);
    };
    compare(rsp, IN_FRAME(stack_pointer));
    compare(rax, IN_FRAME(modes));
    for (int index = 0; index < CALLEE_SAVED_COUNT; index++)
        if (registers >> CALLEE_SAVED[index] & 1)
            compare(CALLEE_SAVED[index], saved_register(index));
    emit_new_top(hot, -1);
    restore_flags(hot);
    cold.jump(hot.at);
}

u16 registers_to_compare(const Region &caller) { return watch_of(caller).checks & CHECK_REGISTERS ? ALL_REGISTERS : 0; }

u8 *link_return(u64 pc, u16 registers)
{
    return link_indirect(pc, ~pc, emit_comparison, registers);
}

u64 callee_of(const CallFrame &frame) { return through_stub(recall<CallSite>(frame.site).target ?: frame.target); }

struct Match {
    CallFrame *frame = nullptr;
    // After a switch of stacks, the registers may be those of another coroutine at the same address.
    bool is_comparable = false;
};

OpenCall call_of(const CallFrame &frame)
{
    return {recall<CallSite>(frame.site).return_address, frame.stack_pointer, frame.callee_saved};
}

// longjmp, exceptions and coroutines leave frames behind, so the one that returns may lie below the top.
Match find_by_place(Thread *t, u64 pc)
{
    u64 stack_pointer = t->reg(rsp);
    CallFrame *top = t->checks.top, *frame = top;
    auto returns_here = [=](const CallFrame *one) { return recall<CallSite>(one->site).return_address == pc; };
    for (bool is_comparable = true; frame->stack_pointer;) {
        if (frame->stack_pointer == stack_pointer && returns_here(frame))
            return {frame, is_comparable};
        is_comparable &= stack_pointer - frame->stack_pointer < MOST_STACK_DEPTH;
        frame = below(frame);
        if (frame == top) {
            // The ring has overflowed, and has lost the older frames.
            memset((void *)round_down((u64)top, RING_BYTES), 0, RING_BYTES);
        }
    }
    bool is_near = top->stack_pointer - stack_pointer + MOST_STACK_ERROR <= 2 * MOST_STACK_ERROR;
    return is_near && returns_here(top) ? Match{top, true} : Match{};
}

// The newest call from this place may be that of another coroutine. An older one with just these registers is then meant.
Match find_frame(Thread *t, u64 pc)
{
    OpenCall now = {.return_address = pc, .stack_pointer = t->reg(rsp)};
    for (int index = 0; index < CALLEE_SAVED_COUNT; index++)
        now.callee_saved[index] = t->reg(CALLEE_SAVED[index]);
    Match match = find_by_place(t, pc);
    if (match.frame && call_of(*match.frame) == now)
        return match;
    if (take_suspended(now))
        return {};
    if (!match.frame)
        return match;
    for (CallFrame *older = below(match.frame); older->stack_pointer && older != t->checks.top; older = below(older))
        if (older->stack_pointer == now.stack_pointer && call_of(*older) == now)
            return {older, false};
    return match;
}

// A function that breaks one rule a million times is logged once for each place that calls it.
bool is_new(u64 call, u64 ret, int what)
{
    constexpr u64 SIZE = 1 << 16;
    static struct Key {
        u64 call, ret, what;
        bool operator==(const Key &) const = default;
    } recent[SIZE];
    Key key = {call, ret, u64(what)};
    return std::exchange(recent[(call * 31 + ret + what) % SIZE], key) != key;
}

void report(Thread *t, const CallFrame &frame, int what, u32 last_change = 0)
{
    const CallSite &site = recall<CallSite>(frame.site);
    u64 ret = recall<u64>(t->checks.last_return), callee = callee_of(frame);
    // A library may have been unloaded during the call.
    if (!code_region(callee) || !code_region(ret) || !is_new(site.pc, ret, what))
        return;
    u64 culprit = last_change ? recall<u64>(last_change) : what == rsp ? 0 : find_overwrite(callee, what);
    if (!code_region(culprit))
        culprit = ret;
    log_finding(LogEntry::BREACH, LoggedBreach{.what = what,
                                               .is_direct = callee == site.target,
                                               .instruction = instruction_at(culprit),
                                               .culprit = place_of(culprit),
                                               .entry = place_of(callee),
                                               .ret = place_of(ret),
                                               .call = place_of(site.pc)});
}

// Returns a bit for each register that has changed.
u16 compare_registers(Thread *t, const CallFrame &frame)
{
    if (frame.stack_pointer != t->reg(rsp))
        report(t, frame, rsp);
    u16 changed = 0;
    for (int index = 0; index < CALLEE_SAVED_COUNT; index++) {
        if (frame.callee_saved[index] != t->reg(CALLEE_SAVED[index])) {
            report(t, frame, CALLEE_SAVED[index]);
            changed |= 1 << CALLEE_SAVED[index];
        }
    }
    return changed;
}

void compare_modes(Thread *t, const CallFrame &frame)
{
    constexpr u16 X87_ROUNDING_AND_PRECISION = 0x0f00;
    resume(t);
    const CheckState &state = t->checks;
    Modes before = frame.modes, after = state.modes;
    if (after.direction && !before.direction)
        report(t, frame, LoggedBreach::DIRECTION, state.last_direction);
    if (after.mmx && after.mmx != before.mmx)
        report(t, frame, LoggedBreach::MMX, state.last_mmx);
    if ((after.x87_control ^ before.x87_control) & X87_ROUNDING_AND_PRECISION)
        report(t, frame, LoggedBreach::X87_CONTROL, state.last_x87_control);
    if ((after.mxcsr ^ before.mxcsr) & MXCSR_ROUNDING_CONTROL)
        report(t, frame, LoggedBreach::ROUNDING, state.last_mxcsr);
    if ((after.mxcsr ^ before.mxcsr) & (MXCSR_FLUSH_MASKED_UNDERFLOW | MXCSR_DAZ))
        report(t, frame, LoggedBreach::FLUSHING, state.last_mxcsr);
    if (after.upper_halves && after.upper_halves != before.upper_halves)
        report(t, frame, LoggedBreach::UPPER_HALVES, state.last_upper_halves);
}

// Pops the frame. Returns those of `registers` that later returns to this place must still compare: a helper with a
// private convention changes the same ones each time, and would otherwise stay on this slow path.
u16 judge(Thread *t, Match match, u16 registers)
{
    if (!match.frame)
        return registers;
    for (CallFrame *left = t->checks.top; left != match.frame; left = below(left))
        suspend(call_of(*left));
    t->checks.top = below(match.frame);
    if (!match.is_comparable)
        return registers;
    compare_modes(t, *match.frame);
    u16 changed = registers ? compare_registers(t, *match.frame) : 0;
    bool has_one_callee = callee_of(*match.frame) == recall<CallSite>(match.frame->site).target;
    return has_one_callee ? registers & ~changed : registers;
}

// A wild return has left its address on the stack, and must fault there.
bool is_return(Thread *t, u64 key)
{
    if (!ledger->watch.checks || long(key) >= 0 && code_region(key))
        return false;
    u64 popped = key;
    return code_region(~key) || (guarded([&] { popped = ((u64 *)t->reg(rsp))[-1]; }) && popped == ~key);
}

}  // namespace

void emit_call(const Instruction &call, const Region &region)
{
    bool is_direct = call.flow == Flow::call;
    CallSite site = {(u64)call.start, (u64)call.end, is_direct ? (u64)call.end + (int)call.bx.Id() : 0};
    if (!is_watched(site, region))
        return;
    if (is_direct) {
        spill_rax_and_rcx();
        emit_frame(hot, site);
        reload_rax_and_rcx(hot);
    } else if (Exemption *exemption = watch_of(region).is_runtime ? exemption_of(site.return_address) : nullptr) {
        emit_frame_unless_exempt(site, *exemption);
    } else {
        emit_frame(hot, site);
    }
}

bool depends_on_binding(const Instruction &call, const Region &region)
{
    return watch_of(region).checks && !watches_every_call(region) && slot_of_stub((u64)call.end + (int)call.bx.Id());
}

void link_checked_return(u64 pc) { link_return(pc, registers_to_compare(*code_region(pc))); }

std::span<u8> exemption_table() { return {(u8 *)&exemptions, (u8 *)(exemptions.all + exemptions.count)}; }

void after_unknown_callee(Thread *t, const Exit *exit)
{
    Locked locked;
    Exemption &exemption = *exemption_of(exit->pc);
    u64 callee = t->reg(rax);
    const Region *region = code_region(callee);
    if (exemption.is_withdrawn || callee - exemption.start < exemption.size)
        return;
    bool is_runtime = region && watch_of(*region).is_runtime;
    if (!exemption.size && (is_runtime || is_harmless_leaf(callee))) {
        exemption.start = is_runtime ? region->start : callee;
        __atomic_store_n(&exemption.size, is_runtime ? region->end - region->start : 1, __ATOMIC_RELEASE);
        return;
    }
    // Earlier returns have left an entry that compares nothing.
    if (has_translation(exit->pc) && code_region(exit->pc))
        link_return(exit->pc, registers_to_compare(*code_region(exit->pc)));
    exemption.is_withdrawn = true;
    exemption.size = 0;
}

void emit_return(const Instruction &ret, const Region &region)
{
    if (!ledger->watch.checks)
        return;
    if (watch_of(region).allocators[HEAP_MALLOC])
        emit_allocator_return();
    hot.store_dword(AT(checks.last_return), remember((u64)ret.start));
    encode(NOT, NOT_EXTENSION, Place::of_register(rax));
}

u8 *link_lookup(Thread *t)
{
    Locked locked;
    if (!is_return(t, t->pc))
        return link_indirect(t->pc, t->pc);
    u64 pc = t->pc = ~t->pc;
    const Region *region = code_region(pc);
    Match match = find_frame(t, pc);
    if (!region || (!match.frame && !watches_every_call(*region)))
        return link_indirect(pc, ~pc);
    return link_return(pc, judge(t, match, registers_to_compare(*region)));
}

void after_doubtful_return(Thread *t, const Exit *exit)
{
    Locked locked;
    u16 before = *(const u16 *)(exit + 1), after = judge(t, find_frame(t, exit->pc), before);
    if (after != before && code_region(exit->pc))
        link_return(exit->pc, after);
}

u64 current_function(Thread *t) { return t->checks.top->stack_pointer ? callee_of(*t->checks.top) : 0; }

}  // namespace checks
