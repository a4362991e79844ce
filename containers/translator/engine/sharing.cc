// How a process uses the snapshot.
#include "engine/sharing.h"

#include <sys/resource.h>
#include <sys/stat.h>

#include "engine/record.h"

namespace sharing {
namespace {

enum class State : u8 { asleep, placed, awake, dropped };

const Snapshot *snapshot;
State states[MOST_PARTS];
// New mappings go below this, so that translated code reaches their data with a 32-bit displacement.
u64 lowest_placed;

std::span<const Part> parts()
{
    return snapshot ? std::span(snapshot->parts, snapshot->part_count) : std::span<const Part>();
}

State &state_of(const Part &part) { return states[&part - snapshot->parts]; }

// A process of another user cannot open it, and does without.
long open_snapshot()
{
    int descriptor = ledger->sharing.descriptor;
    if (!descriptor)
        return -ENOENT;
    Text path;
    path << "/proc/" << ledger->launcher_pid << "/fd/" << descriptor;
    return sys(SYS_open, path.c_str(), O_RDONLY | O_NONBLOCK);
}

const Snapshot *map_snapshot(int file)
{
    struct stat status;
    long seals = sys(SYS_fcntl, file, F_GET_SEALS);
    if (is_error(seals) || (seals & SNAPSHOT_SEALS) != SNAPSHOT_SEALS || sys(SYS_fstat, file, &status))
        return nullptr;
    constexpr u64 PLACE = FIRST_ENGINE_ADDRESS - (1ul << 30);
    long start = sys(SYS_mmap, PLACE, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    return is_error(start) ? nullptr : (const Snapshot *)start;
}

void restore(const Stretch &stretch, int file)
{
    int protection = PROT_READ | PROT_WRITE | (is_in_code_memory(stretch.start) ? PROT_EXEC : 0);
    // A host may forbid running code from such a file.
    if (!stretch.is_mapped ||
        is_error(sys(SYS_mmap, stretch.start, stretch.size, protection, MAP_PRIVATE | MAP_FIXED, file, stretch.offset)))
        memcpy(stretch.start, (const u8 *)snapshot + stretch.offset, stretch.size);
}

// The builder has saved the cache's memory first.
bool has_same_addresses(const Snapshot &other)
{
    const Stretch *saved = other.stretches;
    for (std::span<u8> own : cache_memory())
        if (own.data() != saved++->start)
            return false;
    return true;
}

bool holds(const Region &outer, const Region &inner)
{
    return outer.file == inner.file && outer.start <= inner.start && outer.end >= inner.end &&
           outer.offset_of(inner.start) == inner.offset;
}

}  // namespace

Layout own_layout()
{
    constexpr u32 ONLY_ASK = ~0u;
    rlimit stack;
    sys(SYS_getrlimit, RLIMIT_STACK, &stack);
    return {stack.rlim_cur, u64(sys(SYS_personality, ONLY_ASK))};
}

void start_cache_from_snapshot()
{
    long file = open_snapshot();
    const Snapshot *found = is_error(file) ? nullptr : map_snapshot(file);
    u8 *wanted = found && found->layout == own_layout() ? found->cache : nullptr;
    if (start_cache(wanted) == wanted && has_same_addresses(*found)) {
        snapshot = found;
        for (const Stretch &stretch : std::span(snapshot->stretches, snapshot->stretch_count))
            restore(stretch, file);
        inherit_counters(snapshot->image, snapshot->counter_count);
        place_below(snapshot->lowest_home);
    }
    if (!is_error(file))
        sys(SYS_close, file);
}

Block *find(u64 pc)
{
    Block *block = snapshot ? snapshot->buckets[bucket_of(pc)] : nullptr;
    while (block && block->pc != pc)
        block = block->next_in_bucket;
    return block && states[block->part] == State::awake ? block : nullptr;
}

void place_below(u64 address) { lowest_placed = address; }

u64 place_for(int descriptor, u64 size)
{
    // This leaves room for the code in the cache to grow.
    constexpr u64 FURTHEST = 3ul << 29;
    if (!lowest_placed || size > FURTHEST)
        return 0;
    size = round_up(size, PAGE);
    if (struct stat status; snapshot && descriptor >= 0 && sys(SYS_fstat, descriptor, &status) == 0) {
        for (const Part &part : parts()) {
            if (state_of(part) == State::asleep && size == part.size &&
                ledger->files[part.code.file].identity == identity_of(status)) {
                state_of(part) = State::placed;
                return part.home;
            }
        }
    }
    return lowest_placed - size < (u64)cache_start() - FURTHEST ? 0 : lowest_placed -= size;
}

void wake_part_in(const Region &region)
{
    if (region.protection != (PROT_READ | PROT_EXEC) || region.is_volatile)
        return;
    for (const Part &part : parts())
        if (state_of(part) < State::awake && holds(region, part.code))
            state_of(part) = State::awake;
}

void drop_parts_in(u64 start, u64 end)
{
    for (const Part &part : parts()) {
        if (state_of(part) != State::awake || part.code.end <= start || part.code.start >= end)
            continue;
        state_of(part) = State::dropped;
        for (Block &block : std::span(part.first_block, part.blocks_end))
            kill(&block);
    }
}

}  // namespace sharing
