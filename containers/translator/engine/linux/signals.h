// Signals arrive on the engine's own stack, and are given to the program between two instructions, in a frame that
// the engine builds. The host's mask is the program's, except that SIGSEGV is never blocked.
#pragma once

#include "engine/linux/calls.h"

constexpr u64 signal_bit(int number) { return 1ul << (number - 1); }
constexpr u64 FAULTS = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE);
constexpr u64 UNBLOCKABLE = signal_bit(SIGKILL) | signal_bit(SIGSTOP), ALL_SIGNALS = ~0ul;
// SS_AUTODISARM, which the C library does not name.
constexpr int DISARMS_ITSELF = 1 << 31;
constexpr u64 DEFAULT_HANDLER = 0, IGNORING_HANDLER = 1;

// --- signals.cc

void start_signals(Thread *t);
void set_host_mask(u64 mask);
void deliver_pending(Thread *t);
// Returns false if a pending signal went first, and the instruction is to fault again.
bool deliver_fault(Thread *t, const Fault &fault);

long set_action(Thread *t, int number, const Action *wanted, Action *old);
long set_mask(Thread *t, int how, const u64 *wanted, u64 *old);
long set_altstack(Thread *t, const stack_t *wanted, stack_t *old);
// Makes a call that shows the kernel's mask or its pending signals, so SIGSEGV must be in them as the program has it.
long call_under_real_mask(Thread *t, long number, const Arguments &arguments);
// Makes a call such as sigsuspend, which has a mask of its own for as long as it waits.
long wait_under_own_mask(Thread *t, long number, const Arguments &arguments);

// --- frames.cc

bool is_on_altstack(Thread *t);
// Returns the size of a signal stack that holds every register of the chip, which is AT_MINSIGSTKSZ.
u64 least_signal_stack();
// Returns false if the frame does not fit. The handler's return brings back `mask_after`.
bool enter_handler(Thread *t, const Fault &cause, u64 mask_after);
long return_from_handler(Thread *t);
// Ends the process so that a core file shows the program's registers, and not the engine's.
[[noreturn]] void dump_core(Thread *t, int number);

// --- crashes.cc

// Describes the instruction at the thread's pc, in case the process does not recover from its fault.
void remember_fault(Thread *t, const Fault &fault);
void report_crash(Thread *t);
// The process is about to die of a signal for which no instruction is named: an abort, a trap, a seccomp filter's
// SIGSYS, or the signal of a fault that was raised or sent.
void report_abort(Thread *t, int number);
// The thread has just entered the handler of that fault.
void watch_handler(Thread *t);
void note_recovery(Thread *t);
// This is called before each system call of a thread that may still be in that handler.
void follow_handler(Thread *t);
