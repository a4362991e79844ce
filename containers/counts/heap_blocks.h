// The live heap blocks of one process, learnt by watching the C library's allocator, which runs unchanged.
//
// There are no red zones. Each 16 bytes of addresses have a mark, which is 0 except around the start and the end of a
// block, so a probe needs one load to pass nearly every access. This is plain C that needs no library. Its user
// provides zeroed, lazily backed memory, and a lock.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "watching.h"

enum {
  HEAP_GRANULE = 16,
  HEAP_WIDEST_ACCESS = 64,
  // An access that starts in a granule needs a closer look if `mark + address % HEAP_GRANULE + size` exceeds this.
  // Near a block's end, the mark is this less the distance from the granule to that end.
  HEAP_LIMIT = 96,
  HEAP_BEFORE_A_BLOCK = 128,
  // Both glibc and musl keep at least four bytes of their own between two blocks.
  HEAP_LAST_GAP_BYTE = 3,
  HEAP_BUCKETS = 1 << 24,
  HEAP_MOST_BLOCKS = 1 << 27,
  HEAP_PAGE = 4096,
  // Four vectors of AVX-512, which an unrolled loop may align as one.
  HEAP_WIDEST_GROUP = 256,
};

struct HeapBlock {
  uint64_t start, end;
  // What the allocator promised, which may be less than the start happens to have.
  uint32_t alignment;
  uint32_t next_by_start, next_by_end;
};

struct Heap {
  // Addresses that lie 64 GiB apart share a mark, so a mark alone proves nothing.
  uint8_t marks[1ul << 32];
  uint32_t by_start[HEAP_BUCKETS], by_end[HEAP_BUCKETS];
  uint32_t used, first_unused;
  // Number 0 stands for no block.
  struct HeapBlock blocks[HEAP_MOST_BLOCKS];
};

// What one thread has asked of the allocator.
struct HeapCall {
  enum Allocator function;
  uint64_t arguments[3];
  struct HeapBlock resized;
};

static inline uint8_t* heap_mark(struct Heap* heap, uint64_t address) {
  return &heap->marks[(uint32_t)(address / HEAP_GRANULE)];
}

// These two return the link to a block, which holds 0 if there is none.
static inline uint32_t* heap_link_by_start(struct Heap* heap, uint64_t start) {
  uint32_t* link = &heap->by_start[start / HEAP_GRANULE % HEAP_BUCKETS];
  while (*link && heap->blocks[*link].start != start) link = &heap->blocks[*link].next_by_start;
  return link;
}

static inline uint32_t* heap_link_by_end(struct Heap* heap, uint64_t end, uint32_t only) {
  uint32_t* link = &heap->by_end[end / HEAP_GRANULE % HEAP_BUCKETS];
  while (*link && (only ? *link != only : heap->blocks[*link].end != end)) link = &heap->blocks[*link].next_by_end;
  return link;
}

static inline void heap_set_marks(struct Heap* heap, const struct HeapBlock* block, bool is_live) {
  const bool is_long = block->end - block->start > HEAP_WIDEST_ACCESS;
  const uint64_t first = (is_long ? block->end - HEAP_WIDEST_ACCESS : block->start) / HEAP_GRANULE * HEAP_GRANULE;
  for (uint64_t granule = first; granule <= block->end + HEAP_LAST_GAP_BYTE; granule += HEAP_GRANULE) {
    *heap_mark(heap, granule) = is_live ? HEAP_LIMIT - (block->end - granule) : 0;
  }
  // The end of the previous block may lie in this granule, and then keeps it.
  uint8_t* before = heap_mark(heap, block->start - 1);
  if (*before == (is_live ? 0 : HEAP_BEFORE_A_BLOCK)) *before = is_live ? HEAP_BEFORE_A_BLOCK : 0;
}

// Returns the block as it was. Its start is 0 if it was not known.
static inline struct HeapBlock heap_remove(struct Heap* heap, uint64_t start) {
  uint32_t* link = heap_link_by_start(heap, start);
  const uint32_t number = *link;
  const struct HeapBlock block = heap->blocks[number];
  if (!number) return block;
  *link = block.next_by_start;
  *heap_link_by_end(heap, block.end, number) = block.next_by_end;
  heap_set_marks(heap, &block, false);
  heap->blocks[number].next_by_start = heap->first_unused;
  heap->first_unused = number;
  return block;
}

// Returns false if the table is full.
static inline bool heap_add(struct Heap* heap, uint64_t start, uint64_t size, uint64_t alignment) {
  if (!start) return true;
  heap_remove(heap, start);
  if (!heap->first_unused && heap->used == HEAP_MOST_BLOCKS - 1) return false;
  const uint32_t number = heap->first_unused ? heap->first_unused : ++heap->used;
  struct HeapBlock* block = &heap->blocks[number];
  heap->first_unused = block->next_by_start;
  uint32_t* by_start = &heap->by_start[start / HEAP_GRANULE % HEAP_BUCKETS];
  uint32_t* by_end = &heap->by_end[(start + size) / HEAP_GRANULE % HEAP_BUCKETS];
  block->start = start;
  block->end = start + size;
  block->alignment = alignment < HEAP_PAGE ? alignment : (uint64_t)HEAP_PAGE;
  block->next_by_start = *by_start;
  block->next_by_end = *by_end;
  *by_start = *by_end = number;
  heap_set_marks(heap, block, true);
  return true;
}

