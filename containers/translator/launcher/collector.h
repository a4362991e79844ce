// Serves the processes through the ledger, and adds their counts to the tally as they end.
#pragma once

#include <set>

#include "launcher/snapshots.h"
#include "launcher/tally.h"

class Collector {
public:
    Collector(Tally &tally, Snapshots &snapshots);

    void open_new_files();
    // Counts the images that have ended, and frees their slots. With `all`, every image is taken to have ended.
    void collect(bool all);
    // Notes which images have ended by themselves. The rest are about to be killed.
    void note_finished();

private:
    struct Counter {
        const LogEntry *entry;
        Origin origin;
    };
    // As much of an image's log as has been read.
    struct Image {
        std::vector<Counter> counters;
        // A builder's has the counts of its blocks that are not yet in the tally, from all the finished processes.
        std::vector<long> shared_counts;
        u64 read_to = 0;
        Origin origin;
        bool is_counted = false, is_finished = false;
    };

    bool was_killed_unjudged(const ImageRecord &image) const;
    void read_log(int image);
    int describer_of(int image, u32 number) const;
    const Counter &counter(int image, u32 number) const;
    void count_thread(int image, long *counts, bool is_killed);
    void count_image(int image, bool is_killed);
    void add_shared_counts();
    void free_images();
    // These two are in profile.cc.
    void save_profile(bool has_ended);
    void add_running_thread(Profile &profile, int image, const long *counts);

    Tally &tally_;
    Snapshots &snapshots_;
    std::vector<Image> images_;
    std::set<int> killed_pids_;
    u32 first_unopened_ = 0;
    bool is_last_collection_ = false;
};
