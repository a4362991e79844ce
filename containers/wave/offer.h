// What a device is and which subgroup sizes it claims. The layer and the probe must agree on both.
#pragma once

#include <vulkan/vulkan.h>

#include <string>
#include <string_view>

struct DeviceQueries {
  PFN_vkGetPhysicalDeviceProperties2 properties;
  PFN_vkGetPhysicalDeviceFeatures2 features;
  PFN_vkEnumerateDeviceExtensionProperties extensions;
};

// The subgroup sizes of a cell: each power of two from `least` to `greatest`. Both are 0 where there are none.
struct Sizes {
  uint32_t least = 0, greatest = 0;
};

struct Offer {
  std::string identity, name, driver;
  VkPhysicalDeviceType type;
  // The subgroup sizes at which compute may run, and its kinds of operation. All 0 without subgroups.
  uint32_t least, greatest;
  VkSubgroupFeatureFlags operations;
  // Whether a compute shader can require a size, and whether that takes the extension.
  bool can_require, has_size_extension;
  uint32_t most_subgroups, most_invocations;
  bool cooperative_matrix;

  // The size that runs whatever a shader asks for, or 0 where the device has a choice.
  uint32_t only_size() const { return least == greatest ? least : 0; }
  bool gives(uint32_t size) const;
  bool gives(Sizes sizes) const { return gives(sizes.least) && gives(sizes.greatest); }
};

// `api_version` is the instance's.
Offer ask_device(const DeviceQueries &ask, VkPhysicalDevice device, uint32_t api_version);

// Reads `32` or `8..32`, from a variable or an argument.
Sizes parse_sizes(std::string_view text);
