// What Bochs's handlers need in the place of the rest of Bochs: flat memory, exceptions as signals, and no log.
#include "engine/emulate.h"

#include "common/ledger.h"
#include "cpu/cpuid.h"
#include "engine/dispatch.h"
#include "vector/vector.h"

void end_of_run(bxInstruction_c *) {}

// Moving the flags to Bochs's form and back is slow, and few vector instructions write them.
bool may_write_flags(const Instruction &one)
{
    return !(one.prepare_flags() & VECTOR_STATE) || strstr(one.mnemonic(), "test") || strstr(one.mnemonic(), "com");
}

void take_flags_from_handlers(Thread *t)
{
    BX_CPU_C &cpu = t->cpu;
    t->flags &= ~u64(EFlagsOSZAPCMask);
    t->flags |= cpu.getB_CF() * EFlagsCFMask | cpu.getB_PF() * EFlagsPFMask | cpu.getB_AF() * EFlagsAFMask |
                cpu.getB_ZF() * EFlagsZFMask | cpu.getB_SF() * EFlagsSFMask | cpu.getB_OF() * EFlagsOFMask;
}

// Times one call in many, so that a slow cell can say which instructions took its time.
static void call_handlers(Thread *t, bxInstruction_c *first)
{
    // The period is a prime, so that no loop keeps in step with it. The switch to the engine and back is not timed, and
    // a call that seems longer than any handler was interrupted.
    constexpr u64 PERIOD = 251, SWITCH_TICKS = 60, MOST_TICKS = 50'000;
    if (++t->vec.untimed_calls < PERIOD)
        return first->execute1(first);
    t->vec.untimed_calls = 0;
    u64 start = __rdtsc();
    first->execute1(first);
    u64 ticks = std::min<u64>(__rdtsc() - start, MOST_TICKS) + SWITCH_TICKS, count = 0;
    while (first[count].execute1 != end_of_run)
        count++;
    for (bxInstruction_c &one : std::span(first, count))
        ledger->handler_ticks[one.getIaOpcode()] += ticks * PERIOD / count;
}

void emulate(Thread *t, Exit *exit)
{
    BX_CPU_C &cpu = t->cpu;
    bxInstruction_c *first = exit->run();
    vector::settle(t);
    if (exit->uses_fs)
        cpu.sregs[BX_SEG_REG_FS].cache.u.segment.base = _readfsbase_u64();
    if (exit->writes_flags)
        cpu.setEFlagsOSZAPC(t->flags);
    cpu.prev_rip = exit->pc;
    t->reg(BX_64BIT_REG_RIP) = exit->pc + first->ilen();
    t->is_emulating = true;
    call_handlers(t, first);
    t->is_emulating = false;
    if (exit->writes_flags)
        take_flags_from_handlers(t);
}

// The kernel tells the first of the unmasked exceptions that have happened.
static int floating_point_code(u32 mxcsr)
{
    constexpr struct {
        u32 exceptions;
        int code;
    } CODES[] = {
        {MXCSR_IE, FPE_FLTINV}, {MXCSR_ZE, FPE_FLTDIV}, {MXCSR_OE, FPE_FLTOVF}, {MXCSR_DE | MXCSR_UE, FPE_FLTUND}};
    constexpr int MASK_SHIFT = 7;
    for (auto [exceptions, code] : CODES)
        if (mxcsr & ~(mxcsr >> MASK_SHIFT) & exceptions)
            return code;
    return FPE_FLTRES;
}

void BX_CPU_C::exception(unsigned vector, Bit16u)
{
    Thread *t = this_thread();
    if (t->recovery)
        abandon_guarded_action();
    t->fault = {.trap = vector};
    siginfo_t &info = t->fault.info;
    if (vector == BX_UD_EXCEPTION || vector == BX_NM_EXCEPTION) {
        info.si_signo = SIGILL;
        info.si_code = vector == BX_UD_EXCEPTION ? ILL_ILLOPN : ILL_ILLOPC;
    } else if (vector == BX_XM_EXCEPTION) {
        info.si_signo = SIGFPE;
        info.si_code = floating_point_code(t->cpu.mxcsr.mxcsr);
    } else {
        info.si_signo = SIGSEGV;
        info.si_code = SI_KERNEL;
    }
    restart_engine(after_emulated_fault);
}

