// The fast paths for vector instructions that the host lacks. This is all that the engine calls of them.
#pragma once

#include "engine/emitter.h"

namespace vector {

// Whether the host must not run an instruction that it has, because its result depends on the host.
bool must_emulate(const Instruction &one);
bool can_inline(const Instruction &one);
// Puts a faster handler in the place of Bochs's. Returns false if there is none.
bool assign_handler(bxInstruction_c &bx);

// Sees each instruction of a block in turn, as the engine writes its translation.
class BlockWriter {
public:
    BlockWriter(const Instruction *all, int count);
    // Is called before each instruction. `is_last` means that it leaves the block. The result is given to `recover`
    // if the instruction faults or a signal is taken before it.
    u32 before(const Instruction &one, bool is_last);
    void emit(const Instruction &one);
    void after_native(const Instruction &one);
    // Is called where a block ends without a jump.
    void finish();

private:
    bool has_borrowed = false;
    u32 marked = 0;
    u8 chosen[TEMPS];
};

// Puts the program's registers back into the thread after it has left a block in the middle.
void recover(Thread *t, u32 state);
// Makes `t->cpu.vmm` hold the true value of every register.
void settle(Thread *t);

}  // namespace vector
