// A layer below ours. It claims sizes 16 to 64 and eight subgroups a workgroup, as a GPU might, numbers its
// devices, and prints what reaches the driver. With SPY_LOSES_DEVICE, submits fail.
#include <vulkan/vk_layer.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

PFN_vkGetInstanceProcAddr next_instance_call;
PFN_vkGetDeviceProcAddr next_device_call;
PFN_vkGetPhysicalDeviceProperties2 next_properties;
VkInstance instance;

template <class Structure> Structure *find(const void *chain, VkStructureType type) {
  auto *link = (VkBaseOutStructure *)chain;
  while (link && link->sType != type) link = link->pNext;
  return (Structure *)link;
}

template <class Info> auto take_link(const void *chain, VkStructureType type) {
  auto *info = find<Info>(chain, type);
  while (info->function != VK_LAYER_LINK_INFO) info = find<Info>(info->pNext, type);
  auto *link = info->u.pLayerInfo;
  info->u.pLayerInfo = link->pNext;
  return link;
}

VkResult CreateInstance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *allocator, VkInstance *made) {
  next_instance_call = take_link<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO)
                           ->pfnNextGetInstanceProcAddr;
  VkResult result = PFN_vkCreateInstance(next_instance_call(nullptr, "vkCreateInstance"))(info, allocator, made);
  instance = *made;
  next_properties = PFN_vkGetPhysicalDeviceProperties2(next_instance_call(instance, "vkGetPhysicalDeviceProperties2"));
  return result;
}

void GetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *all) {
  static VkPhysicalDevice first = device;
  next_properties(device, all);
  strcpy(all->properties.deviceName, device == first ? "first" : "second\t\"odd\"\n");
  auto claim = [](auto *range) {
    if (range) range->minSubgroupSize = 16, range->maxSubgroupSize = 64, range->maxComputeWorkgroupSubgroups = 8;
  };
  claim(find<VkPhysicalDeviceSubgroupSizeControlProperties>(
      all->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES));
  claim(find<VkPhysicalDeviceVulkan13Properties>(all->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES));
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                      const VkAllocationCallbacks *allocator, VkDevice *made) {
  next_device_call = take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO)
                         ->pfnNextGetDeviceProcAddr;
  auto *alone = find<VkPhysicalDeviceSubgroupSizeControlFeatures>(
      info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES);
  auto *core = find<VkPhysicalDeviceVulkan13Features>(info->pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
  int extensions = 0;
  for (uint32_t index = 0; index < info->enabledExtensionCount; index++)
    extensions += !strcmp(info->ppEnabledExtensionNames[index], VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  printf("control: structures=%d enabled=%d extensions=%d\n", !!alone + !!core,
         (alone && alone->subgroupSizeControl) || (core && core->subgroupSizeControl), extensions);
  return PFN_vkCreateDevice(next_instance_call(instance, "vkCreateDevice"))(physical, info, allocator, made);
}

void print_stage(const void *chain, bool varying) {
  using Required = VkPipelineShaderStageRequiredSubgroupSizeCreateInfo;
  constexpr auto type = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO;
  printf("required:");
  for (auto *each = find<Required>(chain, type); each; each = find<Required>(each->pNext, type))
    printf(" %u", each->requiredSubgroupSize);
  puts(varying ? " varying" : "");
}

VkResult CreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                const VkComputePipelineCreateInfo *infos, const VkAllocationCallbacks *allocator,
                                VkPipeline *made) {
  print_stage(infos->stage.pNext, infos->stage.flags & VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT);
  auto next = PFN_vkCreateComputePipelines(next_device_call(device, "vkCreateComputePipelines"));
  return next(device, cache, count, infos, allocator, made);
}

VkResult CreateShadersEXT(VkDevice device, uint32_t count, const VkShaderCreateInfoEXT *infos,
                          const VkAllocationCallbacks *allocator, VkShaderEXT *made) {
  print_stage(infos->pNext, infos->flags & VK_SHADER_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT_EXT);
  return PFN_vkCreateShadersEXT(next_device_call(device, "vkCreateShadersEXT"))(device, count, infos, allocator, made);
}

VkResult QueueSubmit(VkQueue, uint32_t, const VkSubmitInfo *, VkFence) { return VK_ERROR_DEVICE_LOST; }

#define TAKE(call)                                                                                           \
  if (!strcmp(name, "vk" #call)) return PFN_vkVoidFunction(call);

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char *name) {
  TAKE(GetDeviceProcAddr) TAKE(CreateComputePipelines) TAKE(CreateShadersEXT)
  if (getenv("SPY_LOSES_DEVICE")) TAKE(QueueSubmit)
  return next_device_call(device, name);
}

PFN_vkVoidFunction GetInstanceProcAddr(VkInstance handle, const char *name) {
  TAKE(GetInstanceProcAddr) TAKE(CreateInstance) TAKE(CreateDevice) TAKE(GetPhysicalDeviceProperties2)
  if (!strcmp(name, "vkGetPhysicalDeviceProperties2KHR")) return PFN_vkVoidFunction(GetPhysicalDeviceProperties2);
  return next_instance_call(handle, name);
}

} // namespace

VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface) {
  interface->pfnGetInstanceProcAddr = GetInstanceProcAddr;
  interface->pfnGetDeviceProcAddr = GetDeviceProcAddr;
  return VK_SUCCESS;
}
