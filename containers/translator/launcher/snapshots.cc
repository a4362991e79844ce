#include "launcher/snapshots.h"

#include <spawn.h>

std::string first_handover(int segment, int request, const std::string &text)
{
    return std::string(HANDOVER) + std::to_string(segment) + " " + std::to_string(request) + " " +
           std::to_string(NO_IMAGE) + " 0 0 0 " + text;
}

// Translations for the bounds check refer to a process's own table of heap blocks.
void Snapshots::note_translation(const LogEntry &block)
{
    constexpr u64 MOST_SIGHTINGS = 4 * MAX_SHARED_BLOCKS, FILE_SHIFT = 48;
    Sharing &sharing = ledger->sharing;
    if (u32(block.file) >= MAX_FILES || !ledger->files[block.file].is_settled || ledger->watch.checks & CHECK_BOUNDS ||
        sharing.wish_count >= MAX_SHARED_BLOCKS)
        return;
    u64 key = u64(block.file) << FILE_SHIFT | block.offset;
    if (sightings_.size() >= MOST_SIGHTINGS && !sightings_.contains(key))
        return;
    Sightings &seen = sightings_[key];
    if (++seen.count == 2) {
        seen.wish = sharing.wish_count;
        sharing.wishes[seen.wish] = {block.file, block.way, block.offset};
        sharing.wish_count++;
    }
    repeats_ += seen.count >= 2 && seen.wish >= built_;
}

void Snapshots::start_builder()
{
    builders_++;
    built_ = ledger->sharing.wish_count;
    repeats_ = 0;
    unfinished_ = memfd_create("translations", MFD_ALLOW_SEALING);
    std::string handover = first_handover(segment_, BUILD_SNAPSHOT, std::to_string(unfinished_));
    char *arguments[] = {ledger->engine_path, nullptr}, *environment[] = {handover.data(), nullptr};
    if (unfinished_ >= 0)
        posix_spawn(nullptr, ledger->engine_path, nullptr, nullptr, arguments, environment);
}

void Snapshots::tend()
{
    // Each builder keeps its slot in the ledger.
    constexpr int MOST_BUILDERS = 16;
    constexpr u32 LEAST_REPEATS = 1000;
    Sharing &sharing = ledger->sharing;
    if (unfinished_ >= 0) {
        // A builder that has failed never seals its file, and is the last.
        if ((fcntl(unfinished_, F_GET_SEALS) & SNAPSHOT_SEALS) != SNAPSHOT_SEALS)
            return;
        // The number stays the same, since a process may be about to open it.
        if (sharing.descriptor)
            dup3(unfinished_, sharing.descriptor, O_CLOEXEC);
        else
            sharing.descriptor = fcntl(unfinished_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        close(std::exchange(unfinished_, -1));
    }
    // A build costs as much as translating each wish once, so it waits until that much has been wasted.
    bool would_pay = repeats_ >= std::max(LEAST_REPEATS, sharing.wish_count.load());
    if (would_pay && builders_ < MOST_BUILDERS)
        start_builder();
}
