// Finds the slow instructions, by looking now and then at the block that each thread is in.
#include "borrowed/launchers/profile.h"

#include <unistd.h>

#include <thread>

#include "tally.h"

namespace {

constexpr std::chrono::milliseconds kPeriod(20);
// An instruction that QEMU has a fast path for takes a few nanoseconds.
constexpr double kLeastSlowSeconds = 30e-9;
const std::set<std::string> kSystemCalls = {"SVC", "ECALL", "SC", "SCV", "SYSCALL"};

std::vector<const Instruction*> instructions_of(Decoder& decoder, const Blocks::Block& block) {
  std::vector<const Instruction*> all;
  for (size_t at = 0; at < block.code.size();) {
    const Word word = word_at(block.code, at);
    all.push_back(&decoder.decode(word, block.facts.mode));
    at += decoder.size_of(word, block.facts.mode);
  }
  return all;
}

}  // namespace

void Tally::start_profile() {
  if (options.histogram.empty()) return;
  std::thread([this] {
    for (;;) {
      const double start = Profile::age();
      std::this_thread::sleep_for(kPeriod);
      const std::lock_guard lock(mutex_);
      sample(Profile::age() - start);
      if (Profile::is_due(false)) save_profile();
    }
  }).detach();
}

// The time goes in equal parts to the block's instructions, apart from the plain ones.
void Tally::sample(double seconds) {
  for (const auto& [number, process] : processes_) {
    for (const int thread : process.threads) {
      uint64_t block = 0;
      if (pread(thread, &block, sizeof block, 0) != sizeof block || !block || block >= process.blocks->end()) continue;
      std::vector<const Instruction*> all = instructions_of(decoder_, (*process.blocks)[block]);
      // A thread that waits is in a system call, which ends its block.
      if (all.empty() || kSystemCalls.contains(all.back()->mnemonic)) continue;
      std::erase_if(all, [](const Instruction* one) { return one->is_plain; });
      for (const Instruction* one : all) sampled_seconds_[one] += seconds / all.size();
    }
  }
}

// It leaves out the plain instructions, and takes a block that was left early to have run in whole.
void Tally::save_profile() {
  std::map<const Instruction*, uint64_t> totals = totals_;
  for (const auto& [number, process] : processes_) {
    std::vector<uint64_t> counts(process.blocks->end());
    const ssize_t size = counts.size() * sizeof(uint64_t);
    for (const int thread : process.threads) {
      if (pread(thread, counts.data(), size, 0) != size) continue;
      for (uint32_t block = 1; block < counts.size(); block++) {
        if (!counts[block]) continue;
        for (const Instruction* one : instructions_of(decoder_, (*process.blocks)[block])) totals[one] += counts[block];
      }
    }
  }
  Profile profile;
  for (const auto& [one, count] : totals) {
    const double seconds = sampled_seconds_[one];
    if (!one->is_plain) profile.add(one->mnemonic, one->sets, count, seconds > count * kLeastSlowSeconds ? seconds : 0);
  }
  profile.save(options.histogram, std::max(Profile::age(), Profile::cpu_seconds()));
}
