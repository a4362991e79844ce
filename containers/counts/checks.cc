#include "checks.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "elf_file.h"

namespace counts {
namespace {

// Both are in the order of watching.h.
constexpr const char* kCheckNames[] = {"registers", "state", "bounds", "upper-halves"};
constexpr const char* kAllocatorNames[HEAP_FUNCTIONS] = {
    "malloc", "calloc",             "realloc", "memalign",   "aligned_alloc",     "posix_memalign",
    "valloc", "malloc_usable_size", "free",    "free_sized", "free_aligned_sized"};

bool has_name(const std::string& path, std::initializer_list<const char*> globs) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(globs, [&](const char* glob) { return fnmatch(glob, name.c_str(), 0) == 0; });
}

// Someone who builds a C library in their workspace means to test it.
bool is_runtime(const std::string& path) {
  if (!path.starts_with("/usr/") && !path.starts_with("/lib") && !path.starts_with("/bin/")) return false;
  return is_c_library(path) || has_name(path, {"ld-linux*", "ld64.so*", "libm.so*", "libgcc_s.so*", "libstdc++.so*",
                                               "libc++*.so*", "python[23].*", "libpython*", "dash", "bash"});
}

}  // namespace

bool is_c_library(const std::string& path) { return has_name(path, {"libc.*", "libc-*", "ld-musl-*"}); }

bool parse_checks(const std::string& names, unsigned& checks) {
  std::istringstream list(names);
  for (std::string name; std::getline(list, name, ',');) {
    const auto known = std::ranges::find(kCheckNames, name);
    if (known == std::end(kCheckNames)) return false;
    checks |= 1 << (known - kCheckNames);
  }
  return true;
}

std::string names_of_checks(unsigned checks) {
  std::string names;
  for (size_t bit = 0; bit < std::size(kCheckNames); ++bit) {
    if (checks >> bit & 1) names.append(names.empty() ? "" : ",").append(kCheckNames[bit]);
  }
  return names;
}

Watch watch_for(const CheckOptions& options, const std::string& path, const std::string& readable) {
  Watch watch = {.checks = options.checks, .is_runtime = !options.checks_runtimes && is_runtime(path)};
  const int descriptor = options.checks ? open(readable.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (descriptor < 0) return watch;
  if (const auto file = ElfFile::read(descriptor)) {
    // Go has no callee-saved registers, and it moves its stacks.
    if (file->has_section(".go.buildinfo")) watch.checks &= ~CHECK_REGISTERS;
    if (options.checks & CHECK_BOUNDS && is_c_library(path)) {
      std::ranges::copy(file->exported(kAllocatorNames), watch.allocators);
    }
  }
  close(descriptor);
  return watch;
}

unsigned checks_made(const Watch& watch, bool reached_heap) {
  if (watch.is_runtime) return 0;
  return reached_heap ? watch.checks : watch.checks & ~CHECK_BOUNDS;
}

}  // namespace counts
