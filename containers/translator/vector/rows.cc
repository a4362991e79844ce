#include "vector/rows.h"

namespace vector {
namespace {

constexpr const Rows *TABLES[] = {&MOVES,         &MASKS,        &INTEGERS, &SHIFTS,      &DOT_PRODUCTS,     &PERMUTES,
                                  &COMPRESSIONS,  &FLOATS,       &GALOIS,   &FLOAT_PARTS, &CONVERSIONS,      &BITS,
                                  &HALF_PRODUCTS, &SMALL_FLOATS, &SCALARS,  &HALF_CONVERSIONS};

bool is_listed(const char *mnemonic, const char *list)
{
    while (*list) {
        const char *rest = mnemonic;
        for (; *rest && *list > ' ' && (*list == *rest || *list == '?'); rest++)
            list++;
        if (!*rest && *list <= ' ')
            return true;
        while (*list && *list++ != ' ') {}
    }
    return false;
}

const Row *search(const char *mnemonic)
{
    for (const Rows *table : TABLES)
        for (const Row &row : *table)
            if (is_listed(mnemonic, row.mnemonics))
                return &row;
    return nullptr;
}

}  // namespace

const Row *row_of(const Instruction &one)
{
    static const Row *found[BX_IA_LAST];
    static bool was_sought[BX_IA_LAST];
    if (!std::exchange(was_sought[one.id()], true))
        found[one.id()] = search(one.mnemonic());
    return found[one.id()];
}

void unary(Step &s)
{
    s.write(s.each([&](int half) { return apply(s.narrower(), s.source(half), s.immediate); }));
}

void binary(Step &s)
{
    s.write(s.each([&](int half) { return apply(s.narrower(), s.first(half), s.source(half), s.immediate); }));
}

Value is_outside(int element, Value value, u64 lowest, u64 highest)
{
    value = in_register(std::move(value));
    Value is_less = apply(GREATER[element], splat(element, lowest), value);
    return std::move(is_less) | apply(GREATER[element], std::move(value), splat(element, highest));
}

// The sum takes 1 to the least signed number, and 0 to the greatest.
Value is_denormal(int element, Value magnitude, u64 least_normal)
{
    Value moved = apply(ADD[element], std::move(magnitude), splat(element, sign_bit(element) - 1));
    return apply(GREATER[element], splat(element, sign_bit(element) - 1 + least_normal), std::move(moved));
}

Value is_outside_unless_zero(int element, Value value, u64 lowest, u64 highest)
{
    Value is_greater = apply(GREATER[element], value, splat(element, highest));
    return is_denormal(element, std::move(value), lowest) | std::move(is_greater);
}

Value low_dwords(Value qwords)
{
    return apply(PERMUTE_DWORDS, pattern(4, [](int i) { return 2 * i % 8; }), std::move(qwords));
}

Value rounded_to_odd(Value qwords, int dropped_bits)
{
    Value dropped = splat(8, low_bits(dropped_bits));
    return (apply(ADD[8], qwords & dropped, dropped) | qwords) & splat(8, ~low_bits(dropped_bits));
}

}  // namespace vector
