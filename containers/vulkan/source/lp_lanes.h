/* SPDX-License-Identifier: MIT */
/*
 * The work that a compute shader does lane by lane, as functions that it calls. Written out for each of up to 128
 * lanes, that work took LLVM minutes to compile. The checks also watch memory from here.
 */
#ifndef LP_LANES_H
#define LP_LANES_H

#include "compiler/nir/nir.h"
#include "lp_workgroup.h"

enum { LP_MOST_LANES = 128, LP_TILE_SIDE = 8, LP_TILE_CELLS = LP_TILE_SIDE * LP_TILE_SIDE };

enum { LP_X, LP_Y, LP_LAYER, LP_SAMPLE, LP_COORDINATES };
enum { LP_LARGEST_TEXEL = 16 };

/* Flags of a buffer's load, beside NIR's own. With neither, a read past the end gives zero. */
enum { LP_ACCESS_NOT_ROBUST = 1 << 29, LP_ACCESS_ROBUST_WITHIN_BUFFER = 1 << 30 };

/* Shared memory starts as this, and a read that Vulkan leaves undefined gives its first bytes. */
#define LP_POISON 0xdeadbeefdeadbeefull

enum lp_memory { LP_SHARED, LP_STORAGE_BUFFER, LP_UNIFORM_BUFFER, LP_GLOBAL, LP_PRIVATE };

/* What is known of a load, store or atomic operation when it is compiled. */
struct lp_access {
   struct lp_site *site;
   enum lp_memory memory;
   enum lp_touch how;
   /* Whether it has a value to write, and how an atomic operation combines that with the old one. */
   bool writes, combines;
   nir_atomic_op op;
   /* The size of a lane's value, and its distance from the lane's offset. */
   unsigned bytes, skip;
   unsigned flags;
   /* Whether each lane has its own descriptor or address, in `places`. */
   bool has_places;
   bool may_race;
};

/* The vectors that a shader hands over and gets back. Values are packed as their type is. */
struct lp_vectors {
   uint64_t places[LP_MOST_LANES];
   uint32_t offsets[LP_MOST_LANES];
   unsigned char values[8 * LP_MOST_LANES];
   /* For an exchange, `values` is what to compare with, and this is what to store. */
   unsigned char others[8 * LP_MOST_LANES];
   /* Each lane's place in an image, and what that held before a write. */
   uint32_t coordinates[LP_COORDINATES][LP_MOST_LANES];
   unsigned char texels[LP_MOST_LANES][LP_LARGEST_TEXEL];
};

/* `place` is a buffer's descriptor, or else the start of `size` bytes of memory. */
void lp_lanes_access(const struct lp_access *access, struct lp_vectors *vectors, lp_mask active, uint64_t place,
                     uint64_t size_and_subgroup);

/* llvmpipe's own code uses an image, and these only watch it: the first before a write, the second after any use. */
struct lp_descriptor;
void lp_lanes_remember_texels(struct lp_vectors *vectors, lp_mask active, const struct lp_descriptor *descriptor);
void lp_lanes_touch_texels(struct lp_vectors *vectors, lp_mask active, const struct lp_descriptor *descriptor,
                           const struct lp_access *access, unsigned subgroup);

/* Replace each value with that of the lane which its offset names. */
void lp_lanes_shuffle(struct lp_vectors *vectors, unsigned lanes, unsigned bytes);

/* Divide 32-bit values by their offsets. The quotients replace the values, and the remainders the offsets. */
void lp_lanes_divide(struct lp_vectors *vectors, unsigned lanes);

/* Add to the tile in `values` the product of those in `places` and, transposed, in `others`. */
void lp_lanes_multiply(struct lp_vectors *vectors, enum glsl_base_type a, enum glsl_base_type b,
                       enum glsl_base_type sum);

/* Note an operation that ran. If `compares` is set, `offsets` holds a digest of its operands. */
void lp_lanes_operate(struct lp_site *site, const struct lp_vectors *vectors, lp_mask active, const char *kind,
                      unsigned compares);

#endif
