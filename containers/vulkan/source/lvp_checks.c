/* SPDX-License-Identifier: MIT */
/* What is noted and checked of a compute shader as it is compiled. */
#include "lvp_checks.h"

#include "gallivm/lp_lanes.h"
#include "lvp_private.h"
#include "nir_markers.h"
#include "vk_pipeline.h"

/* Multiplied by the size of any element, this index is past the end of shared memory and within 32 bits. */
enum { FAR_INDEX = 1 << 16 };

static const char *
name_of(enum glsl_base_type type)
{
   return glsl_get_type_name(glsl_scalar_type(type));
}

static const struct glsl_cmat_description *
matrix_in(nir_src src)
{
   const nir_deref_instr *deref = nir_src_as_deref(src);
   return deref && glsl_type_is_cmat(deref->type) ? glsl_get_cmat_description(deref->type) : NULL;
}

static bool
is_listed_shape(const struct glsl_cmat_description *matrix)
{
   bool is_listed_side = matrix->rows == LVP_SMALL_MATRIX || matrix->rows == LVP_LARGE_MATRIX;
   return matrix->scope == SCOPE_SUBGROUP && matrix->rows == matrix->cols && is_listed_side;
}

/* Signedness is left out, since an operation may give its own. */
static bool
is_listed_type(const struct glsl_cmat_description *matrix)
{
   unsigned bits = glsl_base_type_bit_size(matrix->element_type);
   bool is_sum = matrix->use == GLSL_CMAT_USE_ACCUMULATOR;
   if (glsl_base_type_is_integer(matrix->element_type))
      return bits == (is_sum ? 32 : 8);
   return matrix->element_type == GLSL_TYPE_FLOAT16 || (is_sum && matrix->element_type == GLSL_TYPE_FLOAT);
}

static bool
is_listed_product(nir_intrinsic_instr *product)
{
   enum glsl_base_type types[4];
   for (unsigned i = 0; i < ARRAY_SIZE(types); i++)
      types[i] = matrix_in(product->src[i])->element_type;
   nir_cmat_signed signs = nir_intrinsic_cmat_signed_mask(product);
   return !nir_intrinsic_saturate(product) && !(signs & NIR_CMAT_A_SIGNED) == !(signs & NIR_CMAT_B_SIGNED) &&
          glsl_base_type_bit_size(types[0]) == glsl_base_type_bit_size(types[3]) &&
          glsl_base_type_is_integer(types[0]) == glsl_base_type_is_integer(types[1]) &&
          glsl_base_type_is_integer(types[0]) == glsl_base_type_is_integer(types[2]);
}

/* Return whether the instruction has a matrix that cannot even be cut into tiles. */
static bool
check_matrices(nir_builder *b, nir_intrinsic_instr *instr, void *data)
{
   const struct lvp_device *device = data;
   bool has_matrices = device->vk.physical->supported_features.cooperativeMatrix;
   bool is_flexible = device->vk.enabled_features.cooperativeMatrixFlexibleDimensions;
   for (unsigned i = 0; i < nir_intrinsic_infos[instr->intrinsic].num_srcs; i++) {
      const struct glsl_cmat_description *matrix = matrix_in(instr->src[i]);
      if (matrix && !(has_matrices && is_listed_type(matrix) && (is_flexible || is_listed_shape(matrix)))) {
         lp_trip("limits", lp_site_of(b->shader, NULL), NULL,
                 "it uses a %ux%u cooperative matrix of %s, which the device does not list", matrix->rows,
                 matrix->cols, name_of(matrix->element_type));
         return !has_matrices || matrix->rows % LP_TILE_SIDE || matrix->cols % LP_TILE_SIDE;
      }
   }
   if (instr->intrinsic == nir_intrinsic_cmat_muladd && !is_listed_product(instr))
      lp_trip("limits", lp_site_of(b->shader, &instr->instr), NULL,
              "it multiplies matrices with types, signs or saturation that the device does not list together");
   return false;
}

/* An operation is noted with no lanes before any is optimised away, so that it is known even if it never runs. */
static bool
declare_operation(nir_builder *b, nir_intrinsic_instr *marker, void *data)
{
   if (marker->intrinsic != nir_intrinsic_use || marker->num_components != NIR_MARKER_OPERATION)
      return false;
   struct lp_site *site = lp_site_of(b->shader, &marker->instr);
   lp_note("operation\t%s\t%s\t%s\t0\t0", site->shader, site->place, nir_marked_kind(marker));
   *(bool *)data |= nir_src_as_uint(marker->src[0]) == NIR_OPERATION_MATRIX;
   free(site);
   return false;
}

