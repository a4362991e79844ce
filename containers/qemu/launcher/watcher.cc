#include "watcher.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstring>

#include "memory.h"

namespace {

FilePlan plan_for(const Watch& watch) { return {watch, options.mutant.finds_outlets && !watch.is_runtime}; }

}  // namespace

Watcher::Watcher(counts::Report& report, Decoder& decoder) : report_(report), decoder_(decoder) {
  counts::plan_mutant(options.mutant, *mutant_);
}

void Watcher::add_file(counts::Id file, const std::string& path, const std::string& readable) {
  if (plans_.contains(file)) return;
  FilePlan& plan = plans_[file] = plan_for(counts::watch_for(options.checks, path, readable));
  if (const int descriptor = mutant_->kind ? open(readable.c_str(), O_RDONLY | O_CLOEXEC) : -1; descriptor >= 0) {
    plan.identity = counts::identity_of(descriptor);
    close(descriptor);
  }
}

FilePlan Watcher::plan_of(int32_t file) const {
  const auto found = plans_.find(file);
  if (found != plans_.end()) return found->second;
  return plan_for({.checks = options.checks.checks, .is_runtime = file == LEDGER_VDSO});
}

long Watcher::answer(pid_t pid, ProbeCall call, long a, long b) {
  if (call == CALL_PLAN) {
    const FilePlan plan = plan_of(a);
    Memory(pid).write(b, &plan, sizeof plan);
  } else if (call == CALL_CHANGED) {
    mutant_->has_changed = 1;
  } else if (mutant_->kind || mutant_->reads_test_lines) {
    Memory(pid).write(a, mutant_.get(), offsetof(Mutant, ranges) + mutant_->range_count * sizeof(MutantRange));
  }
  return 0;
}

void Watcher::note_run(int32_t file, counts::Id id) {
  const FilePlan plan = plan_of(file);
  report_.set_watched(id, counts::checks_made(plan.watch, false));
  if (plan.finds_outlets || (mutant_->kind && !plan.watch.is_runtime)) report_.set_probed(id);
}

void Watcher::add(const Process& process, const FileIds& id_of) {
  for (const Finding& found : process.findings) add(found, process.command_line, id_of);
  for (const LedgerOutlet& outlet : process.blocks->outlets()) {
    // A process that was killed may have left its last entry empty.
    const bool is_whole = outlet.kind && (outlet.file == LEDGER_GENERATED || plans_.contains(outlet.file));
    const Lanes lanes = Lanes(outlet.lanes & LANES_VARIED);
    if (is_whole) report_.add(counts::Outlet{{id_of(outlet.file), outlet.offset}, outlet.kind, lanes, outlet.identity});
  }
}

void Watcher::add(const Finding& found, counts::Id process, const FileIds& id_of) {
  const auto position = [&](const FilePlace& place) { return counts::Position{id_of(place.file), place.offset}; };
  const Instruction& instruction = decoder_.decode(word_at(found.code), found.mode);
  const counts::Culprit culprit = {position(found.culprit), instruction.mnemonic, process, found.test};
  if (found.kind == FOUND_BREACH) {
    const std::string what(found.what, strnlen(found.what, sizeof found.what));
    report_.add(counts::Breach{culprit, what, position(found.entry), position(found.ret), position(found.call),
                               found.is_direct != 0});
  } else if (found.kind == FOUND_OVERRUN) {
    report_.add(counts::Overrun{culprit, found.is_store != 0, found.size, found.block_size, found.position});
  } else if (found.kind == FOUND_HEAP_USE) {
    report_.set_watched(culprit.position.file, counts::checks_made(plan_of(found.culprit.file).watch, true));
  }
}
