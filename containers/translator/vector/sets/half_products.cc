// The fused and the complex products of FP16.
#include "vector/sets/halves.h"

namespace vector {
namespace {

constexpr u64 NO_SIGNS = 0, EVEN_SIGNS = 0x8000'0000, ODD_SIGNS = EVEN_SIGNS << 32, ALL_SIGNS = EVEN_SIGNS | ODD_SIGNS;

Value negated(Value floats, u64 signs) { return signs ? std::move(floats) ^ splat(8, signs) : std::move(floats); }

// The product of two halves is exact as a float, but the sum is rounded here and again when it becomes a half. That
// matters only if the first rounding has put it midway between two halves, or on a denormal one, which is left to Bochs.
Value fused(Step &s, Value first, Value second, Value addend)
{
    constexpr u64 MIDWAY = 0x1000;
    FloatFormat format(4);
    s.needs.changes_flags = true;
    Value product = apply(MULTIPLY_FLOATS[4], std::move(first), std::move(second));
    Value sum = apply(ADD_FLOATS[4], product, addend);
    Value is_round = apply(EQUAL[4], sum & splat(4, MIDWAY - 1), splat(4, 0));
    encode(TEST, is_round.reg(), NONE, sum.place());
    u8 *skipping = branch_ahead(IF_ZERO);

    // The other elements are zeroed, since an infinity would raise an exception.
    Value matters = apply(GREATER[4], splat(4, format.power_of_two(-14) + 1), format.magnitude(sum));
    matters = apply(EQUAL[4], sum & splat(4, MIDWAY), splat(4, MIDWAY)) | std::move(matters);
    is_round = std::move(matters) & std::move(is_round);
    product = std::move(product) & is_round;
    addend = std::move(addend) & is_round;
    Value rounded = std::move(is_round) & sum;
    // The sum was exact if taking away either term leaves the other.
    auto differs = [&](const Value &term, const Value &other) {
        return apply(COMPARE_FLOATS[4], apply(SUBTRACT_FLOATS[4], rounded, term), other, IS_UNEQUAL);
    };
    s.use_reference_if(differs(product, addend) | differs(addend, product));
    end_branch(skipping);
    return sum;
}

// The high nibble of the opcode tells the order of the operands, and the low one their signs.
void multiply_add(Step &s)
{
    enum Order { ORDER_132 = 9, ORDER_213, ORDER_231 };
    enum Signs { ADD_SUB = 6, SUB_ADD, PLAIN, SUBTRACTS = 10, NEGATES = 12, DOES_BOTH = 14 };
    int order = s.op.opcode >> 4, signs = s.op.opcode & 15;
    if (signs >= PLAIN)
        signs &= ~1;
    u64 addend_signs = signs == ADD_SUB ? EVEN_SIGNS : signs == SUB_ADD ? ODD_SIGNS : NO_SIGNS;
    if (signs == SUBTRACTS || signs == DOES_BOTH)
        addend_signs = ALL_SIGNS;
    s.write(s.each([&](int half) {
        Value second = half_input(s, s.source(half), half), first = half_input(s, s.first(half), half);
        Value addend = half_input(s, s.old(half), half);
        if (order != ORDER_231)
            std::swap(addend, order == ORDER_132 ? first : second);
        return rounded_lanes(s, [&](int lane) {
            Value factor = negated(as_floats(first, lane), signs >= NEGATES ? ALL_SIGNS : NO_SIGNS);
            Value term = negated(as_floats(addend, lane), addend_signs);
            return fused(s, std::move(factor), as_floats(second, lane), std::move(term));
        });
    }));
}

// The products with the real part of the source come first, and are rounded to halves.
template <bool ADDS, bool CONJUGATES> void multiply_complex(Step &s)
{
    constexpr int REAL_PARTS = 0b10'10'00'00, IMAGINARY_PARTS = 0b11'11'01'01, SWAPPED = 0b10'11'00'01;
    if (s.reg == s.vvvv || s.reg == s.rm)
        return s.refuse();
    FloatFormat format(4);
    s.use_mxcsr();
    s.needs.changes_flags = true;
    s.write(s.each([&](int half) {
        auto input = [&](Value pairs) { return ordinary_halves(s, s.only_live(std::move(pairs), half, 4)); };
        Value second = input(s.source(half)), first = input(s.first(half)), old = ADDS ? input(s.old(half)) : Value();
        return rounded_lanes(s, [&](int lane) {
            // There are too few registers to keep the floats from one product to the next.
            auto parts = [&](const Value &pairs, int order) {
                return apply(SHUFFLE_DWORDS, as_floats(pairs, lane), order);
            };
            Value partial = ADDS ? fused(s, as_floats(first, lane), parts(second, REAL_PARTS), as_floats(old, lane))
                                 : apply(MULTIPLY_FLOATS[4], as_floats(first, lane), parts(second, REAL_PARTS));
            partial = apply(HALVES_TO_FLOATS, apply(FLOATS_TO_HALVES, std::move(partial), ROUND_AS_MXCSR));
            s.use_reference_if(is_denormal(4, format.magnitude(partial), format.power_of_two(-14)));
            Value swapped = negated(parts(first, SWAPPED), CONJUGATES ? ODD_SIGNS : EVEN_SIGNS);
            return fused(s, std::move(swapped), parts(second, IMAGINARY_PARTS), std::move(partial));
        });
    }));
}

void multiply_add_lowest(Step &s)
{
    s.use_only_lowest(s.reg);
    multiply_add(s);
}

constexpr Row ROWS[] = {
    {"vfmadd???ph vfmsub???ph vfnmadd???ph vfnmsub???ph vfmaddsub???ph vfmsubadd???ph", multiply_add, 2},
    {"vfmadd???sh vfmsub???sh vfnmadd???sh vfnmsub???sh", multiply_add_lowest, 2},
    {"vfmulcph", multiply_complex<false, false>, 4},
    {"vfcmulcph", multiply_complex<false, true>, 4},
    {"vfmaddcph", multiply_complex<true, false>, 4},
    {"vfcmaddcph", multiply_complex<true, true>, 4},
    {"vfmulcsh", on_lowest<multiply_complex<false, false>>, 4},
    {"vfcmulcsh", on_lowest<multiply_complex<false, true>>, 4},
    {"vfmaddcsh", on_lowest<multiply_complex<true, false>>, 4},
    {"vfcmaddcsh", on_lowest<multiply_complex<true, true>>, 4},
};

}  // namespace

constexpr Rows HALF_PRODUCTS = ROWS;

}  // namespace vector