static void
check_limit(const nir_shader *nir, const char *what, uint64_t found, const char *limit, uint64_t most)
{
   if (found > most)
      lp_trip("limits", lp_site_of(nir, NULL), NULL, "%s is %" PRIu64 ", and the device's %s is %" PRIu64, what, found,
              limit, most);
}

#define CHECK_LIMIT(what, found, limit) check_limit(nir, what, found, #limit, limits->limit)

bool
lvp_check_source(struct lvp_device *device, nir_shader *nir, VkPipelineShaderStageCreateFlags flags)
{
   const struct vk_properties *limits = &device->vk.physical->properties;
   const uint16_t *extent = nir->info.workgroup_size;
   bool uses_matrices = false;
   nir_shader_intrinsics_pass(nir, declare_operation, nir_metadata_all, &uses_matrices);

   CHECK_LIMIT("its workgroup's x", extent[0], maxComputeWorkGroupSize[0]);
   CHECK_LIMIT("its workgroup's y", extent[1], maxComputeWorkGroupSize[1]);
   CHECK_LIMIT("its workgroup's z", extent[2], maxComputeWorkGroupSize[2]);
   CHECK_LIMIT("its workgroup's size", (uint64_t)extent[0] * extent[1] * extent[2], maxComputeWorkGroupInvocations);
   bool needs_full = uses_matrices || (flags & VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT);
   if (needs_full && extent[0] % nir->info.api_subgroup_size)
      lp_trip("limits", lp_site_of(nir, NULL), NULL,
              "it needs full subgroups, and its workgroup's x is %u, which is not a multiple of %u", extent[0],
              nir->info.api_subgroup_size);
   return !nir_shader_intrinsics_pass(nir, check_matrices, nir_metadata_all, device);
}

void
lvp_check_memory(const struct lvp_device *device, const nir_shader *nir, unsigned push_constant_size)
{
   const struct vk_properties *limits = &device->vk.physical->properties;
   CHECK_LIMIT("the size of its shared memory", nir->info.shared_size, maxComputeSharedMemorySize);
   CHECK_LIMIT("the size of its push constants", push_constant_size, maxPushConstantsSize);
}

static bool
is_within_array(nir_deref_instr *deref)
{
   for (deref = nir_deref_instr_parent(deref); deref; deref = nir_deref_instr_parent(deref)) {
      if (deref->deref_type == nir_deref_type_array)
         return true;
   }
   return false;
}

static bool
fence_array(nir_builder *b, nir_instr *instr, void *data)
{
   if (instr->type != nir_instr_type_deref)
      return false;
   nir_deref_instr *deref = nir_instr_as_deref(instr);
   if (deref->deref_type != nir_deref_type_array || deref->modes != nir_var_mem_shared || is_within_array(deref))
      return false;
   const struct glsl_type *array = nir_deref_instr_parent(deref)->type;
   if (!glsl_type_is_array(array) || !glsl_get_length(array))
      return false;

   b->cursor = nir_before_instr(instr);
   nir_def *index = deref->arr.index.ssa;
   nir_def *far = nir_imm_intN_t(b, FAR_INDEX, index->bit_size);
   nir_src_rewrite(&deref->arr.index, nir_bcsel(b, nir_ult_imm(b, index, glsl_get_length(array)), index, far));
   return true;
}

bool
lvp_fence_shared_arrays(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, fence_array, nir_metadata_control_flow, NULL);
}

static bool
flag_load(nir_builder *b, nir_intrinsic_instr *load, void *data)
{
   const struct vk_pipeline_robustness_state *robustness = data;
   if (load->intrinsic != nir_intrinsic_load_ubo && load->intrinsic != nir_intrinsic_load_ssbo)
      return false;
   VkPipelineRobustnessBufferBehavior behavior =
      load->intrinsic == nir_intrinsic_load_ubo ? robustness->uniform_buffers : robustness->storage_buffers;
   if (behavior == VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED)
      nir_intrinsic_set_access(load, nir_intrinsic_access(load) | LP_ACCESS_NOT_ROBUST);
   if (behavior == VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_ROBUST_BUFFER_ACCESS)
      nir_intrinsic_set_access(load, nir_intrinsic_access(load) | LP_ACCESS_ROBUST_WITHIN_BUFFER);
   return false;
}

void
lvp_flag_robustness(const struct lvp_device *device, nir_shader *nir,
                    const struct vk_pipeline_robustness_state *of_pipeline)
{
   struct vk_pipeline_robustness_state robustness;
   if (of_pipeline)
      robustness = *of_pipeline;
   else
      vk_pipeline_robustness_state_fill(&device->vk, &robustness, NULL, NULL);
   nir_shader_intrinsics_pass(nir, flag_load, nir_metadata_all, &robustness);
}
