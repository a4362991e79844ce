// Lets the processes of a launch share translations, in a snapshot of a code cache.
//
// The launcher lists the blocks that several finished processes have run. An engine that runs no program, the
// builder, translates them into a file and seals it. Each later exec maps that file privately as the start of its own
// cache. The blocks of each file of code form a part, which refers to no other part. A part sleeps until the process
// has mapped the same file at the same address, and nothing leads to it before that.
//
// All of this needs the lock.
#pragma once

#include "engine/cache.h"

namespace sharing {

// Starts the cache, with the launcher's newest snapshot if that fits this process.
void start_cache_from_snapshot();
[[noreturn]] void build_snapshot(int descriptor);

// Returns a block of a part that is awake, or null.
Block *find(u64 pc);
// Returns the address to suggest to the kernel for a new mapping that may come to hold code, or 0.
u64 place_for(int descriptor, u64 size);
void place_below(u64 address);
void wake_part_in(const Region &region);
void drop_parts_in(u64 start, u64 end);

// --- What the builder writes, and the other processes read

struct Part {
    Region code;
    // The addresses of the whole file.
    u64 home, size;
    Block *first_block, *blocks_end;
};

// Some of the engine's memory, and its place in the file.
struct Stretch {
    u8 *start;
    u64 size, offset;
    bool is_mapped;  // Any other is copied.
};

constexpr int MOST_PARTS = 256, MOST_STRETCHES = 32;

// These decide where the kernel puts a process's stack and mappings.
struct Layout {
    u64 stack_limit, personality;
    bool operator==(const Layout &) const = default;
};
Layout own_layout();

struct Snapshot {
    Layout layout;
    u8 *cache;
    // The builder's log describes the counters of the shared blocks.
    int image;
    u32 counter_count;
    u64 lowest_home;
    u32 part_count, stretch_count;
    Stretch stretches[MOST_STRETCHES];
    Part parts[MOST_PARTS];
    Block *buckets[MAX_SHARED_BLOCKS];
};

inline u64 bucket_of(u64 pc) { return hash_of(pc) % MAX_SHARED_BLOCKS; }

}  // namespace sharing
