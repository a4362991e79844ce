// VNNI and its later forms, and the dot product of BF16 pairs.
#include "vector/rows.h"

namespace vector {
namespace {

enum Sign : bool { UNSIGNED, SIGNED };
enum Overflow : bool { WRAPS, SATURATES };

Value even_bytes(Sign sign, Value bytes)
{
    if (sign == UNSIGNED)
        return std::move(bytes) & splat(2, 0xff);
    return apply(SHIFT_SIGNED[2], apply(SHIFT_LEFT[2], std::move(bytes), 8), 8);
}

Value odd_bytes(Sign sign, Value bytes)
{
    return apply(sign == SIGNED ? SHIFT_SIGNED[2] : SHIFT_RIGHT[2], std::move(bytes), 8);
}

// A signed sum has overflowed where its sign differs from that of both terms.
Value add_saturating(Sign sign, Value term, Value other)
{
    if (sign == UNSIGNED)
        return apply(ADD[4], apply(MIN_UNSIGNED[4], ~term, std::move(other)), term);
    Value sum = apply(ADD[4], term, other);
    Value has_overflowed = sum ^ std::move(other);
    has_overflowed = std::move(has_overflowed) & (sum ^ term);
    Value limit = apply(SHIFT_SIGNED[4], std::move(term), 31) ^ splat(4, 0x7fffffff);
    return blend(std::move(has_overflowed), std::move(limit), std::move(sum), 4);
}

// The host's own product of bytes saturates at 16 bits, so they are widened to words first.
template <Sign FIRST, Sign SECOND, Overflow OVERFLOW> void multiply_bytes(Step &s)
{
    s.write(s.each([&](int half) {
        Value second = in_register(s.source(half)), first = in_register(s.first(half));
        Value even = even_bytes(FIRST, first);
        even = apply(MULTIPLY_ADD_WORDS, std::move(even), even_bytes(SECOND, second));
        first = odd_bytes(FIRST, std::move(first));
        Value odd = apply(MULTIPLY_ADD_WORDS, std::move(first), odd_bytes(SECOND, std::move(second)));
        Value products = apply(ADD[4], std::move(even), std::move(odd));
        if (OVERFLOW == SATURATES)
            return add_saturating(Sign(FIRST || SECOND), std::move(products), s.old(half));
        return apply(ADD[4], std::move(products), s.old(half));
    }));
}

template <Overflow OVERFLOW> void multiply_words(Step &s)
{
    s.write(s.each([&](int half) {
        Value products = apply(MULTIPLY_ADD_WORDS, s.first(half), s.source(half));
        if (OVERFLOW == WRAPS)
            return apply(ADD[4], std::move(products), s.old(half));
        // Two products of -32768 with itself are the one pair whose sum does not fit.
        s.use_reference_if(apply(EQUAL[4], products, splat(4, sign_bit(4))));
        return add_saturating(SIGNED, std::move(products), s.old(half));
    }));
}

// The host takes words as signed. An unsigned one with its top bit set is 65536 more, which adds the other factor.
template <Sign FIRST, Sign SECOND> void multiply_unsigned_words(Step &s)
{
    s.write(s.each([&](int half) {
        Value second = in_register(s.source(half)), first = in_register(s.first(half));
        auto missing_for = [](Sign sign, Value word, Value factor) {
            return sign == SIGNED ? zero() : apply(SHIFT_SIGNED[2], std::move(word), 15) & std::move(factor);
        };
        Value missing = apply(ADD[2], missing_for(FIRST, first, second), missing_for(SECOND, second, first));
        missing = apply(SHIFT_LEFT[4], apply(MULTIPLY_ADD_WORDS, std::move(missing), splat(2, 1)), 16);
        return apply(ADD[4], apply(ADD[4], std::move(missing), apply(MULTIPLY_ADD_WORDS, first, second)), s.old(half));
    }));
}

Value even_words(Sign sign, Value words)
{
    if (sign == UNSIGNED)
        return std::move(words) & splat(4, 0xffff);
    return apply(SHIFT_SIGNED[4], apply(SHIFT_LEFT[4], std::move(words), 16), 16);
}

Value odd_words(Sign sign, Value words)
{
    return apply(sign == SIGNED ? SHIFT_SIGNED[4] : SHIFT_RIGHT[4], std::move(words), 16);
}

// Each product fits in a dword. Two of one sign may saturate in turn, and the sum of any other two fits too.
template <Sign FIRST, Sign SECOND> void multiply_unsigned_words_saturating(Step &s)
{
    constexpr Sign SIGN = Sign(FIRST || SECOND);
    s.write(s.each([&](int half) {
        Value second = in_register(s.source(half)), first = in_register(s.first(half));
        Value even = apply(MULTIPLY_DWORDS, even_words(FIRST, first), even_words(SECOND, second));
        Value odd = apply(MULTIPLY_DWORDS, odd_words(FIRST, std::move(first)), odd_words(SECOND, std::move(second)));
        if (SIGN == SIGNED) {
            Value opposite = apply(SHIFT_SIGNED[4], even ^ odd, 31) & odd;
            even = apply(ADD[4], std::move(even), opposite);
            odd = std::move(odd) ^ std::move(opposite);
        }
        return add_saturating(SIGN, std::move(odd), add_saturating(SIGN, std::move(even), s.old(half)));
    }));
}

// It ignores the program's MXCSR, and adds the product of the odd elements first.
void multiply_bf16(Step &s)
{
    s.needs.mxcsr = Mxcsr::flushing;
    s.write(s.each([&](int half) {
        Value second = in_register(s.source(half)), first = in_register(s.first(half)), top = splat(4, 0xffff0000);
        Value sum = accumulate(ADD_PRODUCT[4], s.old(half), first & top, second & top);
        first = apply(SHIFT_LEFT[4], std::move(first), 16);
        return accumulate(ADD_PRODUCT[4], std::move(sum), std::move(first),
                          apply(SHIFT_LEFT[4], std::move(second), 16));
    }));
}

constexpr Row ROWS[] = {
    {"vpdpbusd", multiply_bytes<UNSIGNED, SIGNED, WRAPS>},
    {"vpdpbusds", multiply_bytes<UNSIGNED, SIGNED, SATURATES>},
    {"vpdpbssd", multiply_bytes<SIGNED, SIGNED, WRAPS>},
    {"vpdpbssds", multiply_bytes<SIGNED, SIGNED, SATURATES>},
    {"vpdpbsud", multiply_bytes<SIGNED, UNSIGNED, WRAPS>},
    {"vpdpbsuds", multiply_bytes<SIGNED, UNSIGNED, SATURATES>},
    {"vpdpbuud", multiply_bytes<UNSIGNED, UNSIGNED, WRAPS>},
    {"vpdpbuuds", multiply_bytes<UNSIGNED, UNSIGNED, SATURATES>},
    {"vpdpwssd", multiply_words<WRAPS>},
    {"vpdpwssds", multiply_words<SATURATES>},
    {"vpdpwsud", multiply_unsigned_words<SIGNED, UNSIGNED>},
    {"vpdpwusd", multiply_unsigned_words<UNSIGNED, SIGNED>},
    {"vpdpwuud", multiply_unsigned_words<UNSIGNED, UNSIGNED>},
    {"vpdpwsuds", multiply_unsigned_words_saturating<SIGNED, UNSIGNED>},
    {"vpdpwusds", multiply_unsigned_words_saturating<UNSIGNED, SIGNED>},
    {"vpdpwuuds", multiply_unsigned_words_saturating<UNSIGNED, UNSIGNED>},
    {"vdpbf16ps", multiply_bf16},
};

}  // namespace

constexpr Rows DOT_PRODUCTS = ROWS;

}  // namespace vector
