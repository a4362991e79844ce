// Values of up to 256 bits, with which inline code is written much as with intrinsics.
//
// Each function here writes host instructions, and returns where their result will be when they run. A result takes a
// borrowed register, which is free again when the last copy of its Value has gone.
#pragma once

#include "vector/code/host.h"

namespace vector {

class Value {
public:
    Value() = default;
    // Something that is only read: a register of the program, or memory.
    explicit Value(Place place) : where(place) {}
    Value(const Value &other);
    Value(Value &&other) : where(other.where), temporary(std::exchange(other.temporary, NONE)) {}
    Value &operator=(Value other);
    ~Value();

    static Value fresh();

    const Place &place() const { return where; }
    int reg() const { return where.base; }
    bool is_register() const { return where.kind == Place::REGISTER; }
    bool is_empty() const { return is_register() && reg() == NONE; }
    bool may_be_overwritten() const;

private:
    Place where;
    int temporary = NONE;
};

// Starts an instruction, whose values take these host registers in order.
void use_temporaries(const u8 *registers, int count);
int most_temporaries_used();

Value in_register(Value value);
// A register with the value, which nothing else refers to.
Value own_copy(Value value);
Value apply(Op op, Value only, int immediate = NONE);
Value apply(Op op, Value first, Value second, int immediate = NONE);
// For an instruction that reads its destination too.
Value accumulate(Op op, Value sum, Value first, Value second);
Value blend(Value selector, Value if_set, Value if_clear, int element = 1);
// Reads the elements at `address`, whose index is `indices`, where `mask` is set. The others are zero.
Value gather(Op op, Place address, Value indices, Value mask);

// These touch exactly `size` bytes. A load of four or more zeroes the rest.
Value load(Place from, int size);
void store(Place to, Value value, int size);

// The bytes from `offset` on, as far as the end of their 128-bit lane.
Value part(Value value, int offset);
Value join_lanes(Value low, Value high);

Value zero();
Value constant(const std::array<u8, YMM> &bytes);

// The constant whose element number `i` is `make(i)`.
Value pattern(int element, auto make)
{
    std::array<u8, YMM> bytes;
    for (int at = 0; at < YMM; at++)
        bytes[at] = (u64)make(at / element) >> at % element * 8;
    return constant(bytes);
}

Value splat(int element, u64 bits);
inline Value ones() { return splat(1, 0xff); }
inline u64 sign_bit(int element) { return 1ul << (8 * element - 1); }
inline u64 low_bits(int count) { return count < 64 ? (1ul << count) - 1 : ~0ul; }

Value operator&(Value first, Value second);
Value operator|(Value first, Value second);
Value operator^(Value first, Value second);
Value operator~(Value value);
Value and_not(Value kept, Value removed);

}  // namespace vector
