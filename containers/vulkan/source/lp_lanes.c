/* SPDX-License-Identifier: MIT */
#include "lp_lanes.h"

#include <math.h>

#include "lp_bld_jit_types.h"
#include "util/format/u_format.h"
#include "util/half_float.h"

/* The rest of Mesa only compiles shaders, and this file runs them. */
#pragma GCC optimize("O2,inline")
#define INLINE static inline __attribute__((always_inline))

/* How far from each end of a buffer a robust read looks for a value that is not zero. */
enum { SEARCHED_VALUES = 1024 };

struct range {
   unsigned char *start;
   uint64_t size;
};

INLINE uint64_t
get(const void *from, unsigned bytes)
{
   uint64_t value = 0;
   __builtin_memcpy(&value, from, bytes);
   return value;
}

INLINE void
put(void *to, uint64_t value, unsigned bytes)
{
   __builtin_memcpy(to, &value, bytes);
}

INLINE unsigned
lowest_lane(lp_mask lanes)
{
   return (uint64_t)lanes ? __builtin_ctzll(lanes) : 64 + __builtin_ctzll(lanes >> 64);
}

INLINE struct range
range_at(const struct lp_access *access, uint64_t place, uint32_t size)
{
   const struct lp_jit_buffer *buffer = (const void *)place;
   switch (access->memory) {
   case LP_STORAGE_BUFFER:
      return (struct range){ (unsigned char *)buffer->u, buffer->num_elements };
   case LP_UNIFORM_BUFFER:
      return (struct range){ (unsigned char *)buffer->u, 4ull * buffer->num_elements };
   case LP_GLOBAL:
      return (struct range){ (unsigned char *)place, UINT64_MAX };
   default:
      return (struct range){ (unsigned char *)place, size };
   }
}

/* Shaders often hope for zero, so they get it only where Vulkan promises it or allows nothing else. */
static uint64_t
value_past_the_end(const struct lp_access *access, struct range range)
{
   bool is_buffer = access->memory == LP_STORAGE_BUFFER || access->memory == LP_UNIFORM_BUFFER;
   if (!is_buffer || (range.size && (access->flags & LP_ACCESS_NOT_ROBUST)))
      return LP_POISON >> (64 - 8 * access->bytes);
   if (!(access->flags & LP_ACCESS_ROBUST_WITHIN_BUFFER))
      return 0;

   uint64_t count = range.size / access->bytes, value = 0;
   for (uint64_t step = 0; step < MIN2(count, SEARCHED_VALUES) && !value; step++) {
      value = get(range.start + (count - 1 - step) * access->bytes, access->bytes);
      if (!value)
         value = get(range.start + step * access->bytes, access->bytes);
   }
   return value;
}

static double
real_of(uint64_t bits, unsigned bytes)
{
   if (bytes == 2)
      return _mesa_half_to_float(bits);
   return bytes == 4 ? uif(bits) : uid(bits);
}

static uint64_t
bits_of(double real, unsigned bytes)
{
   if (bytes == 2)
      return _mesa_float_to_half(real);
   return bytes == 4 ? fui(real) : dui(real);
}

static uint64_t
combine(nir_atomic_op op, uint64_t old, uint64_t value, uint64_t other, unsigned bytes)
{
   switch (op) {
   case nir_atomic_op_iadd: return (old + value) & UINT64_MAX >> (64 - 8 * bytes);
   case nir_atomic_op_imin: return util_sign_extend(value, 8 * bytes) < util_sign_extend(old, 8 * bytes) ? value : old;
   case nir_atomic_op_imax: return util_sign_extend(value, 8 * bytes) > util_sign_extend(old, 8 * bytes) ? value : old;
   case nir_atomic_op_umin: return MIN2(old, value);
   case nir_atomic_op_umax: return MAX2(old, value);
   case nir_atomic_op_iand: return old & value;
   case nir_atomic_op_ior: return old | value;
   case nir_atomic_op_ixor: return old ^ value;
   case nir_atomic_op_xchg: return value;
   case nir_atomic_op_cmpxchg: return old == value ? other : old;
   case nir_atomic_op_fadd: return bits_of(real_of(old, bytes) + real_of(value, bytes), bytes);
   case nir_atomic_op_fmin: return bits_of(fmin(real_of(old, bytes), real_of(value, bytes)), bytes);
   case nir_atomic_op_fmax: return bits_of(fmax(real_of(old, bytes), real_of(value, bytes)), bytes);
   default: abort();
   }
}

