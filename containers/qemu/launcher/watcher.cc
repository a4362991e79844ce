#include "watcher.h"

#include <cstring>

#include "counter/ledger.h"

void Watcher::add_file(counts::Id file, const std::string& path, const std::string& readable) {
  if (!watches_.contains(file)) watches_[file] = counts::watch_for(options.checks, path, readable);
}

Watch Watcher::watch_of(int32_t file) const {
  const auto found = watches_.find(file);
  if (found != watches_.end()) return found->second;
  return {.checks = options.checks.checks, .is_runtime = file == LEDGER_VDSO};
}

void Watcher::add(std::span<const Finding> findings, counts::Id process, const FileIds& id_of) {
  const auto position = [&](const FilePlace& place) { return counts::Position{id_of(place.file), place.offset}; };
  for (const Finding& found : findings) {
    const Instruction& instruction = decoder_.decode(word_at(found.code), found.mode);
    const counts::Culprit culprit = {position(found.culprit), instruction.mnemonic, process, found.test};
    if (found.kind == FOUND_BREACH) {
      const std::string what(found.what, strnlen(found.what, sizeof found.what));
      report_.add(counts::Breach{culprit, what, position(found.entry), position(found.ret), position(found.call),
                                 found.is_direct != 0});
    } else if (found.kind == FOUND_OVERRUN) {
      report_.add(counts::Overrun{culprit, found.is_store != 0, found.size, found.block_size, found.position});
    } else if (found.kind == FOUND_HEAP_USE) {
      report_.set_watched(culprit.position.file, counts::checks_made(watch_of(found.culprit.file), true));
    }
  }
}
