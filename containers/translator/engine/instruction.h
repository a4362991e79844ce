// One decoded instruction of the program, and how it is to be run.
#pragma once

#include "common/base.h"

// How an instruction passes control on. Any but `next` ends its block.
enum class Flow : u8 { next, jump, branch, loop, call, indirect_jump, indirect_call, ret, system_call, breakpoint };

constexpr u32 VECTOR_STATE = BX_PREPARE_SSE | BX_PREPARE_AVX | BX_PREPARE_OPMASK | BX_PREPARE_EVEX | BX_PREPARE_AMX;

struct Instruction {
    enum How : u8 {
        NATIVE,       // It is copied.
        INLINED,      // vector/ writes host instructions that do the same.
        EMULATED,     // A handler is called.
        ILLEGAL,      // The chip refuses it.
        UNSUPPORTED,  // The chip would run it, and the translator cannot.
    };

    bxInstruction_c bx;
    // `opcode` follows the legacy and REX prefixes, so it points at a VEX or EVEX prefix where there is one.
    const u8 *start, *opcode, *end;
    How how;
    Flow flow;
    // Whether the status flags, as they are before this instruction, will be overwritten before anything reads them.
    bool are_flags_dead;
    // Whether it runs on Bochs's handler, for want of a fast path.
    bool is_slow;
    // Whether it goes on after 15 bytes, which no instruction may.
    bool is_too_long;

    u32 id() const { return bx.getIaOpcode(); }
    u32 counted_id() const;
    const char *mnemonic() const;
    // The BX_PREPARE_ bits, which tell the registers that it uses.
    u32 prepare_flags() const { return BxOpcodesTable[id()].opflags; }

    bool is_vex() const { return *opcode == VEX_2_BYTES || *opcode == VEX_3_BYTES; }
    bool is_evex() const { return *opcode == EVEX; }
    bool is_rip_relative() const { return !bx.modC0() && bx.sibBase() == BX_64BIT_REG_RIP; }
    u64 rip_target() const { return (u64)end + bx.displ32s(); }
    // Whether it is LZCNT or TZCNT on a chip that lacks them, and so takes them for BSR and BSF.
    bool is_taken_for_bit_scan() const;
    // It errs towards true.
    bool may_store() const;
    // The REX prefix, or 0.
    u8 rex() const;
    // This is meaningful only for an instruction that has a ModRM byte.
    const u8 *modrm() const;

    static constexpr u8 VEX_2_BYTES = 0xc5, VEX_3_BYTES = 0xc4, EVEX = 0x62;
};

// Decodes from at most `room` bytes. Returns false if the instruction needs more.
bool decode(Instruction &one, u64 pc, u64 room);
// Sets `how`, and the handler of an emulated instruction. Code of the vDSO is the host's, and is legal on any chip.
void classify(Instruction &one, bool is_vdso);
void mark_dead_flags(Instruction *all, int count);
