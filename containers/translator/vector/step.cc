// The registers and the mask of a Step. step_memory.cc has its memory operand.
#include "vector/step.h"

#include "engine/system.h"

namespace vector {
namespace {

// Compilers use the first of these least. RAX and RCX are left out, because the encoder's own sequences use them.
constexpr Register SCRATCH_ORDER[] = {r11, r10, r9, r8, r15, r14, r13, r12, rbx, rsi, rdi};

}  // namespace

Place home_of_half(int number, int half) { return Place::in_thread(AT(cpu.vmm) + ZMM * number + YMM * half); }
Place borrowed_slot(int number) { return Place::in_thread(AT(vec.vectors) + YMM * number); }

Step::Step(const Fields &fields, int element, int source_element, u16 borrowed)
    : Fields(fields), size(length), element(element), source_size(length), source_element(source_element),
      borrowed(borrowed)
{
    default_width = std::min(length, YMM);
}

void Step::resize_elements()
{
    if (rest_of_scalar != NONE)
        return;
    int elements = length / std::max(element, source_element);
    size = elements * element;
    source_size = elements * source_element;
}

void Step::start_scalar()
{
    length = size = default_width = XMM;
    if (!std::exchange(mask, 0))
        return;
    int general = test_register();
    encode(LOAD_GENERAL[1], general, mask_bits);
    encode(EXTRACT_BITS, general, general, splat(8, 1).place());
    use_reference_if(IF_ZERO, general);
}

// It is as if a mask selected only that element.
void Step::use_only_lowest(int rest)
{
    start_scalar();
    mask = 1;
    source_size = source_element;
    rest_of_scalar = rest;
}

Value Step::read(int number, int half)
{
    needs.uses_low_registers |= number < 16 && !is_legacy;
    if (half && number < 16)
        needs.upper_halves |= 1 << number;
    if (half || number >= 16)
        return Value(home_of_half(number, half));
    return Value(borrowed >> number & 1 ? borrowed_slot(number) : Place::of_register(number));
}

Place Step::mask_register(int number) { return Place::in_thread(AT(cpu.opmask) + sizeof(u64) * (number & 7)); }

// Each element gets the byte of the mask that has its bit, and is then compared with that bit alone.
Value Step::live(int half, int of_size)
{
    if (of_size == element && !live_elements[half].is_empty())
        return live_elements[half];
    if (rest_of_scalar != NONE)
        return pattern(of_size, [](int i) { return i ? 0 : -1; });
    int per_half = YMM / of_size, lowest = half * per_half, first_bit = lowest % 8;
    Value bits = apply(BROADCAST[std::max(1, per_half / 8)], Value(mask_bits + lowest / 8));
    if (of_size == 1)
        bits = apply(SHUFFLE_BYTES, std::move(bits), pattern(1, [](int i) { return i / 8; }));
    auto own_bit = [&](int i) { return 1ul << (first_bit + i) % (8 * of_size); };
    bits = std::move(bits) & pattern(of_size, [&](int i) { return lowest + i < count() ? own_bit(i) : 0; });
    bits = apply(EQUAL[of_size], std::move(bits), pattern(of_size, own_bit));
    if (of_size == element)
        live_elements[half] = bits;
    return bits;
}

Value Step::only_live(Value value, int half, int of_size)
{
    return mask ? live(half, of_size) & std::move(value) : std::move(value);
}

void Step::use_mxcsr()
{
    if (needs.mxcsr == Mxcsr::anything)
        needs.mxcsr = rounding == NONE ? Mxcsr::programs : Mxcsr((int)Mxcsr::to_nearest + rounding);
}

Value Step::float_input(Value value, int half, int of_size)
{
    use_mxcsr();
    return only_live(std::move(value), half, of_size);
}

void Step::write(int number, Halves result)
{
    for (int half = 0; mask && half * YMM < size; half++) {
        Value &value = result[half];
        if (rest_of_scalar != NONE)
            value = apply(BLEND_WORDS, read(rest_of_scalar, 0), std::move(value), low_bits(element / 2));
        else if (is_zeroing)
            value = live(half) & std::move(value);
        else
            value = blend(live(half), std::move(value), read(number, half));
    }
    write_unmasked(number, std::move(result));
}

void Step::write_unmasked(int number, Halves result)
{
    auto &[low, high] = result;
    if (is_legacy)
        low = apply(BLEND_DWORDS.at(YMM), read(number, 0), std::move(low), low_bits(4));
    else if (size < XMM)
        low = apply(AND.at(XMM), std::move(low), pattern(1, [&](int i) { return i < size ? 0xff : 0; }));
    else
        low = size == XMM ? apply(LOAD.at(XMM), std::move(low)) : in_register(std::move(low));

    // Both halves are in registers before either is stored, since one may be the other's old value.
    if (size == ZMM)
        store(read(number, 1).place(), std::move(high), YMM);
    else if (!is_legacy)
        store(home_of_half(number, 1), zero(), YMM);
    Place to = read(number, 0).place();
    if (to.kind == Place::REGISTER)
        encode(LOAD.at(YMM), to.base, NONE, low.place());
    else
        store(to, std::move(low), YMM);
}

void Step::write_mask(Halves result)
{
    int parts = halves(), of_size = element;
    for (int half = 0; half < parts; half++)
        result[half] = only_live(std::move(result[half]), half, element);
    if (element == 2) {
        result[0] = apply(PACK_SIGNED_WORDS, std::move(result[0]), parts == 2 ? std::move(result[1]) : zero());
        if (length > XMM)
            result[0] = apply(PERMUTE_QWORDS, std::move(result[0]), UNZIP_QWORDS);
        parts = of_size = 1;
    }
    encode(STORE_GENERAL[8], signs_of(std::move(result), parts, of_size), mask_register(reg));
}

// Returns a general register with a bit for each element.
int Step::signs_of(Halves value, int parts, int of_size)
{
    int bits = scratch();
    encode(SIGNS[of_size], bits, NONE, in_register(std::move(value[0])).place());
    if (parts == 2) {
        int upper = test_register();
        encode(SIGNS[of_size], upper, NONE, in_register(std::move(value[1])).place());
        encode(ROTATE_GENERAL[8], upper, NONE, Place::of_register(upper), 64 - YMM / of_size);
        encode(LOAD_ADDRESS, bits, Place::sum(bits, upper));
    }
    return bits;
}

Place Step::stage(const Halves &value, int which)
{
    Place place = Place::in_thread(AT(vec.staged) + ZMM * which);
    for (int half = 0; half < 2 && !value[half].is_empty(); half++)
        store(place + half * YMM, value[half], YMM);
    return place;
}

int Step::scratch()
{
    for (int general : SCRATCH_ORDER) {
        if (!((named_generals() | needs.generals) >> general & 1)) {
            needs.generals |= 1 << general;
            return general;
        }
    }
    die(Text() << "a fast path needs too many general registers");
}

int Step::test_register() { return tested != NONE ? tested : tested = scratch(); }

void Step::load_mask_bits(int to)
{
    encode(LOAD_GENERAL[std::max(1, count() / 8)], to, mask_bits);
    if (count() < 8)
        encode(EXTRACT_BITS, to, to, splat(8, low_bits(count())).place());
}

// The block's writer puts the call of the handler next in the cold code.
void Step::use_reference_if(Condition condition, int general)
{
    may_call_reference = true;
    if (!may_change_flags())
        return jump_if(condition, general, cold.at);
    encode(TEST_GENERAL, general, Place::of_register(general));
    branch(condition, cold.at);
}

void Step::use_reference_if(Value condition)
{
    encode(SIGNS[1], test_register(), NONE, in_register(std::move(condition)).place());
    use_reference_if(IF_NOT_ZERO, test_register());
}

}  // namespace vector
