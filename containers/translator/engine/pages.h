// Notices when code that has been translated changes. All of this needs the lock.
//
// A writable page is made read-only while it has translations. Once it has been written to too often it stays
// writable, and its blocks compare their source each time instead. Such a block ends at its first store.
#pragma once

#include "engine/cache.h"

struct Page {
    u64 start;
    Block *first_block;
    u8 writes;
    bool is_watched;  // The program may write here.
    bool is_guarded;  // The engine has forbidden that for now.
};

// This may be read without the lock.
extern std::atomic<u32> guarded_page_count;

void start_pages();
Page &watch_page(u64 pc, const Region &region);
// Drops the translations of a range whose mapping is about to change.
void invalidate(u64 start, u64 end);
// Lifts the guards in a range, because the kernel is to write there. Returns whether there were any.
bool lift_guards(u64 start, u64 end);

enum class Write { forbidden, allowed, changes_own_block };
// Answers a write that faulted. `writer` is the block that made it, or null.
Write allow_write(u64 address, const Block *writer);
