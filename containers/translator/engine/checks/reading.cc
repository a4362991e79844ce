// Reads the program's code, to say which instruction is to blame and what its author meant.
#include "engine/checks/parts.h"

namespace checks {
namespace {

bool read(Instruction &one, u64 pc)
{
    const Region *region = code_region(pc);
    return region && decode(one, pc, region->end - pc);
}

// Visits the instructions that have run of a function and of those that it jumps to, nearest first.
void walk(u64 function, auto visit)
{
    constexpr int MOST_BLOCKS = 2048;
    static u64 starts[MOST_BLOCKS];
    int count = 0;
    auto add = [&](u64 pc) {
        if (count < MOST_BLOCKS && has_run(pc) && std::find(starts, starts + count, pc) == starts + count)
            starts[count++] = pc;
    };
    add(function);
    for (int done = 0; done < count; done++) {
        Instruction one = {};
        for (u64 pc = starts[done]; one.flow == Flow::next && read(one, pc); pc = (u64)one.end)
            visit(one);
        if (one.flow == Flow::jump || one.flow == Flow::branch || one.flow == Flow::loop)
            add((u64)one.end + (int)one.bx.Id());
        if (one.flow != Flow::jump && one.flow != Flow::indirect_jump && one.flow != Flow::ret)
            add((u64)one.end);
    }
}

bool has_destination(const Instruction &one, int reg)
{
    u8 operand = BxOpcodesTable[one.id()].src[0];
    int origin = BX_DISASM_SRC_ORIGIN(operand), type = BX_DISASM_SRC_TYPE(operand);
    bool is_register = origin == BX_SRC_NNN || origin == BX_SRC_VVV || (origin == BX_SRC_RM && one.bx.modC0());
    return is_register && type >= BX_GPR8 && type <= BX_GPR64 && int(one.bx.dst()) == reg;
}

std::optional<int> immediate_of(const Instruction &one)
{
    u8 operand = BxOpcodesTable[one.id()].src[1];
    if (BX_DISASM_SRC_ORIGIN(operand) != BX_SRC_IMM)
        return {};
    switch (BX_DISASM_SRC_TYPE(operand)) {
    case BX_IMMB: return (signed char)one.bx.Ib();
    case BX_IMMW: case BX_IMMBW_SE: return (short)one.bx.Iw();
    default: return one.bx.Id();
    }
}

}  // namespace

const Watch &watch_of(const Region &region)
{
    return region.file < 0 ? ledger->watch : ledger->files[region.file].watch;
}

CodePlace place_of(u64 pc)
{
    const Region *region = code_region(pc);
    return region ? CodePlace{region->file, region->offset_of(pc)} : CodePlace{NO_CODE, pc};
}

LoggedInstruction instruction_at(u64 pc)
{
    Instruction one;
    return read(one, pc) ? logged(one) : LoggedInstruction{};
}

bool are_flags_dead_at(u64 pc)
{
    constexpr int MOST_AHEAD = 6;
    Instruction all[MOST_AHEAD];
    int count = 0;
    while (count < MOST_AHEAD && read(all[count], pc) && all[count].flow == Flow::next)
        pc = (u64)all[count++].end;
    mark_dead_flags(all, count);
    return count && all->are_flags_dead;
}

bool is_harmless_leaf(u64 function)
{
    constexpr std::string_view PLAIN[] = {"mov", "movzx", "movsx", "movsxd", "lea", "add", "sub", "sbb",
                                          "neg", "and",   "or",    "xor",    "cmp", "test", "endbranch64"};
    const Region *region = code_region(function);
    Instruction one;
    for (u64 pc = function; region && region->file >= 0 && read(one, pc); pc = (u64)one.end) {
        if (one.id() == BX_IA_RET_Op64)
            return true;
        std::string_view name = one.mnemonic();
        if (std::ranges::find(PLAIN, name) == std::end(PLAIN) && !name.starts_with("set") && !name.starts_with("cmov"))
            return false;
        // Without a REX prefix, the byte register with RDI's number is BH.
        bool is_bh = BX_DISASM_SRC_TYPE(BxOpcodesTable[one.id()].src[0]) == BX_GPR8 && has_destination(one, rdi);
        for (int kept : {rbx, rsp, rbp, r12, r13, r14, r15})
            if (is_bh || has_destination(one, kept))
                return false;
    }
    return false;
}

u64 slot_of_stub(u64 pc)
{
    Instruction one;
    if (!read(one, pc) || (one.id() == BX_IA_ENDBRANCH64 && !read(one, (u64)one.end)))
        return 0;
    return one.flow == Flow::indirect_jump && one.is_rip_relative() ? one.rip_target() : 0;
}

u64 through_stub(u64 pc)
{
    if (u64 slot = slot_of_stub(pc))
        guarded([&] { pc = *(u64 *)slot; });
    return pc;
}

u64 find_overwrite(u64 function, int reg)
{
    u64 first = 0;
    bool is_popped = false;
    walk(function, [&](const Instruction &one) {
        std::string_view name = one.mnemonic();
        bool only_reads = name == "push" || name == "cmp" || name == "test" || one.flow != Flow::next;
        bool writes = (has_destination(one, reg) && !only_reads) || (name == "cpuid" && reg == rbx);
        is_popped |= (writes && name == "pop") || (name == "leave" && reg == rbp);
        if (writes && !first)
            first = (u64)one.start;
    });
    return is_popped ? 0 : first;
}

std::optional<u64> alignments_in(u64 function, u64 pc)
{
    u64 alignments = 0;
    bool is_reached = false;
    walk(function, [&](const Instruction &one) {
        is_reached |= (u64)one.start == pc;
        std::string_view name = one.mnemonic();
        std::optional<int> mask = immediate_of(one);
        // glibc finds a place in a page by shifting out the rest of 32 bits.
        if (name == "shl" && mask == 32 - std::countr_zero(PAGE))
            alignments |= PAGE;
        if (!mask || (name != "and" && name != "test") || has_destination(one, rsp))
            return;
        // A test for the end of a page may ignore the lowest bits.
        u64 unit = (*mask | (HEAP_WIDEST_ACCESS - 1)) == PAGE - 1 ? PAGE : *mask < 0 ? -long(*mask) : *mask + 1l;
        alignments |= std::has_single_bit(unit) ? unit : 0;
    });
    return is_reached ? std::optional(alignments) : std::nullopt;
}

}  // namespace checks
