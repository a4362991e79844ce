// Shifts and rotations. Those by an immediate have their destination in vvvv.
#include "vector/rows.h"

namespace vector {
namespace {

// Applies `shift` to each half of the operand, for a shift by an immediate or by the low qword of the r/m operand.
void shift_all(Step &s, auto shift)
{
    if (s.immediate != NONE)
        return s.write(s.vvvv, s.each([&](int half) { return shift(s.source(half)); }));
    s.source_size = XMM;
    s.write(s.each([&](int half) { return shift(s.first(half)); }));
}

void shift_as_host(Step &s)
{
    Op op = s.narrower();
    if (s.immediate != NONE)
        op.extension = s.reg % 8;
    shift_all(s, [&](Value value) {
        return s.immediate == NONE ? apply(op, std::move(value), s.source(0))
                                   : apply(op, std::move(value), s.immediate);
    });
}

// The host has no arithmetic shift of qwords, so a negative number is inverted before and after a logical one.
Value keeping_sign(Value value, auto shift)
{
    Value signs = apply(GREATER[8], zero(), value);
    return shift(signs ^ std::move(value)) ^ signs;
}

void shift_signed_qwords(Step &s)
{
    auto logical = [&](Value value) {
        return s.immediate == NONE ? apply(SHIFT_QWORDS_RIGHT_BY_REGISTER, std::move(value), s.source(0))
                                   : apply(SHIFT_RIGHT[8], std::move(value), s.immediate);
    };
    shift_all(s, [&](Value value) { return keeping_sign(std::move(value), logical); });
}

void shift_each(Step &s)
{
    s.write(s.each([&](int half) { return apply(s.op, s.first(half), s.source(half)); }));
}

void shift_each_signed_qword(Step &s)
{
    s.write(s.each([&](int half) {
        return keeping_sign(s.first(half),
                            [&](Value value) { return apply(SHIFT_EACH_RIGHT[8], std::move(value), s.source(half)); });
    }));
}

// Each word is shifted as part of a dword: at its top for a right shift, and at its bottom for a left shift.
template <Op SHIFT, bool IS_LEFT> void shift_each_word(Step &s)
{
    constexpr int ODD_WORDS = 0b10101010;
    s.write(s.each([&](int half) {
        Value counts = s.source(half), words = s.first(half);
        Value odd = apply(SHIFT, words & splat(4, 0xffff0000), apply(SHIFT_RIGHT[4], counts, 16));
        Value even = apply(SHIFT, IS_LEFT ? words : apply(SHIFT_LEFT[4], words, 16), counts & splat(4, 0xffff));
        if (!IS_LEFT)
            even = apply(SHIFT_RIGHT[4], std::move(even), 16);
        return apply(BLEND_WORDS, std::move(even), std::move(odd), ODD_WORDS);
    }));
}

// The top `element` bytes of `high:low`, shifted left. The count is at most the element's size in bits.
Value funnel(int element, Value high, Value low, int count)
{
    Value shifted = apply(SHIFT_LEFT[element], std::move(high), count);
    return std::move(shifted) | apply(SHIFT_RIGHT[element], std::move(low), 8 * element - count);
}

template <bool IS_LEFT> int leftward_count(Step &s)
{
    int bits = 8 * s.element;
    return IS_LEFT ? s.immediate % bits : bits - s.immediate % bits;
}

template <bool IS_LEFT> void rotate(Step &s)
{
    shift_all(s, [&](Value value) {
        value = in_register(std::move(value));
        return funnel(s.element, value, value, leftward_count<IS_LEFT>(s));
    });
}

template <bool IS_LEFT> void shift_pair(Step &s)
{
    s.write(s.each([&](int half) {
        Value second = s.source(half), first = s.first(half);
        return funnel(s.element, IS_LEFT ? first : second, IS_LEFT ? second : first, leftward_count<IS_LEFT>(s));
    }));
}

template <bool IS_LEFT> void rotate_each(Step &s)
{
    int bits = 8 * s.element;
    s.write(s.each([&](int half) {
        Value counts = s.source(half) & splat(s.element, bits - 1), value = in_register(s.first(half));
        Value rest = apply(SUBTRACT[s.element], splat(s.element, bits), counts);
        Value left = apply(SHIFT_EACH_LEFT[s.element], value, IS_LEFT ? counts : rest);
        return std::move(left) | apply(SHIFT_EACH_RIGHT[s.element], value, IS_LEFT ? rest : counts);
    }));
}

// The destination is shifted, and the first source gives the bits that come in.
template <bool IS_LEFT> void shift_each_pair(Step &s)
{
    int size = s.element, bits = 8 * size;
    s.write(s.each([&](int half) {
        Value counts = s.source(half) & splat(size, bits - 1);
        Value high = IS_LEFT ? s.old(half) : s.first(half), low = IS_LEFT ? s.first(half) : s.old(half);
        Value rest = apply(SUBTRACT[size], splat(size, bits), counts);
        if (!IS_LEFT)
            std::swap(counts, rest);
        if (size > 2)
            return apply(SHIFT_EACH_LEFT[size], high, counts) | apply(SHIFT_EACH_RIGHT[size], low, rest);
        auto shifted = [&](Op interleave) {
            Value pairs = apply(interleave, low, high);
            pairs = apply(SHIFT_EACH_LEFT[4], std::move(pairs), apply(interleave, counts, splat(1, 0)));
            return apply(SHIFT_RIGHT[4], std::move(pairs), 16);
        };
        return apply(PACK_UNSIGNED_DWORDS, shifted(INTERLEAVE_LOW[2]), shifted(INTERLEAVE_HIGH[2]));
    }));
}

constexpr Row ROWS[] = {
    {"vpsllw vpsrlw vpsraw", shift_as_host, 2},
    {"vpslld vpsrld vpsrad vpsllq vpsrlq vpslldq vpsrldq", shift_as_host},
    {"vpsraq", shift_signed_qwords},
    {"vpsllvd vpsrlvd vpsravd vpsllvq vpsrlvq", shift_each},
    {"vpsravq", shift_each_signed_qword},
    {"vpsllvw", shift_each_word<SHIFT_EACH_LEFT[4], true>, 2},
    {"vpsrlvw", shift_each_word<SHIFT_EACH_RIGHT[4], false>, 2},
    {"vpsravw", shift_each_word<SHIFT_EACH_SIGNED_DWORD, false>, 2},
    {"vprold vprolq", rotate<true>},
    {"vprord vprorq", rotate<false>},
    {"vprolv?", rotate_each<true>},
    {"vprorv?", rotate_each<false>},
    {"vpshldw", shift_pair<true>, 2},
    {"vpshrdw", shift_pair<false>, 2},
    {"vpshldd vpshldq", shift_pair<true>},
    {"vpshrdd vpshrdq", shift_pair<false>},
    {"vpshldvw", shift_each_pair<true>, 2},
    {"vpshrdvw", shift_each_pair<false>, 2},
    {"vpshldvd vpshldvq", shift_each_pair<true>},
    {"vpshrdvd vpshrdvq", shift_each_pair<false>},
};

}  // namespace

constexpr Rows SHIFTS = ROWS;

}  // namespace vector
