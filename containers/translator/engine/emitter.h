// The scalar x86 instructions that translations are made of. None changes the flags, unless its comment says so.
#pragma once

#include "engine/instruction.h"
#include "engine/thread.h"

struct Emitter {
    static constexpr int JUMP_SIZE = 5;

    u8 *at;

    void bytes(auto... each) { ((*at++ = each), ...); }
    void copy(const u8 *from, const u8 *to);
    void dword(u32 value);
    void qword(u64 value);
    // A displacement that ends its instruction.
    void relative(const void *target) { dword((const u8 *)target - at - sizeof(u32)); }
    // The ModRM, SIB and displacement of an operand with no base.
    void absolute(int reg, u32 address);
    bool reaches(u64 target) const;

    // A slot is an offset from GS, such as AT(spilled_rax).
    void spill(int reg, u32 slot);
    void reload(int reg, u32 slot);
    void store_dword(u32 slot, u32 value);
    // This changes every status flag but CF.
    void increment(u32 slot);

    void constant(int reg, u64 value);
    void add_constant(int to, int from, int value);
    // This and the next take only the first eight registers.
    void add_register(int to, int from);
    void zero_extend_word(int to, int from);
    void load_rax(u64 address);
    void load_rax_byte(u64 address);
    // Loads what an indirect jump or call would jump to.
    void load_rax_from_operand(const Instruction &one);

    // These two move the status flags to AX and back, without the stack.
    void flags_to_rax();
    void flags_from_rax();

    void push_constant(u32 value);
    void push_from(const void *place);
    void pop(int reg);

    void jump(const void *target);
    void jump_through(const void *place);
    void jump_through_table(const void *table, int index);
    void jump_unless_rcx_is_zero(const void *target);
    // Takes 1 from RCX, and jumps to a near target unless that leaves 0.
    void loop(const u8 *target);
    void branch_if_not_equal(const void *target);
    void branch_if_not_below(const void *target);
    // Starts a short jump forwards. It returns what `land` takes at the jump's target.
    u8 *start_jump_if_rcx_is_zero();
    void land(u8 *jump_end) { jump_end[-1] = at - jump_end; }
    // Pads until `size` bytes that start `offset` bytes from here lie in one cache line.
    void keep_in_line(int offset, int size);
    // The next two leave their displacement to the caller. It lies within a cache line, so that it can be patched
    // while another thread runs it.
    void start_patchable_jump();
    void start_patchable_branch(const Instruction &conditional_jump);
    bool ends_with_jump() const;
    // These two are for code that ends with a patchable branch or jump, and a jump right after it.
    bool ends_with_branch_and_jump() const;
    // Gives the branch the opposite condition and the jump's target, and drops the jump.
    void fold_jump_into_branch();
    // One instruction that does nothing, which `overwrite_with_jump` can replace while another thread runs it.
    void room_for_jump();
    // Drops the room that was just made, if the copy of this instruction, which must follow, can serve instead.
    bool stretch_to_jump_size(const Instruction &one);
    static void overwrite_with_jump(u8 *place, const u8 *target);
    // The reverse, for a jump whose first eight bytes lie in one cache line.
    static void remove_jump(u8 *place);

    // Copies an instruction of the program. Returns the register that the copy spills to `spilled_base` to reach a
    // far RIP-relative operand, or 0.
    int copy_relocated(const Instruction &one, u64 rip_target);
    // Copies LZCNT or TZCNT as the BSR or BSF that a chip without them takes them for.
    int copy_as_bit_scan(const Instruction &one);
};

// This only chooses between sequences that do the same.
bool is_amd_host();

// Code that runs often, and stubs that seldom do.
extern Emitter hot, cold;

// Calls Bochs's own handler for one instruction of the block that is being written, and goes on after the call.
// The program's registers must all be in their places.
void emit_reference_call(Emitter &to, const Instruction &one);
