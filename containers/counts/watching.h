// What an emulator is to watch for, and what it may find. This is plain C, so that QEMU can include it too.
#pragma once

enum {
  CHECK_REGISTERS = 1 << 0,
  CHECK_STATE = 1 << 1,
  CHECK_BOUNDS = 1 << 2,
  CHECK_UPPER_HALVES = 1 << 3,
};

// The functions of the C library that hand out, resize or take back a heap block. `new` and `delete` call them.
enum Allocator {
  HEAP_MALLOC,
  HEAP_CALLOC,
  HEAP_REALLOC,
  HEAP_MEMALIGN,
  HEAP_ALIGNED_ALLOC,
  HEAP_POSIX_MEMALIGN,
  HEAP_VALLOC,
  HEAP_USABLE_SIZE,
  HEAP_FREE,
  HEAP_FREE_SIZED,
  HEAP_FREE_ALIGNED_SIZED,
  HEAP_FUNCTIONS,
};

// How to watch one file of code.
struct Watch {
  // The checks to make of the calls and the vector accesses that this file's code makes.
  unsigned checks;
  // A runtime makes most of a suite's calls, and is not the code under test. Its accesses are left alone, and so are
  // the direct calls that stay inside it.
  unsigned is_runtime;
  // The position of each function in the file, or 0 unless it is a C library.
  unsigned long allocators[HEAP_FUNCTIONS];
};
