/* SPDX-License-Identifier: MIT */
/* Compile a compute shader's calls to lp_lanes.h and lp_workgroup.h. This is a part of lp_bld_nir_soa.c. */

static LLVMValueRef
constant_pointer(struct lp_build_nir_soa_context *bld, const void *pointer)
{
   return lp_build_const_int_pointer(bld->base.gallivm, pointer);
}

static LLVMValueRef
constant_word(struct lp_build_nir_soa_context *bld, unsigned word)
{
   return lp_build_const_int32(bld->base.gallivm, word);
}

static LLVMValueRef
vectors_at(struct lp_build_nir_soa_context *bld, size_t offset)
{
   struct gallivm_state *gallivm = bld->base.gallivm;
   LLVMTypeRef byte = LLVMInt8TypeInContext(gallivm->context);
   if (!bld->vectors) {
      bld->vectors = lp_build_alloca_undef(gallivm, LLVMArrayType(byte, sizeof(struct lp_vectors)), "vectors");
      LLVMSetAlignment(bld->vectors, alignof(struct lp_vectors));
   }
   LLVMValueRef index = constant_word(bld, offset);
   return LLVMBuildGEP2(gallivm->builder, byte, bld->vectors, &index, 1, "");
}

/* Store a value for each of the first `lanes` lanes. Inactive lanes may hold poison. */
static void
hand_over(struct lp_build_nir_soa_context *bld, size_t offset, LLVMValueRef value, unsigned lanes)
{
   struct gallivm_state *gallivm = bld->base.gallivm;
   if (lanes > 1 && !lp_value_is_divergent(value))
      value = lp_build_broadcast(gallivm, LLVMVectorType(LLVMTypeOf(value), lanes), value);
   LLVMSetAlignment(LLVMBuildStore(gallivm->builder, value, vectors_at(bld, offset)), 1);
}

static LLVMValueRef
take_back(struct lp_build_nir_soa_context *bld, size_t offset, unsigned bit_size, bool is_divergent)
{
   LLVMBuilderRef builder = bld->base.gallivm->builder;
   LLVMTypeRef type = get_int_bld(bld, true, bit_size, is_divergent)->vec_type;
   LLVMValueRef value = LLVMBuildLoad2(builder, type, vectors_at(bld, offset), "");
   LLVMSetAlignment(value, 1);
   return value;
}

#define FIELD(name) offsetof(struct lp_vectors, name)

/* The active lanes as an lp_mask, which is passed as two words. Where one lane stands for all, it is the first. */
static void
active_lanes(struct lp_build_nir_soa_context *bld, unsigned lanes, LLVMValueRef *words)
{
   struct gallivm_state *gallivm = bld->base.gallivm;
   LLVMBuilderRef builder = gallivm->builder;
   LLVMTypeRef word = LLVMInt64TypeInContext(gallivm->context);
   LLVMTypeRef all = LLVMIntTypeInContext(gallivm->context, bld->base.type.length);
   LLVMValueRef bits = LLVMBuildBitCast(builder, LLVMBuildIsNotNull(builder, mask_vec(bld), ""), all, "");
   if (lanes == 1)
      bits = LLVMBuildIsNotNull(builder, bits, "");
   words[0] = LLVMBuildIntCast2(builder, bits, word, false, "");
   words[1] = LLVMConstNull(word);
   if (lanes > 64)
      words[1] = LLVMBuildTrunc(builder, LLVMBuildLShr(builder, bits, LLVMConstInt(all, 64, false), ""), word, "");
}

static LLVMValueRef
as_address(struct lp_build_nir_soa_context *bld, LLVMValueRef pointer)
{
   return LLVMBuildPtrToInt(bld->base.gallivm->builder, pointer, bld->scalar_uint64_bld.elem_type, "");
}

/* The operands of an access. Those that it lacks are NULL. */
struct operands {
   LLVMValueRef place, size, offset, value, other;
};

