// Tells the probes inside QEMU what to do in each file, and adds what they find to the report.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "borrowed/counts/counts.h"
#include "decoder.h"
#include "launch.h"
#include "process.h"

class Watcher {
 public:
  // It turns the counter's number for a file into the report's.
  using FileIds = std::function<counts::Id(int32_t)>;

  Watcher(counts::Report& report, Decoder& decoder);

  void add_file(counts::Id file, const std::string& path, const std::string& readable);
  long answer(pid_t pid, ProbeCall call, long a, long b);
  // Claims what is watched wherever code runs.
  void note_run(int32_t file, counts::Id id);
  void add(const Process& process, const FileIds& id_of);
  void finish() { report_.add(*mutant_); }

 private:
  FilePlan plan_of(int32_t file) const;
  void add(const Finding& found, counts::Id process, const FileIds& id_of);

  counts::Report& report_;
  Decoder& decoder_;
  std::map<counts::Id, FilePlan> plans_;
  std::unique_ptr<Mutant> mutant_ = std::make_unique<Mutant>();
};
