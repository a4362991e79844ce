// The state of one thread of the program.
//
// The program owns FS, and the engine owns GS, which points at a Thread. While translated code runs, the general
// registers, the flags, MXCSR, x87 and the low 256 bits of the first 16 vector registers are in the host's registers.
// While the engine runs, all of those but x87 are in the Thread. What the host lacks is always there.
#pragma once

#include <immintrin.h>

#include "common/base.h"
#include "engine/checks/state.h"
#include "vector/state.h"

enum Register : u8 { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15 };

constexpr int LAST_SIGNAL = 64;

// The kernel's struct sigaction.
struct Action {
    u64 handler, flags, restorer, mask;
};

// A fault of the program, as the kernel would describe it to a handler.
struct Fault {
    siginfo_t info;
    u64 trap, error;
};

struct ThreadRecord;

// It is mapped as zeros and never constructed. The thread's counters follow it.
struct Thread {
    BX_CPU_C *cpu_pointer;  // reference/thread-cpu.h expects this first.
    Thread *self;

    // Translated code and the switch to the engine use these.
    u64 spilled_rax, spilled_rcx, spilled_base;
    u64 flags, resume, stack_top;
    u32 exit;
    volatile int pending;  // A signal that has arrived and that the program has not yet been given.
    VectorState vec;

    u64 pc;
    volatile int is_busy;
    int id;
    bool is_emulating, is_vfork_child;
    u32 protection_keys;  // PKRU, on a host that lacks it.
    void **recovery;      // Where to go if the engine faults on the memory of the program.
    Thread *next;

    siginfo_t pending_info;
    Fault fault;
    u64 faulting_host_pc;
    u64 mask;
    siginfo_t deferred_segv;  // The host never blocks SIGSEGV, so one that was sent waits here.
    u32 filter;               // Where the newest seccomp filter ends in the ledger, or 0.
    stack_t altstack;
    Action *actions, own_actions[LAST_SIGNAL + 1];
    // The frame of a fault's handler, for as long as the thread has not left that handler.
    u64 fault_frame, fault_restorer;
    int reported_crash;  // One more than its index in the ledger, or 0.

    ThreadRecord *record;
    long *counters;  // A second mapping of the counters, which a pending signal leaves open.

    AMX amx;
    BX_CPU_C cpu;
    CheckState checks;

    u64 &reg(int number) { return (u64 &)cpu.gen_reg[number].rrx; }
};

// The offsets from GS of a member, and of the counters.
#define AT(member) ((u32)offsetof(Thread, member))
constexpr u64 COUNTERS = round_up(sizeof(Thread), PAGE);

inline Thread *this_thread()
{
    Thread *thread;
    asm("mov %%gs:8, %0" : "=r"(thread));
    return thread;
}
