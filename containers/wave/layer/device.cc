// Opening and closing a device.
#include <cstdlib>
#include <cstring>

#include "layer.h"
#include "size_control.h"

namespace {

// Never destroyed: programs call Vulkan from their own static destructors.
auto &devices = *new std::unordered_map<void *, Device>;

void fetch_calls(Device &device, VkDevice handle) {
#define FETCH(call) device.call = PFN_vk##call(device.next(handle, "vk" #call));
#define FETCH_EITHER(call)                                                                                   \
  FETCH(call) if (!device.call) device.call = PFN_vk##call(device.next(handle, "vk" #call "KHR"));
  DEVICE_CALLS(FETCH, FETCH_EITHER)
}

// A cell runs its command once for each size of its range, and names the size here from the second time on.
uint32_t free_size_in(Sizes sizes) {
  if (sizes.least == sizes.greatest) return 0;
  const char *text = getenv("PROOFMATRIX_WAVE_FREE");
  uint32_t size = text ? parse_sizes(text).least : 0;
  return sizes.least <= size && size <= sizes.greatest ? size : sizes.greatest;
}

} // namespace

Device &device_of(const void *handle) {
  Lock lock;
  return devices.at(key_of(handle));
}

VkResult hook::CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo *asked,
                            const VkAllocationCallbacks *allocator, VkDevice *handle) {
  auto *link = find_link<VkLayerDeviceCreateInfo>(asked->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  if (!link) return VK_ERROR_INITIALIZATION_FAILED;
  const VkLayerDeviceLink &below = *link->u.pLayerInfo;
  link->u.pLayerInfo = below.pNext;

  Instance &instance = instance_of(physical);
  Device device{instance.offer_of(physical), 0, below.pfnNextGetDeviceProcAddr};
  DeviceRequest request(*asked);
  if (Sizes sizes = wanted_sizes(); device.offer.gives(sizes) && request.enable_size_control(device.offer)) {
    device.size_to_require = sizes.greatest;
    device.free_size = free_size_in(sizes);
  }
  auto create = PFN_vkCreateDevice(below.pfnNextGetInstanceProcAddr(instance.handle, "vkCreateDevice"));
  VkResult result = create(physical, &request.info, allocator, handle);
  if (result != VK_SUCCESS) return result;
  fetch_calls(device, *handle);
  Lock lock;
  devices[key_of(*handle)] = std::move(device);
  return result;
}

void hook::DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator) {
  if (!handle) return;
  auto destroy = device_of(handle).DestroyDevice;
  {
    Lock lock;
    devices.erase(key_of(handle));
  }
  destroy(handle, allocator);
}

// A call that the driver lacks stays null, since programs test for features that way.
PFN_vkVoidFunction hook::GetDeviceProcAddr(VkDevice handle, const char *name) {
  PFN_vkVoidFunction below = device_of(handle).next(handle, name);
  if (!below) return nullptr;
#define TAKE(call)                                                                                           \
  if (!strcmp(name, "vk" #call)) return PFN_vkVoidFunction(call);
#define TAKE_BOTH(call) TAKE(call) if (!strcmp(name, "vk" #call "KHR")) return PFN_vkVoidFunction(call);
  TAKE(GetDeviceProcAddr)
  DEVICE_CALLS(TAKE, TAKE_BOTH)
  return below;
}
