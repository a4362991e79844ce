// Watches for faults that a program's tests cannot see. This is all that the engine calls of it; README.md explains it.
#pragma once

#include "engine/cache.h"
#include "vector/vector.h"

namespace checks {

// --- calls.cc

// Follows the push of a return address. An indirect call has spilled RAX and RCX, and has its target in RAX.
void emit_call(const Instruction &call, const Region &region);
// Follows the pop of a return address into RAX. It inverts RAX, so that returns have lookup entries of their own.
void emit_return(const Instruction &ret, const Region &region);
// Serves a lookup that has missed, once the thread's pc holds the key. Returns where to go on, or null.
u8 *link_lookup(Thread *t);
// These three are for the builder of a snapshot. The first says whether a direct call's translation depends on where
// this process has bound its callee.
bool depends_on_binding(const Instruction &call, const Region &region);
void link_checked_return(u64 pc);
std::span<u8> exemption_table();
void after_unknown_callee(Thread *t, const Exit *exit);
void after_doubtful_return(Thread *t, const Exit *exit);

// --- modes.cc

// Sees each instruction of a block after its translation has been written.
class ModeWriter {
public:
    void after(const Instruction &one);

private:
    bool has_marked_mmx = false, has_marked_upper_halves = false;
};

// Brings the thread's copy of its modes up to date, since a signal or a new thread changes them with no instruction.
void resume(Thread *t);

// --- bounds.cc

bool is_probed(const Instruction &one, const Region &region);
// A probe of a gather, a scatter or a tile reads vector registers, so none may be borrowed.
bool needs_vectors(const Instruction &probed);
void emit_probe(const Instruction &one);
void after_doubtful_access(Thread *t, Exit *exit);

// --- heap.cc

void emit_watch_on_allocator(u64 pc, const Region &region);
void enter_allocator(Thread *t, Exit *exit);
void leave_allocator(Thread *t);

}  // namespace checks
