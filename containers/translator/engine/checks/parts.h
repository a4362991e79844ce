// What the files of this folder share.
#pragma once

#include <bit>
#include <new>

#include "engine/checks/checks.h"
#include "engine/lookup.h"
#include "engine/record.h"
#include "vector/code/host.h"

namespace checks {

using vector::encode, vector::Place;

constexpr vector::GeneralOp LOAD = vector::LOAD_GENERAL[8], STORE = vector::STORE_GENERAL[8];

inline Place at_register(int base, long offset) { return {.kind = Place::MEMORY, .base = base, .offset = offset}; }

// Writes seldom-run code. Returns its start.
u8 *in_cold(auto write)
{
    u8 *start = cold.at;
    vector::out = &cold;
    write();
    vector::out = &hot;
    return start;
}

// Keeps a value for as long as the cache lasts, under a number that one instruction can store. It needs the lock.
template <class Value> u32 remember(const Value &value) { return number_of(new (allocate(sizeof value)) Value(value)); }
template <class Value> const Value &recall(u32 number) { return *(Value *)allocation_of(number); }

// Generated code has no file, and is watched in full.
const Watch &watch_of(const Region &region);

// --- calls.cc

// Returns the function that the thread's newest watched call entered, or 0. It needs the lock.
u64 current_function(Thread *t);

// --- suspended.cc. These need the lock.

// All that a call must return to.
struct OpenCall {
    u64 return_address, stack_pointer;
    std::array<u64, CALLEE_SAVED_COUNT> callee_saved;
    bool operator==(const OpenCall &) const = default;
};
void suspend(const OpenCall &call);
// Says whether just this call was suspended, and forgets it.
bool take_suspended(const OpenCall &call);

// --- heap.cc

// The table is made when it is first asked for. This needs the lock.
Heap *heap();
void emit_allocator_return();

// --- reading.cc. All of these need the lock.

CodePlace place_of(u64 pc);
LoggedInstruction instruction_at(u64 pc);
bool are_flags_dead_at(u64 pc);
// Says whether a function is a few plain instructions that write only scratch registers, and a RET.
bool is_harmless_leaf(u64 function);
// Returns the slot through which a stub of a PLT jumps, or 0 if there is other code at `pc`.
u64 slot_of_stub(u64 pc);
// Returns where that slot leads today, or else `pc`.
u64 through_stub(u64 pc);
// Returns the first instruction that ran of a function and overwrote a register that the function never pops, or 0.
u64 find_overwrite(u64 function, int reg);
// Returns the sum of the powers of two by which a function masks its values, as code that aligns a pointer does.
// It is empty if no path that ran leads from the function's start to `pc`.
std::optional<u64> alignments_in(u64 function, u64 pc);

}  // namespace checks
