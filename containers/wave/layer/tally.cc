// Each file is one line of text, mapped into memory. A count is eight aligned digits that change in one
// atomic step. So counting takes no system call, a kill at any moment leaves a true line, and a forked
// child may share its parent's file.
#include "tally.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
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

struct Field {
  char tab_and_zeros[8];
  std::atomic<uint64_t> digits;

  // False, with nothing changed, where the sum would not fit.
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
static_assert(sizeof(Field) == 16 && std::atomic<uint64_t>::is_always_lock_free);

struct Line {
  Field dispatches, with_subgroup_ops, with_matrix_ops, with_either;

  // Wider counts go first, so that no part ever exceeds its whole.
  bool add(Kind kind, uint64_t count) {
    if (!dispatches.add(count)) return false;
    if (kind.subgroup_ops || kind.matrix_ops) with_either.add(count);
    if (kind.subgroup_ops) with_subgroup_ops.add(count);
    if (kind.matrix_ops) with_matrix_ops.add(count);
    return true;
  }
};

// Identity -> size -> line. Never destroyed: programs submit from their own static destructors.
auto &lines = *new std::map<std::string, std::map<uint32_t, Line *>>;

std::string empty_line(const std::string &identity, uint32_t size) {
  std::string digits = std::to_string(size);
  size_t padding = -(identity.size() + 1 + digits.size()) % alignof(Line);
  std::string text = identity + '\t' + std::string(padding, '0') + digits;
  for (size_t field = 0; field < sizeof(Line) / sizeof(Field); field++)
    text += '\t' + std::string(sizeof(Field) - 1, '0');
  return text + '\n';
}

// Null on failure, with errno set. No descriptor is kept, since a program may close those it does not know.
Line *start_file(const char *folder, const std::string &text) {
  std::string path = std::string(folder) + "/dispatches-XXXXXX";
  int file = mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) return nullptr;
  fchmod(file, 0644);
  void *memory = MAP_FAILED;
  errno = ENOSPC; // What a short write means.
  if (write(file, text.data(), text.size()) == ssize_t(text.size()))
    memory = mmap(nullptr, text.size(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  int cause = errno;
  close(file);
  if (memory != MAP_FAILED)
    return reinterpret_cast<Line *>(static_cast<char *>(memory) + text.size() - 1 - sizeof(Line));
  unlink(path.c_str());
  errno = cause;
  return nullptr;
}

Line *start_line(const std::string &identity, uint32_t size) {
  const char *folder = getenv("PROOFMATRIX_WAVE_LOG");
  if (!folder || !*folder) return nullptr;
  Line *line = start_file(folder, empty_line(identity, size));
  static bool warned;
  if (!line && !std::exchange(warned, true))
    fprintf(stderr, "proofmatrix: cannot count dispatches in %s: %s\n", folder, strerror(errno));
  return line;
}

} // namespace

void tally(const std::string &identity, Kind kind, uint64_t count) {
  Line *&line = lines[identity][kind.size];
  while (count) {
    uint64_t part = std::min(count, GREATEST_COUNT);
    if (line && line->add(kind, part))
      count -= part;
    else if (!(line = start_line(identity, kind.size)))
      return;
  }
}
