// One instruction of the program while its inline code is written: its operands, its mask and its result.
//
// A vector is handled in halves of 256 bits. Inline code works in borrowed registers, and changes the program's state
// only in a final `write`. Up to there it may fault, or leave the whole instruction to Bochs's handler.
#pragma once

#include "vector/code/value.h"
#include "vector/fields.h"

namespace vector {

using Halves = std::array<Value, 2>;

// What MXCSR must hold while inline code runs. All but the first two mask the exceptions and drop their flags.
enum class Mxcsr : u8 { anything, programs, to_nearest, down, up, to_zero, quiet, flushing };

// What an instruction's inline code takes from the program, and must be saved before it.
struct Needs {
    int temporaries = 0;
    // These two have a bit for each register. `upper_halves` are those that it reads, or writes with more than zeros.
    u16 generals = 0, upper_halves = 0;
    bool changes_flags = false, uses_low_registers = false;
    Mxcsr mxcsr = Mxcsr::anything;
    // This form has no inline code.
    bool is_refused = false;
};

class Step : public Fields {
public:
    // `borrowed` has a bit for each host register whose own value is in the thread's state.
    Step(const Fields &fields, int element, int source_element, u16 borrowed);

    // The sizes in bytes of the result and of the r/m source, and of their elements.
    int size, element, source_size, source_element;
    Place mask_bits = mask_register(mask);
    Needs needs;
    bool may_call_reference = false;

    int halves() const { return length > YMM ? 2 : 1; }
    int count() const { return size / element; }
    // For an instruction whose source has as many elements as its result, but of another size.
    void resize_elements();
    // The same instruction with a VEX prefix, in which W is 0.
    Op narrower() const { return {op.map, op.prefix, op.opcode}; }

    // Makes the step one of 128 bits, whatever its length field says. A clear bit of the mask leaves it to Bochs.
    void start_scalar();
    // The same, for a function that is written for whole vectors. The other elements come from register `rest`.
    void use_only_lowest(int rest);

    // Makes a value for each half of the instruction's length.
    Halves each(auto make)
    {
        Halves made;
        for (int half = 0; half < halves(); half++)
            made[half] = make(half);
        return made;
    }

    Value read(int number, int half);
    Value old(int half) { return read(reg, half); }
    Value first(int half) { return read(vvvv, half); }
    // The r/m operand. All of it is loaded by the first call.
    Value source(int half);
    void replace_source(Value value) { loaded[0] = std::move(value); }
    // The part of a narrower source that makes a half of the result, and the same as an input of arithmetic.
    Value narrow_source(int half) { return part(source(0), half * source_size / 2); }
    Value narrow_float_source(int half)
    {
        return part(float_input(source(0), 0, source_element), half * source_size / 2);
    }
    // The result of an instruction that makes at most 128 bits of each half.
    Value joined(Halves parts)
    {
        return halves() == 2 ? join_lanes(std::move(parts[0]), std::move(parts[1])) : parts[0];
    }
    Place memory();
    static Place mask_register(int number);

    // All ones in the elements that the mask selects.
    Value live(int half) { return live(half, element); }
    Value live(int half, int of_size);
    void replace_live(Halves selected) { live_elements = std::move(selected); }
    // The value with zeros where the mask is clear.
    Value only_live(Value value, int half, int of_size);
    // An input of floating-point arithmetic, which must raise no exception where the mask is clear.
    Value float_input(Value value, int half, int of_size);
    void use_mxcsr();
    // For an instruction that rounds as MXCSR says even with {sae}.
    void keep_programs_rounding() { needs.mxcsr = rounding == NONE ? Mxcsr::programs : Mxcsr::quiet; }

    // These apply the mask, and zero what is beyond `size`.
    void write(Halves result) { write(reg, std::move(result)); }
    void write(int number, Halves result);
    void write_rm(Halves result);
    void write_unmasked(int number, Halves result);
    // Sets the bits of the destination from the elements' signs. A word must be all ones or all zeros.
    void write_mask(Halves result);

    // Puts a vector in one of two places in memory, for code that takes single elements of it.
    Place stage(const Halves &value, int which = 0);
    // Writes a loop that runs `visit(position)` for each set bit of a general register, and clears that register.
    void each_set_bit(int bits, auto visit)
    {
        needs.changes_flags = true;
        int position = scratch();
        encode(FIND_LOWEST_BIT, position, Place::of_register(bits));
        u8 *skipping = branch_ahead(IF_ZERO), *loop = out->at;
        encode(FIND_LOWEST_BIT, position, Place::of_register(bits));
        visit(position);
        encode(CLEAR_LOWEST_BIT, CLEAR_LOWEST_BIT.extension, bits, Place::of_register(bits));
        branch(IF_NOT_ZERO, loop);
        end_branch(skipping);
    }

    // A general register that is free until the instruction ends.
    int scratch();
    void load_mask_bits(int to);
    void refuse() { needs.is_refused = true; }
    // Leaves the instruction to Bochs's handler if the sign of any byte is set.
    void use_reference_if(Value condition);
    // After this, touching all of a masked memory operand faults only if the instruction itself must.
    void use_reference_unless_in_one_page(int bytes);
    void load_source_by_mask();
    void check_alignment();

private:
    void load_source();
    void store_by_mask(Halves result);
    void store_each_element(Halves result);
    void use_reference_if(Condition condition, int general);
    bool may_change_flags() const { return are_flags_dead || needs.changes_flags; }
    int test_register();
    int signs_of(Halves value, int parts, int of_size);

    u16 borrowed;
    int tested = NONE, far_base = NONE, rest_of_scalar = NONE;
    Halves loaded, live_elements;
};

Place home_of_half(int number, int half);
Place borrowed_slot(int number);

}  // namespace vector
