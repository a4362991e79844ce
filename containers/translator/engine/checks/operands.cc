#include "engine/checks/operands.h"

#include "vector/vector.h"

unsigned evex_displ8_compression(const bxInstruction_c *one, unsigned id, unsigned origin, unsigned type, unsigned w);

namespace checks {
namespace {

using std::string_view;
using vector::NONE, vector::Place, vector::XMM;

bool starts_with_any(string_view name, std::initializer_list<string_view> starts)
{
    return std::ranges::any_of(starts, [=](string_view start) { return name.starts_with(start); });
}

int size_of_letter(char letter) { return letter == 'q' ? 8 : letter == 'd' ? 4 : letter == 'w' ? 2 : 1; }

// The size of the type with which a name ends, as in `addps` or `movdqu16`.
int size_of_ending(string_view name)
{
    constexpr std::pair<string_view, int> ENDINGS[] = {{"64", 8}, {"pd", 8}, {"sd", 8}, {"qq", 8}, {"32", 4}, {"ps", 4},
                                                       {"ss", 4}, {"dq", 4}, {"16", 2}, {"ph", 2}, {"sh", 2}};
    for (auto [ending, size] : ENDINGS)
        if (name.ends_with(ending))
            return size;
    return size_of_letter(name.back());
}

// The size of the elements in memory. The name has lost its leading `v`.
int element_of(string_view name, bool is_store)
{
    constexpr int SOURCE_LETTER = string_view("pmovzx").size();
    if (starts_with_any(name, {"pmovzx", "pmovsx"}))
        return size_of_letter(name[SOURCE_LETTER]);
    if (name.starts_with("cvt") && !is_store)
        return size_of_ending({name.data(), name.rfind('2')});
    if (name.starts_with("pdp"))
        return sizeof(u32);
    if (name.starts_with('p'))
        return size_of_letter(name.back());
    // The 4 of `extractf32x4` is a count.
    if (name[name.size() - 2] == 'x' && name.back() <= '9')
        name.remove_suffix(2);
    return size_of_ending(name);
}

// Bochs's table serves its disassembler, and gives these the wrong size. Otherwise the result is 0.
int corrected_size(const Instruction &one, string_view name, int length)
{
    if (name.starts_with('f') && (name.ends_with("ss") || name.ends_with("sd")))
        return size_of_ending(name);
    if (starts_with_any(name, {"movhp", "movlp", "cvtps2pi", "cvttps2pi"}) || (name == "movddup" && length == XMM))
        return sizeof(u64);
    if (name.starts_with("kmov"))
        return size_of_letter(name.back());
    if (name == "pinsrb")
        return 1;
    if (one.is_evex())
        return 0;
    if (starts_with_any(name, {"cvtps2pd", "cvtdq2pd", "cvtph2ps", "cvtps2ph"}))
        return length / 2;
    bool is_shift_by_count = starts_with_any(name, {"psll", "psrl", "psra"}) && name[4] != 'v' && one.is_vex();
    return is_shift_by_count || (name.ends_with("128") && !name.starts_with("perm")) ? XMM : 0;
}

int size_in_table(const Instruction &one, u8 operand, int length)
{
    int type = BX_DISASM_SRC_TYPE(operand), origin = BX_DISASM_SRC_ORIGIN(operand);
    if (origin == BX_SRC_RM && type == BX_MMX_REG)
        return sizeof(u64);
    if (origin == BX_SRC_RM && type == BX_MMX_HALF_REG)
        return sizeof(u32);
    // The scale of a short displacement is the size of the operand.
    bxInstruction_c bx = one.bx;
    bx.setVL(length / XMM);
    bx.setEvexb(one.is_evex() && bx.getEvexb());
    return evex_displ8_compression(&bx, one.id(), origin, type, bx.getVexW());
}

void describe_scattered(Operand &operand, const Instruction &one, string_view name, int length)
{
    name.remove_prefix(string_view(name.starts_with('g') ? "gather" : "scatter").size());
    operand.shape = Operand::SCATTERED;
    operand.index_size = size_of_letter(name.front());
    operand.size = operand.element = name.ends_with("pd") || name.ends_with('q') ? sizeof(u64) : sizeof(u32);
    operand.lanes = length / std::max(operand.index_size, operand.element);
    operand.address.index = one.bx.sibIndex();
    if (!one.is_evex())
        operand.selector = one.bx.src2();
}

u64 mask_of(Thread *t, const Operand &operand, int lanes)
{
    if (operand.has_mask_register)
        return _bzhi_u64(t->cpu.opmask[operand.selector].rrx, lanes);
    u64 mask = 0;
    for (int lane = 0; lane < lanes; lane++)
        mask |= u64(t->cpu.vmm[operand.selector].vmmubyte((lane + 1) * operand.element - 1) >> 7) << lane;
    return mask;
}

}  // namespace

std::optional<Operand> operand_of(const Instruction &one)
{
    std::optional<Operand> operand = any_operand_of(one);
    if (operand && (operand->is_rip_relative || operand->address.base == rsp || one.mnemonic()[0] == 'k'))
        return {};
    return operand;
}

std::optional<Operand> any_operand_of(const Instruction &one)
{
    const bxInstruction_c &bx = one.bx;
    if (!(one.prepare_flags() & (VECTOR_STATE | BX_PREPARE_MMX)))
        return {};
    string_view name = one.mnemonic();
    name.remove_prefix(name.starts_with('v'));
    // It stores at RDI.
    if (name == "maskmovdqu" && bx.as64L())
        return Operand{.shape = Operand::SIGN_MASKED, .is_store = true, .size = XMM, .element = 1,
                       .selector = u8(bx.src2()), .address = {.kind = Place::MEMORY, .base = rdi}};
    bool is_elsewhere = bx.seg() >= BX_SEG_REG_FS || !bx.as64L();
    if (bx.modC0() || is_elsewhere || name.ends_with("mxcsr") || name.ends_with("tilecfg"))
        return {};
    const auto &all = BxOpcodesTable[one.id()].src;
    const u8 *memory = std::ranges::find_if(all, [](u8 each) {
        int origin = BX_DISASM_SRC_ORIGIN(each);
        return origin == BX_SRC_RM || origin == BX_SRC_VECTOR_RM || origin == BX_SRC_VSIB;
    });
    if (memory == std::end(all))
        return {};

    bool is_store = memory == all, has_index = bx.sibIndex() != rsp && bx.sibIndex() <= r15;
    int length = one.is_vex() || one.is_evex() ? XMM * bx.getVL() : XMM, mask = one.is_evex() ? bx.opmask() : 0;
    Operand operand = {.shape = mask ? Operand::MASKED : Operand::WHOLE,
                       .is_store = is_store,
                       .is_unaligned_move = starts_with_any(name, {"movdqu", "movup", "lddqu"}),
                       .has_mask_register = mask != 0,
                       .is_rip_relative = one.is_rip_relative(),
                       .size = u8(corrected_size(one, name, length) ?: size_in_table(one, *memory, length)),
                       .element = u8(element_of(name, is_store)),
                       .selector = u8(mask),
                       .address = {.kind = Place::MEMORY,
                                   .base = bx.sibBase() <= r15 ? int(bx.sibBase()) : NONE,
                                   .index = has_index ? int(bx.sibIndex()) : NONE,
                                   .scale = int(bx.sibScale()),
                                   .offset = bx.displ32s()}};
    if (BX_DISASM_SRC_ORIGIN(*memory) == BX_SRC_VSIB) {
        describe_scattered(operand, one, name, length);
    } else if (name.starts_with("tile")) {
        operand.shape = Operand::TILE;
        operand.selector = bx.getSrcReg(is_store);
    } else if (name.starts_with("maskmov")) {
        operand.shape = Operand::SIGN_MASKED;
        operand.selector = bx.src1();
    } else if (starts_with_any(name, {"compress", "pcompress", "expand", "pexpand"})) {
        operand.shape = mask ? Operand::PACKED : Operand::WHOLE;
        operand.size = length;
    }
    operand.element = std::min(operand.element, operand.size);
    return operand;
}

int pieces_of(Thread *t, const Operand &operand, u64 address, Bytes (&pieces)[MOST_PIECES])
{
    const Place &place = operand.address;
    int count = 0;
    if (operand.shape == Operand::WHOLE) {
        pieces[count++] = {address, operand.size};
    } else if (operand.shape == Operand::TILE) {
        u64 stride = place.index == NONE ? 0 : t->reg(place.index) << place.scale;
        for (u32 row = 0; row < t->amx.tile_num_rows(operand.selector); row++)
            pieces[count++] = {address + row * stride, t->amx.tile_bytes_per_row(operand.selector)};
    } else if (operand.shape == Operand::SCATTERED) {
        vector::settle(t);
        const auto &indices = t->cpu.vmm[place.index];
        for (u64 mask = mask_of(t, operand, operand.lanes); mask; mask &= mask - 1) {
            int lane = std::countr_zero(mask);
            long index = operand.index_size == sizeof(u64) ? indices.vmm64s(lane) : indices.vmm32s(lane);
            pieces[count++] = {address + (u64(index) << place.scale), operand.element};
        }
    } else if (u64 mask = mask_of(t, operand, operand.size / operand.element)) {
        bool is_packed = operand.shape == Operand::PACKED;
        u64 first = is_packed ? 0 : std::countr_zero(mask), end = is_packed ? std::popcount(mask) : std::bit_width(mask);
        pieces[count++] = {address + first * operand.element, (end - first) * operand.element};
    }
    return count;
}

int exact_pieces_of(Thread *t, const Operand &operand, u64 address, Bytes (&pieces)[MOST_PIECES])
{
    if (operand.shape != Operand::MASKED && operand.shape != Operand::SIGN_MASKED)
        return pieces_of(t, operand, address, pieces);
    int count = 0;
    for (u64 mask = mask_of(t, operand, operand.size / operand.element); mask; mask &= mask - 1)
        pieces[count++] = {address + std::countr_zero(mask) * operand.element, operand.element};
    return count;
}

}  // namespace checks
