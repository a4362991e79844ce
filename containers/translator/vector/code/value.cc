#include "vector/code/value.h"

#include "engine/system.h"
#include "vector/vector.h"

namespace vector {
namespace {

const u8 *temporaries;
int temporary_count, most_used, references[16];

// The constants depend on immediates at most, so their number is bounded.
struct {
    u32 count;
    alignas(YMM) std::array<u8, YMM> all[8192];
} constants;

// Lets go of an operand before the result is given a register, which may then be the same one.
Place consume(Value &value) { return Value(std::move(value)).place(); }

}  // namespace

Value::Value(const Value &other) : where(other.where), temporary(other.temporary)
{
    if (temporary != NONE)
        references[temporary]++;
}

Value &Value::operator=(Value other)
{
    std::swap(where, other.where);
    std::swap(temporary, other.temporary);
    return *this;
}

Value::~Value()
{
    if (temporary != NONE)
        references[temporary]--;
}

Value Value::fresh()
{
    int free = std::find(references, references + temporary_count, 0) - references;
    if (free == temporary_count)
        die(Text() << "a fast path needs more registers than it has borrowed");
    Value made(Place::of_register(temporaries[free]));
    made.temporary = free;
    references[free] = 1;
    most_used = std::max(most_used, free + 1);
    return made;
}

bool Value::may_be_overwritten() const { return temporary != NONE && references[temporary] == 1; }

void use_temporaries(const u8 *registers, int count)
{
    temporaries = registers;
    temporary_count = count;
    most_used = 0;
}

int most_temporaries_used() { return most_used; }

Value in_register(Value value) { return value.is_register() ? std::move(value) : own_copy(std::move(value)); }

Value own_copy(Value value)
{
    if (value.may_be_overwritten())
        return value;
    Value copy = Value::fresh();
    encode(LOAD.at(YMM), copy.reg(), NONE, value.place());
    return copy;
}

Value apply(Op op, Value only, int immediate)
{
    if (op.extension != NONE || op.writes_rm)
        only = in_register(std::move(only));
    Place from = consume(only);
    Value result = Value::fresh();
    if (op.extension != NONE)
        encode(op, op.extension, result.reg(), from, immediate);
    else if (op.writes_rm)
        encode(op, from.base, NONE, result.place(), immediate);
    else
        encode(op, result.reg(), NONE, from, immediate);
    return result;
}

Value apply(Op op, Value first, Value second, int immediate)
{
    first = in_register(std::move(first));
    Place left = consume(first), right = consume(second);
    Value result = Value::fresh();
    encode(op, result.reg(), left.base, right, immediate);
    return result;
}

Value accumulate(Op op, Value sum, Value first, Value second)
{
    sum = own_copy(std::move(sum));
    first = in_register(std::move(first));
    encode(op, sum.reg(), first.reg(), consume(second));
    consume(first);
    return sum;
}

Value blend(Value selector, Value if_set, Value if_clear, int element)
{
    selector = in_register(std::move(selector));
    if_clear = in_register(std::move(if_clear));
    int in_immediate = consume(selector).base << 4;
    return apply(BLEND[element], std::move(if_clear), std::move(if_set), in_immediate);
}

Value gather(Op op, Place address, Value indices, Value mask)
{
    indices = in_register(std::move(indices));
    mask = own_copy(std::move(mask));
    Value result = zero();
    address.index = indices.reg();
    encode(op, result.reg(), mask.reg(), address);
    return result;
}

Value load(Place from, int size)
{
    Op op = size >= XMM ? LOAD.at(size) : size == 8 ? LOAD_QWORD : size == 4 ? LOAD_DWORD : BROADCAST[size].at(XMM);
    return apply(op, Value(from));
}

void store(Place to, Value value, int size)
{
    value = in_register(std::move(value));
    if (size == 2)
        encode(EXTRACT_WORD, value.reg(), NONE, to, 0);
    else
        encode(size >= XMM ? STORE.at(size) : size == 8 ? STORE_QWORD : STORE_DWORD, value.reg(), NONE, to);
}

Value part(Value value, int offset)
{
    if (offset >= XMM)
        value = value.is_register() ? apply(EXTRACT_LANE, std::move(value), 1) : load(value.place() + XMM, XMM);
    return offset % XMM ? apply(SHIFT_LANES_RIGHT.at(XMM), std::move(value), offset % XMM) : std::move(value);
}

Value join_lanes(Value low, Value high) { return apply(INSERT_LANE, std::move(low), std::move(high), 1); }

Value zero()
{
    Value result = Value::fresh();
    encode(XOR.at(XMM), result.reg(), result.reg(), result.place());
    return result;
}

Value constant(const std::array<u8, YMM> &bytes)
{
    auto *found = std::find(constants.all, constants.all + constants.count, bytes);
    if (found == std::end(constants.all))
        die(Text() << "the fast paths have too many constants");
    if (found == constants.all + constants.count)
        constants.all[constants.count++] = bytes;
    return Value(Place::in_table(found));
}

std::span<u8> constant_pool() { return {(u8 *)&constants, (u8 *)(constants.all + constants.count)}; }

Value splat(int element, u64 bits)
{
    return pattern(element, [=](int) { return bits; });
}

Value operator&(Value first, Value second) { return apply(AND, std::move(first), std::move(second)); }
Value operator|(Value first, Value second) { return apply(OR, std::move(first), std::move(second)); }
Value operator^(Value first, Value second) { return apply(XOR, std::move(first), std::move(second)); }
Value operator~(Value value) { return std::move(value) ^ ones(); }
Value and_not(Value kept, Value removed) { return apply(AND_NOT, std::move(removed), std::move(kept)); }

}  // namespace vector