INLINE bool
exchange(void *address, uint64_t old, uint64_t new, unsigned bytes)
{
   if (bytes == 2)
      return __sync_bool_compare_and_swap((uint16_t *)address, old, new);
   if (bytes == 4)
      return __sync_bool_compare_and_swap((uint32_t *)address, old, new);
   return __sync_bool_compare_and_swap((uint64_t *)address, old, new);
}

INLINE void
access_lanes(const struct lp_access *access, struct lp_vectors *vectors, lp_mask active, uint64_t place,
             uint32_t size, unsigned bytes)
{
   struct range range = { 0 };
   if (!access->has_places)
      range = range_at(access, place, size);

   for (; active; active &= active - 1) {
      unsigned lane = lowest_lane(active);
      unsigned char *slot = vectors->values + lane * bytes;
      if (access->has_places)
         range = range_at(access, vectors->places[lane], size);
      uint64_t offset = access->skip + (access->memory == LP_GLOBAL ? 0ull : vectors->offsets[lane] & -bytes);
      if (offset + bytes > range.size) {
         put(slot, value_past_the_end(access, range), bytes);
         if (access->writes && access->memory == LP_SHARED)
            lp_trip("limits", access->site, NULL, "it writes past the end of an array in shared memory");
         continue;
      }

      unsigned char *address = range.start + offset;
      uint64_t old = get(address, bytes), new = old;
      if (access->combines) {
         uint64_t value = get(slot, bytes), other = get(vectors->others + lane * bytes, bytes);
         while (!exchange(address, old, new = combine(access->op, old, value, other, bytes), bytes))
            old = get(address, bytes);
      } else if (access->writes) {
         new = get(slot, bytes);
         put(address, new, bytes);
      }
      put(slot, old, bytes);
      if (access->may_race)
         lp_workgroup_touch(access->site, access->how, address, bytes, new != old);
   }
}

void
lp_lanes_access(const struct lp_access *access, struct lp_vectors *vectors, lp_mask active, uint64_t place,
                uint64_t size_and_subgroup)
{
   if (!active)
      return;
   if (access->may_race)
      lp_workgroup_enter(size_and_subgroup >> 32);
   /* With a constant size, each copy is one instruction. */
   switch (access->bytes) {
   case 1: access_lanes(access, vectors, active, place, size_and_subgroup, 1); break;
   case 2: access_lanes(access, vectors, active, place, size_and_subgroup, 2); break;
   case 4: access_lanes(access, vectors, active, place, size_and_subgroup, 4); break;
   default: access_lanes(access, vectors, active, place, size_and_subgroup, 8);
   }
}

/* The extent is in texels of the view. All is 0 for a null descriptor, and for a sparse image, which lies in tiles. */
struct image {
   const struct lp_jit_image *layout;
   unsigned bytes, extent[LP_COORDINATES];
};

static struct image
image_of(const struct lp_descriptor *descriptor)
{
   const struct lp_texture_functions *functions = descriptor->functions;
   const struct lp_static_texture_state *view = &functions->state.static_state;
   const struct lp_jit_image *layout = &descriptor->image;
   if (view->format == PIPE_FORMAT_NONE || view->tiled || util_format_get_blocksize(view->format) > LP_LARGEST_TEXEL)
      return (struct image){ 0 };
   return (struct image){
      .layout = layout,
      .bytes = util_format_get_blocksize(view->format),
      .extent = { [LP_X] = util_format_get_nblocksx(view->res_format, layout->width),
                  [LP_Y] = util_format_get_nblocksy(view->res_format, layout->height),
                  [LP_LAYER] = layout->depth,
                  [LP_SAMPLE] = MAX2(layout->num_samples, 1) },
   };
}

/* Return NULL if the lane's place lies outside the image. */
INLINE const unsigned char *
texel_of(const struct image *image, const struct lp_vectors *vectors, unsigned lane)
{
   uint64_t at[LP_COORDINATES];
   for (unsigned axis = 0; axis < LP_COORDINATES; axis++) {
      at[axis] = vectors->coordinates[axis][lane];
      if (at[axis] >= image->extent[axis])
         return NULL;
   }
   const struct lp_jit_image *layout = image->layout;
   return (const unsigned char *)layout->base + at[LP_X] * image->bytes + at[LP_Y] * layout->row_stride +
          at[LP_LAYER] * layout->img_stride + at[LP_SAMPLE] * layout->sample_stride;
}

void
lp_lanes_remember_texels(struct lp_vectors *vectors, lp_mask active, const struct lp_descriptor *descriptor)
{
   /* With no lane active, the descriptor may be anything. */
   if (!active)
      return;
   struct image image = image_of(descriptor);
   for (; active; active &= active - 1) {
      unsigned lane = lowest_lane(active);
      const unsigned char *texel = texel_of(&image, vectors, lane);
      if (texel)
         memcpy(vectors->texels[lane], texel, image.bytes);
   }
}

