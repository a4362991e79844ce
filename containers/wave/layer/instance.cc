// The layer's entry points, and the calls by which a program learns about its devices before it opens one.
#include <pthread.h>

#include <cstdlib>
#include <cstring>

#include "chain.h"
#include "layer.h"
#include "size_control.h"

namespace {

std::mutex tables;

// Never destroyed: programs call Vulkan from their own static destructors.
auto &instances = *new std::unordered_map<void *, Instance>;

// A child must not inherit the lock from a thread that it does not have.
[[gnu::constructor]] void guard_forks() {
  pthread_atfork([] { tables.lock(); }, [] { tables.unlock(); }, [] { tables.unlock(); });
}

Instance describe(VkInstance handle, PFN_vkGetInstanceProcAddr next, uint32_t api_version) {
  Instance made{handle, api_version, next};
  auto fetch = [&]<class Call>(Call &call, const char *name) { call = Call(next(handle, name)); };
  // The loader goes by the version that the program gave, not by the one that we pass down.
  bool core = api_version >= VK_API_VERSION_1_1;
  fetch(made.queries.properties, core ? "vkGetPhysicalDeviceProperties2" : "vkGetPhysicalDeviceProperties2KHR");
  fetch(made.queries.features, core ? "vkGetPhysicalDeviceFeatures2" : "vkGetPhysicalDeviceFeatures2KHR");
  fetch(made.queries.extensions, "vkEnumerateDeviceExtensionProperties");
  fetch(made.DestroyInstance, "vkDestroyInstance");
  fetch(made.EnumeratePhysicalDevices, "vkEnumeratePhysicalDevices");
  fetch(made.EnumeratePhysicalDeviceGroups, "vkEnumeratePhysicalDeviceGroups");
  return made;
}

VkResult CreateInstance(const VkInstanceCreateInfo *asked, const VkAllocationCallbacks *allocator,
                        VkInstance *handle) {
  auto *link = find_link<VkLayerInstanceCreateInfo>(asked->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  if (!link) return VK_ERROR_INITIALIZATION_FAILED;
  auto next = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
  link->u.pLayerInfo = link->u.pLayerInfo->pNext;

  VkInstanceCreateInfo info = *asked;
  VkApplicationInfo application{VK_STRUCTURE_TYPE_APPLICATION_INFO};
  if (info.pApplicationInfo) application = *info.pApplicationInfo;
  uint32_t api_version = application.apiVersion;
  std::vector<const char *> extensions;
  if (api_version < VK_API_VERSION_1_1) { // Vulkan 1.0 can neither identify a device nor control its size.
    application.apiVersion = VK_API_VERSION_1_1;
    extensions = with_extension(info.ppEnabledExtensionNames, info.enabledExtensionCount,
                                VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME);
    info.pApplicationInfo = &application;
    info.ppEnabledExtensionNames = extensions.data();
    info.enabledExtensionCount = extensions.size();
  }
  ValidationWatch validation;
  validation.prepare(info);
  VkResult result = PFN_vkCreateInstance(next(nullptr, "vkCreateInstance"))(&info, allocator, handle);
  if (result != VK_SUCCESS) return result;
  Instance made = describe(*handle, next, api_version);
  validation.start(*handle, next);
  made.validation = validation;
  Lock lock;
  instances[key_of(*handle)] = made;
  return result;
}

void DestroyInstance(VkInstance handle, const VkAllocationCallbacks *allocator) {
  if (!handle) return;
  instance_of(handle).validation.stop(handle);
  auto destroy = instance_of(handle).DestroyInstance;
  {
    Lock lock;
    instances.erase(key_of(handle));
  }
  destroy(handle, allocator);
}

// Returns the device that the cell names, or null if it names none that this instance has.
VkPhysicalDevice chosen_device(Instance &instance) {
  const char *identity = getenv("PROOFMATRIX_WAVE_DEVICE");
  if (!identity || !*identity) return nullptr;
  std::vector<VkPhysicalDevice> devices;
  list_all(devices, [&](uint32_t *count, VkPhysicalDevice *items) {
    return instance.EnumeratePhysicalDevices(instance.handle, count, items);
  });
  for (VkPhysicalDevice device : devices)
    if (instance.offer_of(device).identity == identity) return device;
  return nullptr;
}

template <class Item, class Fill> VkResult list_one(uint32_t *count, Item *items, Fill fill) {
  if (items && !*count) return VK_INCOMPLETE;
  if (items) fill(*items);
  *count = 1;
  return VK_SUCCESS;
}

VkResult EnumeratePhysicalDevices(VkInstance handle, uint32_t *count, VkPhysicalDevice *devices) {
  Instance &instance = instance_of(handle);
  VkPhysicalDevice chosen = chosen_device(instance);
  if (!chosen) return instance.EnumeratePhysicalDevices(handle, count, devices);
  return list_one(count, devices, [&](VkPhysicalDevice &device) { device = chosen; });
}

VkResult EnumeratePhysicalDeviceGroups(VkInstance handle, uint32_t *count,
                                       VkPhysicalDeviceGroupProperties *groups) {
  Instance &instance = instance_of(handle);
  VkPhysicalDevice chosen = chosen_device(instance);
  if (!chosen) return instance.EnumeratePhysicalDeviceGroups(handle, count, groups);
  return list_one(count, groups, [&](VkPhysicalDeviceGroupProperties &group) {
    group = {group.sType, group.pNext, 1, {chosen}, VK_FALSE};
  });
}

template <class Properties> Properties *answer_in(VkPhysicalDeviceProperties2 *all, VkStructureType type) {
  return const_cast<Properties *>(find_in_chain<Properties>(all->pNext, type));
}

void GetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *all) {
  Instance &instance = instance_of(device);
  instance.queries.properties(device, all);
  Sizes sizes = wanted_sizes();
  if (!instance.offer_of(device).gives(sizes)) return;
  auto set_default = [&](auto *answer) {
    if (answer) answer->subgroupSize = sizes.greatest;
  };
  auto set_range = [&](auto *answer) {
    if (!answer) return;
    answer->minSubgroupSize = sizes.least;
    answer->maxSubgroupSize = sizes.greatest;
  };
  set_default(answer_in<VkPhysicalDeviceSubgroupProperties>(
      all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES));
  set_default(answer_in<VkPhysicalDeviceVulkan11Properties>(
      all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES));
  set_range(answer_in<VkPhysicalDeviceSubgroupSizeControlProperties>(
      all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES));
  set_range(answer_in<VkPhysicalDeviceVulkan13Properties>(
      all, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES));
}

} // namespace

