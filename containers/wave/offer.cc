#include "offer.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdio>
#include <cstring>

#include "chain.h"

namespace {

std::string printable(std::string text) {
  for (char &letter : text)
    if (letter < ' ' || letter > '~') letter = '?';
  return text;
}

std::string hex(const uint8_t (&uuid)[VK_UUID_SIZE]) {
  std::string text;
  for (uint8_t byte : uuid) text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

// Returns 0 unless the text is a power of two.
uint32_t parse_size(std::string_view text) {
  uint32_t size = 0;
  const char *end = text.data() + text.size();
  return std::from_chars(text.data(), end, size).ptr == end && std::has_single_bit(size) ? size : 0;
}

class Asker {
public:
  Asker(const DeviceQueries &ask, VkPhysicalDevice device) : ask(ask), device(device) {
    list_all(extensions, [&](uint32_t *count, VkExtensionProperties *items) {
      return ask.extensions(device, nullptr, count, items);
    });
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
    ask.properties(device, &all);
    core = all.properties;
  }

  bool lists(const char *extension) const {
    return std::any_of(extensions.begin(), extensions.end(),
                       [&](auto &listed) { return !strcmp(listed.extensionName, extension); });
  }

  // A structure that the device does not know must not be asked for, and stays zero.
  template <class Structure> Structure properties(VkStructureType type, bool known) const {
    Structure answer{type};
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &answer};
    if (known) ask.properties(device, &all);
    return answer;
  }

  template <class Structure> Structure features(VkStructureType type, bool known) const {
    Structure answer{type};
    VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &answer};
    if (known) ask.features(device, &all);
    return answer;
  }

  VkPhysicalDeviceProperties core;

private:
  const DeviceQueries &ask;
  VkPhysicalDevice device;
  std::vector<VkExtensionProperties> extensions;
};

// The pipeline cache's UUID is left out: a driver's debug variables change it.
void identify(const Asker &device, Offer &offer) {
  const auto &core = device.core;
  auto ids = device.properties<VkPhysicalDeviceIDProperties>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES,
                                                             core.apiVersion >= VK_API_VERSION_1_1);
  auto driver = device.properties<VkPhysicalDeviceDriverProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES,
      core.apiVersion >= VK_API_VERSION_1_2 || device.lists(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME));
  char numbers[32];
  snprintf(numbers, sizeof numbers, "%04x:%04x:%08x", core.vendorID, core.deviceID, core.driverVersion);
  offer.type = core.deviceType;
  offer.name = printable(core.deviceName);
  offer.driver = printable(std::string(driver.driverName) + (*driver.driverInfo ? " " : "") + driver.driverInfo);
  offer.identity = offer.name + " | " + offer.driver + " | " + numbers + ":" + hex(ids.deviceUUID) + ":" +
                   hex(ids.driverUUID);
}

void find_sizes(const Asker &device, uint32_t api_version, Offer &offer) {
  auto subgroup = device.properties<VkPhysicalDeviceSubgroupProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, device.core.apiVersion >= VK_API_VERSION_1_1);
  if (!(subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT)) return;
  offer.operations = subgroup.supportedOperations;
  offer.has_size_extension = device.lists(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
  bool has_range = offer.has_size_extension || device.core.apiVersion >= VK_API_VERSION_1_3;
  auto range = device.properties<VkPhysicalDeviceSubgroupSizeControlProperties>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES, has_range);
  auto control = device.features<VkPhysicalDeviceSubgroupSizeControlFeatures>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES,
      has_range && (offer.has_size_extension || api_version >= VK_API_VERSION_1_3));
  offer.least = has_range ? range.minSubgroupSize : subgroup.subgroupSize;
  offer.greatest = has_range ? range.maxSubgroupSize : subgroup.subgroupSize;
  offer.can_require =
      control.subgroupSizeControl && (range.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT);
  offer.most_subgroups = range.maxComputeWorkgroupSubgroups;
  offer.most_invocations = device.core.limits.maxComputeWorkGroupInvocations;
}

} // namespace

bool Offer::gives(uint32_t size) const {
  return std::has_single_bit(size) && (can_require ? least <= size && size <= greatest : size == only_size());
}

Offer ask_device(const DeviceQueries &ask, VkPhysicalDevice physical, uint32_t api_version) {
  Asker device(ask, physical);
  Offer offer{};
  identify(device, offer);
  find_sizes(device, api_version, offer);
  auto matrix = device.features<VkPhysicalDeviceCooperativeMatrixFeaturesKHR>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR,
      device.lists(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME));
  offer.cooperative_matrix = matrix.cooperativeMatrix;
  return offer;
}

Sizes parse_sizes(std::string_view text) {
  size_t dots = text.find("..");
  uint32_t least = parse_size(text.substr(0, dots));
  uint32_t greatest = dots == text.npos ? least : parse_size(text.substr(dots + 2));
  return least && least <= greatest ? Sizes{least, greatest} : Sizes{};
}
