// The launcher's side of one emulated process's ledger. counter/ledger.h describes it.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "chip/calls.h"
#include "counter/ledger.h"
#include "probes/findings.h"

// The blocks that one process translated, and those that it inherited.
class Blocks {
 public:
  // Takes over the descriptor.
  Blocks(int descriptor, std::shared_ptr<const Blocks> parent);
  Blocks(const Blocks&) = delete;
  ~Blocks();

  struct Block {
    const LedgerBlock& facts;
    std::span<const uint8_t> code;
  };
  // One more than the highest block number.
  uint32_t end() const { return std::min(ledger_->end_block, LEDGER_MOST_BLOCKS); }
  bool has_ended() const { return ledger_->has_ended; }
  std::span<const LedgerOutlet> outlets() const {
    return {ledger_->outlets, std::min(ledger_->outlet_count, LEDGER_MOST_OUTLETS)};
  }
  Block operator[](uint32_t number) const;

 private:
  const Ledger* ledger_;
  std::shared_ptr<const Blocks> parent_;
};

// What the chip says of a fault beyond its signal.
struct Explanation {
  ChipCause cause = CAUSE_NONE;
  // The alignment that the address lacked, or 0.
  unsigned alignment = 0;
};

struct Fault : LedgerFault {
  Explanation explanation;
  // Whether a jump from the block to an address with no code is to blame. The fault is then placed at that jump.
  bool is_fetch = false;
};

struct Process {
  pid_t pid;
  // Its id in code.tsv.
  int command_line;
  std::string program;
  std::shared_ptr<const Blocks> blocks;
  // A descriptor for the counts of each thread.
  std::vector<int> threads;
  // How often a block was left before the instruction at an offset in it.
  std::map<std::pair<uint32_t, uint32_t>, uint64_t> cuts;
  // The latest fault of each signal.
  std::map<int, Fault> faults;
  int given_up_on = 0;
  // They wait for the end of the process, when its generated code gets an id.
  std::vector<Finding> findings;

  // Returns how often each block was entered, and closes the descriptors.
  // SIGKILL may have cut each thread's last block short, so that block is then left out.
  std::vector<uint64_t> take_counts(bool was_killed);
};
