// FP16 and BF16. The host computes in floats, which have enough bits for one operation to be rounded correctly.
#include "vector/sets/halves.h"

namespace vector {
namespace {

constexpr u64 HALF_INFINITY = 0x7c00, HALF_ONE = 0x3c00, LEAST_NORMAL_HALF = 0x400;

// The same instruction on eight floats.
Op for_floats(Step &s) { return Op{M0F, NO_PREFIX, s.op.opcode}.at(YMM); }

void arithmetic(Step &s)
{
    constexpr u8 DIVIDE = 0x5e;
    s.write(s.each([&](int half) {
        Value second = half_input(s, s.source(half), half), first = half_input(s, s.first(half), half);
        if (s.op.opcode == DIVIDE && s.mask)
            second = blend(s.live(half), std::move(second), splat(2, HALF_ONE));
        return rounded_lanes(
            s, [&](int lane) { return apply(for_floats(s), as_floats(first, lane), as_floats(second, lane)); });
    }));
}

void square_root(Step &s)
{
    s.write(s.each([&](int half) {
        Value value = half_input(s, s.source(half), half);
        return rounded_lanes(s, [&](int lane) { return apply(for_floats(s), as_floats(value, lane)); });
    }));
}

void compare(Step &s)
{
    constexpr int PREDICATES = 32;
    Op op = for_floats(s);
    s.write_mask(s.each([&](int half) {
        Value second = half_input(s, s.source(half), half), first = half_input(s, s.first(half), half);
        auto holds = [&](int lane) {
            return apply(op, as_floats(first, lane), as_floats(second, lane), s.immediate % PREDICATES);
        };
        Value low = holds(0);
        Value words = apply(PACK_SIGNED_DWORDS.at(YMM), low, s.length == XMM ? low : holds(1));
        return apply(PERMUTE_QWORDS, std::move(words), UNZIP_QWORDS);
    }));
}

void compare_to_flags(Step &s)
{
    s.source_size = 2;
    s.start_scalar();
    Value second = lowest_as_float(s, s.source(0)), first = lowest_as_float(s, s.old(0));
    encode(Op{M0F, NO_PREFIX, s.op.opcode}, first.reg(), NONE, second.place());
}

// The older form, which has an immediate and may store its result.
void floats_to_halves(Step &s)
{
    s.resize_elements();
    s.keep_programs_rounding();
    s.write_rm({s.joined(
        s.each([&](int half) { return apply(FLOATS_TO_HALVES, s.float_input(s.old(half), half, 4), s.immediate); }))});
}

void source_to_halves(Step &s)
{
    s.resize_elements();
    s.write({s.joined(s.each(
        [&](int half) { return apply(FLOATS_TO_HALVES, s.float_input(s.source(half), half, 4), ROUND_AS_MXCSR); }))});
}

// Rounds to the nearest even BF16, in the low word of each dword. Denormals become zero, and NaNs quiet.
Value rounded_to_bf16(Value value)
{
    FloatFormat format(4);
    value = in_register(std::move(value));
    Value magnitude = format.magnitude(value), is_odd = apply(SHIFT_RIGHT[4], value, 16) & splat(4, 1);
    Value rounded = apply(ADD[4], apply(ADD[4], std::move(is_odd), splat(4, 0x7fff)), value);
    Value is_nan = apply(GREATER[4], magnitude, format.all(format.infinity()));
    rounded =
        blend(std::move(is_nan), std::move(value) | format.all(format.least_normal() >> 1), std::move(rounded), 4);
    Value kept =
        apply(GREATER[4], std::move(magnitude), format.all(format.least_normal() - 1)) | format.all(sign_bit(4));
    return apply(SHIFT_RIGHT[4], std::move(rounded) & std::move(kept), 16);
}

void floats_to_bf16(Step &s)
{
    s.resize_elements();
    s.write(truncate(s, s.each([&](int half) { return rounded_to_bf16(s.source(half)); })));
}

void two_vectors_to_bf16(Step &s)
{
    auto joined = [&](int half) {
        return rounded_to_bf16(half < s.halves() ? s.source(half) : s.first(half - s.halves()));
    };
    s.write(s.each([&](int half) {
        Value lower = joined(2 * half), words = apply(PACK_UNSIGNED_DWORDS, std::move(lower), joined(2 * half + 1));
        return s.length == XMM ? words : apply(PERMUTE_QWORDS, std::move(words), UNZIP_QWORDS);
    }));
}

// AVX-NE-CONVERT widens the even or the odd elements of memory, or one that it broadcasts.
enum Which { EVEN, ODD, ONE };

template <Which WHICH> void widen_bf16(Step &s)
{
    s.broadcasts = WHICH == ONE;
    s.write({WHICH == EVEN ? apply(SHIFT_LEFT[4], s.source(0), 16) : s.source(0) & splat(4, 0xffff0000)});
}

template <Which WHICH> void widen_fp16(Step &s)
{
    s.broadcasts = WHICH == ONE;
    Value words = WHICH == EVEN ? s.source(0) & splat(4, 0xffff) : apply(SHIFT_RIGHT[4], s.source(0), 16);
    // These raise no exception, and the host would for a signalling NaN.
    s.use_reference_if(apply(GREATER[4], words & splat(4, sign_bit(2) - 1), splat(4, HALF_INFINITY)));
    s.write({apply(HALVES_TO_FLOATS, apply(PERMUTE_QWORDS, apply(PACK_UNSIGNED_DWORDS, words, words), UNZIP_QWORDS))});
}

constexpr Row ROWS[] = {
    {"vaddph vsubph vmulph vdivph vminph vmaxph", arithmetic, 2},
    {"vsqrtph", square_root, 2},
    {"vcmpph", compare, 2},
    {"vaddsh vsubsh vmulsh vdivsh vminsh vmaxsh", on_lowest<arithmetic>, 2},
    {"vsqrtsh", on_lowest<square_root>, 2},
    {"vcmpsh", on_lowest<compare>, 2},
    {"vcomish vucomish", compare_to_flags, 2},
    {"vcvtps2ph", floats_to_halves, 2, 4},
    {"vcvtps2phx", source_to_halves, 2, 4},
    {"vcvtss2sh", on_lowest<source_to_halves>, 2, 4},
    {"vcvtneps2bf16", floats_to_bf16, 2, 4},
    {"vcvtne2ps2bf16", two_vectors_to_bf16, 2, 4},
    {"vcvtneebf162ps", widen_bf16<EVEN>, 4, 2},
    {"vcvtneobf162ps", widen_bf16<ODD>, 4, 2},
    {"vbcstnebf162ps", widen_bf16<ONE>, 4, 2},
    {"vcvtneeph2ps", widen_fp16<EVEN>, 4, 2},
    {"vcvtneoph2ps", widen_fp16<ODD>, 4, 2},
    {"vbcstnesh2ps", widen_fp16<ONE>, 4, 2},
};

}  // namespace

Value ordinary_halves(Step &s, Value value)
{
    value = in_register(std::move(value));
    s.use_reference_if(is_outside_unless_zero(2, FloatFormat(2).magnitude(value), LEAST_NORMAL_HALF, HALF_INFINITY));
    return value;
}

Value half_input(Step &s, Value value, int half)
{
    return ordinary_halves(s, s.float_input(std::move(value), half, 2));
}

Value lowest_as_float(Step &s, Value halves)
{
    halves = std::move(halves) & pattern(2, [](int i) { return i ? 0 : -1; });
    return apply(HALVES_TO_FLOATS, half_input(s, std::move(halves), 0));
}

constexpr Rows SMALL_FLOATS = ROWS;

}  // namespace vector
