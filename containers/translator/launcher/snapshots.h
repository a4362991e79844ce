// Chooses the blocks whose translations are worth sharing, and has an engine build a snapshot of them.
// engine/sharing.h says how processes use it.
#pragma once

#include <unordered_map>

#include "launcher/launcher.h"

class Snapshots {
public:
    explicit Snapshots(int segment) : segment_(segment) {}

    // Takes only blocks that a finished process has run, and that are in the tally already. So a process that uses a
    // shared block is never the first to reach its instructions, and need not say when it did.
    void note_translation(const LogEntry &block);
    // Publishes a snapshot that is ready, and starts the next once it would pay.
    void tend();

private:
    struct Sightings {
        u32 count, wish;
    };

    void start_builder();

    int segment_;
    std::unordered_map<u64, Sightings> sightings_;
    // How many wishes the newest snapshot covers, and how often a later one has been translated yet again.
    u32 built_ = 0, repeats_ = 0;
    int unfinished_ = -1, builders_ = 0;
};

// The variable that makes the engine start. `text` is the last of its fields.
std::string first_handover(int segment, int request, const std::string &text);
