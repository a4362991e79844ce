/* SPDX-License-Identifier: MIT */
#ifndef LVP_CHECKS_H
#define LVP_CHECKS_H

#include <stdbool.h>
#include <vulkan/vulkan_core.h>

struct lvp_device;
struct nir_shader;
struct vk_pipeline_robustness_state;

/* The device lists square matrices with these sides. */
enum { LVP_SMALL_MATRIX = 8, LVP_LARGE_MATRIX = 16 };

/* Check a shader that has just been read from SPIR-V. Return whether the device can compile its matrices. */
bool lvp_check_source(struct lvp_device *device, struct nir_shader *nir, VkPipelineShaderStageCreateFlags flags);

/* Check a shader whose shared memory has been laid out. */
void lvp_check_memory(const struct lvp_device *device, const struct nir_shader *nir, unsigned push_constant_size);

/* Keep an index past the end of a shared array from reaching the next variable, where it would look like a race. */
bool lvp_fence_shared_arrays(struct nir_shader *nir);

/* Tell each load what a read past its buffer may give. `of_pipeline` is NULL for a shader object. */
void lvp_flag_robustness(const struct lvp_device *device, struct nir_shader *nir,
                         const struct vk_pipeline_robustness_state *of_pipeline);

#endif