Lock::Lock() : lock_guard(tables) {}

Sizes wanted_sizes() {
  const char *text = getenv("PROOFMATRIX_WAVE");
  return text ? parse_sizes(text) : Sizes{};
}

Instance &instance_of(const void *handle) {
  Lock lock;
  return instances.at(key_of(handle));
}

const Offer &Instance::offer_of(VkPhysicalDevice device) {
  {
    Lock lock;
    if (auto known = offers.find(device); known != offers.end()) return known->second;
  }
  Offer offer = ask_device(queries, device, api_version);
  Lock lock;
  return offers.try_emplace(device, offer).first->second;
}

#define TAKE(call, suffix)                                                                                   \
  if (!strcmp(name, "vk" #call suffix)) return PFN_vkVoidFunction(call);

PFN_vkVoidFunction hook::GetInstanceProcAddr(VkInstance handle, const char *name) {
  TAKE(GetInstanceProcAddr, "")
  TAKE(GetDeviceProcAddr, "")
  TAKE(CreateInstance, "")
  TAKE(CreateDevice, "")
  PFN_vkVoidFunction below = handle ? instance_of(handle).next(handle, name) : nullptr;
  if (!below) return nullptr;
  TAKE(DestroyInstance, "")
  TAKE(EnumeratePhysicalDevices, "")
  TAKE(EnumeratePhysicalDeviceGroups, "")
  TAKE(EnumeratePhysicalDeviceGroups, "KHR")
  TAKE(GetPhysicalDeviceProperties2, "")
  TAKE(GetPhysicalDeviceProperties2, "KHR")
  return below;
}

extern "C" [[gnu::visibility("default")]] VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *interface) {
  if (interface->loaderLayerInterfaceVersion < 2) return VK_ERROR_INITIALIZATION_FAILED;
  interface->loaderLayerInterfaceVersion = 2;
  interface->pfnGetInstanceProcAddr = hook::GetInstanceProcAddr;
  interface->pfnGetDeviceProcAddr = hook::GetDeviceProcAddr;
  interface->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
