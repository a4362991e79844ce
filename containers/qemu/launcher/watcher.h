// Tells the probes inside QEMU how to watch each file, and adds what they find to the report.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "borrowed/counts/counts.h"
#include "decoder.h"
#include "launch.h"
#include "probes/findings.h"

class Watcher {
 public:
  // It turns the counter's number for a file into the report's.
  using FileIds = std::function<counts::Id(int32_t)>;

  Watcher(counts::Report& report, Decoder& decoder) : report_(report), decoder_(decoder) {}

  void add_file(counts::Id file, const std::string& path, const std::string& readable);
  Watch watch_of(int32_t file) const;
  void add(std::span<const Finding> findings, counts::Id process, const FileIds& id_of);
  // Claims the checks that are made wherever code runs.
  void note_run(int32_t file, counts::Id id) { report_.set_watched(id, counts::checks_made(watch_of(file), false)); }

 private:
  counts::Report& report_;
  Decoder& decoder_;
  std::map<counts::Id, Watch> watches_;
};
