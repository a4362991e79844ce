// The way out of the code cache and back in, and the life of a thread.
#pragma once

#include "engine/cache.h"

// Translated code jumps here, with its exit in the thread.
extern "C" void to_engine();
// Drops the engine's stack, calls `function` and goes on in the cache where that says.
extern "C" [[noreturn]] void restart_engine(u8 *(*function)(Thread *));

// Delivers what signals there are, and returns the translation of the thread's pc.
u8 *go_on(Thread *t);
u8 *after_emulated_fault(Thread *t);
// Moves the thread back to an instruction of a block that it did not finish, and corrects the counts.
// This needs the lock.
void leave_block(Thread *t, Block *block, int index, bool was_counted);

// --- threads.cc

// The list needs the lock. A thread that has ended stays in it, and leaves its state and counters to the next.
extern Thread *threads;
extern bool may_use_tiles;
// The stacks on which the engine runs lie just below a Thread.
constexpr u64 THREAD_STACKS_SIZE = 8 << 20;

Thread *new_thread();
void become(Thread *t);
extern "C" [[noreturn]] void run_thread(Thread *t);
void open_counters(Thread *t);
void close_counters(Thread *t);
