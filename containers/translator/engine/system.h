// System calls, text, the lock and errors for the engine. It has no C library, because the program owns FS, and with
// it errno and malloc.
#pragma once

#include "common/ledger.h"
#include "engine/thread.h"

// Returns the negated error number on failure.
inline long sys(long number, auto... given)
{
    long arguments[6] = {(long)given...}, result;
    register long fourth asm("r10") = arguments[3], fifth asm("r8") = arguments[4], sixth asm("r9") = arguments[5];
    asm volatile("syscall"
                 : "=a"(result)
                 : "a"(number), "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth), "r"(fifth),
                   "r"(sixth)
                 : "rcx", "r11", "memory");
    return result;
}

inline bool is_error(long result) { return result < 0 && result > -long(PAGE); }

struct Hex {
    u64 value;
};

// A line of text that is cut short where it does not fit.
class Text {
public:
    Text() { data[0] = 0; }
    Text &operator<<(std::string_view text);
    Text &operator<<(long number);
    Text &operator<<(Hex number);
    const char *c_str() const { return data; }
    std::string_view view() const { return {data, size}; }

private:
    Text &with_digits(u64 number, u64 base);

    char data[2 * PATH_MAX];
    u64 size = 0;
};

// Takes the decimal number from the front of `text`, or returns 0.
long take_number(std::string_view &text);
// Takes `prefix` from the front of `text` if it is there.
bool take_prefix(std::string_view &text, std::string_view prefix);

// Holds the process's one lock, which guards the code cache, the regions, the log and the list of threads.
// Its holder must not write to the program's memory, since a write to guarded code takes the lock too.
struct Locked {
    Locked();
    ~Locked();
};

auto with_lock(auto action)
{
    Locked locked;
    return action();
}

// Writes to standard error.
void complain(const Text &lines);
// Both end the whole launch. `die` reports a fault of the engine, and `give_up` a program that needs Bochs.
[[noreturn]] void die(const Text &reason);
[[noreturn]] void give_up(const Text &reason);
// Gives up with a reason that starts with the program's path, as in `refuse("sets up its own GS segment")`.
[[noreturn]] void refuse(std::string_view what_it_does);

void ring_launcher();
// Waits a little for the launcher to change `word`. The process ends if the launcher is gone.
void wait_for_launcher(const void *word, u32 old_value);

// Linux loads position-independent programs here, so ASan, MSan and TSan all allow it. Ours are loaded elsewhere.
constexpr u64 FIRST_ENGINE_ADDRESS = 0x5510'0000'0000;
// Returns address space that the sanitizers leave to programs, and that is far from the code cache.
u64 take_addresses(u64 size);
// Returns zeroed private memory there.
u8 *reserve(u64 size);
// How much of the address space is mapped, and how much of that counts as data.
struct Footprint {
    long all, data;
};
extern Footprint engine_footprint;
// Asks for pages in one call, where each would otherwise cost a fault.
void populate(void *start, u64 size);

// Runs `action`, which touches the program's memory. Returns false if it faulted.
bool try_guarded(void (*call)(void *), void *argument);
bool guarded(auto action)
{
    return try_guarded([](void *it) { (*(decltype(action) *)it)(); }, &action);
}
[[noreturn]] void abandon_guarded_action();
