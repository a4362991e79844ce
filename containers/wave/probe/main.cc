// probe SIZES: describe each Vulkan device as a line of JSON, with the lanes that really run at each size.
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

// The base image's loader comes first, since it is the one that the cell's programs will use.
PFN_vkGetInstanceProcAddr open_loader() {
  void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
  if (!loader) loader = dlopen((own_folder() + "/loader/libvulkan.so.1").c_str(), RTLD_NOW);
  return loader ? PFN_vkGetInstanceProcAddr(dlsym(loader, "vkGetInstanceProcAddr")) : nullptr;
}

// Returns null where no driver loads.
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

void describe(VkPhysicalDevice device, Sizes wanted) {
  DeviceQueries queries{vkGetPhysicalDeviceProperties2, vkGetPhysicalDeviceFeatures2,
                        vkEnumerateDeviceExtensionProperties};
  Offer offer = ask_device(queries, device, API_VERSION);
  std::string sizes, lanes;
  auto add = [](std::string &list, uint32_t number) { list += (list.empty() ? "" : ", ") + std::to_string(number); };
  for (uint32_t size = 1; size; size *= 2) {
    if (!offer.gives(size)) continue;
    add(sizes, size);
    if (offer.gives(wanted) && wanted.least <= size && size <= wanted.greatest)
      add(lanes, measure_lanes(device, offer, size));
  }
  printf("{\"identity\": %s, \"name\": %s, \"driver\": %s, \"type\": \"%s\", \"sizes\": [%s], "
         "\"cooperative_matrix\": %s, \"lanes\": [%s]}\n",
         quoted(offer.identity).c_str(), quoted(offer.name).c_str(), quoted(offer.driver).c_str(),
         type_name(offer.type), sizes.c_str(), offer.cooperative_matrix ? "true" : "false", lanes.c_str());
  fflush(stdout); // The next device's driver may crash.
}

} // namespace

int main(int count, char **arguments) {
  Sizes sizes = count == 2 ? parse_sizes(arguments[1]) : Sizes{};
  if (!sizes.least) {
    fputs("usage: probe SIZES\nhint: give a subgroup size such as 32, or a range such as 8..32\n", stderr);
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
  for (VkPhysicalDevice device : devices) describe(device, sizes);
  vkDestroyInstance(instance, nullptr);
}
