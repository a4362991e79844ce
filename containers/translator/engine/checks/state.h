// What the checks keep for each thread.
#pragma once

#include "common/base.h"
#include "counts/heap_blocks.h"

// The state that a function must leave as it found it. Each instruction that changes it also updates this copy, so
// that a call and a return need only one word.
struct [[gnu::packed]] Modes {
    // These two are 0, or else tell apart the instructions that dirtied the registers.
    u16 upper_halves;
    u8 mmx;
    u8 direction;
    u16 x87_control;
    u16 mxcsr;
};
static_assert(sizeof(Modes) == sizeof(u64));

struct Bytes {
    u64 start, size;
};
// The largest store is that of a tile.
constexpr int MOST_PIECES = 64, LARGEST_STORE = 1024;

// What a mutant's store is about to overwrite.
struct SpoiledStore {
    int count;
    Bytes pieces[MOST_PIECES];
    u8 before[LARGEST_STORE];
};

constexpr int CALLEE_SAVED_COUNT = 6;

// A call that has not returned.
struct alignas(128) CallFrame {
    std::array<u64, CALLEE_SAVED_COUNT> callee_saved;
    u64 stack_pointer;  // As it must be after the return. It is 0 in an unused frame.
    Modes modes;
    u64 target;  // Only an indirect call sets it.
    u32 site;
};

// The frames form a ring that is aligned to its size, so that a 16-bit addition goes round it and keeps the flags.
constexpr u64 RING_BYTES = 1 << 16;

struct CheckState {
    alignas(u64) Modes modes;
    u16 rest_of_mxcsr;  // STMXCSR writes four bytes.
    // The instructions that last changed each mode, and the last RET, as `remember` numbers them.
    u32 last_upper_halves, last_mmx, last_direction, last_x87_control, last_mxcsr, last_return;
    CallFrame *top;
    u64 flags;

    u64 address, mark;
    // The negated RSP with which the allocator will return, or 0.
    u64 allocator_return;
    HeapCall heap_call;

    u8 room_for_ring[2 * RING_BYTES];
    SpoiledStore store;
};
