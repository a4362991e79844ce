// probe SIZE: describe each Vulkan device as a line of JSON, with the lanes that really run at SIZE.
#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "chain.h"
#include "probe.h"

namespace {

constexpr uint32_t API_VERSION = VK_API_VERSION_1_3;

std::string own_folder() {
  char path[PATH_MAX];
  ssize_t length = readlink("/proc/self/exe", path, sizeof path);
  std::string program(path, length > 0 ? length : 0);
  return program.substr(0, program.rfind('/'));
}

// The base's loader comes first, since it is the one that the cell's programs will use.
PFN_vkGetInstanceProcAddr open_loader() {
  void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
  if (!loader) loader = dlopen((own_folder() + "/loader/libvulkan.so.1").c_str(), RTLD_NOW);
  return loader ? PFN_vkGetInstanceProcAddr(dlsym(loader, "vkGetInstanceProcAddr")) : nullptr;
}

// Null where no driver loads.
VkInstance open_instance(PFN_vkGetInstanceProcAddr find) {
  VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = API_VERSION};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance instance;
  if (VkResult result = PFN_vkCreateInstance(find(nullptr, "vkCreateInstance"))(&info, nullptr, &instance)) {
    fprintf(stderr, "probe: no Vulkan driver loaded (VkResult %d)\n", result);
    return nullptr;
  }
#define FETCH(name) vk##name = PFN_vk##name(find(instance, "vk" #name));
  VULKAN_CALLS(FETCH)
  return instance;
}

// An offer's text is printable ASCII already.
std::string quoted(const std::string &text) {
  std::string json = "\"";
  for (char letter : text) {
    if (letter == '"' || letter == '\\') json += '\\';
    json += letter;
  }
  return json + '"';
}

const char *type_name(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_OTHER) return "other";
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? "cpu" : "gpu";
}

void describe(VkPhysicalDevice device, uint32_t size) {
  DeviceQueries queries{vkGetPhysicalDeviceProperties2, vkGetPhysicalDeviceFeatures2,
                        vkEnumerateDeviceExtensionProperties};
  Offer offer = ask_device(queries, device, API_VERSION);
  std::string sizes;
  for (uint32_t each = 1; each; each *= 2)
    if (offer.gives(each)) sizes += (sizes.empty() ? "" : ", ") + std::to_string(each);
  std::string lanes = offer.gives(size) ? std::to_string(measure_lanes(device, offer, size)) : "null";
  printf("{\"identity\": %s, \"name\": %s, \"driver\": %s, \"type\": \"%s\", \"sizes\": [%s], "
         "\"cooperative_matrix\": %s, \"lanes\": %s}\n",
         quoted(offer.identity).c_str(), quoted(offer.name).c_str(), quoted(offer.driver).c_str(),
         type_name(offer.type), sizes.c_str(), offer.cooperative_matrix ? "true" : "false", lanes.c_str());
  fflush(stdout); // The next device's driver may crash.
}

} // namespace

int main(int count, char **arguments) {
  uint32_t size = count == 2 ? parse_size(arguments[1]) : 0;
  if (!size) {
    fputs("usage: probe SIZE\nhint: SIZE is a subgroup size, a power of two such as 32\n", stderr);
    return 2;
  }
  setenv("VK_LOADER_DEBUG", "error", 0); // The loader then says why a driver does not load.
  auto find = open_loader();
  if (!find) {
    fprintf(stderr, "probe: no Vulkan loader: %s\n", dlerror());
    return 1;
  }
  VkInstance instance = open_instance(find);
  if (!instance) return 0;
  std::vector<VkPhysicalDevice> devices;
  list_all(devices, [&](uint32_t *found, VkPhysicalDevice *items) {
    return vkEnumeratePhysicalDevices(instance, found, items);
  });
  for (VkPhysicalDevice device : devices) describe(device, size);
  vkDestroyInstance(instance, nullptr);
}
