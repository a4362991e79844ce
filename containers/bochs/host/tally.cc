// Count the command's retired instructions, and write them as SDE's histogram.
#include "machine.h"

#include <algorithm>

#include "launchers/histogram.h"

TallyRow counted[BX_IA_LAST];
bool is_command_running;
Bit16u count_step;

// Most of the pool of decoded instructions may never have been touched.
static bxInstruction_c *last_decoded;
static Bit64u init_address_space;

// Init is the first to call the host, and it does so before it starts anything.
void start_counting()
{
    if (!init_address_space)
        init_address_space = address_space();
}

bool in_init()
{
    return !init_address_space || address_space() == init_address_space;
}

void on_address_space_switch()
{
    is_command_running = !in_init();
}

void before_overwriting(bxInstruction_c *instruction)
{
    if (instruction->retired)
        TALLY_OF(instruction) += instruction->retired;
    instruction->retired = 0;
    last_decoded = std::max(last_decoded, instruction);
}

// hooks.h counts by the mode in which an instruction ends. So it misses SYSCALL, which is counted here, and it counts
// the kernel's returns to user mode, which are left out below.
void count_system_call()
{
    counted[BX_IA_SYSCALL][0] += is_command_running;
}

static bool belongs_to_command(unsigned opcode)
{
    return opcode != BX_IA_SYSRET && opcode != BX_IA_SYSEXIT && opcode != BX_IA_IRET_Op64 &&
           opcode != BX_INSERTED_OPCODE;
}

std::string histogram()
{
    for (bxInstruction_c *each = BX_CPU(0)->iCache.mpool; each <= last_decoded; each++)
        before_overwriting(each);
    Histogram histogram;
    for (unsigned opcode = 0; opcode < BX_IA_LAST; opcode++) {
        for (unsigned length = 0; length < VECTOR_LENGTHS; length++) {
            Bit64u count = counted[opcode][length];
            if (!count || !belongs_to_command(opcode))
                continue;
            InstructionName name = name_of(opcode, length);
            histogram.add(name.mnemonic, name.isa_set, count);
        }
    }
    return histogram.text(EMULATOR_NAME, EMULATOR_VERSION);
}