void BX_CPU_C::BxError(bxInstruction_c *) { exception(BX_UD_EXCEPTION, 0); }
int BX_CPU_C::int_number(unsigned) { return BX_GP_EXCEPTION; }

u64 aligned(u64 address, u64 size)
{
    if (address % size)
        BX_CPU_C::exception(BX_GP_EXCEPTION, 0);
    return address;
}

// Faults as a write would, and changes nothing. It takes one byte, since a locked access across two cache lines stops
// every core, and Linux punishes it.
static void try_to_write(u64 at) { asm volatile("lock orb $0, %0" : "+m"(*(u8 *)at) : : "memory"); }

static void try_to_write(u64 at, u64 size)
{
    try_to_write(at);
    if (at % PAGE + size > PAGE)
        try_to_write(round_up(at, PAGE));
}

// Masked stores read each element as if to modify it first, to raise every fault before anything has changed.
#define SCALAR_ACCESS(name, Type)                                                                   \
    Type BX_CPU_C::read_linear_##name(unsigned, bx_address at) { return *(Type *)at; }              \
    void BX_CPU_C::write_linear_##name(unsigned, bx_address at, Type value) { *(Type *)at = value; } \
    Type BX_CPU_C::read_RMW_linear_##name(unsigned, bx_address at)                                  \
    {                                                                                               \
        try_to_write(at, sizeof(Type));                                                             \
        return *(Type *)at;                                                                         \
    }

SCALAR_ACCESS(byte, Bit8u)
SCALAR_ACCESS(word, Bit16u)
SCALAR_ACCESS(dword, Bit32u)
SCALAR_ACCESS(qword, Bit64u)

// An access that crosses into a forbidden page must change nothing, so both pages are tried first.
template <u64 SIZE> static void store(u64 at, const void *from)
{
    if (at % PAGE + SIZE > PAGE)
        try_to_write(at, SIZE);
    memcpy((void *)at, from, SIZE);
}

template <u64 SIZE> static void load(void *to, u64 at)
{
    if (at % PAGE + SIZE > PAGE)
        for (u64 address : {at, round_up(at, PAGE)})
            asm volatile("cmpb $0, %0" : : "m"(*(u8 *)address) : "memory");
    memcpy(to, (void *)at, SIZE);
}

#define VECTOR_ACCESS(name, Type)                                                                                    \
    void BX_CPU_C::read_linear_##name(unsigned, bx_address at, Type *to) { load<sizeof *to>(to, at); }               \
    void BX_CPU_C::write_linear_##name(unsigned, bx_address at, const Type *from) { store<sizeof *from>(at, from); } \
    void BX_CPU_C::read_linear_##name##_aligned(unsigned, bx_address at, Type *to)                                   \
    {                                                                                                                \
        load<sizeof *to>(to, aligned(at, sizeof *to));                                                               \
    }                                                                                                                \
    void BX_CPU_C::write_linear_##name##_aligned(unsigned, bx_address at, const Type *from)                          \
    {                                                                                                                \
        store<sizeof *from>(aligned(at, sizeof *from), from);                                                        \
    }

VECTOR_ACCESS(xmmword, BxPackedXmmRegister)
VECTOR_ACCESS(ymmword, BxPackedYmmRegister)
VECTOR_ACCESS(zmmword, BxPackedZmmRegister)

bx_address bx_asize_mask[] = {0xffff, 0xffffffff, ~0ul, ~0ul};
bool bx_cpuid_t::support_avx10_512() const { return true; }
void logfunctions::error(const char *, ...) {}
void logfunctions::info(const char *, ...) {}
void logfunctions::ldebug(const char *, ...) {}
void logfunctions::panic(const char *why, ...) { die(Text() << "one of Bochs's instruction handlers failed: " << why); }
void logfunctions::fatal1(const char *why, ...) { die(Text() << "Bochs's instruction decoder failed: " << why); }
logfunctions *genlog;

// Some handlers fill in a static table when they first run. Two threads that race write the same values.
extern "C" int __cxa_guard_acquire(std::atomic<bool> *is_done) { return !*is_done; }
extern "C" void __cxa_guard_release(std::atomic<bool> *is_done) { *is_done = true; }
