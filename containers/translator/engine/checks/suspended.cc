// Remembers the calls that were left without a return, since a coroutine may yet resume one.
//
// Coroutines that copy their stacks all run at the same addresses. So a call may seem to return with other registers,
// when what has returned is an earlier call from the same place, with exactly its own.
#include "engine/checks/parts.h"

namespace checks {
namespace {

// The hashes of the calls, newest first. Those that exceptions have left are in time pushed out.
using Bucket = std::array<u64, 8>;
Bucket buckets[1 << 15];

u64 hash_of(const OpenCall &call)
{
    constexpr u64 GOLDEN_RATIO = 0x9e37'79b9'7f4a'7c15;
    u64 hash = 0;
    for (u64 word : std::bit_cast<std::array<u64, sizeof call / sizeof(u64)>>(call)) {
        hash = (hash ^ word) * GOLDEN_RATIO;
        hash ^= hash >> 32;
    }
    return hash;
}

}  // namespace

void suspend(const OpenCall &call)
{
    u64 hash = hash_of(call);
    Bucket &bucket = buckets[hash % std::size(buckets)];
    std::copy_backward(bucket.begin(), bucket.end() - 1, bucket.end());
    bucket.front() = hash;
}

bool take_suspended(const OpenCall &call)
{
    u64 hash = hash_of(call);
    Bucket &bucket = buckets[hash % std::size(buckets)];
    auto found = std::ranges::find(bucket, hash);
    if (found == bucket.end())
        return false;
    *std::copy(found + 1, bucket.end(), found) = 0;
    return true;
}

}  // namespace checks
