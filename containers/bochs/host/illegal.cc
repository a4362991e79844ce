// Name the illegal instruction that has ended a process.
//
// Bochs sees the fault, but not whether the process recovers from it. The kernel announces a fatal signal, but not the
// instruction behind it. So each thread's last fault is remembered until it is known how the process ends.
#include "machine.h"

#include <sys/syscall.h>

#include <map>

#include "files.h"

static const size_t LONGEST_INSTRUCTION = 15, DEEPEST_HANDLER = 64 << 10;

struct Fault {
    Bit64u address, stack_pointer;
    std::string bytes;
    bool is_64_bit;
    // These say whether the thread may still be in the fault's handler, and has written to standard error from there.
    bool is_in_handler, has_complained;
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

static Bit64u stack_pointer()
{
    return BX_CPU(0)->get_reg64(BX_64BIT_REG_RSP);
}

void on_exception(unsigned vector)
{
    // #NM is AMX in a thread that the kernel has yet to allow it.
    if (!BX_CPU(0)->user_pl || (vector != BX_UD_EXCEPTION && vector != BX_NM_EXCEPTION))
        return;
    Bit64u address = BX_CPU(0)->prev_rip;
    bool is_64_bit = BX_CPU(0)->long64_mode();
    Faults &faults = by_address_space[address_space()];
    // Only 64-bit system calls reach `follow_fault_handler`, so a 32-bit handler cannot be followed.
    faults.latest = {address, stack_pointer(), read_virtual(address, LONGEST_INSTRUCTION), is_64_bit, is_64_bit, false};
    faults.by_thread[thread_pointer()] = faults.latest;
}

// `program` is empty where its name is not known.
static void report_fault(const Fault &fault, const std::string &program)
{
    std::string mnemonic = name_of_bytes(fault.bytes, fault.is_64_bit).mnemonic;
    for (char &letter : mnemonic)
        letter = tolower(letter);
    char address[32];
    snprintf(address, sizeof address, "0x%llx", (unsigned long long)fault.address);
    report("sde-error.txt", "TID 0 SDE-ERROR: Executed instruction not valid for specified chip (" + options.chip.name +
                                "): " + address + " " + mnemonic + "\n" +
                                (program.empty() ? "" : "Image: " + program + "\n"));
}

// Returns the fault whose handler the current thread may be in, or null.
static Fault *fault_being_handled()
{
    auto faults = by_address_space.find(address_space());
    if (faults == by_address_space.end())
        return nullptr;
    auto fault = faults->second.by_thread.find(thread_pointer());
    return fault != faults->second.by_thread.end() && fault->second.is_in_handler ? &fault->second : nullptr;
}

// A signal frame saves RSP and RIP side by side. It lies above the stack pointer until the handler is left.
static bool has_signal_frame(const Fault &fault)
{
    std::string saved = bytes_of(fault.stack_pointer) + bytes_of(fault.address);
    return read_virtual(stack_pointer(), DEEPEST_HANDLER).find(saved) != std::string::npos;
}

// Go and the sanitizers print a report from the handler and exit. A probe that exits from there prints nothing.
void follow_fault_handler(Bit64u system_call, int first_argument)
{
    if (Fault *fault = fault_being_handled()) {
        if (system_call == SYS_rt_sigreturn || !has_signal_frame(*fault))
            fault->is_in_handler = false;
        else if (system_call == SYS_write || system_call == SYS_writev)
            fault->has_complained |= first_argument == STDERR_FILENO;
        else if (system_call == SYS_exit_group && first_argument != 0 && fault->has_complained)
            report_fault(*fault, "");
    }
    if (system_call == SYS_exit_group)
        by_address_space.erase(address_space());
}

void on_death_by_sigill(const std::string &program)
{
    auto entry = by_address_space.extract(address_space());
    if (!entry)
        return;  // The signal was sent, as when a parent mirrors its child's death.
    Faults &faults = entry.mapped();
    report_fault(faults.by_thread.try_emplace(thread_pointer(), faults.latest).first->second, program);
}

void on_death_by_abort(const std::string &program)
{
    if (const Fault *fault = fault_being_handled())
        report_fault(*fault, program);
    by_address_space.erase(address_space());
}