/* Return the old values. */
static LLVMValueRef
call_access(struct lp_build_nir_soa_context *bld, struct lp_access access, struct operands operands, bool is_divergent)
{
   struct gallivm_state *gallivm = bld->base.gallivm;
   LLVMBuilderRef builder = gallivm->builder;
   LLVMTypeRef word = bld->scalar_uint64_bld.elem_type;
   unsigned lanes = is_divergent ? bld->base.type.length : 1;

   access.has_places = lp_value_is_divergent(operands.place);
   if (access.has_places)
      hand_over(bld, FIELD(places), operands.place, lanes);
   if (operands.offset)
      hand_over(bld, FIELD(offsets), operands.offset, lanes);
   if (operands.value)
      hand_over(bld, FIELD(values), operands.value, lanes);
   if (operands.other)
      hand_over(bld, FIELD(others), operands.other, lanes);

   /* Never freed, like its site. */
   LLVMValueRef args[6] = { constant_pointer(bld, mem_dup(&access, sizeof(access))), vectors_at(bld, 0) };
   active_lanes(bld, lanes, args + 2);
   args[4] = access.has_places ? LLVMConstNull(word) : operands.place;
   args[5] = operands.size ? LLVMBuildZExt(builder, operands.size, word, "") : LLVMConstNull(word);
   if (access.may_race) {
      LLVMValueRef subgroup = LLVMBuildZExt(builder, bld->system_values.subgroup_id, word, "");
      args[5] = LLVMBuildOr(builder, args[5], LLVMBuildShl(builder, subgroup, LLVMConstInt(word, 32, false), ""), "");
   }
   lp_build_call_driver(gallivm, lp_lanes_access, args, ARRAY_SIZE(args));
   return access.writes && !access.combines ? NULL : take_back(bld, FIELD(values), 8 * access.bytes, is_divergent);
}

static bool
has_several_subgroups(const struct lp_build_nir_soa_context *bld)
{
   const uint16_t *extent = bld->shader->info.workgroup_size;
   return bld->system_values.subgroup_id && extent[0] * extent[1] * extent[2] > bld->base.type.length;
}

/* Each kind of access has its sources in this order: a store's value, a descriptor, an offset, and the rest. */
static bool
call_memory(struct lp_build_nir_soa_context *bld, nir_intrinsic_instr *instr, enum lp_memory memory,
            LLVMValueRef *result)
{
   bool is_store = !nir_intrinsic_infos[instr->intrinsic].has_dest;
   unsigned next = is_store;
   struct operands operands = { 0 };
   if (memory == LP_SHARED) {
      operands.place = as_address(bld, bld->shared_ptr);
      operands.size = bld->shared_size;
   } else if (nir_src_bit_size(instr->src[next]) == 64) {
      operands.place = cast_type(bld, get_src(bld, &instr->src[next++], 0), nir_type_uint, 64);
   } else {
      /* Push constants have no descriptor. */
      return false;
   }
   if (memory != LP_GLOBAL)
      operands.offset = get_src(bld, &instr->src[next++], 0);

   struct lp_access access = {
      .site = lp_site_of(bld->shader, &instr->instr),
      .memory = memory,
      .how = is_store ? LP_WRITE : LP_READ,
      .combines = nir_intrinsic_has_atomic_op(instr),
      .bytes = (is_store ? nir_src_bit_size(instr->src[0]) : instr->def.bit_size) / 8,
      .flags = nir_intrinsic_has_access(instr) ? nir_intrinsic_access(instr) : 0,
      .may_race = memory != LP_UNIFORM_BUFFER && has_several_subgroups(bld),
   };
   access.writes = is_store || access.combines;
   if (access.combines || (access.flags & ACCESS_ATOMIC))
      access.how = LP_ATOMIC;
   if (access.combines) {
      access.op = nir_intrinsic_atomic_op(instr);
      operands.value = get_src(bld, &instr->src[next++], 0);
      if (next < nir_intrinsic_infos[instr->intrinsic].num_srcs)
         operands.other = get_src(bld, &instr->src[next], 0);
   }

   bool is_divergent = access.combines || lp_value_is_divergent(operands.place) || lp_value_is_divergent(operands.offset);
   unsigned components = is_store ? nir_src_num_components(instr->src[0]) : instr->def.num_components;
   for (unsigned component = 0; component < components; component++) {
      if (is_store && !(nir_intrinsic_write_mask(instr) & BITFIELD_BIT(component)))
         continue;
      if (is_store)
         operands.value = get_src(bld, &instr->src[0], component);
      access.skip = component * access.bytes;
      result[component] = call_access(bld, access, operands, is_divergent || lp_value_is_divergent(operands.value));
   }
   return true;
}

