// Count the command's retired instructions, and write them as SDE's histogram.
#include "machine.h"

#include <algorithm>
#include <map>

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

// hooks.h goes by the mode in which an instruction ends: it misses the way into the kernel, and sees the ways out.
void count_system_call()
{
    counted[BX_IA_SYSCALL][0] += is_command_running;
}

static bool is_the_commands(unsigned opcode)
{
    return opcode != BX_IA_SYSRET && opcode != BX_IA_SYSEXIT && opcode != BX_IA_IRET_Op64 &&
           opcode != BX_INSERTED_OPCODE;
}

static std::string row(const std::string &key, Bit64u count)
{
    char text[128];
    snprintf(text, sizeof text, "%-50s %21llu\n", key.c_str(), (unsigned long long)count);
    return text;
}

std::string histogram()
{
    for (bxInstruction_c *each = BX_CPU(0)->iCache.mpool; each <= last_decoded; each++)
        before_overwriting(each);
    std::map<std::string, Bit64u> rows;  // The groups sort first, as in SDE's files.
    Bit64u total = 0;
    for (unsigned opcode = 0; opcode < BX_IA_LAST; opcode++) {
        for (unsigned length = 0; length < VECTOR_LENGTHS; length++) {
            Bit64u count = counted[opcode][length];
            if (!count || !is_the_commands(opcode))
                continue;
            InstructionName name = name_of(opcode, length);
            rows["*isa-set-" + name.isa_set] += count;
            rows[name.mnemonic] += count;
            total += count;
        }
    }
    std::string text = "# Mix output version 10\n"
                       "# proofmatrix-bochs version: 3.0\n"
                       "# EMIT_GLOBAL_DYNAMIC_STATS   EMIT# 1\n"
                       "#\n"
                       "# $global-dynamic-counts\n"
                       "#\n"
                       "#       opcode                 count\n"
                       "#\n";
    for (const auto &[key, count] : rows)
        text += row(key, count);
    return text + row("*total", total) + "\n# END_GLOBAL_DYNAMIC_STATS\n";
}
