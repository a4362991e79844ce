// The instructions that the engine answers itself.
#include "engine/emulate.h"
#include "engine/handler.h"
#include "engine/xsave.h"

namespace {

constexpr u64 CACHE_LINE = 64;

void answer_cpuid(bxInstruction_c *i)
{
    CpuidLeaf leaf = chip->cpuid(EAX, ECX);
    RAX = leaf[0];
    RBX = leaf[1];
    RCX = leaf[2];
    RDX = leaf[3];
    BX_NEXT_INSTR(i);
}

void answer_xgetbv(bxInstruction_c *i)
{
    enum { ENABLED, IN_USE };
    if (ECX > IN_USE)
        BX_CPU_C::exception(BX_GP_EXCEPTION, 0);
    RAX = ECX == ENABLED ? chip->xcr0 : states_in_use(this_thread());
    RDX = 0;
    BX_NEXT_INSTR(i);
}

void save_states(bxInstruction_c *i)
{
    u8 *area = (u8 *)aligned(address_of(i), XSAVE_ALIGNMENT);
    save_state(this_thread(), area, EAX & chip->xcr0, i->getIaOpcode() == BX_IA_XSAVEC);
    BX_NEXT_INSTR(i);
}

void restore_states(bxInstruction_c *i)
{
    restore_state(this_thread(), (u8 *)aligned(address_of(i), XSAVE_ALIGNMENT), EAX & chip->xcr0);
    BX_NEXT_INSTR(i);
}

void do_nothing(bxInstruction_c *i) { BX_NEXT_INSTR(i); }

// A wait may end early for any reason.
void end_wait_at_once(bxInstruction_c *i)
{
    bx_cpu.setEFlagsOSZAPC(0);
    BX_NEXT_INSTR(i);
}

template <class Word> void store_directly(bxInstruction_c *i)
{
    *(volatile Word *)address_of(i) = BX_READ_64BIT_REG(i->src());
    BX_NEXT_INSTR(i);
}

void move_line(bxInstruction_c *i)
{
    BxPackedZmmRegister line;
    BX_CPU_C::read_linear_zmmword(i->seg(), address_of(i), &line);
    BX_CPU_C::write_linear_zmmword_aligned(BX_SEG_REG_ES, BX_READ_64BIT_REG(i->dst()) & i->asize_mask(), &line);
    BX_NEXT_INSTR(i);
}

void zero_line(bxInstruction_c *i)
{
    memset((void *)round_down(RAX & i->asize_mask(), CACHE_LINE), 0, CACHE_LINE);
    BX_NEXT_INSTR(i);
}

void read_processor_id(bxInstruction_c *i)
{
    constexpr int NODE_SHIFT = 12;
    u32 processor = 0, node = 0;
    sys(SYS_getcpu, &processor, &node, nullptr);
    BX_WRITE_64BIT_REG(i->dst(), node << NODE_SHIFT | processor);
    BX_NEXT_INSTR(i);
}

// The host's kernel hands out no keys, so the register has no effect.
void read_protection_keys(bxInstruction_c *i)
{
    RAX = this_thread()->protection_keys;
    RDX = 0;
    BX_NEXT_INSTR(i);
}

void write_protection_keys(bxInstruction_c *i)
{
    this_thread()->protection_keys = EAX;
    BX_NEXT_INSTR(i);
}

// ADCX carries through CF, and ADOX through OF.
template <class Word, bool USES_OVERFLOW> void add_with_one_flag(bxInstruction_c *i)
{
    BX_CPU_C &cpu = bx_cpu;
    Word sum = BX_READ_64BIT_REG(i->dst());
    Word added = i->modC0() ? Word(BX_READ_64BIT_REG(i->src())) : *(volatile Word *)address_of(i);
    Word carried = USES_OVERFLOW ? cpu.getB_OF() : cpu.getB_CF();
    bool carries = __builtin_add_overflow(sum, added, &sum);
    carries |= __builtin_add_overflow(sum, carried, &sum);
    BX_WRITE_64BIT_REG(i->dst(), sum);
    if (USES_OVERFLOW)
        cpu.set_OF(carries);
    else
        cpu.set_CF(carries);
    BX_NEXT_INSTR(i);
}

// CF says whether there was a seed. A write of a word keeps the rest of its register.
template <class Word> void read_seed(bxInstruction_c *i)
{
    Word seed = 0;
    bool is_valid = sys(SYS_getrandom, &seed, sizeof seed, 0) == sizeof seed;
    u64 kept = sizeof seed == sizeof(u16) ? round_down(BX_READ_64BIT_REG(i->dst()), 1 << 16) : 0;
    BX_WRITE_64BIT_REG(i->dst(), kept | seed);
    bx_cpu.setEFlagsOSZAPC(is_valid ? EFlagsCFMask : 0);
    BX_NEXT_INSTR(i);
}

// `condition` is numbered as in Jcc, where each odd one is the opposite of the one before.
bool holds(unsigned condition)
{
    BX_CPU_C &cpu = bx_cpu;
    bool is_less = cpu.getB_SF() != cpu.getB_OF(), is_zero = cpu.getB_ZF(), is_below = cpu.getB_CF();
    const bool EVEN[] = {bool(cpu.getB_OF()), is_below, is_zero, is_below || is_zero,
                         bool(cpu.getB_SF()), bool(cpu.getB_PF()), is_less, is_less || is_zero};
    return EVEN[condition / 2] != condition % 2;
}

// CMPccXADD, which must be atomic. Its condition is in the place of an immediate.
template <class Word> void compare_and_add(bxInstruction_c *i)
{
    Word *place = (Word *)aligned(address_of(i), sizeof(Word));
    Word compared = BX_READ_64BIT_REG(i->src1()), added = BX_READ_64BIT_REG(i->src2());
    Word old = __atomic_fetch_add(place, 0, __ATOMIC_RELAXED);
    do {
        Word difference = old - compared;
        if constexpr (sizeof(Word) == sizeof(u64)) {
            SET_FLAGS_OSZAPC_SUB_64(old, compared, difference);
        } else {
            SET_FLAGS_OSZAPC_SUB_32(old, compared, difference);
        }
    } while (!__atomic_compare_exchange_n(place, &old, holds(i->Ib()) ? old + added : old, false, __ATOMIC_SEQ_CST,
                                          __ATOMIC_SEQ_CST));
    BX_WRITE_64BIT_REG(i->src1(), old);
    BX_NEXT_INSTR(i);
}

BxExecutePtr_tR chip_handler(u32 id)
{
    switch (id) {
    case BX_IA_CPUID: return answer_cpuid;
    case BX_IA_XGETBV: return answer_xgetbv;
    case BX_IA_XSAVE: case BX_IA_XSAVEC: case BX_IA_XSAVEOPT: return save_states;
    case BX_IA_XRSTOR: return restore_states;
    }
    return nullptr;
}

BxExecutePtr_tR stand_in(u32 id)
{
    switch (id) {
    case BX_IA_SERIALIZE: case BX_IA_CLWB: case BX_IA_CLFLUSHOPT: case BX_IA_UMONITOR_Ed: case BX_IA_UMONITOR_Eq:
        return do_nothing;
    case BX_IA_UMWAIT_Ed: case BX_IA_TPAUSE_Ed: return end_wait_at_once;
    case BX_IA_MOVDIRI_MdGd: return store_directly<u32>;
    case BX_IA_MOVDIRI_MqGq: return store_directly<u64>;
    case BX_IA_MOVDIR64B_GdMdq: case BX_IA_MOVDIR64B_GqMdq: return move_line;
    case BX_IA_ADCX_GdEd: return add_with_one_flag<u32, false>;
    case BX_IA_ADCX_GqEq: return add_with_one_flag<u64, false>;
    case BX_IA_ADOX_GdEd: return add_with_one_flag<u32, true>;
    case BX_IA_ADOX_GqEq: return add_with_one_flag<u64, true>;
    case BX_IA_RDSEED_Ew: return read_seed<u16>;
    case BX_IA_RDSEED_Ed: return read_seed<u32>;
    case BX_IA_RDSEED_Eq: return read_seed<u64>;
    case BX_IA_CLZERO: return zero_line;
    case BX_IA_RDPID_Ed: return read_processor_id;
    case BX_IA_RDPKRU: return read_protection_keys;
    case BX_IA_WRPKRU: return write_protection_keys;
    }
    return nullptr;
}

}  // namespace

bool assign_chip_handler(Instruction &one) { return (one.bx.execute1 = chip_handler(one.id())); }

bool assign_stand_in(Instruction &one)
{
    std::string_view name = one.mnemonic();
    if (!name.starts_with("cmp") || !name.ends_with("xadd"))
        return (one.bx.execute1 = stand_in(one.id()));
    one.bx.execute1 = one.bx.getVexW() ? compare_and_add<u64> : compare_and_add<u32>;
    one.bx.modRMForm.Ib[0] = one.modrm()[-1] % 16;
    return true;
}
