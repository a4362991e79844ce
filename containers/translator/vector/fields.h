// The fields of one vector instruction of the program.
#pragma once

#include "vector/code/encoder.h"

namespace vector {

struct Fields {
    explicit Fields(const Instruction &one);

    // Its own encoding, which for many instructions is also that of the host's narrower form.
    Op op;
    // Register numbers. `rm` is NONE for a memory operand.
    int reg, vvvv, rm;
    int length;
    int immediate = NONE;
    // The number of the mask register, or 0 if it has none.
    int mask = 0;
    bool is_zeroing = false, broadcasts = false;
    // The rounding mode of {er}, which is also set, but means nothing, for {sae}. Otherwise it is NONE.
    int rounding = NONE;
    bool writes_rm;
    // An SSE instruction, whose destination is its first source too, and keeps its upper bits.
    bool is_legacy = false;
    bool are_flags_dead = false;

    Place address;
    // The operand is RIP-relative, and out of the reach of the translation. Its address is `address.offset`.
    bool is_far = false;

    bool is_memory() const { return rm == NONE; }
    // A bit for each general register that it may use.
    u16 named_generals() const;

private:
    void read_legacy_prefixes(const Instruction &one);
    void read_vex_prefix(const Instruction &one);
};

// Inline code handles only flat 64-bit addresses.
bool has_plain_operands(const Instruction &one);

}  // namespace vector
