// What the layer remembers of a program's objects, and the calls that it intercepts.
#pragma once

#include <vulkan/vk_layer.h>

#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "offer.h"
#include "tally.h"
#include "validation.h"

// One lock guards every table. It is never held across a call to the driver.
struct Lock : std::lock_guard<std::mutex> {
  Lock();
};

// The loader gives an instance and its physical devices one key, and likewise a device, its queues and its buffers.
inline void *key_of(const void *handle) { return *static_cast<void *const *>(handle); }

struct Instance {
  VkInstance handle;
  uint32_t api_version;
  PFN_vkGetInstanceProcAddr next;
  DeviceQueries queries;
  PFN_vkDestroyInstance DestroyInstance;
  PFN_vkEnumeratePhysicalDevices EnumeratePhysicalDevices;
  PFN_vkEnumeratePhysicalDeviceGroups EnumeratePhysicalDeviceGroups;
  std::unordered_map<VkPhysicalDevice, Offer> offers;
  ValidationWatch validation;

  const Offer &offer_of(VkPhysicalDevice device);
};

// What a command buffer holds.
struct Recording {
  VkCommandPool pool;
  // This is null where the bound shader is not one that the layer saw being made.
  Tally *bound;
  Dispatches dispatches;
};

// `CALL(name)` for each call of a device that the layer intercepts, or `ALIASED` if it has a KHR name too.
#define DEVICE_CALLS(CALL, ALIASED)                                                                          \
  CALL(DestroyDevice) CALL(CreateShaderModule) CALL(DestroyShaderModule) CALL(CreateComputePipelines)        \
  CALL(DestroyPipeline) CALL(CreateShadersEXT) CALL(DestroyShaderEXT) CALL(AllocateCommandBuffers)           \
  CALL(FreeCommandBuffers) CALL(ResetCommandPool) CALL(DestroyCommandPool) CALL(BeginCommandBuffer)          \
  CALL(ResetCommandBuffer) CALL(CmdBindPipeline) CALL(CmdBindShadersEXT) CALL(CmdDispatch)                   \
  ALIASED(CmdDispatchBase) CALL(CmdDispatchIndirect) CALL(CmdExecuteCommands) CALL(QueueSubmit)              \
  ALIASED(QueueSubmit2)

using Code = std::vector<uint32_t>;

struct Device {
  Offer offer;
  // The size to require of shaders that ask for none, or 0.
  uint32_t size_to_require;
  PFN_vkGetDeviceProcAddr next;
  // On a range, the size to require in its place of shaders that allow any. Otherwise it is 0.
  uint32_t free_size;
#define MEMBER(name) PFN_vk##name name;
  DEVICE_CALLS(MEMBER, MEMBER)
#undef MEMBER
  std::unordered_map<VkShaderModule, Code> modules;
  std::unordered_map<VkPipeline, Tally *> pipelines;
  std::unordered_map<VkShaderEXT, Tally *> shaders;
  std::unordered_map<VkCommandBuffer, Recording> recordings;
};

Instance &instance_of(const void *handle);
Device &device_of(const void *handle);

// Returns the subgroup sizes that the cell asks for in PROOFMATRIX_WAVE.
Sizes wanted_sizes();

// Returns the structure in which the loader says which layer or driver comes after this one.
template <class LoaderInfo> LoaderInfo *find_link(const void *chain, VkStructureType type) {
  auto *info = static_cast<const LoaderInfo *>(chain);
  while (info && (info->sType != type || info->function != VK_LAYER_LINK_INFO))
    info = static_cast<const LoaderInfo *>(info->pNext);
  return const_cast<LoaderInfo *>(info);
}

namespace hook {
#define DECLARE(name) std::remove_pointer_t<PFN_vk##name> name;
DEVICE_CALLS(DECLARE, DECLARE)
DECLARE(CreateDevice)
DECLARE(GetDeviceProcAddr)
DECLARE(GetInstanceProcAddr)
#undef DECLARE
} // namespace hook
