// What the layer needs to know of one compute entry point, once specialized.
#pragma once

#include <vulkan/vulkan.h>

#include <span>

struct Shader {
  // Whether code that the entry point can reach has such instructions.
  bool subgroup_ops = false, matrix_ops = false;
  // The workgroup's size along x, and in all. 0 where it is unknown.
  uint32_t width = 0;
  uint64_t invocations = 0;
};

// Code that is not SPIR-V, or lacks the entry point, gives a shader of which nothing is known.
Shader read_shader(std::span<const uint32_t> code, const char *entry, const VkSpecializationInfo *specialization);
