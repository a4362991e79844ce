#include "validation.h"

#include <dlfcn.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "origin.h"
#include "size_control.h"

namespace {

// This is enough for the rule and the objects that broke it. The rest quotes the specification.
constexpr size_t LONGEST_MESSAGE = 400;

void note(const char *id, std::string_view message) {
  const char *path = getenv("LP_NOTES_FILE");
  FILE *file = path ? fopen(path, "ae") : nullptr;
  if (!file) return;
  std::string first_line = as_field(message.substr(0, std::min(message.find('\n'), LONGEST_MESSAGE)));
  fprintf(file, "validation\t%s\t%s\t%s\n", as_field(id).c_str(), first_line.c_str(),
          as_field(program_invocation_short_name).c_str());
  fclose(file);
}

VkBool32 on_message(VkDebugUtilsMessageSeverityFlagBitsEXT severity, VkDebugUtilsMessageTypeFlagsEXT type,
                    const VkDebugUtilsMessengerCallbackDataEXT *data, void *stream) {
  const char *id = data->pMessageIdName ? data->pMessageIdName : "unnamed";
  if (std::string_view(id) == "Loader Message") return VK_FALSE;
  bool is_error = severity & VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT;
  if (is_error && (type & VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT)) note(id, data->pMessage);
  if (stream) {
    fprintf(static_cast<FILE *>(stream), "Validation %s: [ %s ]\n%s\n\n", is_error ? "Error" : "Warning", id,
            data->pMessage);
    fflush(static_cast<FILE *>(stream));
  }
  return VK_FALSE;
}

// The loader opens every layer before it calls the first.
bool is_validation_loaded() {
  void *library = dlopen("libVkLayer_khronos_validation.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library) dlclose(library);
  return library;
}

} // namespace

void ValidationWatch::prepare(VkInstanceCreateInfo &info) {
  is_wanted = is_validation_loaded();
  if (!is_wanted) return;
  prints = std::ranges::none_of(std::span(info.ppEnabledExtensionNames, info.enabledExtensionCount),
                                [](std::string_view name) { return name.starts_with("VK_EXT_debug_"); });
  extensions =
      with_extension(info.ppEnabledExtensionNames, info.enabledExtensionCount, VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
  info.ppEnabledExtensionNames = extensions.data();
  info.enabledExtensionCount = extensions.size();
}

void ValidationWatch::start(VkInstance instance, PFN_vkGetInstanceProcAddr next) {
  if (!is_wanted) return;
  auto create = PFN_vkCreateDebugUtilsMessengerEXT(next(instance, "vkCreateDebugUtilsMessengerEXT"));
  destroy = PFN_vkDestroyDebugUtilsMessengerEXT(next(instance, "vkDestroyDebugUtilsMessengerEXT"));
  VkDebugUtilsMessengerCreateInfoEXT info{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = on_message,
      .pUserData = prints ? stdout : nullptr};
  if (!create || !destroy || create(instance, &info, nullptr, &messenger) != VK_SUCCESS) messenger = VK_NULL_HANDLE;
}

void ValidationWatch::stop(VkInstance instance) const {
  if (messenger) destroy(instance, messenger, nullptr);
}
