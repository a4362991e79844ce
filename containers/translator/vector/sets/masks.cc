// Instructions on mask registers, and the integer comparisons that make masks.
#include "vector/rows.h"

namespace vector {
namespace {

// In the rows of the K instructions, `element` is the size of the mask.
Value read_mask(Step &s, int number) { return load(s.mask_register(number), 8); }
Value whole_mask(int size) { return pattern(8, [=](int i) { return i ? 0 : low_bits(8 * size); }); }
void write_bits(Step &s, Value bits) { store(s.mask_register(s.reg), std::move(bits) & whole_mask(s.element), 8); }

void move_mask(Step &s)
{
    constexpr u8 FROM_GENERAL_REGISTER = 0x92, TO_GENERAL_REGISTER = 0x93;
    GeneralOp load_bits = LOAD_GENERAL[s.element];
    if (s.op.opcode == TO_GENERAL_REGISTER)
        return encode(load_bits, s.reg, s.mask_register(s.rm));
    int bits = s.scratch();
    if (s.writes_rm) {
        encode(load_bits, bits, s.mask_register(s.reg));
        return encode(STORE_GENERAL[s.element], bits, s.memory());
    }
    bool is_general = s.op.opcode == FROM_GENERAL_REGISTER;
    encode(load_bits, bits, s.is_memory() ? s.memory() : is_general ? Place::of_register(s.rm) : s.mask_register(s.rm));
    encode(STORE_GENERAL[8], bits, s.mask_register(s.reg));
}

Value combine(Step &s, Op op) { return apply(op, read_mask(s, s.vvvv), read_mask(s, s.rm)); }

void and_masks(Step &s) { write_bits(s, combine(s, AND)); }
void and_not_masks(Step &s) { write_bits(s, combine(s, AND_NOT)); }
void or_masks(Step &s) { write_bits(s, combine(s, OR)); }
void xor_masks(Step &s) { write_bits(s, combine(s, XOR)); }
void xnor_masks(Step &s) { write_bits(s, ~combine(s, XOR)); }
void add_masks(Step &s) { write_bits(s, combine(s, ADD[8])); }
void not_mask(Step &s) { write_bits(s, ~read_mask(s, s.rm)); }
void shift_mask_left(Step &s) { write_bits(s, apply(SHIFT_LEFT[8], read_mask(s, s.rm), s.immediate)); }

void shift_mask_right(Step &s)
{
    write_bits(s, apply(SHIFT_RIGHT[8], read_mask(s, s.rm) & whole_mask(s.element), s.immediate));
}

void unpack_masks(Step &s)
{
    Value upper = apply(SHIFT_LEFT[8], read_mask(s, s.vvvv), 4 * s.element);
    write_bits(s, std::move(upper) | (read_mask(s, s.rm) & whole_mask(s.element / 2)));
}

// The host's TEST sets ZF and CF just as these two do, and clears the other flags.
void test_union(Step &s)
{
    Value either = s.reg == s.rm ? read_mask(s, s.reg) : read_mask(s, s.reg) | read_mask(s, s.rm);
    encode(TEST, either.reg(), NONE, whole_mask(s.element).place());
}

void test_masks(Step &s)
{
    Value first = read_mask(s, s.reg), second = read_mask(s, s.rm) & whole_mask(s.element);
    encode(TEST, first.reg(), NONE, second.place());
}

enum Predicate { EQUALS, LESS, LESS_OR_EQUAL, NEVER, NEGATED = 4, GREATER_THAN = NEGATED | LESS_OR_EQUAL };

Value is_greater(int element, bool is_signed, Value first, Value second)
{
    if (!is_signed) {
        first = std::move(first) ^ splat(element, sign_bit(element));
        second = std::move(second) ^ splat(element, sign_bit(element));
    }
    return apply(GREATER[element], std::move(first), std::move(second));
}

void compare(Step &s, int predicate, bool is_signed)
{
    int relation = predicate & NEVER;
    bool is_negated = bool(predicate & NEGATED) != (relation == LESS_OR_EQUAL);
    s.write_mask(s.each([&](int half) {
        Value second = s.source(half), first = s.first(half);
        Value holds = relation == EQUALS ? apply(EQUAL[s.element], std::move(first), std::move(second))
                      : relation == NEVER ? zero()
                      : relation == LESS  ? is_greater(s.element, is_signed, std::move(second), std::move(first))
                                          : is_greater(s.element, is_signed, std::move(first), std::move(second));
        return is_negated ? ~std::move(holds) : std::move(holds);
    }));
}

void compare_equal(Step &s) { compare(s, EQUALS, true); }
void compare_greater(Step &s) { compare(s, GREATER_THAN, true); }
void compare_signed(Step &s) { compare(s, s.immediate, true); }
void compare_unsigned(Step &s) { compare(s, s.immediate, false); }

Value has_no_common_bit(Step &s, int half)
{
    Value common = s.source(half) & s.first(half);
    return apply(EQUAL[s.element], std::move(common), splat(1, 0));
}

void test_none(Step &s) { s.write_mask(s.each([&](int half) { return has_no_common_bit(s, half); })); }
void test_any(Step &s) { s.write_mask(s.each([&](int half) { return ~has_no_common_bit(s, half); })); }

void signs_to_mask(Step &s)
{
    s.write_mask(
        s.each([&](int half) { return s.element == 2 ? apply(SHIFT_SIGNED[2], s.source(half), 15) : s.source(half); }));
}

void mask_to_elements(Step &s)
{
    s.mask_bits = s.mask_register(s.rm);
    s.write_unmasked(s.reg, s.each([&](int half) { return s.live(half); }));
}

void broadcast_mask(Step &s)
{
    Value bits = apply(BROADCAST[s.element], read_mask(s, s.rm) & whole_mask(s.element == 8 ? 1 : 2));
    s.write({bits, bits});
}

// The rows of an instruction that has a form for each size, which is the last letter of its mnemonic.
#define EACH_SIZE(name, write) {name "b", write, 1}, {name "w", write, 2}, {name "d", write, 4}, {name "q", write, 8}

constexpr Row ROWS[] = {
    EACH_SIZE("kmov", move_mask),
    EACH_SIZE("kand", and_masks),
    EACH_SIZE("kandn", and_not_masks),
    EACH_SIZE("kor", or_masks),
    EACH_SIZE("kxor", xor_masks),
    EACH_SIZE("kxnor", xnor_masks),
    EACH_SIZE("kadd", add_masks),
    EACH_SIZE("knot", not_mask),
    EACH_SIZE("kshiftl", shift_mask_left),
    EACH_SIZE("kshiftr", shift_mask_right),
    EACH_SIZE("kortest", test_union),
    EACH_SIZE("ktest", test_masks),
    {"kunpckbw", unpack_masks, 2},
    {"kunpckwd", unpack_masks, 4},
    {"kunpckdq", unpack_masks, 8},
    EACH_SIZE("vpcmpeq", compare_equal),
    EACH_SIZE("vpcmpgt", compare_greater),
    EACH_SIZE("vpcmp", compare_signed),
    EACH_SIZE("vpcmpu", compare_unsigned),
    EACH_SIZE("vptestm", test_any),
    EACH_SIZE("vptestnm", test_none),
    EACH_SIZE("vpmovm2", mask_to_elements),
    {"vpbroadcastm???", broadcast_mask},
    {"vpmovb2m", signs_to_mask, 1},
    {"vpmovw2m", signs_to_mask, 2},
    {"vpmovd2m vpmovq2m", signs_to_mask},
};

}  // namespace

Value extreme(int element, bool is_signed, bool is_maximum, Value first, Value second)
{
    if (element < 8) {
        Family family = is_signed ? (is_maximum ? MAX_SIGNED : MIN_SIGNED) : (is_maximum ? MAX_UNSIGNED : MIN_UNSIGNED);
        return apply(family[element], std::move(first), std::move(second));
    }
    first = in_register(std::move(first));
    Value is_first_greater = is_greater(element, is_signed, first, second);
    if (!is_maximum)
        std::swap(first, second);
    return blend(std::move(is_first_greater), std::move(first), std::move(second), 8);
}

constexpr Rows MASKS = ROWS;

}  // namespace vector
