#include "engine/dispatch.h"

#include "engine/checks/checks.h"
#include "engine/checks/outlets.h"
#include "engine/emulate.h"
#include "engine/linux/calls.h"
#include "engine/linux/signals.h"
#include "engine/record.h"
#include "vector/vector.h"

static Fault fault_of(int number, int code, u64 address, u64 trap, u64 error = 0)
{
    Fault fault = {.trap = trap, .error = error};
    fault.info.si_signo = number;
    fault.info.si_code = code;
    fault.info.si_addr = (void *)address;
    return fault;
}

// The instruction at `pc`, or its end in the next page, is not in executable memory.
static Fault fetch_fault(u64 pc)
{
    constexpr u64 PRESENT = 1, USER = 4, FETCH = 16;
    u64 address = with_lock([=] { return code_region(pc); }) ? round_up(pc + 1, PAGE) : pc;
    bool is_mapped = sys(SYS_msync, round_down(address, PAGE), PAGE, MS_ASYNC) == 0;
    return fault_of(SIGSEGV, is_mapped ? SEGV_ACCERR : SEGV_MAPERR, address, BX_PF_EXCEPTION,
                    USER | FETCH | (is_mapped ? PRESENT : 0));
}

u8 *go_on(Thread *t)
{
    for (;;) {
        if (t->pending)
            deliver_pending(t);
        checks::resume(t);
        if (Block *block = with_lock([=] { return block_at(t->pc); }))
            return block->body;
        deliver_fault(t, fetch_fault(t->pc));
    }
}

// The block counts in whole, and a counter of its own takes away the instructions from `index` on.
void leave_block(Thread *t, Block *block, int index, bool was_counted)
{
    Spot &spot = block->spots[index];
    t->pc = block->pc + spot.guest;
    if (index == 0) {
        t->counters[block->counter] -= was_counted;
        return;
    }
    if (!spot.rest_counter)
        spot.rest_counter = log_rest(block->counter, index);
    t->counters[block->counter] += !was_counted;
    t->counters[spot.rest_counter]++;
}

static bool is_poll(const Thread *t)
{
    return t->fault.info.si_signo == SIGSEGV && (u64)t->fault.info.si_addr - ((u64)t + COUNTERS) < COUNTER_BYTES;
}

// A fault with no signal asks only for the instruction to be translated again.
static u8 *after_fault(Thread *t, Block *block, int index)
{
    bool polled = is_poll(t);
    with_lock([=] { leave_block(t, block, index, !polled && index >= block->counted_at); });
    const Spot &spot = block->spots[index];
    if (spot.spilled_base && !polled)
        t->reg(spot.spilled_base) = t->spilled_base;
    if (polled ? block->counter_spills_rax : spot.is_rax_spilled)
        t->reg(rax) = t->spilled_rax;
    vector::recover(t, spot.vector_state);

    siginfo_t &info = t->fault.info;
    if (info.si_signo == SIGILL || info.si_signo == SIGFPE)
        info.si_addr = (void *)t->pc;
    if (!polled && info.si_signo)
        deliver_fault(t, t->fault);
    return go_on(t);
}

u8 *after_emulated_fault(Thread *t)
{
    t->is_emulating = false;
    Block *block = exit_of(t)->block;
    int index = 0;
    while (block->pc + block->spots[index].guest != t->cpu.prev_rip)
        index++;
    if (exit_of(t)->writes_flags)
        take_flags_from_handlers(t);
    return after_fault(t, block, index);
}

static u8 *after_native_fault(Thread *t)
{
    Block *block = with_lock([=] { return block_holding(t->faulting_host_pc); });
    int index = block->count - 1;
    while (index > 0 && (u64)block->body + block->spots[index].host > t->faulting_host_pc)
        index--;
    return after_fault(t, block, index);
}

[[noreturn]] static void refuse_instruction(u64 pc)
{
    Instruction one;
    with_lock([&] { decode_at(one, pc); });
    Text reason;
    reason << "runs the instruction " << one.mnemonic()
           << (one.bx.seg() == BX_SEG_REG_GS ? " on its own GS segment" : "");
    refuse(reason.view());
}

