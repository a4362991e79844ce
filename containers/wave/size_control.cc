#include "size_control.h"

#include <vulkan/vk_layer.h>

#include <algorithm>
#include <cstring>

#include "chain.h"

namespace {

// Returns 0 for a structure that is newer than our headers.
size_t size_of(VkStructureType type) {
  switch (type) {
#include "structure_sizes.inc"
  case VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO: return sizeof(VkLayerDeviceCreateInfo);
  default: return 0;
  }
}

} // namespace

std::vector<const char *> with_extension(const char *const *names, uint32_t count, const char *name) {
  std::vector<const char *> all(names, names + count);
  if (std::none_of(all.begin(), all.end(), [&](const char *each) { return !strcmp(each, name); }))
    all.push_back(name);
  return all;
}

template <class Features> bool DeviceRequest::enable_in(const Features *asked) {
  if (asked->subgroupSizeControl) return true;
  auto *last = reinterpret_cast<const void **>(&info.pNext);
  for (;;) {
    auto *link = static_cast<const char *>(*last);
    VkBaseInStructure head;
    memcpy(&head, link, sizeof head);
    size_t size = size_of(head.sType);
    if (!size) return false;
    char *copy = copies.emplace_back(link, link + size).data();
    *last = copy;
    if (head.sType == asked->sType) {
      reinterpret_cast<Features *>(copy)->subgroupSizeControl = VK_TRUE;
      return true;
    }
    last = reinterpret_cast<const void **>(copy + offsetof(VkBaseInStructure, pNext));
  }
}

// Only one structure of a chain may contain the feature.
bool DeviceRequest::enable_feature() {
  if (auto *asked = find_in_chain<VkPhysicalDeviceVulkan13Features>(
          info.pNext, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES))
    return enable_in(asked);
  if (auto *asked = find_in_chain<decltype(feature)>(info.pNext, feature.sType)) return enable_in(asked);
  prepend(info, feature);
  return true;
}

bool DeviceRequest::enable_size_control(const Offer &offer) {
  if (!offer.can_require || !enable_feature()) return false;
  if (offer.has_size_extension) {
    extensions = with_extension(info.ppEnabledExtensionNames, info.enabledExtensionCount,
                                VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
    info.ppEnabledExtensionNames = extensions.data();
    info.enabledExtensionCount = extensions.size();
  }
  return true;
}