static void
hand_over_coordinates(struct lp_build_nir_soa_context *bld, nir_intrinsic_instr *instr)
{
   LLVMValueRef zero = bld->uint_bld.zero, coordinates[LP_COORDINATES] = { zero, zero, zero, zero };
   unsigned count = nir_image_intrinsic_coord_components(instr);
   for (unsigned i = 0; i < count; i++) {
      bool is_layer = nir_intrinsic_image_array(instr) && i == count - 1;
      coordinates[is_layer ? LP_LAYER : i] = get_src(bld, &instr->src[1], i);
   }
   if (nir_intrinsic_image_dim(instr) == GLSL_SAMPLER_DIM_MS)
      coordinates[LP_SAMPLE] = get_src(bld, &instr->src[2], 0);
   for (unsigned axis = 0; axis < LP_COORDINATES; axis++)
      hand_over(bld, FIELD(coordinates[axis]), coordinates[axis], bld->base.type.length);
}

/* Compile a use of a storage image or texel buffer as usual, between calls that watch it for races. */
static bool
watch_image(struct lp_build_nir_soa_context *bld, nir_intrinsic_instr *instr, LLVMValueRef *result)
{
   if (!has_several_subgroups(bld))
      return false;
   struct gallivm_state *gallivm = bld->base.gallivm;
   bool is_store = instr->intrinsic == nir_intrinsic_bindless_image_store;
   struct lp_access access = {
      .site = lp_site_of(bld->shader, &instr->instr),
      .how = is_store ? LP_WRITE : LP_READ,
      .combines = nir_intrinsic_has_atomic_op(instr),
   };
   access.writes = is_store || access.combines;
   if (access.combines || (nir_intrinsic_access(instr) & ACCESS_ATOMIC))
      access.how = LP_ATOMIC;

   hand_over_coordinates(bld, instr);
   LLVMValueRef args[6] = { vectors_at(bld, 0) };
   active_lanes(bld, bld->base.type.length, args + 1);
   args[3] = get_src(bld, &instr->src[0], 0);
   args[4] = constant_pointer(bld, mem_dup(&access, sizeof(access)));
   args[5] = bld->system_values.subgroup_id;
   if (access.writes)
      lp_build_call_driver(gallivm, lp_lanes_remember_texels, args, 4);
   if (access.combines)
      visit_atomic_image(bld, instr, result);
   else if (is_store)
      visit_store_image(bld, instr);
   else
      visit_load_image(bld, instr, result);
   lp_build_call_driver(gallivm, lp_lanes_touch_texels, args, ARRAY_SIZE(args));
   return true;
}

/* An element of a local array, which holds a vector for each component of each element. */
static bool
call_local_array(struct lp_build_nir_soa_context *bld, nir_intrinsic_instr *instr, LLVMValueRef *result)
{
   struct gallivm_state *gallivm = bld->base.gallivm;
   struct lp_build_context *uint_bld = &bld->uint_bld;
   bool is_store = instr->intrinsic == nir_intrinsic_store_reg_indirect;
   nir_intrinsic_instr *decl = nir_reg_get_decl(instr->src[is_store].ssa);
   unsigned components = nir_intrinsic_num_components(decl), elements = nir_intrinsic_num_array_elems(decl);
   unsigned bit_size = nir_intrinsic_bit_size(decl), lanes = bld->base.type.length;
   struct lp_access access = { .memory = LP_PRIVATE, .writes = is_store, .bytes = MAX2(bit_size, 8) / 8 };

   LLVMValueRef index = cast_type(bld, get_src(bld, &instr->src[is_store + 1], 0), nir_type_uint, 32);
   index = lp_build_add(uint_bld, index, lp_build_const_int_vec(gallivm, uint_bld->type, nir_intrinsic_base(instr)));
   index = lp_build_min(uint_bld, index, lp_build_const_int_vec(gallivm, uint_bld->type, elements - 1));
   struct operands operands = {
      .place = as_address(bld, _mesa_hash_table_search(bld->regs, decl)->data),
      .size = constant_word(bld, elements * components * lanes * access.bytes),
      .offset = lp_build_mul_imm(uint_bld, get_soa_array_offsets(uint_bld, index, components, 0, true), access.bytes),
   };
   for (unsigned component = 0; component < components; component++) {
      if (is_store && !(nir_intrinsic_write_mask(instr) & BITFIELD_BIT(component)))
         continue;
      if (is_store)
         operands.value = get_src(bld, &instr->src[0], component);
      if (is_store && bit_size == 1)
         operands.value = LLVMBuildZExt(gallivm->builder, operands.value, bld->uint8_bld.vec_type, "");
      access.skip = component * lanes * access.bytes;
      result[component] = call_access(bld, access, operands, true);
      if (!is_store && bit_size == 1)
         result[component] = LLVMBuildIsNotNull(gallivm->builder, result[component], "");
   }
   return true;
}

