#include "vector/rows.h"

namespace vector {
namespace {

constexpr const Rows *TABLES[] = {&MOVES,        &MASKS,  &INTEGERS,    &SHIFTS,      &DOT_PRODUCTS, &PERMUTES,
                                  &COMPRESSIONS, &FLOATS, &FLOAT_PARTS, &CONVERSIONS, &SMALL_FLOATS, &SCALARS};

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

}  // namespace vector
