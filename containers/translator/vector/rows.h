// The tables that say which function writes the inline code of an instruction. Each file in sets/ has one.
#pragma once

#include "vector/step.h"

#include <span>

namespace vector {

struct Row {
    // Bochs's mnemonics, with spaces between them. A question mark stands for any character.
    const char *mnemonics;
    void (*write)(Step &);
    // The size of the elements of the result, each of which has a bit in the mask. By default it is 4, or 8 with W.
    int element = 0;
    // That of the r/m source, where it is another.
    int source = 0;
};

using Rows = std::span<const Row>;
extern const Rows MOVES, MASKS, INTEGERS, SHIFTS, DOT_PRODUCTS, PERMUTES, COMPRESSIONS, FLOATS, FLOAT_PARTS,
    CONVERSIONS, SMALL_FLOATS, SCALARS;

// Returns null for an instruction that has no row.
const Row *row_of(const Instruction &one);

// What several tables share. These run the host's own form of the instruction on each half.
void unary(Step &s);
void binary(Step &s);
// Makes the step one of 128 bits, whatever its length field says. It is refused, and this is false, if it has a mask.
bool start_scalar(Step &s);
// A load, a store or a move between registers, with any mask.
void copy(Step &s);

// The fields of a binary floating-point number of 4 or 8 bytes.
struct FloatFormat {
    int size, fraction_bits, bias;

    explicit FloatFormat(int size) : size(size), fraction_bits(size == 4 ? 23 : 52), bias(size == 4 ? 127 : 1023) {}

    u64 power_of_two(int exponent) const { return (u64)(bias + exponent) << fraction_bits; }
    u64 infinity() const { return power_of_two(bias + 1); }
    u64 least_normal() const { return 1ul << fraction_bits; }
    Value all(u64 bits) const { return splat(size, bits); }
    Value magnitude(Value value) const { return std::move(value) & all(sign_bit(size) - 1); }
};

// All ones where an element, as a signed integer, is less than `lowest` or greater than `highest`.
Value is_outside(int element, Value value, u64 lowest, u64 highest);
// The smaller or the greater of each pair of elements.
Value extreme(int element, bool is_signed, bool is_maximum, Value first, Value second);
// Keeps the low `element` bytes of each `source_element` of a step's halves, side by side.
Halves truncate(Step &s, Halves wide);
// Turns each index of a word or a qword into the indices of its two halves.
Value indices_of_halves(int element, Value indices);
// Picks dwords from a table of 1, 2 or 4 halves.
Value look_up_dwords(const Value &indices, std::span<const Value> table);

}  // namespace vector