static bool
call_shuffle(struct lp_build_nir_soa_context *bld, nir_intrinsic_instr *instr, LLVMValueRef *result)
{
   struct gallivm_state *gallivm = bld->base.gallivm;
   unsigned lanes = bld->base.type.length, bit_size = MAX2(instr->def.bit_size, 8);
   LLVMValueRef value = get_src(bld, &instr->src[0], 0);
   if (instr->def.bit_size == 1)
      value = LLVMBuildZExt(gallivm->builder, value, bld->uint8_bld.vec_type, "");
   hand_over(bld, FIELD(values), value, lanes);
   hand_over(bld, FIELD(offsets), get_src(bld, &instr->src[1], 0), lanes);
   LLVMValueRef args[] = { vectors_at(bld, 0), constant_word(bld, lanes), constant_word(bld, bit_size / 8) };
   lp_build_call_driver(gallivm, lp_lanes_shuffle, args, ARRAY_SIZE(args));
   result[0] = take_back(bld, FIELD(values), bit_size, true);
   if (instr->def.bit_size == 1)
      result[0] = LLVMBuildIsNotNull(gallivm->builder, result[0], "");
   return true;
}

/* Return the quotients or remainders of an unsigned division, or NULL if LLVM does as well by itself. */
static LLVMValueRef
call_divide(struct lp_build_nir_soa_context *bld, LLVMValueRef value, LLVMValueRef divisor, bool wants_remainder)
{
   if (bld->shader->info.stage != MESA_SHADER_COMPUTE || LLVMTypeOf(value) != bld->uint_bld.vec_type ||
       LLVMIsConstant(divisor))
      return NULL;
   unsigned lanes = bld->base.type.length;
   hand_over(bld, FIELD(values), value, lanes);
   hand_over(bld, FIELD(offsets), divisor, lanes);
   LLVMValueRef args[] = { vectors_at(bld, 0), constant_word(bld, lanes) };
   lp_build_call_driver(bld->base.gallivm, lp_lanes_divide, args, ARRAY_SIZE(args));
   return take_back(bld, wants_remainder ? FIELD(offsets) : FIELD(values), 32, true);
}

/* Component i of lane l is cell i * lanes + l, so a tile's vectors lie in memory as its cells do. */
static bool
call_multiply(struct lp_build_nir_soa_context *bld, nir_intrinsic_instr *instr, LLVMValueRef *result)
{
   static const size_t fields[] = { FIELD(places), FIELD(others), FIELD(values) };
   unsigned lanes = bld->base.type.length, bit_size = instr->def.bit_size;
   for (unsigned tile = 0; tile < ARRAY_SIZE(fields); tile++) {
      unsigned stride = lanes * nir_src_bit_size(instr->src[tile]) / 8;
      for (unsigned i = 0; i < instr->def.num_components; i++)
         hand_over(bld, fields[tile] + i * stride, get_src(bld, &instr->src[tile], i), lanes);
   }
   enum glsl_base_type a = nir_intrinsic_src_base_type(instr), b = nir_intrinsic_src_base_type2(instr);
   nir_alu_type sum = (glsl_base_type_is_integer(a) ? nir_type_uint : nir_type_float) | bit_size;
   LLVMValueRef args[] = { vectors_at(bld, 0), constant_word(bld, a), constant_word(bld, b),
                           constant_word(bld, nir_get_glsl_base_type_for_nir_type(sum)) };
   lp_build_call_driver(bld->base.gallivm, lp_lanes_multiply, args, ARRAY_SIZE(args));
   for (unsigned i = 0; i < instr->def.num_components; i++)
      result[i] = take_back(bld, FIELD(values) + i * lanes * bit_size / 8, bit_size, true);
   return true;
}

