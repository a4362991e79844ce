#include "process.h"

#include <sys/mman.h>
#include <unistd.h>

#include "launch.h"

constexpr char kOverwritten[] = "a program has overwritten the emulator's counts, probably through a stray pointer";

Blocks::Blocks(int descriptor, std::shared_ptr<const Blocks> parent) : parent_(std::move(parent)) {
  void* memory = mmap(nullptr, sizeof(Ledger), PROT_READ, MAP_SHARED | MAP_NORESERVE, descriptor, 0);
  if (memory == MAP_FAILED) fail_with_errno("cannot map the memory that holds a process's counts");
  ledger_ = static_cast<const Ledger*>(memory);
  close(descriptor);
}

Blocks::~Blocks() { munmap(const_cast<Ledger*>(ledger_), sizeof(Ledger)); }

Blocks::Block Blocks::operator[](uint32_t number) const {
  if (number < ledger_->first_block && parent_) return (*parent_)[number];
  // The program shares QEMU's memory, so a stray store of its can land in the ledger.
  if (number < ledger_->first_block || number >= end()) fail(kOverwritten);
  const LedgerBlock& block = ledger_->blocks[number - ledger_->first_block];
  if (block.code > LEDGER_MOST_CODE - block.size) fail(kOverwritten);
  return {block, {ledger_->code + block.code, block.size}};
}

std::vector<uint64_t> Process::take_counts(bool was_killed) {
  std::vector<uint64_t> sums(blocks->end());
  std::vector<uint64_t> counts(sums.size());
  const ssize_t size = counts.size() * sizeof(uint64_t);
  for (const int descriptor : threads) {
    // Unlike a mapping, a read does not fill the pages that the thread never touched.
    if (pread(descriptor, counts.data(), size, 0) != size) fail_with_errno("cannot read a thread's counts");
    close(descriptor);
    if (was_killed && size && counts[0] < counts.size() && counts[counts[0]]) counts[counts[0]]--;
    for (size_t number = 1; number < counts.size(); number++) sums[number] += counts[number];
  }
  threads.clear();
  return sums;
}
