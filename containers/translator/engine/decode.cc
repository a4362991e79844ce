// Decodes instructions with Bochs's decoder, and decides how each is run.
#include "engine/emulate.h"
#include "engine/system.h"
#include "vector/vector.h"

namespace {

constexpr bool is_among(std::string_view word, std::initializer_list<std::string_view> all)
{
    return std::find(all.begin(), all.end(), word) != all.end();
}

constexpr bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> all)
{
    return std::any_of(all.begin(), all.end(), [=](std::string_view one) { return word.starts_with(one); });
}

// What an instruction does with the six status flags. One that writes only some of them passes the rest on.
enum class FlagUse : u8 { passes, reads, overwrites };

struct Opcode {
    const char *mnemonic;
    u8 feature;
    FlagUse flag_use;
    Flow flow;

    consteval Opcode(u32 id, const char *mnemonic, u8 feature)
        : mnemonic(mnemonic), feature(feature), flag_use(flag_use_of(mnemonic)), flow(flow_of(id, mnemonic))
    {
    }

    static constexpr FlagUse flag_use_of(std::string_view name)
    {
        if (name[0] == 'v')
            return starts_with_any(name, {"vptest", "vcomis", "vucomis"}) && !name.starts_with("vptestm") &&
                           !name.starts_with("vptestn")
                       ? FlagUse::overwrites
                       : FlagUse::passes;
        if (is_among(name, {"add", "or", "and", "sub", "xor", "cmp", "test", "neg", "popcnt", "ptest"}) ||
            starts_with_any(name, {"kortest", "ktest", "comis", "ucomis"}))
            return FlagUse::overwrites;
        bool reads =
            starts_with_any(name, {"adc", "adox", "sbb", "rcl", "rcr", "set", "cmov", "fcmov", "cmc", "lahf", "pushf"});
        return reads ? FlagUse::reads : FlagUse::passes;
    }

    static constexpr Flow flow_of(u32 id, std::string_view name)
    {
        switch (id) {
        case BX_IA_JMP_Jq: case BX_IA_JMP_Jbq: return Flow::jump;
        case BX_IA_CALL_Jq: return Flow::call;
        case BX_IA_JMP_Eq: return Flow::indirect_jump;
        case BX_IA_CALL_Eq: return Flow::indirect_call;
        case BX_IA_RET_Op64: case BX_IA_RET_Op64_Iw: return Flow::ret;
        case BX_IA_SYSCALL: return Flow::system_call;
        case BX_IA_INT3: return Flow::breakpoint;
        }
        if (name[0] != 'j' && name[0] != 'l')
            return Flow::next;
        if (name.starts_with("loop") || name.ends_with("cxz"))
            return Flow::loop;
        return name[0] == 'j' && !name.starts_with("jmp") ? Flow::branch : Flow::next;
    }
};

constexpr Opcode OPCODES[] = {
#define bx_define_opcode(id, intel, gas, memory, registers, feature, s1, s2, s3, s4, flags) {id, intel, feature},
#include "cpu/decoder/ia_opcodes.def"
#undef bx_define_opcode
};

constexpr u8 GS_PREFIX = 0x65, ESCAPE = 0x0f, ESCAPE_38 = 0x38, ESCAPE_3A = 0x3a;

constexpr bool is_rex(u8 byte) { return byte >> 4 == 4; }

constexpr bool is_prefix(u8 byte)
{
    switch (byte) {
    case 0x26: case 0x2e: case 0x36: case 0x3e: case 0x64: case GS_PREFIX:  // Segments.
    case 0x66: case 0x67:                                                   // Operand and address size.
    case 0xf0: case 0xf2: case 0xf3:                                        // LOCK and REP.
        return true;
    }
    return is_rex(byte);
}

bool is_undefined(u32 id) { return id == BX_IA_ERROR || id == BX_IA_UD0 || id == BX_IA_UD1 || id == BX_IA_UD2; }

// These would reach the engine's own state through GS, or leave 64-bit mode.
bool escapes_translation(const Instruction &one)
{
    constexpr u8 LEGACY_SYSTEM_CALL = 0x80;
    switch (one.id()) {
    case BX_IA_RDGSBASE_Ed: case BX_IA_RDGSBASE_Eq: case BX_IA_WRGSBASE_Ed: case BX_IA_WRGSBASE_Eq:
    case BX_IA_LGS_GwMp: case BX_IA_LGS_GdMp: case BX_IA_LGS_GqMp:
    case BX_IA_CALLF_Op16_Ep: case BX_IA_CALLF_Op32_Ep: case BX_IA_CALLF_Op64_Ep:
    case BX_IA_JMPF_Op16_Ep: case BX_IA_JMPF_Op32_Ep: case BX_IA_JMPF_Op64_Ep:
    case BX_IA_RETF_Op16: case BX_IA_RETF_Op16_Iw: case BX_IA_RETF_Op32: case BX_IA_RETF_Op32_Iw:
    case BX_IA_RETF_Op64: case BX_IA_RETF_Op64_Iw:
    case BX_IA_IRET_Op16: case BX_IA_IRET_Op32: case BX_IA_IRET_Op64: case BX_IA_SYSENTER:
        return true;
    case BX_IA_MOV_SwEw: case BX_IA_POP_Op16_Sw: case BX_IA_POP_Op64_Sw:
        return one.bx.dst() == BX_SEG_REG_GS;
    case BX_IA_INT_Ib:
        return one.bx.Ib() == LEGACY_SYSTEM_CALL;
    }
    return one.bx.seg() == BX_SEG_REG_GS && std::find(one.start, one.opcode, GS_PREFIX) != one.opcode;
}

