// The probe's Vulkan calls, which come from a loader that is opened at run time.
#pragma once

#include <vulkan/vulkan.h>

#include "offer.h"

#define VULKAN_CALLS(CALL)                                                                                   \
  CALL(DestroyInstance) CALL(EnumeratePhysicalDevices) CALL(GetPhysicalDeviceProperties2)                    \
  CALL(GetPhysicalDeviceFeatures2) CALL(EnumerateDeviceExtensionProperties)                                  \
  CALL(GetPhysicalDeviceQueueFamilyProperties) CALL(GetPhysicalDeviceMemoryProperties) CALL(CreateDevice)    \
  CALL(DestroyDevice) CALL(GetDeviceQueue) CALL(CreateBuffer) CALL(DestroyBuffer)                            \
  CALL(GetBufferMemoryRequirements) CALL(AllocateMemory) CALL(FreeMemory) CALL(BindBufferMemory)             \
  CALL(MapMemory) CALL(CreateDescriptorSetLayout) CALL(DestroyDescriptorSetLayout)                           \
  CALL(CreateDescriptorPool) CALL(DestroyDescriptorPool) CALL(AllocateDescriptorSets)                        \
  CALL(UpdateDescriptorSets) CALL(CreatePipelineLayout) CALL(DestroyPipelineLayout) CALL(CreateShaderModule) \
  CALL(DestroyShaderModule) CALL(CreateComputePipelines) CALL(DestroyPipeline) CALL(CreateCommandPool)       \
  CALL(DestroyCommandPool) CALL(AllocateCommandBuffers) CALL(BeginCommandBuffer) CALL(CmdBindPipeline)       \
  CALL(CmdBindDescriptorSets) CALL(CmdDispatch) CALL(CmdPipelineBarrier) CALL(EndCommandBuffer)              \
  CALL(QueueSubmit) CALL(QueueWaitIdle)

#define DEFINE(name) inline PFN_vk##name vk##name;
VULKAN_CALLS(DEFINE)
#undef DEFINE

// Returns how many lanes run when `size` is asked for. If they cannot be counted, it prints why and returns 0.
uint32_t measure_lanes(VkPhysicalDevice device, const Offer &offer, uint32_t size);
