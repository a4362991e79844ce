// Reads the counters of the processes that still run, and the time that the engine has spent in handlers.
#include "launchers/profile.h"

#include <x86intrin.h>

#include <span>

#include "launcher/collector.h"

static const u64 first_tick = __rdtsc();

// The CPU time of the processes that have not ended.
static double running_seconds()
{
    double seconds = 0;
    for (const ImageRecord &image : std::span(ledger->images, ledger->image_count.load())) {
        clockid_t clock;
        timespec time;
        bool is_running = image.state == Slot::live && image.pid && !image.is_replaced;
        if (is_running && clock_getcpuclockid(image.pid, &clock) == 0 && clock_gettime(clock, &time) == 0)
            seconds += time.tv_sec + time.tv_nsec / 1e9;
    }
    return seconds;
}

void Tally::add_totals_to(Profile &profile) const
{
    for (const Kind &kind : kinds_)
        if (kind.total > 0)
            profile.add(kind.name.mnemonic, kind.name.isa_set, kind.total, 0);
}

// A block that was left early counts in whole here.
void Collector::add_running_thread(Profile &profile, int image, const long *counts)
{
    // A process that is starting may yet take a snapshot, whose log would then be unread.
    const u32 inherited = ledger->images[image].first_block;
    read_log(image);
    constexpr int VECTOR_LENGTHS = 8;
    std::vector<u64> totals(BX_IA_LAST * VECTOR_LENGTHS);
    u32 size = inherited + images_[image].counters.size();
    for (u32 number = 0; number < size; number++) {
        long count = counts[number];
        const LogEntry *block = count > 0 ? counter(image, number).entry : nullptr;
        if (block && block->kind == LogEntry::BLOCK)
            for (const LoggedInstruction &one : std::span((const LoggedInstruction *)(block + 1), block->count))
                if (one.opcode < BX_IA_LAST)
                    totals[one.opcode * VECTOR_LENGTHS + one.vector_length] += count;
    }
    for (u32 kind = 0; kind < totals.size(); kind++) {
        if (!totals[kind])
            continue;
        InstructionName name = name_of(kind / VECTOR_LENGTHS, kind % VECTOR_LENGTHS);
        profile.add(name.mnemonic, name.isa_set, totals[kind], 0);
    }
}

void Collector::save_profile(bool has_ended)
{
    if (options.histogram.empty() || !Profile::is_due(has_ended))
        return;
    Profile profile;
    add_shared_counts();
    tally_.add_totals_to(profile);
    for (u32 index = 0; index < ledger->thread_count; index++) {
        const ThreadRecord &thread = ledger->threads[index];
        if (thread.state == Slot::live && ledger->images[thread.image].state == Slot::live)
            add_running_thread(profile, thread.image, ledger->counters[index]);
    }
    double seconds_in_tick = Profile::age() / (__rdtsc() - first_tick);
    for (u32 opcode = 0; opcode < BX_IA_LAST; opcode++)
        if (u64 ticks = ledger->handler_ticks[opcode])
            profile.add(name_of(opcode, 0).mnemonic, "", 0, ticks * seconds_in_tick);
    profile.save(options.histogram, Profile::cpu_seconds() + running_seconds());
}
