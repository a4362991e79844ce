// Arithmetic on floats and doubles, and the roundings and scalings of FP16. The host computes it, under the program's own MXCSR.
#include "vector/sets/halves.h"

#include <bit>

namespace vector {
namespace {

Value input(Step &s, Value value, int half) { return s.float_input(std::move(value), half, s.element); }

Value on_both(Step &s, int half, int immediate = NONE)
{
    Value second = input(s, s.source(half), half);
    return apply(s.narrower(), input(s, s.first(half), half), std::move(second), immediate);
}

void arithmetic(Step &s)
{
    s.write(s.each([&](int half) { return on_both(s, half); }));
}

void divide(Step &s)
{
    FloatFormat format(s.element);
    s.write(s.each([&](int half) {
        Value divisor = s.source(half);
        if (s.mask)
            divisor = blend(s.live(half), std::move(divisor), format.all(format.power_of_two(0)));
        return apply(s.narrower(), input(s, s.first(half), half), std::move(divisor));
    }));
}

void on_source(Step &s)
{
    s.write(s.each([&](int half) { return apply(s.narrower(), input(s, s.source(half), half)); }));
}

void multiply_add(Step &s)
{
    s.write(s.each([&](int half) {
        Value second = input(s, s.source(half), half), sum = own_copy(input(s, s.old(half), half));
        return accumulate(s.op, std::move(sum), input(s, s.first(half), half), std::move(second));
    }));
}

void compare(Step &s)
{
    constexpr int PREDICATES = 32;
    s.write_mask(s.each([&](int half) { return on_both(s, half, s.immediate % PREDICATES); }));
}

// The top four bits of the immediate say how many bits of the fraction to keep, and the rest are those of ROUND.
int kept_bits(Step &s) { return s.immediate >> 4; }

// Gives `compute` one half of each operand. FP16 comes as floats, a lane at a time.
Value widely(Step &s, int half, auto compute, auto... operands)
{
    if (s.element > 2)
        return compute(FloatFormat(s.element), in_register(input(s, std::move(operands), half))...);
    ((operands = half_input(s, std::move(operands), half)), ...);
    return rounded_lanes(s, [&](int lane) { return compute(FloatFormat(4), as_floats(operands, lane)...); });
}

// Scaling by a power of two is exact and silent for all that is not huge, denormal or a NaN.
Value rounded_at_scale(Step &s, FloatFormat format, const Value &value, int control)
{
    int size = format.size;
    s.use_reference_if(is_outside_unless_zero(size, format.magnitude(value), format.least_normal(),
                                              format.power_of_two(format.bias - 16)));
    Value scaled = apply(MULTIPLY_FLOATS[size], value, format.all(format.power_of_two(kept_bits(s))));
    Value whole = apply(ROUND[size], std::move(scaled), control);
    return apply(MULTIPLY_FLOATS[size], std::move(whole), format.all(format.power_of_two(-kept_bits(s))));
}

void round_to_scale(Step &s)
{
    s.keep_programs_rounding();
    auto rounded = [&](FloatFormat format, Value value) {
        if (!kept_bits(s))
            return apply(ROUND[format.size], std::move(value), s.immediate & 15);
        return rounded_at_scale(s, format, value, s.immediate & 15);
    };
    s.write(s.each([&](int half) { return widely(s, half, rounded, s.source(half)); }));
}

// What rounding takes away. The subtraction is rounded in the same direction, and its exception is left to Bochs.
void reduce(Step &s)
{
    s.needs.mxcsr = s.immediate & ROUND_AS_MXCSR ? Mxcsr::quiet : Mxcsr((int)Mxcsr::to_nearest + (s.immediate & 3));
    bool reports = s.rounding == NONE && !(s.immediate & ROUND_QUIETLY);
    auto reduced = [&](FloatFormat format, const Value &value) {
        Value whole = rounded_at_scale(s, format, value, s.immediate & 15);
        Value rest = apply(SUBTRACT_FLOATS[format.size], value, whole), stored = rest;
        if (reports && s.element == 2)
            stored = apply(HALVES_TO_FLOATS, apply(FLOATS_TO_HALVES, rest, ROUND_AS_MXCSR));
        if (reports) {
            Value undone = apply(ADD_FLOATS[format.size], std::move(stored), std::move(whole));
            s.use_reference_if(apply(COMPARE_FLOATS[format.size], std::move(undone), value, IS_UNEQUAL));
        }
        return rest;
    };
    s.write(s.each([&](int half) { return widely(s, half, reduced, s.source(half)); }));
}

// A multiplication by 2 to the floor of the source, where that power is a normal number. It would flush a denormal that
// is scaled by 0, which Bochs keeps. The product of a half is exact as a float, so it too is rounded only once.
void scale(Step &s)
{
    FloatFormat own(s.element);
    const BySize<u64> greatest = {0, own.power_of_two(6), std::bit_cast<u32>(126.0f), std::bit_cast<u64>(1022.0)};
    for (int half = 0; half < s.halves(); half++) {
        Value is_tiny = is_denormal(s.element, own.magnitude(s.first(half)), own.least_normal());
        Value is_too_far = apply(GREATER[s.element], own.magnitude(s.source(half)), own.all(greatest[s.element]));
        s.use_reference_if(s.only_live(std::move(is_tiny) | std::move(is_too_far), half, s.element));
    }
    auto scaled = [&](FloatFormat format, Value value, Value exponent) {
        // Added to a small whole number, this leaves it in the low bits with the bias, exactly.
        u64 biasing = format.power_of_two(format.fraction_bits) | format.bias;
        Value whole = apply(ROUND[format.size], std::move(exponent), ROUND_DOWN | ROUND_QUIETLY);
        Value biased = apply(ADD_FLOATS[format.size], std::move(whole), format.all(biasing));
        Value power = apply(SHIFT_LEFT[format.size], std::move(biased), format.fraction_bits);
        return apply(MULTIPLY_FLOATS[format.size], std::move(value), std::move(power));
    };
    s.write(s.each([&](int half) { return widely(s, half, scaled, s.first(half), s.source(half)); }));
}

constexpr Row ROWS[] = {
    {"vaddps vaddpd vsubps vsubpd vmulps vmulpd vminps vminpd vmaxps vmaxpd", arithmetic},
    {"vdivps vdivpd", divide},
    {"vsqrtps vsqrtpd vcvtdq2ps vcvtps2dq vcvttps2dq", on_source},
    {"vfmadd???ps vfmsub???ps vfnmadd???ps vfnmsub???ps vfmaddsub???ps vfmsubadd???ps", multiply_add},
    {"vfmadd???pd vfmsub???pd vfnmadd???pd vfnmsub???pd vfmaddsub???pd vfmsubadd???pd", multiply_add},
    {"vcmpps vcmppd", compare},
    EACH_FLOAT_FORM("vrndscale", round_to_scale),
    EACH_FLOAT_FORM("vreduce", reduce),
    EACH_FLOAT_FORM("vscalef", scale),
};

}  // namespace

constexpr Rows FLOATS = ROWS;

}  // namespace vector
