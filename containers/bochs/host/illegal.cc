// Name the instruction behind a fatal SIGILL.
//
// Bochs sees the fault but not whether it is handled; the kernel announces the death but, after a handler has raised
// the signal again, not its cause. So remember each thread's last fault until the announcement comes.
#include "machine.h"

#include <map>

static const size_t LONGEST_INSTRUCTION = 15;

struct Fault {
    Bit64u address;
    std::string bytes;
    bool is_64_bit;
};

struct Faults {
    std::map<Bit64u, Fault> by_thread;
    Fault latest;
};

static std::map<Bit64u, Faults> by_address_space;

static Bit64u thread_pointer()
{
    return BX_CPU(0)->sregs[BX_SEG_REG_FS].cache.u.segment.base;
}

void on_exception(unsigned vector)
{
    // #NM is AMX in a thread that the kernel has yet to allow it.
    if (!BX_CPU(0)->user_pl || (vector != BX_UD_EXCEPTION && vector != BX_NM_EXCEPTION))
        return;
    Bit64u address = BX_CPU(0)->prev_rip;
    Faults &faults = by_address_space[address_space()];
    faults.latest = {address, read_virtual(address, LONGEST_INSTRUCTION), BX_CPU(0)->long64_mode()};
    faults.by_thread[thread_pointer()] = faults.latest;
}

void forget_illegal_instructions()
{
    by_address_space.erase(address_space());
}

void report_illegal_instruction(const std::string &program)
{
    auto entry = by_address_space.extract(address_space());
    if (!entry)
        return;  // The signal was sent, as when a parent mirrors its child's death.
    Faults &faults = entry.mapped();
    const Fault &fault = faults.by_thread.try_emplace(thread_pointer(), faults.latest).first->second;

    std::string mnemonic = name_of_bytes(fault.bytes, fault.is_64_bit).mnemonic;
    for (char &letter : mnemonic)
        letter = tolower(letter);
    char address[32];
    snprintf(address, sizeof address, "0x%llx", (unsigned long long)fault.address);
    report("sde-error.txt", "TID 0 SDE-ERROR: Executed instruction not valid for specified chip (" +
                                options.chip.name + "): " + address + " " + mnemonic + "\nImage: " + program + "\n");
}