// Returns where to go on in the cache, or null to go on at the thread's pc.
static u8 *serve_exit(Thread *t, Exit *exit)
{
    switch (exit->kind) {
    case Exit::EMULATE:
        emulate(t, exit);
        return exit->host;
    case Exit::LINK:
        return with_lock([=] { return link(exit); });
    case Exit::MISS:
        t->pc = std::exchange(t->reg(rax), t->spilled_rax);
        t->reg(rcx) = t->spilled_rcx;
        return checks::link_lookup(t);
    case Exit::SYSTEM_CALL:
        system_call(t);
        return t->pc == exit->pc && !t->pending ? exit->host : nullptr;
    case Exit::ILLEGAL:
        deliver_fault(t, fault_of(SIGILL, ILL_ILLOPN, t->pc, BX_UD_EXCEPTION));
        return nullptr;
    case Exit::UNSUPPORTED:
        refuse_instruction(t->pc);
    case Exit::BREAKPOINT:
        if (!deliver_fault(t, fault_of(SIGTRAP, SI_KERNEL, 0, BX_BP_EXCEPTION)))
            with_lock([=] { leave_block(t, exit->block, exit->block->count - 1, true); });
        return nullptr;
    case Exit::STALE:
        with_lock([=] { kill(exit->block); });
        return nullptr;
    case Exit::SETENV:
    case Exit::UNSETENV:
        notice_variable((const char *)t->reg(rdi), exit->kind == Exit::SETENV ? (const char *)t->reg(rsi) : "");
        return exit->host;
    case Exit::UNKNOWN_CALLEE:
        checks::after_unknown_callee(t, exit);
        return exit->host;
    case Exit::DOUBTFUL_RETURN:
        checks::after_doubtful_return(t, exit);
        return exit->host;
    case Exit::DOUBTFUL_ACCESS:
        checks::after_doubtful_access(t, exit);
        return exit->host;
    case Exit::ENTER_ALLOCATOR:
        checks::enter_allocator(t, exit);
        return exit->host;
    case Exit::LEAVE_ALLOCATOR:
        checks::leave_allocator(t);
        return exit->host;
    case Exit::COMPARE_HALVES:
        checks::compare_halves(t, exit);
        return exit->host;
    case Exit::PREPARE_TO_SPOIL:
        checks::prepare_to_spoil(t, exit);
        return exit->host;
    case Exit::SPOIL:
        checks::spoil(t, exit);
        return exit->host;
    case Exit::HOST_FAULT:
        return after_native_fault(t);
    }
    return nullptr;
}

static u8 *dispatch(Thread *t)
{
    Exit *exit = exit_of(t);
    t->pc = exit->pc;
    u8 *next = serve_exit(t, exit);
    return next ? next : go_on(t);
}

// The program's stack is never touched, since it may hold data below RSP.
[[gnu::used]] static void define_switches()
{
    // The engine runs with none of these. It needs the direction clear, and the alignment check, which the JVM turns on
    // to tell a 386.
    constexpr u32 ALWAYS_SET = 2 | EFlagsIFMask, UNUSUAL_FLAGS = 0x3f'ffff & ~(EFlagsOSZAPCMask | ALWAYS_SET);
    asm(R"(
    .pushsection .text.switches, "ax"
    .macro each_register action
    .set slot, %c[general]
    .irp name, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    \action %%\name, %%gs:slot
    .set slot, slot + 8
    .endr
    .endm
    .macro store name, place
    mov \name, \place
    .endm
    .macro load name, place
    mov \place, \name
    .endm

    .globl to_engine, restart_engine
to_engine:
    each_register store
    mov %%gs:%c[stack], %%rsp
    pushfq
    popq %%gs:%c[flags]
    testl $%c[unwanted], %%gs:%c[flags]
    jz .Lflags_are_fit
    pushq $0
    popfq
.Lflags_are_fit:
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vmovdqa %%ymm\n, %%gs:%c[vectors] + 64 * \n
    .endr
    stmxcsr %%gs:%c[mxcsr]
    mov %%gs:%c[self], %%rdi
    call %P[dispatch]

.Lto_cache:
    mov %%rax, %%gs:%c[resume]
    ldmxcsr %%gs:%c[mxcsr]
    # Intel's cores run SSE code slowly once the upper halves have been written, so zeros are not loaded.
    vpxor %%xmm0, %%xmm0, %%xmm0
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vpor %%gs:%c[vectors] + 64 * \n + 16, %%xmm0, %%xmm0
    .endr
    vptest %%xmm0, %%xmm0
    jz .Lnarrow
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vmovdqa %%gs:%c[vectors] + 64 * \n, %%ymm\n
    .endr
    jmp .Lgeneral
.Lnarrow:
    vzeroupper
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    vmovdqa %%gs:%c[vectors] + 64 * \n, %%xmm\n
    .endr
.Lgeneral:
    # POPFQ is slow, and SAHF does for the status flags.
    testl $%c[unwanted], %%gs:%c[flags]
    jz .Lonly_status
    pushq %%gs:%c[flags]
    popfq
.Lonly_status:
    # The sum overflows just if OF was set, which is bit 3 of the second byte.
    movzbl %%gs:%c[flags] + 1, %%eax
    and $8, %%al
    add $127, %%al
    mov %%gs:%c[flags], %%ah
    sahf
    each_register load
    jmp *%%gs:%c[resume]

restart_engine:
    mov %%gs:%c[stack], %%rsp
    mov %%rdi, %%rax
    mov %%gs:%c[self], %%rdi
    call *%%rax
    jmp .Lto_cache
    .popsection
    )"
        :
        : [general] "i"(AT(cpu.gen_reg)), [vectors] "i"(AT(cpu.vmm)), [mxcsr] "i"(AT(cpu.mxcsr)), [self] "i"(AT(self)),
          [stack] "i"(AT(stack_top)), [flags] "i"(AT(flags)), [resume] "i"(AT(resume)), [dispatch] "i"(dispatch),
          [unwanted] "i"(UNUSUAL_FLAGS));
}