static bool
call_marker(struct lp_build_nir_soa_context *bld, nir_intrinsic_instr *marker)
{
   struct gallivm_state *gallivm = bld->base.gallivm;
   if (marker->num_components == NIR_MARKER_OPERAND) {
      LLVMValueRef digest = get_src(bld, &marker->src[0], 0);
      if (!lp_value_is_divergent(digest))
         return true;
      digest = LLVMBuildBitCast(gallivm->builder, digest, bld->uint_bld.vec_type, "");
      if (bld->digest)
         digest = lp_build_add(&bld->uint_bld, digest, lp_build_mul_imm(&bld->uint_bld, bld->digest, NIR_DIGEST_FACTOR));
      bld->digest = digest;
      return true;
   }

   unsigned lanes = bld->base.type.length;
   if (bld->digest)
      hand_over(bld, FIELD(offsets), bld->digest, lanes);
   LLVMValueRef args[6] = { constant_pointer(bld, lp_site_of(bld->shader, &marker->instr)), vectors_at(bld, 0) };
   active_lanes(bld, lanes, args + 2);
   args[4] = constant_pointer(bld, nir_marked_kind(marker));
   args[5] = constant_word(bld, bld->digest != NULL);
   lp_build_call_driver(gallivm, lp_lanes_operate, args, ARRAY_SIZE(args));
   bld->digest = NULL;
   return true;
}

/* This only tells the checks of the barrier, which is then compiled as usual. */
static bool
announce_barrier(struct lp_build_nir_soa_context *bld, nir_intrinsic_instr *barrier)
{
   struct gallivm_state *gallivm = bld->base.gallivm;
   if (nir_intrinsic_execution_scope(barrier) > SCOPE_SUBGROUP) {
      LLVMValueRef args[3] = { constant_pointer(bld, lp_site_of(bld->shader, &barrier->instr)) };
      active_lanes(bld, bld->base.type.length, args + 1);
      lp_build_call_driver(gallivm, lp_workgroup_arrive, args, ARRAY_SIZE(args));
   } else if (nir_intrinsic_memory_scope(barrier) > SCOPE_SUBGROUP && has_several_subgroups(bld)) {
      lp_build_call_driver(gallivm, lp_workgroup_fence, &bld->system_values.subgroup_id, 1);
   }
   return false;
}

/* Return whether the instruction is now compiled. */
static bool
call_for_intrinsic(struct lp_build_nir_soa_context *bld, nir_intrinsic_instr *instr, LLVMValueRef *result)
{
   switch (instr->intrinsic) {
   case nir_intrinsic_load_shared:
   case nir_intrinsic_store_shared:
   case nir_intrinsic_shared_atomic:
   case nir_intrinsic_shared_atomic_swap:
      return call_memory(bld, instr, LP_SHARED, result);
   case nir_intrinsic_load_ssbo:
   case nir_intrinsic_store_ssbo:
   case nir_intrinsic_ssbo_atomic:
   case nir_intrinsic_ssbo_atomic_swap:
      return call_memory(bld, instr, LP_STORAGE_BUFFER, result);
   case nir_intrinsic_load_global:
   case nir_intrinsic_store_global:
   case nir_intrinsic_global_atomic:
   case nir_intrinsic_global_atomic_swap:
      return call_memory(bld, instr, LP_GLOBAL, result);
   case nir_intrinsic_load_ubo:
      return call_memory(bld, instr, LP_UNIFORM_BUFFER, result);
   case nir_intrinsic_bindless_image_load:
   case nir_intrinsic_bindless_image_sparse_load:
   case nir_intrinsic_bindless_image_store:
   case nir_intrinsic_bindless_image_atomic:
   case nir_intrinsic_bindless_image_atomic_swap:
      return watch_image(bld, instr, result);
   case nir_intrinsic_load_reg_indirect:
   case nir_intrinsic_store_reg_indirect:
      return call_local_array(bld, instr, result);
   case nir_intrinsic_shuffle:
      return call_shuffle(bld, instr, result);
   case nir_intrinsic_cmat_muladd_amd:
      return call_multiply(bld, instr, result);
   case nir_intrinsic_use:
      return call_marker(bld, instr);
   case nir_intrinsic_barrier:
      return announce_barrier(bld, instr);
   default:
      return false;
   }
}
