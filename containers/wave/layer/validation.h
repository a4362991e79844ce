// Note the errors of Khronos's validation layer, where the user has loaded it. By itself it only prints them.
#pragma once

#include <vulkan/vulkan.h>

#include <vector>

class ValidationWatch {
public:
  // Changes our own copy of the request, so that the instance can have a messenger.
  void prepare(VkInstanceCreateInfo &info);
  void start(VkInstance instance, PFN_vkGetInstanceProcAddr next);
  void stop(VkInstance instance) const;

private:
  bool is_wanted = false;
  // The validation layer stops printing once there is a messenger. So ours prints, unless the program may have one.
  bool prints = false;
  std::vector<const char *> extensions;
  VkDebugUtilsMessengerEXT messenger = VK_NULL_HANDLE;
  PFN_vkDestroyDebugUtilsMessengerEXT destroy = nullptr;
};
