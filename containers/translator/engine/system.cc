#include "engine/system.h"

#include <linux/futex.h>

#include "engine/record.h"

Ledger *ledger;
const Chip *chip;
Footprint engine_footprint;

Text &Text::operator<<(std::string_view text)
{
    u64 taken = std::min(text.size(), sizeof data - 1 - size);
    memcpy(data + size, text.data(), taken);
    size += taken;
    data[size] = 0;
    return *this;
}

Text &Text::with_digits(u64 number, u64 base)
{
    if (number >= base)
        with_digits(number / base, base);
    return *this << std::string_view(&"0123456789abcdef"[number % base], 1);
}

Text &Text::operator<<(long number) { return (*this << (number < 0 ? "-" : "")).with_digits(std::abs(number), 10); }
Text &Text::operator<<(Hex number) { return (*this << "0x").with_digits(number.value, 16); }

bool take_prefix(std::string_view &text, std::string_view prefix)
{
    if (text.size() < prefix.size() || memcmp(text.data(), prefix.data(), prefix.size()))
        return false;
    text.remove_prefix(prefix.size());
    return true;
}

long take_number(std::string_view &text)
{
    long sign = take_prefix(text, "-") ? -1 : 1;
    u64 number = 0;
    for (; !text.empty() && text[0] >= '0' && text[0] <= '9'; text.remove_prefix(1))
        number = number * 10 + (text[0] - '0');
    return sign * number;
}

enum LockState : u32 { OPEN, HELD, WANTED };
static std::atomic<LockState> lock;

Locked::Locked()
{
    constexpr int SPINS = 200;
    for (int spin = 0; spin < SPINS; spin++) {
        if (LockState open = OPEN; lock == OPEN && lock.compare_exchange_strong(open, HELD))
            return;
        _mm_pause();
    }
    while (lock.exchange(WANTED) != OPEN)
        sys(SYS_futex, &lock, FUTEX_WAIT_PRIVATE, WANTED, nullptr);
}

// Every waiter is woken, because LeakSanitizer may stop any one of them before it has passed the lock on.
Locked::~Locked()
{
    if (lock.exchange(OPEN) == WANTED)
        sys(SYS_futex, &lock, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void ring_launcher()
{
    ledger->doorbell++;
    sys(SYS_futex, &ledger->doorbell, FUTEX_WAKE, 1);
}

[[noreturn]] static void exit_with_fault()
{
    sys(SYS_exit_group, EMULATOR_FAULT);
    __builtin_unreachable();
}

void wait_for_launcher(const void *word, u32 old_value)
{
    timespec pause = {.tv_sec = 0, .tv_nsec = 20'000'000};
    if (sys(SYS_futex, word, FUTEX_WAIT, old_value, &pause) == -ETIMEDOUT &&
        sys(SYS_kill, ledger->launcher_pid, 0) == -ESRCH)
        exit_with_fault();
}

void complain(const Text &lines) { sys(SYS_write, STDERR_FILENO, lines.c_str(), lines.view().size()); }

[[noreturn]] static void end_launch(Ending::Kind kind, const Text &reason)
{
    if (!ledger) {
        complain(Text() << "emulator error: " << reason.view() << "\n");
        exit_with_fault();
    }
    Ending &ending = ledger->ending;
    if (Ending::Kind none = Ending::NONE; ending.kind.compare_exchange_strong(none, Ending::BEING_WRITTEN)) {
        memcpy(ending.reason, reason.c_str(), std::min(reason.view().size(), sizeof ending.reason - 1));
        ending.kind = kind;
    }
    ring_launcher();
    exit_with_fault();
}

void die(const Text &reason) { end_launch(Ending::ENGINE_FAULT, reason); }
void give_up(const Text &reason) { end_launch(Ending::UNSUPPORTED, reason); }
void refuse(std::string_view what_it_does) { give_up(Text() << program_path() << " " << what_it_does); }

u64 take_addresses(u64 size)
{
    constexpr u64 GAP = 2 << 20;
    static u64 next = FIRST_ENGINE_ADDRESS;
    return std::exchange(next, round_up(next + size + GAP, GAP));
}

u8 *reserve(u64 size)
{
    long start = sys(SYS_mmap, take_addresses(size), size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (is_error(start))
        refuse("leaves the translator too little address space");
    sys(SYS_madvise, start, size, MADV_DONTDUMP);
    engine_footprint.all += size;
    engine_footprint.data += size;
    return (u8 *)start;
}

// A kernel before 5.14 refuses, and the pages then come one by one.
void populate(void *start, u64 size) { sys(SYS_madvise, round_down((u64)start, PAGE), size, MADV_POPULATE_WRITE); }

[[gnu::noipa]] bool try_guarded(void (*call)(void *), void *argument)
{
    void *recovery[5];
    void **const volatile outer = std::exchange(this_thread()->recovery, recovery);
    if (__builtin_setjmp(recovery)) {
        this_thread()->recovery = outer;
        return false;
    }
    call(argument);
    this_thread()->recovery = outer;
    return true;
}

void abandon_guarded_action() { __builtin_longjmp(this_thread()->recovery, 1); }
