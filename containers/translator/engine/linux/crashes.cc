// Tells a fault that ends a process from one that the process recovers from.
//
// A fault is a crash if it has no handler, or if the process fails while the thread is still in the handler. That is
// how Go, the JVM, the sanitizers and Python's faulthandler end. A probe leaves its handler first, by a return or by
// a long jump.
#include <sys/prctl.h>

#include "engine/cache.h"
#include "engine/handler.h"
#include "engine/linux/calls.h"
#include "engine/linux/signals.h"
#include "engine/record.h"
#include "engine/xsave.h"

// Returns the alignment that the instruction demands of its memory operand, or 1.
static u32 alignment_of(const Instruction &one)
{
    constexpr u32 XMM = 16;
    std::string_view name = one.mnemonic();
    auto starts_with_any = [&](auto... prefixes) { return (name.starts_with(prefixes) || ...); };
    if (starts_with_any("vmovap", "vmovdqa", "vmovntp", "vmovntdq"))
        return XMM * one.bx.getVL();
    if (starts_with_any("xsave", "xrstor"))
        return XSAVE_ALIGNMENT;
    if (starts_with_any("fxsave", "fxrstor", "cmpxchg16b"))
        return XMM;
    // An SSE instruction that may be unaligned has no such fault on a proper address.
    return one.prepare_flags() & BX_PREPARE_SSE ? XMM : 1;
}

// The kernel gives no address for a general protection fault, so it is worked out from the registers.
static void explain_protection_fault(Thread *t, Instruction &one, CrashRecord &crash)
{
    constexpr int UNUSED_ADDRESS_BITS = 16;
    if (one.bx.modC0())
        return;
    t->reg(BX_64BIT_REG_RIP) = (u64)one.end;
    t->cpu.sregs[BX_SEG_REG_FS].cache.u.segment.base = _readfsbase_u64();
    crash.address = address_of(&one.bx);
    bool is_canonical = long(crash.address << UNUSED_ADDRESS_BITS) >> UNUSED_ADDRESS_BITS == long(crash.address);
    if (is_canonical && crash.address % alignment_of(one))
        crash.alignment = alignment_of(one);
}

static bool is_still_in_handler(Thread *t)
{
    u64 altstack = (u64)t->altstack.ss_sp;
    bool has_left_altstack = t->fault_frame - altstack < t->altstack.ss_size && !is_on_altstack(t);
    bool is_frame_whole = false;
    // The return from the handler has taken the restorer's address off the stack.
    if (!has_left_altstack && t->reg(rsp) <= t->fault_frame + sizeof(u64))
        guarded([&] { is_frame_whole = *(u64 *)t->fault_frame == t->fault_restorer; });
    return is_frame_whole;
}

void remember_fault(Thread *t, const Fault &fault)
{
    // A handler that faults in turn is still reporting the first fault.
    if (t->fault_frame && t->record->latest_fault.signal != fault.info.si_signo && is_still_in_handler(t))
        return;
    note_recovery(t);
    CrashRecord &crash = t->record->latest_fault;
    crash = {.image = image,
             .signal = fault.info.si_signo,
             .file = NO_CODE,
             .offset = t->pc,
             .pc = t->pc,
             .time = __rdtsc()};
    if (crash.signal == SIGSEGV || crash.signal == SIGBUS)
        crash.address = (u64)fault.info.si_addr;
    Locked locked;
    Instruction one;
    crash.is_fetch = !decode_at(one, t->pc);
    if (crash.is_fetch)
        return;
    crash.file = code_region(t->pc)->file;
    crash.offset = code_region(t->pc)->offset_of(t->pc);
    crash.instruction = logged(one);
    std::copy(one.start, one.end, crash.bytes);
    if (fault.trap == BX_GP_EXCEPTION)
        explain_protection_fault(t, one, crash);
}

// The launcher adopts each orphan, and then no program is left to see how it ends.
static int waiting_program()
{
    int parent = find_parent_program(owns_image() ? image : NO_IMAGE);
    return parent != CALLER && sys(SYS_getppid) == ledger->launcher_pid ? NO_PARENT : parent;
}

void report_crash(Thread *t)
{
    if (!t->reported_crash) {
        u32 index = ledger->crash_count++;
        if (index >= MAX_CRASHES)
            return;
        ledger->crashes[index] = t->record->latest_fault;
        sys(SYS_prctl, PR_GET_NAME, ledger->crashes[index].program_name);
        ledger->crashes[index].program = ledger->images[image].program;
        ledger->crashes[index].parent_program = waiting_program();
        t->reported_crash = index + 1;
    }
    ledger->crash_stands[t->reported_crash - 1] = true;
}

void report_abort(Thread *t, int number)
{
    // A handler that aborts has reported its fault already.
    if (t->reported_crash)
        return;
    t->record->latest_fault = {.image = image, .signal = number, .file = NO_CODE, .time = __rdtsc()};
    report_crash(t);
}

void watch_handler(Thread *t)
{
    if (t->fault_frame)
        return;
    t->fault_frame = t->reg(rsp);
    t->fault_restorer = *(u64 *)t->fault_frame;
}

void note_recovery(Thread *t)
{
    if (t->reported_crash)
        ledger->crash_stands[t->reported_crash - 1] = false;
    t->reported_crash = 0;
    t->fault_frame = 0;
}

// Such a child tries an instruction for its parent, and answers with its exit status.
static bool is_forked_probe(Thread *t)
{
    return t->record->latest_fault.signal == SIGILL && ledger->images[image].parent != NO_IMAGE;
}

static bool may_end_in_failure(Thread *t)
{
    switch (t->reg(rax)) {
    case SYS_exit: case SYS_exit_group: return u8(t->reg(rdi)) != 0 && !is_forked_probe(t);
    case SYS_kill: case SYS_tkill: case SYS_tgkill: case SYS_rt_tgsigqueueinfo: return true;
    }
    return false;
}

void follow_handler(Thread *t)
{
    if (!is_still_in_handler(t))
        note_recovery(t);
    else if (may_end_in_failure(t))
        report_crash(t);
}
