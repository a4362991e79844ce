// Instructions that take floats and doubles apart, and the approximations, which must give Bochs's values on any host.
// All work on the bits of normal numbers, and leave the others to Bochs.
#include "vector/rows.h"
#include "vector/vector.h"

#include "cpu/softfloat3e/include/softfloat.h"

float32 approximate_rcp(float32 value);
float32 approximate_rsqrt(float32 value);
float32 approximate_rcp14(float32 value, const softfloat_status_t &status);
float64 approximate_rcp14(float64 value, const softfloat_status_t &status);
float32 approximate_rsqrt14(float32 value, bool denormals_are_zero);
float64 approximate_rsqrt14(float64 value, bool denormals_are_zero);

namespace vector {
namespace {

void use_reference_unless_between(Step &s, int half, Value value, u64 lowest, u64 highest)
{
    s.use_reference_if(s.only_live(is_outside(s.element, std::move(value), lowest, highest), half, s.element));
}

void use_reference_unless_normal(Step &s, int half, Value magnitude)
{
    FloatFormat format(s.element);
    use_reference_unless_between(s, half, std::move(magnitude), format.least_normal(), format.infinity() - 1);
}

void get_exponent(Step &s)
{
    FloatFormat format(s.element);
    u64 large = format.power_of_two(format.fraction_bits);
    s.write(s.each([&](int half) {
        Value magnitude = format.magnitude(s.source(half));
        use_reference_unless_normal(s, half, magnitude);
        Value biased = apply(SHIFT_RIGHT[s.element], std::move(magnitude), format.fraction_bits);
        Value exponent = apply(SUBTRACT_FLOATS[s.element], biased | format.all(large), format.all(large | format.bias));
        // The subtraction is exact, but gives -0 when MXCSR rounds down.
        return and_not(std::move(exponent), apply(EQUAL[s.element], std::move(biased), format.all(format.bias)));
    }));
}

void get_mantissa(Step &s)
{
    enum Interval { FROM_ONE, BY_EXPONENT, FROM_HALF, AROUND_ONE };
    constexpr int DROPS_SIGN = 4, REFUSES_NEGATIVE = 8;
    FloatFormat format(s.element);
    int interval = s.immediate & 3;
    u64 kept = (format.least_normal() - 1) | (s.immediate & DROPS_SIGN ? 0 : sign_bit(s.element));
    s.write(s.each([&](int half) {
        Value value = in_register(s.source(half));
        use_reference_unless_normal(s, half, s.immediate & REFUSES_NEGATIVE ? value : format.magnitude(value));
        // The exponents of 1 and of 1/2 differ in their lowest bit.
        Value mantissa = (value & format.all(kept)) | format.all(format.power_of_two(interval == FROM_HALF ? -1 : 0));
        if (interval == FROM_ONE || interval == FROM_HALF)
            return mantissa;
        Value halves = interval == BY_EXPONENT ? ~std::move(value) : apply(SHIFT_LEFT[s.element], std::move(value), 1);
        return std::move(mantissa) ^ (std::move(halves) & format.all(format.least_normal()));
    }));
}

void classify(Step &s)
{
    FloatFormat format(s.element);
    u64 sign = sign_bit(s.element), infinity = format.infinity(), quiet = infinity | format.least_normal() >> 1;
    // The bit patterns of each class, in the order of the immediate's bits. Denormals depend on MXCSR.
    const std::pair<u64, u64> classes[] = {
        {quiet, sign - 1}, {0, 0}, {sign, sign}, {infinity, infinity}, {sign | infinity, sign | infinity},
        {1, 0}, {sign + 1, (sign | infinity) - 1}, {infinity + 1, quiet - 1},
    };
    constexpr int QUIET_NAN = 0, SIGNALLING_NAN = 7;
    s.write_mask(s.each([&](int half) {
        Value value = in_register(s.source(half)), magnitude = format.magnitude(value);
        s.use_reference_if(~is_outside(s.element, magnitude, 1, format.least_normal() - 1));
        Value is_in_none = ones();
        for (int bit = 0; bit < 8; bit++)
            if (s.immediate >> bit & 1) {
                auto [lowest, highest] = classes[bit];
                Value tested = bit == QUIET_NAN || bit == SIGNALLING_NAN ? magnitude : value;
                is_in_none = is_outside(s.element, std::move(tested), lowest, highest) & std::move(is_in_none);
            }
        return ~std::move(is_in_none);
    }));
}

// Each class of the first source has four bits in the table. Libraries let ordinary numbers keep the destination.
void fix_up(Step &s)
{
    constexpr u64 FOR_ZERO = 0x0000'0f00, FOR_NORMAL_NUMBERS = 0xff00'f000;
    // The immediate asks for exceptions.
    if (s.immediate)
        return s.refuse();
    FloatFormat format(s.element);
    s.write(s.each([&](int half) {
        Value responses = s.source(half) & format.all(FOR_ZERO | FOR_NORMAL_NUMBERS);
        use_reference_unless_between(s, half, std::move(responses), 0, 0);
        use_reference_unless_between(s, half, format.magnitude(s.first(half)), 0, format.infinity() - 1);
        return s.old(half);
    }));
}

// One of Bochs's approximations. It depends on the top bits of the fraction, and a root also on the exponent's lowest.
struct Approximation {
    int size, index_bits;
    bool is_root;
    u64 (*function)(u64);
};

// Its values from 1 to 2, or to 4 for a root. The table's second half has the powers of two, which some treat apart.
template <const Approximation &KIND> const void *table_of()
{
    constexpr u32 ENTRIES = 1 << KIND.index_bits;
    static std::conditional_t<KIND.size == 4, u32, u64> table[2 * ENTRIES];
    FloatFormat format(KIND.size);
    auto input = [&](u64 index) {
        u64 bits = index << (format.fraction_bits + KIND.is_root - KIND.index_bits);
        return KIND.is_root ? format.power_of_two(0) + (bits ^ format.least_normal()) : format.power_of_two(0) | bits;
    };
    // The double forms look only at the bits of the fraction that a float has, so the lowest of those is set.
    u64 not_a_power = 1ul << (format.fraction_bits - FloatFormat(4).fraction_bits);
    if (!table[0]) {
        for (u32 index = 0; index < ENTRIES; index++)
            table[index] = KIND.function(input(index) | not_a_power);
        for (u32 index : {0u, ENTRIES / 2})
            table[ENTRIES + index] = KIND.function(input(index));
    }
    return table;
}

template <const Approximation &KIND> void approximate(Step &s)
{
    FloatFormat format(s.element);
    int size = s.element, fraction_bits = format.fraction_bits;
    Place table = Place::in_table(table_of<KIND>(), NONE, size);
    s.write(s.each([&](int half) {
        Value value = in_register(s.source(half)), magnitude = KIND.is_root ? value : format.magnitude(value);
        use_reference_unless_between(s, half, magnitude, format.least_normal(),
                                     format.power_of_two(format.bias - 1) - 1);

        Value is_power = apply(EQUAL[size], value & format.all(format.least_normal() - 1), splat(1, 0));
        Value index = apply(SHIFT_RIGHT[size], value, fraction_bits + KIND.is_root - KIND.index_bits);
        index = std::move(index) & format.all(low_bits(KIND.index_bits));
        index = std::move(index) | (std::move(is_power) & format.all(1 << KIND.index_bits));
        Value result = gather(GATHER[size], table, std::move(index), ones());

        // The table is for an exponent of 0, so the input's is subtracted, or half of it. This also gives the sign.
        Value exponent = apply(SUBTRACT[size], std::move(value), format.all(format.power_of_two(0)));
        if (KIND.is_root) {
            Value signed_half = apply(SHIFT_RIGHT[size], exponent, 1) | (exponent & format.all(sign_bit(size)));
            exponent = std::move(signed_half);
        }
        return apply(SUBTRACT[size], std::move(result), std::move(exponent) & format.all(-format.least_normal()));
    }));
}

constexpr Approximation RCP = {4, 11, false, [](u64 x) -> u64 { return approximate_rcp(x); }};
constexpr Approximation RSQRT = {4, 11, true, [](u64 x) -> u64 { return approximate_rsqrt(x); }};
constexpr Approximation RCP14_FLOAT = {4, 16, false, [](u64 x) -> u64 { return approximate_rcp14(float32(x), {}); }};
constexpr Approximation RCP14_DOUBLE = {8, 16, false, [](u64 x) -> u64 { return approximate_rcp14(float64(x), {}); }};
constexpr Approximation RSQRT14_FLOAT = {4, 16, true,
                                         [](u64 x) -> u64 { return approximate_rsqrt14(float32(x), false); }};
constexpr Approximation RSQRT14_DOUBLE = {8, 16, true,
                                          [](u64 x) -> u64 { return approximate_rsqrt14(float64(x), false); }};

constexpr Row ROWS[] = {
    {"vgetexpps vgetexppd", get_exponent},
    {"vgetmantps vgetmantpd", get_mantissa},
    {"vfpclassps vfpclasspd", classify},
    {"vfixupimmps vfixupimmpd", fix_up},
    {"vrcpps", approximate<RCP>, 4},
    {"vrsqrtps", approximate<RSQRT>, 4},
    {"vrcp14ps", approximate<RCP14_FLOAT>},
    {"vrcp14pd", approximate<RCP14_DOUBLE>},
    {"vrsqrt14ps", approximate<RSQRT14_FLOAT>},
    {"vrsqrt14pd", approximate<RSQRT14_DOUBLE>},
};

}  // namespace

bool must_emulate(const Instruction &one)
{
    switch (one.id()) {
    case BX_IA_RCPPS_VpsWps:
    case BX_IA_RCPSS_VssWss:
    case BX_IA_RSQRTPS_VpsWps:
    case BX_IA_RSQRTSS_VssWss:
    case BX_IA_VRCPPS_VpsWps:
    case BX_IA_VRCPSS_VssHpsWss:
    case BX_IA_VRSQRTPS_VpsWps:
    case BX_IA_VRSQRTSS_VssHpsWss:
        return true;
    }
    return false;
}

constexpr Rows FLOAT_PARTS = ROWS;

}  // namespace vector