// Call this as a function of the allocator starts, unless another one called it. Returns whether `heap_leave` must
// follow. A block is forgotten first, since another thread may be given its memory before this call returns.
static inline bool heap_enter(struct Heap* heap, struct HeapCall* call) {
  const bool only_frees = call->function >= HEAP_FREE;
  if (only_frees || call->function == HEAP_REALLOC || call->function == HEAP_USABLE_SIZE) {
    call->resized = heap_remove(heap, call->arguments[0]);
  }
  return !only_frees;
}

// For posix_memalign, `result` is the pointer that it stored, or 0 if it failed. Returns false if the table is full.
static inline bool heap_leave(struct Heap* heap, const struct HeapCall* call, uint64_t result) {
  const uint64_t* given = call->arguments;
  const struct HeapBlock* old = &call->resized;
  switch (call->function) {
    case HEAP_CALLOC: return heap_add(heap, result, given[0] * given[1], HEAP_GRANULE);
    case HEAP_MEMALIGN:
    case HEAP_ALIGNED_ALLOC: return heap_add(heap, result, given[1], given[0]);
    case HEAP_POSIX_MEMALIGN: return heap_add(heap, result, given[2], given[1]);
    case HEAP_VALLOC: return heap_add(heap, result, given[0], HEAP_PAGE);
    // A program that asks how much room there is may use it all.
    case HEAP_USABLE_SIZE: return heap_add(heap, old->start, result, old->alignment);
    case HEAP_REALLOC:
      if (!result && given[1]) return heap_add(heap, old->start, old->end - old->start, old->alignment);
      return heap_add(heap, result, given[1], HEAP_GRANULE);
    default: return heap_add(heap, result, given[0], HEAP_GRANULE);
  }
}

// Returns the first block that starts above `address` and below `limit`, or null.
static inline const struct HeapBlock* heap_block_after(struct Heap* heap, uint64_t address, uint64_t limit) {
  for (uint64_t start = (address / HEAP_GRANULE + 1) * HEAP_GRANULE; start < limit; start += HEAP_GRANULE) {
    const uint32_t number = *heap_link_by_start(heap, start);
    if (number) return &heap->blocks[number];
  }
  return 0;
}

// Returns the block whose edge an access at `address` is near, or null. Between two blocks it is the nearer one.
static inline const struct HeapBlock* heap_block_near(struct Heap* heap, uint64_t address) {
  const uint8_t mark = *heap_mark(heap, address);
  if (!mark) return 0;
  const uint64_t end = address / HEAP_GRANULE * HEAP_GRANULE + HEAP_LIMIT - mark;
  const uint32_t number = mark == HEAP_BEFORE_A_BLOCK ? 0 : *heap_link_by_end(heap, end, 0);
  if (number && address < end) return &heap->blocks[number];
  const struct HeapBlock* next = heap_block_after(heap, address, address + HEAP_GRANULE + 1);
  return !number || (next && next->start - address < address - end) ? next : &heap->blocks[number];
}

// Says whether a load lies in one aligned `unit` of bytes that also holds a byte of the block. No page starts inside such
// a unit, so the load is safe wherever the block lies.
static inline bool heap_shares_unit(const struct HeapBlock* block, uint64_t address, uint64_t size, uint64_t unit) {
  const uint64_t first = address / unit * unit, limit = first + unit;
  return address + size <= limit && block->start < limit && block->end > first;
}

// A load may leave its block if it cannot cross into another page, wherever the allocator puts the block. `alignments` has
// a bit for each power of two by which its function rounds or tests a value. Code that cannot be read gets the benefit of
// the doubt with HEAP_WIDEST_GROUP.
static inline bool heap_is_safe_load(struct Heap* heap, const struct HeapBlock* block, uint64_t address, uint64_t size,
                                     uint64_t alignments, bool is_unaligned_move) {
  uint64_t natural = 1, own_unit = HEAP_WIDEST_GROUP;
  while (natural < size) natural *= 2;
  while (own_unit && !(alignments & own_unit)) own_unit /= 2;
  if (alignments & HEAP_PAGE && heap_shares_unit(block, address, size, HEAP_PAGE)) return true;
  if (address % natural) return false;
  if (heap_shares_unit(block, address, size, HEAP_GRANULE)) return true;
  if (block->alignment && heap_shares_unit(block, address, size, block->alignment)) return true;
  // The load is aligned further than the allocator promised, which its function may or may not have seen to.
  if (own_unit >= natural) {
    // A pointer that was rounded down from the next block may lead into the end of this one.
    const uint64_t limit = address / own_unit * own_unit + own_unit;
    return heap_shares_unit(block, address, size, own_unit) || heap_block_after(heap, address, limit);
  }
  const bool is_luck = is_unaligned_move && (address - block->start) % natural == 0;
  return !is_luck && heap_shares_unit(block, address, size, natural);
}
