// The fast paths for vector instructions that the host lacks. This is all that the engine calls of them.
// containers/README.md says how they work and how to add one.
#pragma once

#include "vector/step.h"

#include <optional>
#include <span>

namespace vector {

// Whether the host's own result would depend on its maker, so that the instruction must not run natively.
bool must_emulate(const Instruction &one);
bool can_inline(const Instruction &one);
// Whether its inline code reads a table that is filled when the code is written.
bool needs_own_table(const Instruction &one);
// The constants that the inline code so far refers to, with their count.
std::span<u8> constant_pool();
// Puts a faster handler in the place of Bochs's. Returns false if there is none.
bool assign_handler(bxInstruction_c &bx);

// What inline code has taken from the program at some point of a block. The program's own values are in VectorState.
struct Loans {
    // A bit for each register.
    u16 vectors = 0, generals = 0;
    bool has_flags = false;
    Mxcsr mxcsr = Mxcsr::programs;
};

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
    void choose_order(const Instruction *all, int count);
    void before_inline(const Instruction &one);
    void change_loans(Loans wanted);
    void give_back_vectors(u16 registers);
    void switch_mxcsr(Mxcsr mode);
    void call_reference(const Instruction &one, Loans at_branch);

    // The host's vector registers, in the order in which this block borrows them.
    u8 order[16];
    Loans loans;
    std::optional<Fields> fields;
    int temporaries = 0;
    // Whether the block has used a register below 16 for AVX, after which it is the program's job to run VZEROUPPER.
    bool has_used_low_registers = false;
    // The registers that this block has marked as stale, and whether it has dealt with the marks of earlier ones.
    u16 marked = 0;
    bool has_checked_marks = false;
};

// Puts the program's registers back into the thread after it has left a block in the middle.
void recover(Thread *t, u32 state);
// Makes `t->cpu.vmm` hold the true value of every register.
void settle(Thread *t);

}  // namespace vector
