// Instructions that count or pick bits, and those that compare every element with every other.
#include "vector/rows.h"

namespace vector {
namespace {

// The exponent of a float tells the highest bit. The two parts convert exactly, and so raise no exception.
Value leading_zeros_of_dwords(Value value)
{
    FloatFormat format(4);
    value = in_register(std::move(value));
    Value high = apply(DWORDS_TO_FLOATS, apply(SHIFT_RIGHT[4], value, 8));
    high = apply(ADD[4], std::move(high), splat(4, 8 * format.least_normal()));
    Value low = apply(DWORDS_TO_FLOATS, std::move(value) & splat(4, 0xff));
    Value exponent = apply(SHIFT_RIGHT[4], apply(MAX_SIGNED[4], std::move(high), std::move(low)), format.fraction_bits);
    return apply(MIN_SIGNED[4], apply(SUBTRACT[4], splat(4, format.bias + 31), std::move(exponent)), splat(4, 32));
}

void count_leading_zeros(Step &s)
{
    s.write(s.each([&](int half) {
        Value counts = leading_zeros_of_dwords(s.source(half));
        if (s.element == 4)
            return counts;
        Value high = apply(SHIFT_RIGHT[8], counts, 32);
        Value low = apply(EQUAL[4], high, splat(4, 32)) & std::move(counts);
        return apply(ADD[4], std::move(high), std::move(low));
    }));
}

Value everywhere(Step &s, Place elements, int position)
{
    return apply(BROADCAST[s.element], Value(elements + position * s.element));
}

void find_conflicts(Step &s)
{
    Halves values = s.each([&](int half) { return in_register(s.source(half)); });
    Halves found = s.each([](int) { return zero(); });
    Place elements = s.stage(values);
    int in_half = YMM / s.element;
    for (int earlier = 0; earlier + 1 < s.count(); earlier++) {
        Value sought = everywhere(s, elements, earlier);
        for (int half = (earlier + 1) / in_half; half < s.halves(); half++) {
            Value bit = pattern(s.element, [=](int i) { return half * in_half + i > earlier ? 1 << earlier : 0; });
            found[half] = (apply(EQUAL[s.element], sought, values[half]) & bit) | std::move(found[half]);
        }
    }
    s.write(std::move(found));
}

// All ones in the elements of `values` that are also among `others`.
Halves shared_with(Step &s, const Halves &values, const Halves &others)
{
    Place elements = s.stage(others);
    Halves found = s.each([](int) { return zero(); });
    for (int position = 0; position < s.count(); position++) {
        Value sought = everywhere(s, elements, position);
        for (int half = 0; half < s.halves(); half++)
            found[half] = apply(EQUAL[s.element], sought, values[half]) | std::move(found[half]);
    }
    return found;
}

// The result is a pair of mask registers.
void intersect(Step &s)
{
    Halves second = s.each([&](int half) { return in_register(s.source(half)); });
    Halves first = s.each([&](int half) { return in_register(s.first(half)); });
    s.reg &= ~1;
    s.write_mask(shared_with(s, first, second));
    s.reg |= 1;
    s.write_mask(shared_with(s, second, first));
}

// Each byte of `positions` is the number of a bit. This is the byte of the same qword that holds it, or a later one.
Value byte_holding(const Value &qwords, const Value &positions, Value later)
{
    Value indices = apply(SHIFT_RIGHT[2], positions, 3);
    if (!later.is_empty())
        indices = apply(ADD[1], std::move(indices), std::move(later));
    return apply(SHUFFLE_BYTES, qwords, in_own_qword(std::move(indices) & splat(1, 7)));
}

void pick_bits(Step &s)
{
    s.write_mask(s.each([&](int half) {
        Value positions = in_register(s.source(half));
        Value bit = apply(SHUFFLE_BYTES, pattern(1, [](int i) { return 1 << i % 8; }), positions & splat(1, 7));
        return apply(EQUAL[1], byte_holding(s.first(half), positions, {}) & bit, bit);
    }));
}

// A product shifts the two bytes that hold a field, so that the field starts at bit 7 of their word.
void pick_bytes(Step &s)
{
    s.write(s.each([&](int half) {
        Value qwords = in_register(s.source(half));
        auto fields = [&](int parity) {
            Value positions = apply(SHUFFLE_BYTES, s.first(half), pattern(1, [=](int i) { return (i & 14) + parity; }));
            Value factors = pattern(1, [](int i) { return 0x80 >> i % 8; });
            factors = apply(SHUFFLE_BYTES, std::move(factors), positions & splat(1, 7)) & splat(2, 0xff);
            return apply(MULTIPLY_WORDS, byte_holding(qwords, positions, splat(2, 0x0100)), std::move(factors));
        };
        Value even = apply(SHIFT_RIGHT[2], fields(0), 7) & splat(2, 0xff);
        return std::move(even) | (apply(SHIFT_LEFT[2], fields(1), 1) & splat(2, 0xff00));
    }));
}

constexpr Row ROWS[] = {
    {"vplzcnt?", count_leading_zeros},
    {"vpconflict?", find_conflicts},
    {"vp2intersect?", intersect},
    {"vpshufbitqmb", pick_bits, 1},
    {"vpmultishiftqb", pick_bytes, 1, 8},
};

}  // namespace

constexpr Rows BITS = ROWS;

}  // namespace vector