Instruction::How how_to_emulate(Instruction &one)
{
    if (assign_stand_in(one))
        return Instruction::EMULATED;
    BX_CPU_C::assignHandler(&one.bx, ~0u);
    if (one.bx.execute1 == BX_CPU_C::BxError)
        return Instruction::ILLEGAL;
    // A handler that was not compiled is null. An instruction with a memory operand may have one in each place.
    const bxIAOpcodeTable &handlers = BxOpcodesTable[one.id()];
    if (!one.bx.execute1 || (!handlers.execute2 && !(one.prepare_flags() & VECTOR_STATE)))
        return Instruction::UNSUPPORTED;
    one.is_slow = !ledger->has_fast_paths || !vector::assign_handler(one.bx);
    if (!ledger->has_fast_paths || !vector::can_inline(one))
        return Instruction::EMULATED;
    one.is_slow = false;
    return Instruction::INLINED;
}

Instruction::How how_to_run(Instruction &one, bool is_vdso)
{
    if (one.is_too_long) {
        one.bx.execute1 = [](bxInstruction_c *) { BX_CPU_C::exception(BX_GP_EXCEPTION, 0); };
        return Instruction::EMULATED;
    }
    u32 feature = OPCODES[one.id()].feature;
    bool is_legal = is_vdso || chip->allows(one.id(), feature, one.prepare_flags()) || one.is_taken_for_bit_scan();
    if (!is_legal || is_undefined(one.id()))
        return Instruction::ILLEGAL;
    if (escapes_translation(one))
        return Instruction::UNSUPPORTED;
    if (assign_chip_handler(one))
        return Instruction::EMULATED;
    bool has_hidden_state = one.prepare_flags() & (BX_PREPARE_EVEX | BX_PREPARE_OPMASK | BX_PREPARE_AMX);
    bool host_will_do = is_vdso || (chip->host_has[feature] && !has_hidden_state && !vector::must_emulate(one));
    return host_will_do ? Instruction::NATIVE : how_to_emulate(one);
}

}  // namespace

const char *Instruction::mnemonic() const { return OPCODES[id()].mnemonic; }

u8 Instruction::rex() const { return opcode > start && is_rex(opcode[-1]) ? opcode[-1] : 0; }

const u8 *Instruction::modrm() const
{
    switch (opcode[0]) {
    case VEX_2_BYTES: return opcode + 3;
    case VEX_3_BYTES: return opcode + 4;
    case EVEX: return opcode + 5;
    case ESCAPE: return opcode + (opcode[1] == ESCAPE_38 || opcode[1] == ESCAPE_3A ? 3 : 2);
    }
    return opcode + 1;
}

bool Instruction::is_taken_for_bit_scan() const
{
    switch (id()) {
    case BX_IA_TZCNT_GwEw: case BX_IA_TZCNT_GdEd: case BX_IA_TZCNT_GqEq:
    case BX_IA_LZCNT_GwEw: case BX_IA_LZCNT_GdEd: case BX_IA_LZCNT_GqEq:
        return !chip->has[OPCODES[id()].feature];
    }
    return false;
}

bool Instruction::may_store() const
{
    std::string_view name = mnemonic();
    if (starts_with_any(name, {"push", "maskmov", "vmaskmovdqu", "movdir64b"}))
        return true;
    switch (BX_DISASM_SRC_ORIGIN(BxOpcodesTable[id()].src[0])) {
    case BX_SRC_EAX: case BX_SRC_NNN: case BX_SRC_VVV:
        return false;
    case BX_SRC_RM: case BX_SRC_VECTOR_RM:
        return !bx.modC0() && !is_among(name, {"cmp", "test"});
    }
    return true;
}

// The chip counts what it takes the instruction for.
u32 Instruction::counted_id() const
{
    if (!is_taken_for_bit_scan())
        return id();
    return OPCODES[id()].feature == BX_ISA_LZCNT ? BX_IA_BSR_GdEd : BX_IA_BSF_GdEd;
}

bool decode(Instruction &one, u64 pc, u64 room)
{
    one = {};
    one.start = one.opcode = (const u8 *)pc;
    if (fetchDecode64(one.start, &one.bx, std::min(room, LONGEST_INSTRUCTION)) < 0) {
        if (room < LONGEST_INSTRUCTION)
            return false;
        one.bx = {};
        one.bx.setIaOpcode(BX_IA_ERROR);
        one.bx.assertModC0();
        one.is_too_long = true;
    }
    one.end = one.start + std::max(1u, one.bx.ilen());
    while (one.opcode + 1 < one.end && is_prefix(*one.opcode))
        one.opcode++;
    one.flow = OPCODES[one.id()].flow;
    return true;
}

void classify(Instruction &one, bool is_vdso) { one.how = how_to_run(one, is_vdso); }

// Whatever follows a block may read the flags.
void mark_dead_flags(Instruction *all, int count)
{
    bool are_dead = false;
    for (int i = count - 1; i >= 0; i--) {
        FlagUse use = OPCODES[all[i].id()].flag_use;
        are_dead = use == FlagUse::overwrites || (use == FlagUse::passes && are_dead);
        all[i].are_flags_dead = are_dead;
    }
}
