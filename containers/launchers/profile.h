// What a launch has run so far, and which instructions were slow. containers/README.md describes the file.
//
// It is saved again and again while the command runs, since a timeout kills the launcher with no warning.
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>

class Profile {
public:
    void add(const std::string &mnemonic, const std::string &sets, uint64_t count, double slow_seconds)
    {
        Row &row = rows_[mnemonic + "\t" + sets];
        row.count += count;
        row.slow_seconds += slow_seconds;
    }

    static double age() { return std::chrono::duration<double>(Clock::now() - start_).count(); }

    // A short launch has no profile, and a long one is saved less and less often.
    static bool is_due(bool has_ended) { return age() >= (has_ended ? SHORTEST : next_time_); }

    // The CPU time of the processes that have ended.
    static double cpu_seconds()
    {
        rusage usage;
        getrusage(RUSAGE_CHILDREN, &usage);
        return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    }

    // `seconds` is the whole of which the slow seconds are a part. A profile is no evidence, so a failure to write it
    // ends nothing.
    void save(const std::filesystem::path &histogram, double seconds)
    {
        next_time_ = age() + std::max(SHORTEST, age() / 8);
        std::filesystem::path folder = histogram.parent_path(), draft = folder / ".profile.tsv";
        std::ofstream file(draft);
        file << "seconds\t" << seconds << "\n";
        for (const auto &[name, row] : rows_)
            file << name << "\t" << row.count << "\t" << row.slow_seconds << "\n";
        file.close();
        std::error_code ignored;
        if (file.good())
            std::filesystem::rename(draft, folder / "profile.tsv", ignored);
        else
            std::filesystem::remove(draft, ignored);
    }

private:
    using Clock = std::chrono::steady_clock;
    struct Row {
        uint64_t count = 0;
        double slow_seconds = 0;
    };

    static constexpr double SHORTEST = 0.5;
    static inline const Clock::time_point start_ = Clock::now();
    static inline double next_time_ = SHORTEST;

    std::map<std::string, Row> rows_;
};
