// Signal frames as Linux lays them out, with the registers of the chip.
#include <ucontext.h>

#include "engine/linux/signals.h"
#include "engine/xsave.h"

namespace {

// The kernel's rt_sigframe.
struct Frame {
    u64 restorer, flags, link;
    stack_t stack;
    mcontext_t machine;
    u64 mask;
    siginfo_t info;
};

constexpr int SLOTS[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                         REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
constexpr u64 RED_ZONE = 128, STACK_ALIGNMENT = 16;
constexpr u64 HAS_XSTATE_AND_SS = 7, USER_SEGMENTS = 0x002b'0000'0000'0033;
constexpr u64 RESTORED_FLAGS = EFlagsOSZAPCMask | EFlagsDFMask | EFlagsACMask;

void save_registers(Thread *t, mcontext_t &machine, u8 *area)
{
    for (int reg = rax; reg <= r15; reg++)
        machine.gregs[SLOTS[reg]] = t->reg(reg);
    machine.gregs[REG_RIP] = t->pc;
    machine.gregs[REG_EFL] = t->flags;
    machine.gregs[REG_CSGSFS] = USER_SEGMENTS;
    machine.fpregs = (fpregset_t)area;
}

// Returns the start of an XSAVE area that ends below `top`.
u8 *push_state(Thread *t, u64 top)
{
    u64 components = states_in_use(t) | (chip->xcr0 & state_bit(TILE_SHAPES)), size = state_size(components);
    auto *area = (XsaveArea *)round_down(top - size - FP_XSTATE_MAGIC2_SIZE, XSAVE_ALIGNMENT);
    *area = {.for_kernel = {FP_XSTATE_MAGIC1, u32(size + FP_XSTATE_MAGIC2_SIZE), components, u32(size)}};
    save_state(t, (u8 *)area, components, false);
    *(u32 *)((u8 *)area + size) = FP_XSTATE_MAGIC2;
    return (u8 *)area;
}

// Our frames hold only the registers that are in use. Linux's have room for all, except for tiles that the thread
// does not use, so they decide whether a signal stack is large enough.
bool fits_on_altstack(Thread *t)
{
    u64 components = (chip->xcr0 & ~state_bit(TILE_DATA)) | states_in_use(t);
    return t->altstack.ss_size > state_size(components) + FP_XSTATE_MAGIC2_SIZE + sizeof(Frame);
}

Frame *push_frame(Thread *t, const Action &action, const Fault &cause, u64 mask, u64 top)
{
    u8 *area = push_state(t, top);
    auto *frame = (Frame *)(round_down((u64)area - sizeof(Frame), STACK_ALIGNMENT) - sizeof(u64));
    *frame = {.restorer = action.restorer,
              .flags = HAS_XSTATE_AND_SS,
              .stack = t->altstack,
              .mask = mask,
              .info = cause.info};
    save_registers(t, frame->machine, area);
    frame->machine.gregs[REG_ERR] = cause.error;
    frame->machine.gregs[REG_TRAPNO] = cause.trap;
    frame->machine.gregs[REG_CR2] = cause.trap == BX_PF_EXCEPTION ? (greg_t)cause.info.si_addr : 0;
    return frame;
}

void reset_state(Thread *t)
{
    static constexpr XsaveArea INITIAL = {.mxcsr = INITIAL_MXCSR};
    restore_state(t, (const u8 *)&INITIAL, chip->xcr0 & ~state_bit(PROTECTION_KEYS));
}

}  // namespace

bool is_on_altstack(Thread *t)
{
    return !(t->altstack.ss_flags & DISARMS_ITSELF) && t->reg(rsp) - (u64)t->altstack.ss_sp - 1 < t->altstack.ss_size;
}

u64 least_signal_stack()
{
    // Linux allows for the largest of its frames, and for the padding of both parts.
    constexpr u64 ROOM_FOR_FRAME = 932;
    return round_up(state_size(chip->xcr0) + ROOM_FOR_FRAME, STACK_ALIGNMENT);
}

bool enter_handler(Thread *t, const Fault &cause, u64 mask_after)
{
    Action action = t->actions[cause.info.si_signo];
    bool switches = action.flags & SA_ONSTACK && t->altstack.ss_size && !is_on_altstack(t);
    u64 top = switches ? (u64)t->altstack.ss_sp + t->altstack.ss_size : t->reg(rsp) - RED_ZONE;
    if (switches && !fits_on_altstack(t))
        return false;
    Frame *frame;
    if (!guarded([&] { frame = push_frame(t, action, cause, mask_after, top); }))
        return false;
    if (t->altstack.ss_flags & DISARMS_ITSELF)
        t->altstack = {.ss_flags = SS_DISABLE};
    reset_state(t);
    reset_protection_keys(t);
    t->pc = action.handler;
    t->flags &= ~u64(EFlagsDFMask);
    t->reg(rsp) = (u64)frame;
    t->reg(rax) = 0;
    t->reg(rdi) = cause.info.si_signo;
    t->reg(rsi) = (u64)&frame->info;
    t->reg(rdx) = (u64)&frame->flags;
    return true;
}

long return_from_handler(Thread *t)
{
    auto *frame = (Frame *)(t->reg(rsp) - sizeof(u64));
    if (set_mask(t, SIG_SETMASK, &frame->mask, nullptr) == RESTART)
        return RESTART;
    bool is_readable = guarded([&] {
        const mcontext_t &machine = frame->machine;
        machine.fpregs ? restore_state(t, (u8 *)machine.fpregs, chip->xcr0) : reset_state(t);
        for (int reg = rax; reg <= r15; reg++)
            t->reg(reg) = machine.gregs[SLOTS[reg]];
        t->pc = machine.gregs[REG_RIP];
        t->flags = machine.gregs[REG_EFL] & RESTORED_FLAGS;
    });
    if (!is_readable)
        dump_core(t, SIGSEGV);
    set_altstack(t, &frame->stack, nullptr);
    // A handler may raise its signal again and return, to die of it.
    bool dies_now = t->pending && t->actions[t->pending].handler == DEFAULT_HANDLER;
    if ((u64)frame == t->fault_frame && !dies_now)
        note_recovery(t);
    return t->reg(rax);
}

// The host's own return from a handler loads the program's registers and unblocks the signal in one step.
void dump_core(Thread *t, int number)
{
    Action by_default = {};
    finish_work();
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &ALL_SIGNALS, nullptr, sizeof ALL_SIGNALS);
    sys(SYS_rt_sigaction, number, &by_default, nullptr, sizeof by_default.mask);
    sys(SYS_tgkill, sys(SYS_getpid), sys(SYS_gettid), number);

    XsaveArea area = {};
    save_state(t, (u8 *)&area, state_bit(X87_STATE) | state_bit(SSE_STATE), false);
    Frame frame = {.stack = {.ss_flags = SS_DISABLE}, .mask = ~signal_bit(number)};
    save_registers(t, frame.machine, (u8 *)&area);
    asm volatile("mov %0, %%rsp; jmp host_restorer" : : "r"(&frame.flags), "m"(frame), "m"(area) : "memory");
    __builtin_unreachable();
}
