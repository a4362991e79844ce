// The one place that knows how the host's instructions are encoded.
#pragma once

#include "engine/emitter.h"

namespace vector {

constexpr int NONE = -1;
constexpr int XMM = 16, YMM = 32, ZMM = 64;

// What the r/m field of an instruction names.
struct Place {
    enum Kind : u8 {
        REGISTER,  // `base` is its number.
        MEMORY,
        THREAD,    // An offset from GS.
        RELATIVE,  // An address within reach of the code.
    };

    Kind kind = REGISTER;
    int base = NONE, index = NONE, scale = 0;
    long offset = 0;

    static Place of_register(int number) { return {.kind = REGISTER, .base = number}; }
    static Place in_thread(long offset, int index = NONE) { return {.kind = THREAD, .index = index, .offset = offset}; }
    static Place sum(int base, int index) { return {.kind = MEMORY, .base = base, .index = index}; }
    // The engine lies below 2 GiB, so its tables have absolute addresses.
    static Place in_table(const void *table, int index = NONE, int element = 1)
    {
        return {.kind = MEMORY, .index = index, .scale = __builtin_ctz(element), .offset = (long)table};
    }
    Place operator+(long more) const { return {kind, base, index, scale, offset + more}; }
};

enum Map : u8 { ONE_BYTE, M0F, M0F38, M0F3A, MAP5 = 5, MAP6 };
enum Prefix : u8 { NO_PREFIX, P66, PF3, PF2 };

// An instruction with a VEX prefix.
struct Op {
    Map map;
    Prefix prefix;
    u8 opcode;
    bool w = false;
    // XMM or YMM, or 0 for the width of the program's instruction.
    u8 width = 0;
    // What the reg field holds where it is part of the opcode. The destination is then in vvvv.
    int extension = NONE;
    bool writes_rm = false;

    constexpr Op at(int bytes) const { return {map, prefix, opcode, w, u8(bytes), extension, writes_rm}; }
};

// An instruction on general registers, with no VEX prefix.
struct GeneralOp {
    Map map;
    u8 opcode;
    int size;
};

enum Condition : u8 { IF_ZERO = 4, IF_NOT_ZERO = 5 };

// Where instructions are written, and the width of those that have none of their own.
extern Emitter *out;
extern int default_width;

void encode(Op op, int reg, int vvvv, Place rm, int immediate = NONE);
void encode(GeneralOp op, int reg, Place rm);
void load_constant(int reg, u64 value);
// The size is 1 or 8.
void store_constant(Place to, int value, int size);
void branch(Condition condition, const u8 *target);
// Returns the end of the branch, for `end_branch`, which makes it lead to the next instruction.
u8 *branch_ahead(Condition condition);
void end_branch(u8 *branch_end);
// Sets the flags by some bits of the low byte of a general register.
void test_bits(int reg, u8 bits);
// Jumps if a general register other than RCX is zero, or is not. It keeps the flags.
void jump_if(Condition condition, int reg, const u8 *target);
void zero_upper_lanes_if_rcx_is_zero();
// These move the status flags to the thread's state and back, without the stack.
void save_flags();
void restore_flags();

}  // namespace vector
