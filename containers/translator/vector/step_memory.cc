// The memory operand of a Step. An element that is masked off must neither fault nor be written.
#include "vector/step.h"

namespace vector {

Place Step::memory()
{
    if (!is_far)
        return address;
    if (far_base == NONE)
        load_constant(far_base = scratch(), address.offset);
    return Place::sum(far_base, NONE);
}

Value Step::source(int half)
{
    if (loaded[0].is_empty() && !is_memory())
        return read(rm, half);
    if (loaded[0].is_empty())
        load_source();
    return loaded[half];
}

void Step::load_source()
{
    use_reference_unless_in_one_page(broadcasts ? source_element : source_size);
    if (is_legacy)
        check_alignment();
    if (broadcasts) {
        loaded[0] = loaded[1] = apply(BROADCAST[source_element], Value(memory()));
        return;
    }
    for (int half = 0; half * YMM < source_size; half++)
        loaded[half] = load(memory() + half * YMM, std::min(source_size, YMM));
}

// The host has masked loads, but only of dwords and qwords.
void Step::load_source_by_mask()
{
    if (is_memory() && mask && element >= 4)
        loaded = each([&](int half) { return apply(LOAD_MASKED, live(half), Value(memory() + half * YMM)); });
}

void Step::use_reference_unless_in_one_page(int bytes)
{
    if (!mask || rest_of_scalar != NONE)
        return;
    int general = test_register();
    Place itself = Place::of_register(general);
    load_mask_bits(general);
    use_reference_if(IF_ZERO, general);

    // With the offset in the page as the top of a dword, adding the size carries just if the operand crosses its end.
    constexpr int PAGE_BITS = 12;
    encode(LOAD_ADDRESS, general, memory());
    encode(ROTATE_GENERAL[4], general, NONE, itself, PAGE_BITS);
    encode(LOAD_ADDRESS, general, Place::sum(general, NONE) + ((bytes - 1) << (32 - PAGE_BITS)));
    encode(ROTATE_GENERAL[8], general, NONE, itself, 32);
    encode(LOAD_GENERAL[4], general, itself);
    use_reference_if(IF_NOT_ZERO, general);
}

// Where the flags are in use, the host raises the same fault for an aligned load of 16 bytes from a table, at an offset
// made of the address's bits.
void Step::check_alignment()
{
    alignas(ZMM) static const u8 table[ZMM + XMM] = {};
    bool is_by_base = address.index == NONE && address.offset % length == 0;
    if (is_by_base && address.base == NONE)
        return;
    int general = is_by_base && are_flags_dead ? address.base : test_register();
    if (general != address.base)
        encode(LOAD_ADDRESS, general, memory());
    if (are_flags_dead) {
        may_call_reference = true;
        test_bits(general, length - 1);
        return branch(IF_NOT_ZERO, cold.at);
    }
    encode(LOAD_GENERAL[1], general, Place::of_register(general));
    static constexpr auto IS_MISALIGNED = [] {
        std::array<std::array<u8, 256>, 3> by_length = {};
        for (int kind = 0; kind < 3; kind++)
            for (int low_byte = 0; low_byte < 256; low_byte++)
                by_length[kind][low_byte] = low_byte % (XMM << kind) != 0;
        return by_length;
    }();
    encode(LOAD_GENERAL[1], general, Place::in_table(&IS_MISALIGNED[length / YMM], general));
    apply(LOAD_ALIGNED.at(XMM), Value(Place::in_table(table, general)));
}

// A store of two halves reads the lower and then writes the upper first, so that a fault comes before any change.
void Step::write_rm(Halves result)
{
    if (!is_memory())
        return write(rm, std::move(result));
    if (mask)
        return element >= 4 ? store_by_mask(std::move(result)) : store_each_element(std::move(result));
    if (size == ZMM) {
        load(memory(), 4);
        store(memory() + YMM, std::move(result[1]), YMM);
    }
    store(memory(), std::move(result[0]), std::min(size, YMM));
}

void Step::store_by_mask(Halves result)
{
    if (size == ZMM)
        apply(LOAD_MASKED, live(0), Value(memory()));
    for (int half = size == ZMM; half >= 0; half--) {
        Value value = in_register(std::move(result[half])), selected = live(half);
        encode(STORE_MASKED, value.reg(), selected.reg(), memory() + half * YMM);
    }
}

// Writing the old bytes back beside the new ones would undo the stores of other threads. So the dwords that are live in
// whole are stored together, and the other elements one by one.
void Step::store_each_element(Halves result)
{
    use_reference_unless_in_one_page(size);
    int parts = size == ZMM ? 2 : 1;
    Place staged = stage(result);
    Halves others;
    for (int half = 0; half < parts; half++) {
        others[half] = live(half);
        if (size >= XMM) {
            Value whole = apply(EQUAL[4], live(half), ones()), value = in_register(std::move(result[half]));
            encode(STORE_MASKED, value.reg(), whole.reg(), memory() + half * YMM);
            others[half] = and_not(live(half), std::move(whole));
        }
        if (element == 2)
            others[half] = std::move(others[half]) & splat(2, 0xff);
    }
    int offsets = signs_of(std::move(others), parts, 1), start = scratch(), value = test_register();
    encode(LOAD_ADDRESS, start, memory());
    each_set_bit(offsets, [&](int offset) {
        staged.index = offset;
        encode(LOAD_GENERAL[element], value, staged);
        encode(STORE_GENERAL[element], value, Place::sum(start, offset));
    });
}

}  // namespace vector
