// The sums of a whole launch, and the reports that are made of them.
#pragma once

#include <unistd.h>

#include <map>
#include <memory>
#include <unordered_map>

#include "counts/counts.h"
#include "launcher/launcher.h"
#include "launchers/profile.h"

// The process and the test that first reached a block.
struct Origin {
    counts::Id process = counts::kNone, test = counts::kNone;
    // The generated code of each process is a file of its own.
    int pid = 0;
};

class Tally {
public:
    Tally();

    void open_file(int index, const std::string &path, const std::string &readable);
    counts::Id process(const std::vector<std::string> &arguments) { return report_.process(arguments); }
    counts::Id test(const std::string &name) { return name.empty() ? counts::kNone : report_.test(name); }
    // Counts the instructions of a block from `first` on. The count is negative where it corrects an earlier one.
    void add(const LogEntry &block, int first, long count, const Origin &origin);
    // The same for a process that was killed, whose work is no evidence.
    void add_unfinished(const LogEntry &block, int first, long count, const Origin &origin);
    void add_killed(const Origin &origin) { report_.add_killed(origin.process); }
    void add(const CrashRecord &crash, const Origin &origin) { crashes_.emplace(crash.time, std::pair(crash, origin)); }
    void add_finding(const LogEntry &entry, const Origin &origin);
    void write(bool is_exact);
    void add_totals_to(Profile &profile) const;
    std::string path_of(int program) const;

private:
    // An opcode at one vector length.
    struct Kind {
        InstructionName name;
        bool has_site;
        long total = 0, slow = 0;
    };
    struct Site {
        long count = 0;
        Origin origin;
        u64 time = ~0ul;
    };
    struct File {
        counts::Id id = counts::kNone;
        bool has_reached_heap = false;
        std::map<std::tuple<u64, unsigned, u64>, Lanes> outlets;  // By the offset, the kind and the identity.
        std::vector<long> plain_totals;  // By the index of the kind.
        std::map<u32, long> unfinished;  // By the index of the kind.
        // The key is the offset, with the index of the kind in the top bits.
        std::unordered_map<u64, Site> sites;
    };

    u32 kind_of(const LoggedInstruction &one);
    File &file_of(int index, int pid);
    void report_file(const File &file);
    void report_crash(const CrashRecord &crash, const Origin &origin);
    // These are in findings.cc.
    void add_outlet(const LoggedOutlet &outlet, const Origin &origin);
    counts::Position position_of(const CodePlace &place, const Origin &origin);
    counts::Culprit culprit_of(const CodePlace &place, const LoggedInstruction &instruction, const Origin &origin);
    void report_findings();
    std::string histogram() const;
    std::string slow_instructions() const;

    counts::Report report_;
    std::string caller_ = counts::host_program(getppid());
    std::vector<Kind> kinds_;
    std::vector<u16> kind_numbers_;
    // By the index in the ledger, and for generated code by the pid too.
    std::map<std::pair<int, int>, File> files_;
    std::multimap<u64, std::pair<CrashRecord, Origin>> crashes_;
    std::vector<std::pair<LoggedBreach, Origin>> breaches_;
    std::vector<std::pair<LoggedOverrun, Origin>> overruns_;
};
