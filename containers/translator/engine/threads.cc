// Each thread has one mapping: a stack for the host's signals, the engine's stack, the Thread and its counters.
#include "engine/dispatch.h"
#include "engine/linux/signals.h"
#include "engine/record.h"
#include "engine/xsave.h"

constexpr u64 SIGNAL_STACK_SIZE = 128 << 10, STACK_SIZE = THREAD_STACKS_SIZE - SIGNAL_STACK_SIZE;

constexpr int LINEAR_ADDRESS_BITS = 48;

Thread *threads;
bool may_use_tiles;

static Thread *make_thread()
{
    u8 *start = reserve(SIGNAL_STACK_SIZE + STACK_SIZE + COUNTERS + COUNTER_BYTES);
    // A huge page for each thread would be mostly waste.
    sys(SYS_madvise, start, SIGNAL_STACK_SIZE + STACK_SIZE + COUNTERS, MADV_NOHUGEPAGE);
    auto *t = (Thread *)(start + SIGNAL_STACK_SIZE + STACK_SIZE);
    t->cpu_pointer = &t->cpu;
    t->self = t;
    t->stack_top = (u64)t;
    t->cpu.amx = &t->amx;
    t->cpu.cpu_mode = BX_MODE_LONG_64;
    t->cpu.linaddr_width = LINEAR_ADDRESS_BITS;
    t->cpu.mxcsr_mask = MXCSR_MASK_OF_CHIP;
    t->cpu.cr4.set_OSXMMEXCPT(1);
    t->next = std::exchange(threads, t);
    map_counters(t);
    engine_footprint.data -= COUNTER_BYTES;
    return t;
}

// A process that shared our memory cannot free its thread when it execs or is killed.
static bool is_free(Thread *t)
{
    int sharer = t->record->sharer;
    return !t->is_busy || (sharer > 0 && sys(SYS_kill, sharer, 0) == -ESRCH);
}

Thread *new_thread()
{
    Thread *t = threads;
    while (t && !is_free(t))
        t = t->next;
    if (t) {
        t->amx.clear();
        open_counters(t);
    } else {
        t = make_thread();
    }
    t->is_busy = true;
    t->pending = 0;
    t->id = t->reported_crash = t->deferred_segv.si_signo = t->record->sharer = 0;
    t->fault_frame = 0;
    t->amx.xfd = may_use_tiles ? 0 : state_bit(TILE_DATA);
    t->altstack = {.ss_flags = SS_DISABLE};
    return t;
}

void become(Thread *t)
{
    asm volatile("wrgsbase %0" : : "r"(t) : "memory");
    t->id = sys(SYS_gettid);
    stack_t own = {.ss_sp = (u8 *)t - STACK_SIZE - SIGNAL_STACK_SIZE, .ss_size = SIGNAL_STACK_SIZE};
    sys(SYS_sigaltstack, &own, nullptr);
}

void run_thread(Thread *t)
{
    become(t);
    if (t->record->sharer)
        t->record->sharer = t->id;
    set_host_mask(t->mask);
    restart_engine(go_on);
}

void open_counters(Thread *t) { sys(SYS_mprotect, (u8 *)t + COUNTERS, COUNTER_BYTES, PROT_READ | PROT_WRITE); }
void close_counters(Thread *t) { sys(SYS_mprotect, (u8 *)t + COUNTERS, COUNTER_BYTES, PROT_NONE); }
