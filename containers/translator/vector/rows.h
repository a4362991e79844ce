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
    CONVERSIONS, SMALL_FLOATS, HALF_PRODUCTS, HALF_CONVERSIONS, SCALARS, GALOIS, BITS;

// Returns null for an instruction that has no row.
const Row *row_of(const Instruction &one);

// What several tables share. These run the host's own form of the instruction on each half.
void unary(Step &s);
void binary(Step &s);
// The scalar form of an instruction, whose other elements come from its first source.
template <void (*WRITE)(Step &)> void on_lowest(Step &s)
{
    s.use_only_lowest(s.vvvv);
    WRITE(s);
}
// The scalar conversion of a general register or memory, by a function that converts qwords.
template <void (*WRITE)(Step &), bool IS_SIGNED> void on_general(Step &s)
{
    int general = s.scratch();
    GeneralOp extend = s.op.w ? LOAD_GENERAL[8] : IS_SIGNED ? LOAD_SIGNED_DWORD : LOAD_GENERAL[4];
    s.use_only_lowest(s.vvvv);
    encode(extend, general, s.is_memory() ? s.memory() : Place::of_register(s.rm % 16));
    s.replace_source(apply(FROM_GENERAL, Value(Place::of_register(general))));
    WRITE(s);
}
// The rows of an instruction that has packed and scalar forms for floats, doubles and FP16.
#define EACH_FLOAT_FORM(name, write)                                                           \
    {name "ps " name "pd", write}, {name "ss " name "sd", on_lowest<write>}, {name "ph", write, 2}, \
        {name "sh", on_lowest<write>, 2}
// A load, a store or a move between registers, with any mask.
void copy(Step &s);

// The fields of a binary floating-point number of 2, 4 or 8 bytes.
struct FloatFormat {
    int size, fraction_bits, bias;

    explicit FloatFormat(int size)
        : size(size), fraction_bits(BySize<int>{0, 10, 23, 52}[size]), bias(BySize<int>{0, 15, 127, 1023}[size])
    {
    }

    u64 power_of_two(int exponent) const { return (u64)(bias + exponent) << fraction_bits; }
    u64 infinity() const { return power_of_two(bias + 1); }
    u64 least_normal() const { return 1ul << fraction_bits; }
    Value all(u64 bits) const { return splat(size, bits); }
    Value magnitude(Value value) const { return std::move(value) & all(sign_bit(size) - 1); }
};

// All ones where an element, as a signed integer, is less than `lowest` or greater than `highest`.
Value is_outside(int element, Value value, u64 lowest, u64 highest);
// The next two are for values that are not negative.
Value is_denormal(int element, Value magnitude, u64 least_normal);
Value is_outside_unless_zero(int element, Value value, u64 lowest, u64 highest);
// Clears the low bits of each qword, and sets the next if any was set. A later rounding then rounds as if from the start.
Value rounded_to_odd(Value qwords, int dropped_bits);
// The low dword of each qword, side by side in the lower lane.
Value low_dwords(Value qwords);
// Turns the numbers of bytes within their own qword into indices within the lane.
inline Value in_own_qword(Value indices) { return std::move(indices) | pattern(1, [](int i) { return i & 8; }); }
// The smaller or the greater of each pair of elements.
Value extreme(int element, bool is_signed, bool is_maximum, Value first, Value second);
// Keeps the low `element` bytes of each `source_element` of a step's halves, side by side.
Halves truncate(Step &s, Halves wide);
// Turns each index of a word or a qword into the indices of its two halves.
Value indices_of_halves(int element, Value indices);
// Picks dwords from a table of 1, 2 or 4 halves.
Value look_up_dwords(const Value &indices, std::span<const Value> table);

}  // namespace vector
