// Conversions between integers of different sizes, and between integers, floats and doubles.
#include "vector/rows.h"

namespace vector {
namespace {

void extend(Step &s)
{
    s.resize_elements();
    s.write(s.each([&](int half) { return apply(s.narrower(), s.narrow_source(half)); }));
}

enum Narrowing { TRUNCATES, SATURATES_SIGNED, SATURATES_UNSIGNED };

template <Narrowing HOW> void narrow(Step &s)
{
    s.resize_elements();
    int wide = s.source_element;
    u64 sign = sign_bit(s.element);
    s.write_rm(truncate(s, s.each([&](int half) {
        if (HOW == SATURATES_SIGNED)
            return extreme(wide, true, true, extreme(wide, true, false, s.old(half), splat(wide, sign - 1)),
                           splat(wide, -sign));
        return HOW == TRUNCATES ? s.old(half) : extreme(wide, false, false, s.old(half), splat(wide, 2 * sign - 1));
    })));
}

void widen_floats(Step &s)
{
    s.resize_elements();
    s.write(s.each([&](int half) { return apply(s.narrower(), s.narrow_float_source(half)); }));
}

void narrow_doubles(Step &s)
{
    s.resize_elements();
    s.write({s.joined(s.each([&](int half) { return apply(s.narrower(), s.float_input(s.source(half), half, 8)); }))});
}

// Both parts of each number convert exactly, so their sum is rounded once.
void unsigned_to_floats(Step &s)
{
    s.write(s.each([&](int half) {
        Value value = in_register(s.float_input(s.source(half), half, 4));
        Value low = apply(DWORDS_TO_FLOATS, value & splat(4, 0xffff));
        Value high = apply(DWORDS_TO_FLOATS, apply(SHIFT_RIGHT[4], std::move(value), 16));
        return accumulate(ADD_PRODUCT[4], std::move(low), std::move(high), splat(4, FloatFormat(4).power_of_two(16)));
    }));
}

// Each dword is put in the fraction of a large power of two, which is then subtracted. The sum is rounded once.
Value doubles_of(Value qwords, bool is_signed)
{
    FloatFormat format(8);
    constexpr int ODD_DWORDS = 0b10101010;
    u64 low_base = format.power_of_two(52), high_base = format.power_of_two(84) | (is_signed ? sign_bit(4) : 0);
    u64 low_base_in_high = 1ul << 20;
    qwords = in_register(std::move(qwords));
    Value high = apply(SHIFT_RIGHT[8], qwords, 32) ^ format.all(high_base);
    high = apply(SUBTRACT_FLOATS[8], std::move(high), format.all(high_base | low_base_in_high));
    Value sum = apply(ADD_FLOATS[8], std::move(high), apply(BLEND_DWORDS, qwords, format.all(low_base), ODD_DWORDS));
    // Zero would be -0 when MXCSR rounds down.
    return and_not(std::move(sum), apply(EQUAL[8], std::move(qwords), splat(1, 0)));
}

template <bool IS_SIGNED> void qwords_to_doubles(Step &s)
{
    s.write(s.each([&](int half) { return doubles_of(s.float_input(s.source(half), half, 8), IS_SIGNED); }));
}

void unsigned_to_doubles(Step &s)
{
    s.resize_elements();
    s.write(s.each([&](int half) { return doubles_of(apply(DWORDS_TO_QWORDS, s.narrow_source(half)), false); }));
}

// A large number first loses the bits that a double lacks, in a way that does not change its rounding to a float.
template <bool IS_SIGNED> void qwords_to_floats(Step &s)
{
    constexpr int EXCESS_BITS = 11;
    constexpr u64 LARGE = 1ul << 52;
    s.resize_elements();
    s.write({s.joined(s.each([&](int half) {
        Value value = in_register(s.float_input(s.source(half), half, 8));
        Value is_large = is_outside(8, value, IS_SIGNED ? -LARGE : 0, LARGE);
        value = blend(std::move(is_large), rounded_to_odd(value, EXCESS_BITS), value);
        return apply(DOUBLES_TO_FLOATS, doubles_of(std::move(value), IS_SIGNED));
    }))});
}

// The host converts only to signed dwords, so larger numbers are left to Bochs.
template <Op CONVERT, bool IS_SIGNED> void through_dwords(Step &s)
{
    FloatFormat format(s.source_element);
    s.resize_elements();
    bool widens = s.element > s.source_element;
    Halves values = s.each([&](int half) {
        if (widens)
            return s.narrow_float_source(half) & pattern(1, [](int i) { return i < default_width / 2 ? 0xff : 0; });
        return s.float_input(s.source(half), half, format.size);
    });
    for (int half = 0; half < s.halves(); half++)
        s.use_reference_if(is_outside(format.size, IS_SIGNED ? format.magnitude(values[half]) : values[half], 0,
                                      format.power_of_two(30)));
    Halves result = s.each([&](int half) {
        Value dwords = apply(CONVERT, std::move(values[half]));
        return s.element == 8 ? apply(SIGNED_DWORDS_TO_QWORDS, std::move(dwords)) : std::move(dwords);
    });
    s.write(s.element < s.source_element ? Halves{s.joined(std::move(result))} : std::move(result));
}

// The rows of the conversions from each size of integer to each smaller one.
#define EACH_NARROWING(name, write)                                                                            \
    {name "wb", write, 1, 2}, {name "db", write, 1, 4}, {name "dw", write, 2, 4}, {name "qb", write, 1, 8}, \
        {name "qw", write, 2, 8}, {name "qd", write, 4, 8}

constexpr Row ROWS[] = {
    {"vpmov?xbw", extend, 2, 1},
    {"vpmov?xbd", extend, 4, 1},
    {"vpmov?xbq", extend, 8, 1},
    {"vpmov?xwd", extend, 4, 2},
    {"vpmov?xwq", extend, 8, 2},
    {"vpmov?xdq", extend, 8, 4},
    EACH_NARROWING("vpmov", narrow<TRUNCATES>),
    EACH_NARROWING("vpmovs", narrow<SATURATES_SIGNED>),
    EACH_NARROWING("vpmovus", narrow<SATURATES_UNSIGNED>),
    {"vcvtps2pd vcvtdq2pd", widen_floats, 8, 4},
    {"vcvtph2ps", widen_floats, 4, 2},
    {"vcvtpd2ps vcvtpd2dq vcvttpd2dq", narrow_doubles, 4, 8},
    {"vcvtudq2ps", unsigned_to_floats},
    {"vcvtqq2pd", qwords_to_doubles<true>},
    {"vcvtuqq2pd", qwords_to_doubles<false>},
    {"vcvtusi2ss", on_general<qwords_to_floats<false>, false>, 4, 8},
    {"vcvtusi2sd", on_general<qwords_to_doubles<false>, false>, 8},
    {"vcvtudq2pd", unsigned_to_doubles, 8, 4},
    {"vcvtqq2ps", qwords_to_floats<true>, 4, 8},
    {"vcvtuqq2ps", qwords_to_floats<false>, 4, 8},
    {"vcvtps2qq", through_dwords<FLOATS_TO_DWORDS, true>, 8, 4},
    {"vcvttps2qq", through_dwords<TRUNCATE_FLOATS, true>, 8, 4},
    {"vcvtps2uqq", through_dwords<FLOATS_TO_DWORDS, false>, 8, 4},
    {"vcvttps2uqq", through_dwords<TRUNCATE_FLOATS, false>, 8, 4},
    {"vcvtpd2udq", through_dwords<DOUBLES_TO_DWORDS, false>, 4, 8},
    {"vcvttpd2udq", through_dwords<TRUNCATE_DOUBLES, false>, 4, 8},
    {"vcvtps2udq", through_dwords<FLOATS_TO_DWORDS, false>},
    {"vcvttps2udq", through_dwords<TRUNCATE_FLOATS, false>},
    {"vcvtpd2qq", through_dwords<DOUBLES_TO_DWORDS, true>},
    {"vcvttpd2qq", through_dwords<TRUNCATE_DOUBLES, true>},
    {"vcvtpd2uqq", through_dwords<DOUBLES_TO_DWORDS, false>},
    {"vcvttpd2uqq", through_dwords<TRUNCATE_DOUBLES, false>},
};

}  // namespace

// Each lane moves its bytes to where they belong in a lane of the result, and the lanes are then combined.
Halves truncate(Step &s, Halves wide)
{
    constexpr int ZEROED = 0x80;
    int from_each_lane = XMM * s.element / s.source_element;
    Halves narrow = s.each([&](int half) {
        Value moved = apply(SHUFFLE_BYTES, std::move(wide[half]), pattern(1, [&](int i) {
            int at = i % XMM - (2 * half + i / XMM) * from_each_lane % XMM;
            return at < 0 || at >= from_each_lane ? ZEROED : at / s.element * s.source_element + at % s.element;
        }));
        return s.length == XMM ? moved : part(moved, XMM) | moved;
    });
    if (s.halves() == 2 && s.size <= XMM)
        return {std::move(narrow[0]) | std::move(narrow[1])};
    return {s.joined(std::move(narrow))};
}

constexpr Rows CONVERSIONS = ROWS;

}  // namespace vector
