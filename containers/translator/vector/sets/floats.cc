// Arithmetic on floats and doubles. The host computes it, under the program's own MXCSR.
#include "vector/rows.h"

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

// Scaling by a power of two is exact and silent for all that is not huge, denormal or a NaN.
Value rounded_at_scale(Step &s, const Value &value)
{
    FloatFormat format(s.element);
    Value magnitude = format.magnitude(value);
    Value is_unusual = is_outside(s.element, magnitude, format.least_normal(), format.power_of_two(format.bias - 16));
    s.use_reference_if(and_not(std::move(is_unusual), apply(EQUAL[s.element], std::move(magnitude), splat(1, 0))));
    Value scaled = apply(MULTIPLY_FLOATS[s.element], value, format.all(format.power_of_two(kept_bits(s))));
    Value whole = apply(ROUND[s.element], std::move(scaled), s.immediate & 15);
    return apply(MULTIPLY_FLOATS[s.element], std::move(whole), format.all(format.power_of_two(-kept_bits(s))));
}

void round_to_scale(Step &s)
{
    s.keep_programs_rounding();
    s.write(s.each([&](int half) {
        Value value = input(s, s.source(half), half);
        return kept_bits(s) ? rounded_at_scale(s, value) : apply(ROUND[s.element], std::move(value), s.immediate & 15);
    }));
}

// What rounding takes away. The subtraction is rounded in the same direction, and here must raise no exception.
void reduce(Step &s)
{
    if (s.rounding == NONE && !(s.immediate & ROUND_QUIETLY))
        return s.refuse();
    s.needs.mxcsr = s.immediate & ROUND_AS_MXCSR ? Mxcsr::quiet : Mxcsr((int)Mxcsr::to_nearest + (s.immediate & 3));
    s.write(s.each([&](int half) {
        Value value = in_register(input(s, s.source(half), half));
        return apply(SUBTRACT_FLOATS[s.element], value, rounded_at_scale(s, value));
    }));
}

// A multiplication by 2 to the floor of the source, where that power is a normal number. It would flush a denormal that
// is scaled by 0, which Bochs keeps.
void scale(Step &s)
{
    FloatFormat format(s.element);
    u64 greatest = s.element == 4 ? std::bit_cast<u32>(126.0f) : std::bit_cast<u64>(1022.0);
    // Added to a small whole number, this leaves it in the low bits with the bias, exactly.
    u64 biasing = format.power_of_two(format.fraction_bits) | format.bias;
    Halves exponents = s.each([&](int half) { return input(s, s.source(half), half); });
    for (int half = 0; half < s.halves(); half++) {
        Value is_denormal = ~is_outside(s.element, format.magnitude(s.first(half)), 1, format.least_normal() - 1);
        Value is_too_far = apply(GREATER[s.element], format.magnitude(exponents[half]), format.all(greatest));
        s.use_reference_if(std::move(is_denormal) | std::move(is_too_far));
    }
    s.write(s.each([&](int half) {
        Value whole = apply(ROUND[s.element], std::move(exponents[half]), ROUND_DOWN | ROUND_QUIETLY);
        Value biased = apply(ADD_FLOATS[s.element], std::move(whole), format.all(biasing));
        Value power = apply(SHIFT_LEFT[s.element], std::move(biased), format.fraction_bits);
        return apply(MULTIPLY_FLOATS[s.element], input(s, s.first(half), half), std::move(power));
    }));
}

constexpr Row ROWS[] = {
    {"vaddps vaddpd vsubps vsubpd vmulps vmulpd vminps vminpd vmaxps vmaxpd", arithmetic},
    {"vdivps vdivpd", divide},
    {"vsqrtps vsqrtpd vcvtdq2ps vcvtps2dq vcvttps2dq", on_source},
    {"vfmadd???ps vfmsub???ps vfnmadd???ps vfnmsub???ps vfmaddsub???ps vfmsubadd???ps", multiply_add},
    {"vfmadd???pd vfmsub???pd vfnmadd???pd vfnmsub???pd vfmaddsub???pd vfmsubadd???pd", multiply_add},
    {"vcmpps vcmppd", compare},
    {"vrndscaleps vrndscalepd", round_to_scale},
    {"vreduceps vreducepd", reduce},
    {"vscalefps vscalefpd", scale},
};

}  // namespace

constexpr Rows FLOATS = ROWS;

}  // namespace vector
