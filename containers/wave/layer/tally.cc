// All processes append lines to one file, and map their own into memory. A count is eight aligned digits that
// change in one atomic step. So counting takes no system call, a kill at any moment leaves a true line, and a
// forked child may share its parent's lines.
#include "tally.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace {

constexpr uint64_t GREATEST_COUNT = 99'999'999;

struct Count {
  std::atomic<uint64_t> digits;

  // Returns false, and changes nothing, if the sum would not fit.
  bool add(uint64_t count) {
    for (uint64_t seen = digits;;) {
      auto text = std::bit_cast<std::array<char, 8>>(seen);
      uint64_t carry = count;
      for (auto digit = text.rbegin(); digit != text.rend(); ++digit) {
        carry += *digit - '0';
        *digit = '0' + carry % 10;
        carry /= 10;
      }
      if (carry) return false;
      if (digits.compare_exchange_weak(seen, std::bit_cast<uint64_t>(text))) return true;
    }
  }
};
static_assert(sizeof(Count) == 8 && std::atomic<uint64_t>::is_always_lock_free);

// Spaces at its end keep the next line's count aligned.
std::string empty_line(const std::string &fields) {
  std::string text = std::string(sizeof(Count), '0') + '\t' + fields;
  return text + std::string(-(text.size() + 1) % alignof(Count), ' ') + '\n';
}

// Returns null on failure, and sets errno.
Count *append_and_map(int file, const std::string &text) {
  errno = ENOSPC; // This is the cause of a short write, whether it is this one or an earlier one.
  if (write(file, text.data(), text.size()) != ssize_t(text.size())) return nullptr;
  off_t start = lseek(file, 0, SEEK_CUR) - text.size();
  if (start % alignof(Count)) return nullptr;
  off_t within = start % sysconf(_SC_PAGESIZE);
  void *page = mmap(nullptr, within + sizeof(Count), PROT_READ | PROT_WRITE, MAP_SHARED, file, start - within);
  return page == MAP_FAILED ? nullptr : reinterpret_cast<Count *>(static_cast<char *>(page) + within);
}

// No descriptor is kept, since a program may close those that it does not know.
Count *start_line(const std::string &fields) {
  const char *path = getenv("PROOFMATRIX_WAVE_LOG");
  if (!path || !*path) return nullptr;
  int file = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
  Count *count = file < 0 ? nullptr : append_and_map(file, empty_line(fields));
  static bool warned;
  if (!count && !std::exchange(warned, true))
    fprintf(stderr, "proofmatrix: cannot count dispatches in %s: %s\n", path, strerror(errno));
  if (file >= 0) close(file);
  return count;
}

} // namespace

class Tally {
public:
  explicit Tally(const std::string &fields) : fields(fields), line(start_line(fields)) {}

  void add(uint64_t count) {
    while (count) {
      uint64_t part = std::min(count, GREATEST_COUNT);
      if (line && line->add(part))
        count -= part;
      else if (!(line = start_line(fields)))
        return;
    }
  }

private:
  std::string fields;
  Count *line;
};

Tally *tally_for(const std::string &fields) {
  // Never destroyed: programs submit from their own static destructors.
  static auto &tallies = *new std::map<std::string, Tally>;
  return &tallies.try_emplace(fields, fields).first->second;
}

void add_dispatches(Tally *tally, uint64_t count) { tally->add(count); }
