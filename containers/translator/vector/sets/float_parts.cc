// Instructions that take floating-point numbers apart, and the approximations, which must give Bochs's values on any host.
// All work on the bits of normal numbers, and leave the others to Bochs.
#include "vector/sets/halves.h"
#include "vector/vector.h"

#include <bit>
#include <numbers>

#include "cpu/softfloat3e/include/softfloat.h"

float32 approximate_rcp(float32 value);
float32 approximate_rsqrt(float32 value);
float16 approximate_rcp14(float16 value, const softfloat_status_t &status);
float16 approximate_rsqrt14(float16 value, bool denormals_are_zero);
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

void use_reference_if_denormal(Step &s, int half, Value magnitude)
{
    Value is_tiny = is_denormal(s.element, std::move(magnitude), FloatFormat(s.element).least_normal());
    s.use_reference_if(s.only_live(std::move(is_tiny), half, s.element));
}

// A subtraction of floats would give -0 when MXCSR rounds down, so this is one of integers.
void get_exponent(Step &s)
{
    FloatFormat format(s.element);
    s.write(s.each([&](int half) {
        Value magnitude = format.magnitude(s.source(half));
        use_reference_unless_normal(s, half, magnitude);
        Value biased = apply(SHIFT_RIGHT[s.element], std::move(magnitude), format.fraction_bits);
        Value exponents = apply(SUBTRACT[s.element], std::move(biased), format.all(format.bias));
        if (s.element == 2)
            return rounded_lanes(s, [&](int lane) {
                return apply(DWORDS_TO_FLOATS, apply(SIGNED_WORDS_TO_DWORDS, part(exponents, XMM * lane)));
            });
        if (s.element == 4)
            return apply(DWORDS_TO_FLOATS, std::move(exponents));
        return apply(DWORDS_TO_DOUBLES, low_dwords(std::move(exponents)));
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
    constexpr int QUIET = 0, SIGNALLING = 7;
    s.write_mask(s.each([&](int half) {
        Value value = in_register(s.source(half)), magnitude = format.magnitude(value);
        use_reference_if_denormal(s, half, magnitude);
        Value is_in_none = ones();
        for (int bit = 0; bit < 8; bit++)
            if (s.immediate >> bit & 1) {
                auto [lowest, highest] = classes[bit];
                Value tested = bit == QUIET || bit == SIGNALLING ? magnitude : value;
                is_in_none = is_outside(s.element, std::move(tested), lowest, highest) & std::move(is_in_none);
            }
        return ~std::move(is_in_none);
    }));
}

// The kinds of number that VFIXUPIMM tells apart.
enum Token { QUIET_NAN, SIGNALLING_NAN, ZERO, ONE, MINUS_INFINITY, PLUS_INFINITY, NEGATIVE, POSITIVE, TOKENS };

Value token_of(FloatFormat format, const Value &value, const Value &magnitude)
{
    int size = format.size;
    u64 infinity = format.infinity(), quiet = infinity | format.least_normal() >> 1;
    // A comparison that holds gives -1, which is the step from one token to the one before.
    Value token = apply(ADD[size], apply(GREATER[size], zero(), value), format.all(POSITIVE));
    Value is_infinite = apply(EQUAL[size], magnitude, format.all(infinity));
    token = apply(ADD[size], std::move(is_infinite) & format.all(PLUS_INFINITY - POSITIVE), std::move(token));
    token = blend(apply(EQUAL[size], value, format.all(format.power_of_two(0))), format.all(ONE), std::move(token));
    token = blend(apply(EQUAL[size], magnitude, format.all(0)), format.all(ZERO), std::move(token));
    Value is_quiet = apply(GREATER[size], magnitude, format.all(quiet - 1));
    Value of_nan = apply(ADD[size], std::move(is_quiet), format.all(SIGNALLING_NAN));
    return blend(apply(GREATER[size], magnitude, format.all(infinity)), std::move(of_nan), std::move(token));
}

// Picks from a table of sixteen elements.
Value look_up_response(FloatFormat format, const Value &response, const std::array<u64, 16> &entries)
{
    std::array<Value, 4> table;
    int parts = format.size / 2;
    for (int half = 0; half < parts; half++)
        table[half] = pattern(format.size, [&](int i) { return entries[half * YMM / format.size + i]; });
    Value indices = format.size == 8 ? indices_of_halves(8, response) : response;
    return look_up_dwords(indices, std::span(table).first(parts));
}

// Each token has four bits in the table, which name its response. The first response keeps the destination.
void fix_up(Step &s)
{
    // The bits of the immediate that ask for an exception.
    constexpr u8 EXCEPTIONS[TOKENS] = {0, 0x10, 0x03, 0x0c, 0x20, 0x80, 0x40, 0};
    FloatFormat format(s.element);
    int size = s.element;
    auto bits_of = [=](double real) { return size == 4 ? std::bit_cast<u32>(float(real)) : std::bit_cast<u64>(real); };
    u64 sign = sign_bit(size), infinity = format.infinity(), quiet = format.least_normal() >> 1;
    const std::array<u64, 16> kept = {0, ~0ul, ~0ul, 0, 0, 0, sign};
    const std::array<u64, 16> added = {
        0, 0, infinity | quiet, sign | infinity | quiet, sign | infinity, infinity, infinity, sign, 0, bits_of(-1),
        bits_of(1), bits_of(0.5), bits_of(90), bits_of(std::numbers::pi / 2), infinity - 1, sign | (infinity - 1)};
    u64 raising = 0;
    for (int token = 0; token < TOKENS; token++)
        raising |= u64(s.rounding == NONE && s.immediate & EXCEPTIONS[token]) << (8 * size - 1 - token);

    s.write(s.each([&](int half) {
        Value table = in_register(s.source(half)), value = in_register(s.first(half));
        use_reference_if_denormal(s, half, format.magnitude(value));
        Value token = token_of(format, value, format.magnitude(value));
        if (raising) {
            Value raises = apply(SHIFT_EACH_LEFT[size], format.all(raising), token) & format.all(sign);
            s.use_reference_if(s.only_live(std::move(raises), half, size));
        }
        Value response = apply(SHIFT_EACH_RIGHT[size], std::move(table), apply(SHIFT_LEFT[size], std::move(token), 2));
        response = std::move(response) & format.all(15);
        value = look_up_response(format, response, kept) & std::move(value);
        value = look_up_response(format, response, added) | std::move(value);
        return blend(apply(EQUAL[size], std::move(response), format.all(0)), s.old(half), std::move(value));
    }));
}

// The minimum or the maximum, of values or of magnitudes. A negative number is the less of two equal ones.
void pick_in_range(Step &s)
{
    constexpr int MAXIMUM = 1, BY_MAGNITUDE = 2;
    enum Sign { OF_FIRST, OF_PICKED, CLEARED, SET };
    FloatFormat format(s.element);
    int size = s.element, sign_control = s.immediate >> 2 & 3;
    s.write(s.each([&](int half) {
        // A signed integer that is in the same order.
        auto key_of = [&](const Value &value) {
            Value magnitude = format.magnitude(value), is_negative = apply(GREATER[size], zero(), value);
            Value is_unusual = is_outside_unless_zero(size, magnitude, format.least_normal(), format.infinity());
            s.use_reference_if(s.only_live(std::move(is_unusual), half, size));
            if (!(s.immediate & BY_MAGNITUDE))
                return std::move(magnitude) ^ std::move(is_negative);
            Value doubled = apply(ADD[size], apply(SHIFT_LEFT[size], std::move(magnitude), 1), std::move(is_negative));
            return apply(ADD[size], std::move(doubled), format.all(sign_bit(size) + 1));
        };
        Value second = in_register(s.source(half)), first = in_register(s.first(half)), key = key_of(first);
        Value is_greater = apply(GREATER[size], std::move(key), key_of(second));
        Value picked = s.immediate & MAXIMUM ? blend(is_greater, first, second) : blend(is_greater, second, first);
        if (sign_control == OF_PICKED)
            return picked;
        picked = format.magnitude(std::move(picked));
        if (sign_control == CLEARED)
            return picked;
        Value sign = format.all(sign_bit(size));
        return std::move(picked) | (sign_control == SET ? sign : first & sign);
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
    static std::conditional_t<KIND.size <= 4, u32, u64> table[2 * ENTRIES];
    FloatFormat format(KIND.size);
    auto input = [&](u64 index) {
        u64 bits = index << (format.fraction_bits + KIND.is_root - KIND.index_bits);
        return KIND.is_root ? format.power_of_two(0) + (bits ^ format.least_normal()) : format.power_of_two(0) | bits;
    };
    // The double forms look only at the bits of the fraction that a float has, so the lowest of those is set.
    u64 not_a_power = KIND.size == 2 ? 0 : 1ul << (format.fraction_bits - FloatFormat(4).fraction_bits);
    if (!table[0]) {
        for (u32 index = 0; index < ENTRIES; index++)
            table[index] = KIND.function(input(index) | not_a_power);
        for (u32 index : {0u, ENTRIES / 2})
            table[ENTRIES + index] = KIND.function(input(index));
    }
    return table;
}

// Each entry of the table is a dword.
Value gather_words(Place table, const Value &indices)
{
    Value even = gather(GATHER[4], table, indices & splat(4, 0xffff), ones());
    Value odd = gather(GATHER[4], table, apply(SHIFT_RIGHT[4], indices, 16), ones());
    return apply(SHIFT_LEFT[4], std::move(odd), 16) | std::move(even);
}

template <const Approximation &KIND> void approximate(Step &s)
{
    FloatFormat format(s.element);
    int size = s.element, fraction_bits = format.fraction_bits;
    Place table = Place::in_table(table_of<KIND>(), NONE, std::max(size, 4));
    s.write(s.each([&](int half) {
        Value value = in_register(s.source(half)), magnitude = KIND.is_root ? value : format.magnitude(value);
        use_reference_unless_between(s, half, magnitude, format.least_normal(),
                                     format.power_of_two(format.bias - 1) - 1);

        Value is_power = apply(EQUAL[size], value & format.all(format.least_normal() - 1), splat(1, 0));
        Value index = apply(SHIFT_RIGHT[size], value, fraction_bits + KIND.is_root - KIND.index_bits);
        index = std::move(index) & format.all(low_bits(KIND.index_bits));
        index = std::move(index) | (std::move(is_power) & format.all(1 << KIND.index_bits));
        Value result = size == 2 ? gather_words(table, index) : gather(GATHER[size], table, std::move(index), ones());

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
constexpr Approximation RCP_HALF = {2, 10, false, [](u64 x) -> u64 { return approximate_rcp14(float16(x), {}); }};
constexpr Approximation RSQRT_HALF = {2, 11, true, [](u64 x) -> u64 { return approximate_rsqrt14(float16(x), false); }};
constexpr Approximation RCP14_FLOAT = {4, 16, false, [](u64 x) -> u64 { return approximate_rcp14(float32(x), {}); }};
constexpr Approximation RCP14_DOUBLE = {8, 16, false, [](u64 x) -> u64 { return approximate_rcp14(float64(x), {}); }};
constexpr Approximation RSQRT14_FLOAT = {4, 16, true,
                                         [](u64 x) -> u64 { return approximate_rsqrt14(float32(x), false); }};
constexpr Approximation RSQRT14_DOUBLE = {8, 16, true,
                                          [](u64 x) -> u64 { return approximate_rsqrt14(float64(x), false); }};

constexpr Row ROWS[] = {
    EACH_FLOAT_FORM("vgetexp", get_exponent),
    EACH_FLOAT_FORM("vgetmant", get_mantissa),
    EACH_FLOAT_FORM("vfpclass", classify),
    {"vfixupimmp?", fix_up},
    {"vfixupimms?", on_lowest<fix_up>},
    {"vrangep?", pick_in_range},
    {"vranges?", on_lowest<pick_in_range>},
    {"vrcpph", approximate<RCP_HALF>, 2},
    {"vrsqrtph", approximate<RSQRT_HALF>, 2},
    {"vrcpsh", on_lowest<approximate<RCP_HALF>>, 2},
    {"vrsqrtsh", on_lowest<approximate<RSQRT_HALF>>, 2},
    {"rcpps vrcpps", approximate<RCP>, 4},
    {"rsqrtps vrsqrtps", approximate<RSQRT>, 4},
    {"vrcp14ss", on_lowest<approximate<RCP14_FLOAT>>},
    {"vrcp14sd", on_lowest<approximate<RCP14_DOUBLE>>},
    {"vrsqrt14ss", on_lowest<approximate<RSQRT14_FLOAT>>},
    {"vrsqrt14sd", on_lowest<approximate<RSQRT14_DOUBLE>>},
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

bool needs_own_table(const Instruction &one)
{
    return one.how == Instruction::INLINED && (strstr(one.mnemonic(), "rcp") || strstr(one.mnemonic(), "rsqrt"));
}

}  // namespace vector
