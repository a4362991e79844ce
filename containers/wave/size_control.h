// Turn on subgroup size control in a request for a device.
#pragma once

#include <vulkan/vulkan.h>

#include <vector>

#include "offer.h"

// The caller's structures may lie in read-only memory, so those that must change are copied.
class DeviceRequest {
public:
  explicit DeviceRequest(const VkDeviceCreateInfo &asked) : info(asked) {}
  DeviceRequest(const DeviceRequest &) = delete;

  // Returns false, and adds nothing to the request, if the device has no such control or the chain cannot be copied.
  bool enable_size_control(const Offer &offer);

  VkDeviceCreateInfo info;

private:
  bool enable_feature();
  template <class Features> bool enable_in(const Features *asked);

  std::vector<std::vector<char>> copies;
  std::vector<const char *> extensions;
  VkPhysicalDeviceSubgroupSizeControlFeatures feature{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES, nullptr, VK_TRUE};
};

// Returns `names`, with `name` added if it is missing.
std::vector<const char *> with_extension(const char *const *names, uint32_t count, const char *name);
