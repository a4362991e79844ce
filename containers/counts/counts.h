// Writes code.tsv, the counts by file and instruction that an emulator leaves beside its histogram.
//
// The launchers of the translator and of QEMU both link this. containers/README.md describes the format.
// It uses the C++ library, so it belongs in a launcher and never inside an emulated process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "kept_files.h"
#include "mutant.h"

namespace counts {

using Id = int;
constexpr Id kNone = -1;

// One instruction, and how often one process executed it.
struct Executed {
  Id file = kNone;
  // The offset in the file. For generated code it is the address.
  uint64_t offset = 0;
  // Both are spelt as in the histogram. An instruction of several sets joins them with commas.
  std::string_view mnemonic;
  std::string_view sets;
  uint64_t count = 0;
  // Whether it gets a row of its own. Plain integer instructions only add to their file's totals.
  bool has_site = false;
  Id process = kNone;
  // The test that was running when the process first reached it.
  Id test = kNone;
  // Any value that grows with time. The process and test of the earliest execution are kept.
  uint64_t first_reached = 0;
  // Whether the launcher had to kill the process. Its work is then set apart from the totals and the sites.
  bool is_unfinished = false;
};

// A fault that a process did not recover from, or an abort.
struct Crash {
  Id process = kNone;
  int signal = 0;
  Id file = kNone;
  uint64_t offset = 0;
  std::string bytes;
  std::string mnemonic;
  // The address that a memory operand named.
  uint64_t address = 0;
  // The alignment that the instruction needed, where the lack of it is the cause. Otherwise 0.
  unsigned alignment = 0;
  // The paths of the process's program and of the one that started it. An orphan has no parent.
  std::string program;
  std::string parent;
  // One word, where the signal alone would mislead. containers/README.md lists them.
  std::string cause;
};

struct Position {
  Id file = kNone;
  uint64_t offset = 0;
};

// The instruction that a check blames, and where it first happened.
struct Culprit {
  Position position;
  std::string mnemonic;
  Id process = kNone;
  Id test = kNone;
};

// A function returned with a register or a mode changed. The judge decides whether its caller expected that.
struct Breach {
  // The instruction that made the change, or else the return.
  Culprit culprit;
  // The name of a register or a mode. containers/README.md lists the modes.
  std::string what;
  // Where the call led, the instruction that returned, and the one that called.
  Position entry, ret, call;
  // Whether the call names its target, with no pointer or PLT between them.
  bool is_direct = false;
};

// A vector access left its heap block.
struct Overrun {
  Culprit culprit;
  bool is_store = false;
  uint64_t size = 0;
  uint64_t block_size = 0;
  // The distance from the block's start to the access.
  int64_t position = 0;
};

// An instruction that ran, and through which a result left the vector registers.
struct Outlet {
  Position position;
  // One bit of mutant.h. Returns are listed only in generated code.
  unsigned kind = 0;
  Lanes lanes = LANES_NONE;
  // That of its function, if it lies in generated code.
  uint64_t identity = 0;
};

// Returns the path of the program that a process runs on the host, or an empty string.
std::string host_program(pid_t pid);

class Report {
 public:
  // `folder` is the one that holds the histogram. It is empty for a launch that writes no files.
  explicit Report(std::string folder);

  Id process(const std::vector<std::string>& arguments);
  Id test(const std::string& name);
  // `path` is where the program found the file. `readable` is where its bytes are now, if that differs:
  // a file may be deleted or replaced before the launcher hears of it. The file is opened at once.
  Id file(const std::string& path, const std::string& readable = "");
  // The code that one process wrote at run time. /tmp/perf-PID.map is read at once, so call this after
  // the process has ended.
  Id generated(pid_t pid);
  Id vdso();

  void add(const Executed& executed);
  void add(const Crash& crash);
  void add(const Breach& breach);
  void add(const Overrun& overrun);
  // Sightings of one instruction are merged.
  void add(const Outlet& outlet);
  // Says that outlets were sought in a file, even if it has none.
  void set_probed(Id file) { files_.at(file).is_probed = true; }
  // Call this when the command has ended. It does nothing if no mutant was planned.
  void add(const Mutant& mutant);
  // Says which checks were made in a file, as bits of watching.h.
  void set_watched(Id file, unsigned checks) { files_.at(file).watched |= checks; }
  // Notes a process that was still running when the command ended.
  void add_killed(Id process) { killed_.push_back(process); }

  // Writes code.tsv, and the parts of the files that give names. Returns the reason if it could not, and
  // otherwise an empty string. Without `exact`, the counts are marked as lower bounds.
  std::string write(bool exact);

 private:
  struct GeneratedName {
    uint64_t start;
    uint64_t size;
    std::string name;
  };
  struct Site {
    uint64_t count = 0;
    Id process = kNone;
    Id test = kNone;
    uint64_t first_reached = UINT64_MAX;
  };
  struct File {
    std::string path;
    int descriptor = -1;
    // This is the status when the file was opened.
    struct stat status = {};
    // A file that the command could overwrite is kept before it runs.
    KeptFiles kept_in_advance;
    // A crash or a finding needs its source line, and a finding the names of the files around it.
    bool needs_lines = false;
    bool needs_names = false;
    unsigned watched = 0;
    bool is_probed = false;
    // The key is the offset, the kind and the identity.
    std::map<std::tuple<uint64_t, unsigned, uint64_t>, Lanes> outlets;
    std::vector<GeneratedName> names;
    // These are keyed by an index into `kinds_`, and sites by their offset too.
    std::vector<uint64_t> totals;
    std::map<std::pair<uint64_t, int>, Site> sites;
    std::map<int, uint64_t> unfinished;
  };

  Id add_file(File file);
  std::string fields_of(const Position& position);
  void add_finding(std::string_view kind, const Culprit& culprit, const std::string& details, const std::string& key);
  int kind_of(const Executed& executed);
  KeptFiles kept_files_of(const File& file) const;
  std::string file_row(Id id) const;
  std::string count_rows(Id id) const;
  std::string outlet_rows(Id id) const;
  static std::vector<GeneratedName> read_perf_map(pid_t pid);

  std::string folder_;
  std::map<std::string, Id> processes_;
  std::map<std::string, Id> tests_;
  // The key is the path and the version.
  std::map<std::pair<std::string, std::string>, Id> known_files_;
  std::vector<File> files_;
  Id vdso_ = kNone;
  // Each kind is a mnemonic and its sets, with a tab between them.
  std::unordered_map<std::string, int> kind_numbers_;
  std::string kind_sought_;
  std::vector<std::string> kinds_;
  std::vector<Crash> crashes_;
  std::vector<Id> killed_;
  // Each row stands for all that have its key, and they keep the order in which they were added.
  std::set<std::string> finding_keys_;
  std::string finding_rows_;
};

}  // namespace counts
