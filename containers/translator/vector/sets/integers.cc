// Integer arithmetic and logic.
#include "chip/chip.h"
#include "vector/rows.h"

namespace vector {
namespace {

template <bool IS_SIGNED, bool IS_MAXIMUM> void pick(Step &s)
{
    s.write(s.each([&](int half) { return extreme(s.element, IS_SIGNED, IS_MAXIMUM, s.first(half), s.source(half)); }));
}

void absolute_qwords(Step &s)
{
    s.write(s.each([&](int half) {
        Value value = in_register(s.source(half));
        return blend(value, apply(SUBTRACT[8], zero(), value), value, 8);
    }));
}

Value low_product(Value first, Value second)
{
    second = in_register(std::move(second));
    first = in_register(std::move(first));
    Value crossed = apply(MULTIPLY_DWORDS_WIDELY, apply(SHIFT_RIGHT[8], first, 32), second);
    crossed = apply(ADD[8], std::move(crossed), apply(MULTIPLY_DWORDS_WIDELY, apply(SHIFT_RIGHT[8], second, 32), first));
    return apply(ADD[8], apply(SHIFT_LEFT[8], std::move(crossed), 32), apply(MULTIPLY_DWORDS_WIDELY, first, second));
}

void multiply_qwords(Step &s)
{
    s.write(s.each([&](int half) { return low_product(s.first(half), s.source(half)); }));
}

// IFMA multiplies the low 52 bits of each qword, and adds either half of the product.
constexpr int LIMB_BITS = 52;

void add_low_product(Step &s)
{
    s.write(s.each([&](int half) {
        return apply(ADD[8], low_product(s.first(half), s.source(half)) & splat(8, low_bits(LIMB_BITS)), s.old(half));
    }));
}

void add_high_product(Step &s)
{
    constexpr int PART_BITS = LIMB_BITS / 2;
    auto parts_of = [](Value limbs) -> Halves {
        limbs = in_register(std::move(limbs));
        Value bits = splat(8, low_bits(PART_BITS));
        return {limbs & bits, apply(SHIFT_RIGHT[8], limbs, PART_BITS) & bits};
    };
    s.write(s.each([&](int half) {
        Halves second = parts_of(s.source(half)), first = parts_of(s.first(half));
        auto times = [&](int left, int right) { return apply(MULTIPLY_DWORDS_WIDELY, first[left], second[right]); };
        Value middle = apply(ADD[8], times(0, 1), times(1, 0));
        middle = apply(ADD[8], std::move(middle), apply(SHIFT_RIGHT[8], times(0, 0), PART_BITS));
        middle = apply(SHIFT_RIGHT[8], std::move(middle), PART_BITS);
        return apply(ADD[8], std::move(middle), apply(ADD[8], times(1, 1), s.old(half)));
    }));
}

// Word n of each qword compares one dword of the first source with the four bytes of the second from byte n on.
void sum_block_differences(Step &s)
{
    s.write(s.each([&](int half) {
        Value second = apply(SHUFFLE_DWORDS, s.source(half), s.immediate), first = in_register(s.first(half));
        Value low_dword = splat(8, low_bits(32)), sums;
        Halves blocks = {first & low_dword, apply(SHIFT_RIGHT[8], first, 32)};
        for (int word = 0; word < 4; word++) {
            Value sum = apply(SUM_DIFFERENCES, apply(SHIFT_RIGHT[8], second, 8 * word) & low_dword, blocks[word / 2]);
            sums = word ? apply(SHIFT_LEFT[8], std::move(sum), 16 * word) | std::move(sums) : std::move(sum);
        }
        return sums;
    }));
}

// The function of `inputs` that has this truth table, in which the first input chooses between the two halves.
Value evaluate(u32 table, std::span<const Value> inputs)
{
    if (inputs.empty())
        return table ? ones() : zero();
    int rows = 1 << (inputs.size() - 1);
    u32 always = low_bits(rows), if_clear = table & always, if_set = table >> rows;
    const Value &input = inputs.front();
    auto rest = [&](u32 half_table) { return evaluate(half_table, inputs.subspan(1)); };
    if (if_set == if_clear)
        return rest(if_set);
    if (if_clear == 0)
        return if_set == always ? input : rest(if_set) & input;
    if (if_set == 0)
        return and_not(rest(if_clear), input);
    if (if_set == always)
        return rest(if_clear) | input;
    Value change = (if_set ^ if_clear) == always ? input : rest(if_set ^ if_clear) & input;
    return std::move(change) ^ rest(if_clear);
}

void ternary_logic(Step &s)
{
    s.write(s.each([&](int half) {
        Value inputs[] = {s.old(half), s.first(half), s.source(half)};
        return evaluate(s.immediate, inputs);
    }));
}

void count_bits(Step &s)
{
    s.write(s.each([&](int half) {
        auto of_low_nibbles = [](Value bytes) {
            Value counts = pattern(1, [](int i) { return __builtin_popcount(i % 16); });
            return apply(SHUFFLE_BYTES, std::move(counts), std::move(bytes) & splat(1, 0x0f));
        };
        Value sums = of_low_nibbles(s.source(half));
        sums = apply(ADD[1], std::move(sums), of_low_nibbles(apply(SHIFT_RIGHT[2], s.source(half), 4)));
        if (s.element == 8)
            return apply(SUM_DIFFERENCES, std::move(sums), splat(1, 0));
        if (s.element > 1)
            sums = apply(MULTIPLY_ADD_BYTES, std::move(sums), splat(1, 1));
        return s.element > 2 ? apply(MULTIPLY_ADD_WORDS, std::move(sums), splat(2, 1)) : std::move(sums);
    }));
}

// AES and carry-less multiplication work on each 128-bit lane, and a host may lack their wide forms.
void cryptographic(Step &s)
{
    if (!chip->host_has[BX_ISA_AES_PCLMULQDQ])
        return s.refuse();
    if (chip->host_has[BX_ISA_VAES_VPCLMULQDQ] || s.length == XMM)
        return binary(s);
    s.write(s.each([&](int half) {
        auto in_lane = [&](int at) {
            return apply(s.narrower().at(XMM), part(s.first(half), at), part(s.source(half), at), s.immediate);
        };
        return join_lanes(in_lane(0), in_lane(XMM));
    }));
}

constexpr Row ROWS[] = {
    {"vpaddb vpaddsb vpaddusb vpsubb vpsubsb vpsubusb vpavgb vpmin?b vpmax?b", binary, 1},
    {"vpaddw vpaddsw vpaddusw vpsubw vpsubsw vpsubusw vpavgw vpmin?w vpmax?w", binary, 2},
    {"vpmullw vpmulhw vpmulhuw vpmulhrsw vpmaddubsw", binary, 2},
    {"vpaddd vpaddq vpsubd vpsubq vpmulld vpmuldq vpmuludq vpmin?d vpmax?d vpsadbw", binary},
    {"vpmaddwd", binary, 4},
    {"vpand? vpandn? vpor? vpxor? vandp? vandnp? vorp? vxorp?", binary},
    {"vpabsb", unary, 1},
    {"vpabsw", unary, 2},
    {"vpabsd", unary},
    {"vpabsq", absolute_qwords},
    {"vpminsq", pick<true, false>},
    {"vpmaxsq", pick<true, true>},
    {"vpminuq", pick<false, false>},
    {"vpmaxuq", pick<false, true>},
    {"vpmullq", multiply_qwords},
    {"vpmadd52luq", add_low_product},
    {"vpmadd52huq", add_high_product},
    {"vdbpsadbw", sum_block_differences, 2},
    {"vpternlog?", ternary_logic},
    {"vpopcntb", count_bits, 1},
    {"vpopcntw", count_bits, 2},
    {"vpopcntd vpopcntq", count_bits},
    {"vaesenc vaesenclast vaesdec vaesdeclast vpclmulqdq", cryptographic},
};

}  // namespace

constexpr Rows INTEGERS = ROWS;

}  // namespace vector
