/* SPDX-License-Identifier: MIT */
/* Markers follow the subgroup and matrix operations of the SPIR-V, so that llvmpipe can tell which of them ran. */
#ifndef NIR_MARKERS_H
#define NIR_MARKERS_H

#include "nir_builder.h"

/* A marker is a nir_use, which no pass moves or drops. Its number of components says what it marks. */
enum nir_marker {
   NIR_MARKER_OPERATION = 1, /* kind */
   NIR_MARKER_OPERAND = 2,   /* digest, 0: an operand of the operation whose marker comes next */
};

enum nir_operation_kind {
   NIR_OPERATION_SUBGROUP,
   NIR_OPERATION_SHUFFLE,
   NIR_OPERATION_MATRIX,
   NIR_OPERATION_INDEX,
};

enum { NIR_DIGEST_FACTOR = 16777619 };

static inline const char *
nir_marked_kind(const nir_intrinsic_instr *marker)
{
   static const char *const kinds[] = {
      [NIR_OPERATION_SUBGROUP] = "subgroup",
      [NIR_OPERATION_SHUFFLE] = "shuffle",
      [NIR_OPERATION_MATRIX] = "matrix",
      [NIR_OPERATION_INDEX] = "index",
   };
   return kinds[nir_src_as_uint(marker->src[0])];
}

/* Fold a value into 32 bits, so that lanes can be compared whatever its type. */
static inline void
nir_mark_operand(nir_builder *b, nir_def *value)
{
   nir_def *digest = nir_imm_int(b, 0);
   for (unsigned i = 0; i < value->num_components; i++) {
      nir_def *part = nir_channel(b, value, i);
      if (part->bit_size == 64)
         digest = nir_iadd(b, nir_imul_imm(b, digest, NIR_DIGEST_FACTOR), nir_unpack_64_2x32_split_y(b, part));
      part = part->bit_size == 1 ? nir_b2i32(b, part) : nir_u2u32(b, part);
      digest = nir_iadd(b, nir_imul_imm(b, digest, NIR_DIGEST_FACTOR), part);
   }
   nir_use(b, nir_vec2(b, digest, nir_imm_int(b, 0)));
}

#endif
