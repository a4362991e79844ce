/* SPDX-License-Identifier: MIT */
/*
 * One thread runs a whole workgroup. In each round, from one barrier to the next, each subgroup gets one turn.
 * Every word of memory remembers what the earlier turns of the round did to it. Two turns race if the other
 * order could have given either of them, or the word, another value. So a race shows whichever comes first,
 * and subgroups that all store the same value do not race.
 */
#pragma GCC optimize("O2,inline")
#include "lp_workgroup.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Each kind of use has a bit for each byte of the word. A read of the turn's own write is no use. */
enum use { READ = 0, WRITTEN = 4, CHANGED = 8, ATOMIC = 12, CHANGED_ATOMICALLY = 16 };

struct word {
   uint32_t tag, turn;
   uint32_t earlier, current;
   /* The first of each in the round. An atomic operation counts as a writer. */
   struct lp_site *reader, *writer;
};

/* Words of buffers and images share places, and one that loses its place is forgotten. Those of shared memory never do. */
enum { BUFFER_BITS = 17, BUFFER_WORDS = 1 << BUFFER_BITS, SHARED_WORDS = 1 << 14 };

struct workgroup {
   uintptr_t shared;
   unsigned shared_size, invocations, subgroup;
   /* The turns before `first_turn` are ordered before this one. */
   uint32_t turn, first_turn;
   /* A fence and then an atomic operation release what a turn did, to later turns that use the same atomic. */
   uint32_t fenced_turn, released_turn;
   struct lp_site *barrier;
   unsigned arrivals;
   struct word words[BUFFER_WORDS + SHARED_WORDS];
};

static _Thread_local struct workgroup *running;
static pthread_key_t freed_with_thread;

static void __attribute__((constructor))
make_key(void)
{
   if (pthread_key_create(&freed_with_thread, free))
      abort();
}

/* The loader may load the driver anew for each instance, and a process has only so many keys. */
static void __attribute__((destructor))
delete_key(void)
{
   pthread_key_delete(freed_with_thread);
}

static void
start_round(struct workgroup *group)
{
   if (group->turn > UINT32_MAX / 2) {
      memset(group->words, 0, sizeof(group->words));
      group->turn = group->fenced_turn = group->released_turn = 0;
   }
   group->first_turn = ++group->turn;
   group->barrier = NULL;
   group->arrivals = 0;
}

void
lp_workgroup_begin(void *shared, unsigned shared_size, unsigned invocations)
{
   if (!running) {
      running = calloc(1, sizeof(*running));
      if (!running)
         abort();
      pthread_setspecific(freed_with_thread, running);
   }
   running->shared = (uintptr_t)shared;
   running->shared_size = shared_size < 4 * SHARED_WORDS ? shared_size : 4 * SHARED_WORDS;
   running->invocations = invocations;
   start_round(running);
}

void
lp_workgroup_enter(unsigned subgroup)
{
   struct workgroup *group = running;
   group->turn += subgroup != group->subgroup;
   group->subgroup = subgroup;
}

void
lp_workgroup_fence(unsigned subgroup)
{
   lp_workgroup_enter(subgroup);
   running->fenced_turn = running->turn;
}

void
lp_workgroup_arrive(struct lp_site *site, lp_mask active)
{
   struct workgroup *group = running;
   /* Short branches run even with no lane active. */
   if (!active)
      return;
   if (!group->barrier)
      group->barrier = site;
   /* Unrolling a loop makes several sites of one barrier. */
   if (site->place == group->barrier->place)
      group->arrivals += __builtin_popcountll(active) + __builtin_popcountll(active >> 64);
}

void
lp_workgroup_end_round(void)
{
   struct workgroup *group = running;
   if (group->barrier && group->arrivals != group->invocations)
      lp_trip("barriers", group->barrier, NULL, "only %u of a workgroup's %u invocations reach a barrier",
              group->arrivals, group->invocations);
   start_round(group);
}

static struct word *
word_at(struct workgroup *group, uintptr_t address)
{
   struct word *word;
   uint32_t tag = 0;
   if (address - group->shared < group->shared_size) {
      word = &group->words[BUFFER_WORDS + (address - group->shared) / 4];
   } else {
      /* The offset keeps buffers that are aligned alike from taking each other's places. */
      tag = address / 4 >> BUFFER_BITS;
      word = &group->words[(address / 4 + (tag * 0x9e3779b9u >> (32 - BUFFER_BITS))) % BUFFER_WORDS];
   }
   if (word->tag != tag || word->turn < group->first_turn) {
      *word = (struct word){ .tag = tag, .turn = group->turn };
   } else if (word->turn != group->turn) {
      word->earlier |= word->current;
      word->current = 0;
      word->turn = group->turn;
   }
   return word;
}

static void
trip(const struct workgroup *group, struct lp_site *site, enum lp_touch how, uintptr_t address,
     const struct word *word, bool was_read)
{
   static const char *const verbs[] = { [LP_READ] = "reads", [LP_WRITE] = "writes", [LP_ATOMIC] = "atomically uses" };
   lp_trip("races", site, was_read ? word->reader : word->writer,
           "with no barrier between them, one subgroup %s %s that another %s", verbs[how],
           address - group->shared < group->shared_size ? "shared memory" : "a part of a buffer or an image",
           was_read ? "reads" : "writes");
}

static inline unsigned
bytes_of(uint32_t uses, enum use use)
{
   return uses >> use & 0xf;
}

static inline void
touch_word(struct workgroup *group, struct lp_site *site, enum lp_touch how, uintptr_t address, unsigned bytes,
           bool changes)
{
   struct word *word = word_at(group, address);
   if (how == LP_ATOMIC) {
      if (group->released_turn >= group->first_turn && (bytes & bytes_of(word->earlier, ATOMIC))) {
         group->first_turn = group->turn;
         word->earlier = 0;
      }
      if (group->fenced_turn == group->turn)
         group->released_turn = group->turn;
   }

   uint32_t earlier = word->earlier;
   unsigned changed = bytes_of(earlier, CHANGED), read = bytes_of(earlier, READ), written = bytes_of(earlier, WRITTEN);
   unsigned against_writes, against_reads = 0;
   if (how == LP_READ) {
      bytes &= ~bytes_of(word->current, WRITTEN);
      against_writes = changed | bytes_of(earlier, CHANGED_ATOMICALLY);
      word->current |= bytes << READ;
   } else if (how == LP_WRITE) {
      against_writes = changes ? written | bytes_of(earlier, ATOMIC) : bytes_of(earlier, CHANGED_ATOMICALLY);
      against_reads = changes ? read : read & changed;
      word->current |= bytes << WRITTEN | (changes ? bytes << CHANGED : 0);
   } else {
      against_writes = changes ? written : changed & ~bytes_of(word->current, WRITTEN);
      against_reads = changes ? read : 0;
      word->current |= bytes << ATOMIC | (changes ? bytes << CHANGED_ATOMICALLY : 0);
   }
   if (bytes & (against_writes | against_reads))
      trip(group, site, how, address, word, !(bytes & against_writes));

   struct lp_site **first = how == LP_READ ? &word->reader : &word->writer;
   if (!*first)
      *first = site;
}

void
lp_workgroup_touch(struct lp_site *site, enum lp_touch how, const void *address, unsigned bytes, bool changes)
{
   struct workgroup *group = running;
   uintptr_t at = (uintptr_t)address;
   unsigned in_word = bytes < 4 ? bytes : 4;
   for (unsigned done = 0; done < bytes; done += 4)
      touch_word(group, site, how, at + done, ((1 << in_word) - 1) << at % 4 & 0xf, changes);
}
