// Conversions between FP16 and integers or doubles. All go through floats, and round only once.
#include "vector/sets/halves.h"

namespace vector {
namespace {

// Integers beyond this overflow a half, whatever their low bits, and those within it are exact as floats.
constexpr u64 LARGE = 1 << 20;

Value input(Step &s, int half) { return s.float_input(s.source(half), half, s.source_element); }

Value to_halves(Value floats) { return apply(FLOATS_TO_HALVES, std::move(floats), ROUND_AS_MXCSR); }

// Writes the halves that `make` gives for each half of a source of dwords or qwords.
void write_narrowed(Step &s, auto make)
{
    s.resize_elements();
    Halves parts = s.each(make);
    if (s.source_element == 8 && s.halves() == 2)
        return s.write({apply(INTERLEAVE_LOW[8].at(XMM), std::move(parts[0]), std::move(parts[1]))});
    s.write({s.joined(std::move(parts))});
}

template <bool IS_SIGNED> void words_to_halves(Step &s)
{
    s.write(s.each([&](int half) {
        Value words = input(s, half);
        return rounded_lanes(s, [&](int lane) {
            return apply(DWORDS_TO_FLOATS, apply(IS_SIGNED ? SIGNED_WORDS_TO_DWORDS : WORDS_TO_DWORDS,
                                                 part(words, XMM * lane)));
        });
    }));
}

template <bool IS_SIGNED> void integers_to_halves(Step &s)
{
    int size = s.source_element;
    write_narrowed(s, [&](int half) {
        Value value = extreme(size, IS_SIGNED, false, input(s, half), splat(size, LARGE));
        if (IS_SIGNED)
            value = extreme(size, true, true, std::move(value), splat(size, -LARGE));
        if (size == 8)
            value = low_dwords(std::move(value));
        return to_halves(apply(DWORDS_TO_FLOATS, std::move(value)));
    });
}

void doubles_to_halves(Step &s)
{
    FloatFormat format(8);
    write_narrowed(s, [&](int half) {
        Value value = in_register(input(s, half));
        s.use_reference_if(is_outside_unless_zero(8, format.magnitude(value), format.power_of_two(-100),
                                                  format.power_of_two(100)));
        int dropped = format.fraction_bits - FloatFormat(4).fraction_bits;
        return to_halves(apply(DOUBLES_TO_FLOATS, rounded_to_odd(std::move(value), dropped)));
    });
}

// The floats of the source's elements that belong to a half of the result. The rest are zero.
Value widened(Step &s, int half)
{
    int bytes = default_width * 2 / s.element;
    Value halves = s.narrow_float_source(half) & pattern(1, [=](int i) { return i < bytes ? 0xff : 0; });
    return apply(HALVES_TO_FLOATS, ordinary_halves(s, std::move(halves)));
}

void halves_to_floats(Step &s)
{
    s.resize_elements();
    s.write(s.each([&](int half) {
        return s.element == 4 ? widened(s, half) : apply(FLOATS_TO_DOUBLES, widened(s, half));
    }));
}

// A number that does not fit is left to Bochs. Large halves are whole, so rounding cannot take one out of range.
template <bool IS_SIGNED> Value to_dwords(Step &s, Value floats)
{
    FloatFormat format(4);
    u64 limit = format.power_of_two(IS_SIGNED && s.element == 2 ? 15 : 16);
    s.use_reference_if(is_outside(4, IS_SIGNED ? format.magnitude(floats) : floats, 0, limit - 1));
    // Bochs gives some of the forms that truncate the mnemonic of those that round, so only the encoding tells.
    bool truncates = s.op.opcode % 2 == 0 || (s.op.opcode == TRUNCATE_FLOATS.opcode && s.op.prefix == PF3);
    return apply(truncates ? TRUNCATE_FLOATS : FLOATS_TO_DWORDS, std::move(floats));
}

template <bool IS_SIGNED> void halves_to_integers(Step &s)
{
    s.resize_elements();
    s.write(s.each([&](int half) {
        Value dwords = to_dwords<IS_SIGNED>(s, widened(s, half));
        return s.element == 4 ? std::move(dwords) : apply(SIGNED_DWORDS_TO_QWORDS, std::move(dwords));
    }));
}

template <bool IS_SIGNED> void halves_to_words(Step &s)
{
    s.write(s.each([&](int half) {
        Value halves = half_input(s, s.source(half), half);
        int width = std::exchange(default_width, YMM);
        Value low = to_dwords<IS_SIGNED>(s, as_floats(halves, 0));
        Value high = s.length == XMM ? low : to_dwords<IS_SIGNED>(s, as_floats(halves, 1));
        Value words = apply(IS_SIGNED ? PACK_SIGNED_DWORDS : PACK_UNSIGNED_DWORDS, std::move(low), std::move(high));
        default_width = width;
        return apply(PERMUTE_QWORDS, std::move(words), UNZIP_QWORDS);
    }));
}

constexpr Row ROWS[] = {
    {"vcvtw2ph", words_to_halves<true>, 2},
    {"vcvtuw2ph", words_to_halves<false>, 2},
    {"vcvtdq2ph", integers_to_halves<true>, 2, 4},
    {"vcvtudq2ph", integers_to_halves<false>, 2, 4},
    {"vcvtqq2ph", integers_to_halves<true>, 2, 8},
    {"vcvtuqq2ph", integers_to_halves<false>, 2, 8},
    {"vcvtsi2sh", on_general<integers_to_halves<true>, true>, 2, 8},
    {"vcvtusi2sh", on_general<integers_to_halves<false>, false>, 2, 8},
    {"vcvtsd2sh", on_lowest<doubles_to_halves>, 2, 8},
    {"vcvtsh2ss", on_lowest<halves_to_floats>, 4, 2},
    {"vcvtsh2sd", on_lowest<halves_to_floats>, 8, 2},
    {"vcvtpd2ph", doubles_to_halves, 2, 8},
    {"vcvtph2psx", halves_to_floats, 4, 2},
    {"vcvtph2pd", halves_to_floats, 8, 2},
    {"vcvtph2w vcvttph2w", halves_to_words<true>, 2, 2},
    {"vcvtph2uw vcvttph2uw", halves_to_words<false>, 2, 2},
    {"vcvtph2dq vcvttph2dq", halves_to_integers<true>, 4, 2},
    {"vcvtph2udq vcvttph2udq", halves_to_integers<false>, 4, 2},
    {"vcvtph2qq vcvttph2qq", halves_to_integers<true>, 8, 2},
    {"vcvtph2uqq vcvttph2uqq", halves_to_integers<false>, 8, 2},
};

}  // namespace

constexpr Rows HALF_CONVERSIONS = ROWS;

}  // namespace vector
