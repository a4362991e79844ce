// What the layer needs to know of one compute entry point, once specialized.
#pragma once

#include <vulkan/vulkan.h>

#include <span>

struct Source {
  std::span<const uint32_t> code;
  const char *entry;
  const VkSpecializationInfo *specialization;
};

struct Shader {
  // Whether code that the entry point can reach has such instructions.
  bool subgroup_ops = false, matrix_ops = false;
  // Whether such code uses the invocation's subgroup id, its lane or one of its lane masks.
  bool subgroup_index = false;
  // Whether it declares gl_SubgroupSize, so that what it can reach may depend on the size.
  bool sees_size = false;
  // The workgroup's size along x, and its total size. Each is 0 where it is unknown.
  uint32_t width = 0;
  uint64_t invocations = 0;
};

// Code that is not SPIR-V, or lacks the entry point, gives a shader of which nothing is known.
// `size` is the subgroup size that it will run at, or 0.
Shader read_shader(const Source &source, uint32_t size);