void
lp_lanes_touch_texels(struct lp_vectors *vectors, lp_mask active, const struct lp_descriptor *descriptor,
                      const struct lp_access *access, unsigned subgroup)
{
   if (!active)
      return;
   lp_workgroup_enter(subgroup);
   struct image image = image_of(descriptor);
   for (; active; active &= active - 1) {
      unsigned lane = lowest_lane(active);
      const unsigned char *texel = texel_of(&image, vectors, lane);
      if (!texel)
         continue;
      bool changes = access->writes && memcmp(vectors->texels[lane], texel, image.bytes);
      lp_workgroup_touch(access->site, access->how, texel, image.bytes, changes);
   }
}

void
lp_lanes_shuffle(struct lp_vectors *vectors, unsigned lanes, unsigned bytes)
{
   memcpy(vectors->others, vectors->values, lanes * bytes);
   /* Each copy is 8 bytes long, and the next one overwrites its excess. */
   for (unsigned lane = 0; lane < lanes; lane++)
      put(vectors->values + lane * bytes, get(vectors->others + (vectors->offsets[lane] & (lanes - 1)) * bytes, 8), 8);
}

void
lp_lanes_divide(struct lp_vectors *vectors, unsigned lanes)
{
   for (unsigned lane = 0; lane < lanes; lane++) {
      uint32_t value = get(vectors->values + 4 * lane, 4), divisor = vectors->offsets[lane];
      put(vectors->values + 4 * lane, divisor ? value / divisor : UINT32_MAX, 4);
      vectors->offsets[lane] = divisor ? value % divisor : UINT32_MAX;
   }
}

/* A double holds each type that the device lists exactly, and each sum of eight products. */
static void
read_tile(double *cells, const void *tile, enum glsl_base_type type)
{
   unsigned bytes = glsl_base_type_bit_size(type) / 8;
   bool is_integer = glsl_base_type_is_integer(type);
   bool is_signed = is_integer && glsl_signed_base_type_of(type) == type;
   for (unsigned cell = 0; cell < LP_TILE_CELLS; cell++) {
      uint64_t bits = get((const char *)tile + cell * bytes, 8) & UINT64_MAX >> (64 - 8 * bytes);
      if (!is_integer)
         cells[cell] = real_of(bits, bytes);
      else
         cells[cell] = is_signed ? (double)util_sign_extend(bits, 8 * bytes) : (double)bits;
   }
}

void
lp_lanes_multiply(struct lp_vectors *vectors, enum glsl_base_type a, enum glsl_base_type b, enum glsl_base_type sum)
{
   double rows[LP_TILE_CELLS], columns[LP_TILE_CELLS], sums[LP_TILE_CELLS];
   read_tile(rows, vectors->places, a);
   read_tile(columns, vectors->others, b);
   read_tile(sums, vectors->values, sum);

   unsigned bytes = glsl_base_type_bit_size(sum) / 8;
   bool is_integer = glsl_base_type_is_integer(sum);
   for (unsigned cell = 0; cell < LP_TILE_CELLS; cell++) {
      const double *row = rows + cell / LP_TILE_SIDE * LP_TILE_SIDE;
      const double *column = columns + cell % LP_TILE_SIDE * LP_TILE_SIDE;
      double total = sums[cell];
      for (unsigned k = 0; k < LP_TILE_SIDE; k++)
         total += row[k] * column[k];
      put(vectors->values + cell * bytes, is_integer ? (uint64_t)(int64_t)total : bits_of(total, bytes), 8);
   }
}

void
lp_lanes_operate(struct lp_site *site, const struct lp_vectors *vectors, lp_mask active, const char *kind,
                 unsigned compares)
{
   /* Short branches run even with no lane active. */
   if (!active)
      return;
   unsigned lanes = active >> 64 ? 128 - __builtin_clzll(active >> 64) : 64 - __builtin_clzll(active);
   bool differs = false;
   if (compares && lanes > site->varied_lanes) {
      uint32_t first = vectors->offsets[lowest_lane(active)];
      for (; active && !differs; active &= active - 1)
         differs = vectors->offsets[lowest_lane(active)] != first;
   }
   if (lanes <= site->lanes && !differs)
      return;
   site->lanes = MAX2(site->lanes, lanes);
   if (differs)
      site->varied_lanes = lanes;
   lp_note("operation\t%s\t%s\t%s\t%u\t%u", site->shader, site->place, kind, site->lanes, site->varied_lanes);
}
