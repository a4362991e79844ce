// A Vulkan program that takes its steps from its arguments. `name=value` sets an option of later steps.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <vulkan/vulkan.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>
#include <vector>

#define CHECK(call)                                                                                          \
  if (VkResult result = (call)) exit((fprintf(stderr, "%s gave %d\n", #call, result), 1))
#define EXTENSION(name) PFN_##name(vkGetDeviceProcAddr(device, #name))

namespace {

std::map<std::string, std::string> options{{"api", "3"}, {"entry", "main"}, {"groups", "1"}, {"times", "1"}};
VkInstance instance;
VkPhysicalDevice physical;
VkDevice device;
VkQueue queue;
VkPipelineLayout layout;
VkPipeline pipeline;
VkShaderEXT object;
thread_local VkCommandPool pool;
thread_local VkCommandBuffer commands;

uint32_t number(const char *option) { return options.contains(option) ? std::stoul(options.at(option)) : 0; }

void open_instance() {
  VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .apiVersion = VK_MAKE_API_VERSION(0, 1, number("api"), 0)};
  VkInstanceCreateInfo info{VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, number("api") ? &application : nullptr};
  CHECK(vkCreateInstance(&info, nullptr, &instance));
  uint32_t count = 1;
  if (vkEnumeratePhysicalDevices(instance, &count, &physical) < 0 || !count) exit(1);
}

void describe() {
  open_instance();
  uint32_t devices, groups;
  CHECK(vkEnumeratePhysicalDevices(instance, &devices, nullptr));
  CHECK(vkEnumeratePhysicalDeviceGroups(instance, &groups, nullptr));
  VkPhysicalDeviceSubgroupProperties subgroup{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &subgroup};
  VkPhysicalDeviceSubgroupSizeControlProperties range{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES, &v11};
  VkPhysicalDeviceVulkan13Properties v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES, &range};
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v13};
  vkGetPhysicalDeviceProperties2(physical, &all);
  printf("listed: %u devices, %u groups\n", devices, groups);
  printf("sizes: %u %u, %u-%u %u-%u\n", subgroup.subgroupSize, v11.subgroupSize, range.minSubgroupSize,
         range.maxSubgroupSize, v13.minSubgroupSize, v13.maxSubgroupSize);
}

// Constants, so that a layer which writes to them crashes.
constexpr VkPhysicalDeviceVulkan13Features CORE{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
                                                .computeFullSubgroups = 1, .synchronization2 = 1, .maintenance4 = 1};
constexpr VkPhysicalDeviceShaderObjectFeaturesEXT OBJECTS{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT,
                                                          (void *)&CORE, 1};
constexpr VkPhysicalDeviceMaintenance5Features MODERN{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_5_FEATURES,
                                                      (void *)&OBJECTS, 1};
constexpr VkPhysicalDeviceSubgroupSizeControlFeatures NO_CONTROL{
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};

void open_device() {
  open_instance();
  static const VkBaseInStructure unknown{VkStructureType(1999999000), (const VkBaseInStructure *)&NO_CONTROL};
  std::map<std::string, const void *> chains{{"", &MODERN}, {"off", &NO_CONTROL}, {"unknown", &unknown}};
  std::vector<const char *> extensions{"VK_KHR_device_group", "VK_KHR_synchronization2"};
  if (options["chain"].empty()) extensions.insert(extensions.end(), {"VK_EXT_shader_object", "VK_KHR_maintenance5"});
  if (options["chain"] == "off") extensions.push_back("VK_EXT_subgroup_size_control");
  float priority = 1;
  VkDeviceQueueCreateInfo queues{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, 0, 1, &priority};
  VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, chains[options["chain"]], 0, 1, &queues, 0, nullptr,
                          uint32_t(extensions.size()), extensions.data()};
  CHECK(vkCreateDevice(physical, &info, nullptr, &device));
  vkGetDeviceQueue(device, 0, 0, &queue);
  VkPipelineLayoutCreateInfo empty{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
  CHECK(vkCreatePipelineLayout(device, &empty, nullptr, &layout));
  pool = VK_NULL_HANDLE;
}

void close_device() {
  vkDestroyPipeline(device, pipeline, nullptr);
  vkDestroyPipelineLayout(device, layout, nullptr);
  vkDestroyCommandPool(device, pool, nullptr);
  vkDestroyDevice(device, nullptr);
  vkDestroyInstance(instance, nullptr);
}

// What the options say of a shader.
struct Stage {
  std::vector<uint32_t> code = std::vector<uint32_t>(4096), values;
  std::vector<VkSpecializationMapEntry> entries;
  VkSpecializationInfo constants;
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required{
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, number("size")};
  const void *chain = number("size") ? &required : nullptr;
  const char *entry = options["entry"].c_str();
  size_t bytes;

  Stage() {
    FILE *file = fopen(("/programs/" + options["shader"] + ".spv").c_str(), "rb");
    bytes = fread(code.data(), 1, code.size() * 4, file);
    fclose(file);
    for (const char *name : {"x", "y", "flag", "mode"}) {
      if (options.contains(name)) entries.push_back({uint32_t(values.size()), uint32_t(values.size() * 4), 4});
      values.push_back(number(name));
    }
    constants = {uint32_t(entries.size()), entries.data(), values.size() * 4, values.data()};
  }
};

void make_pipeline(bool inlined) {
  Stage stage;
  VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, inlined ? stage.chain : nullptr, 0,
                                stage.bytes, stage.code.data()};
  VkShaderModule module{};
  if (!inlined) CHECK(vkCreateShaderModule(device, &code, nullptr, &module));
  VkFlags flags = number("varying") * VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT |
                  number("full") * VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr, 0,
                                   {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, inlined ? &code : stage.chain,
                                    flags, VK_SHADER_STAGE_COMPUTE_BIT, module, stage.entry, &stage.constants},
                                   layout};
  CHECK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
  vkDestroyShaderModule(device, module, nullptr);
  object = VK_NULL_HANDLE;
}

void make_object() {
  Stage stage;
  VkFlags flags = number("varying") * VK_SHADER_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT_EXT |
                  number("full") * VK_SHADER_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
  VkShaderCreateInfoEXT info{VK_STRUCTURE_TYPE_SHADER_CREATE_INFO_EXT, stage.chain, flags, VK_SHADER_STAGE_COMPUTE_BIT,
                             0, VK_SHADER_CODE_TYPE_SPIRV_EXT, stage.bytes, stage.code.data(), stage.entry};
  info.pSpecializationInfo = &stage.constants;
  CHECK(EXTENSION(vkCreateShadersEXT)(device, 1, &info, nullptr, &object));
}

void begin() {
  VkCommandBufferInheritanceInfo nothing{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
  VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT, &nothing};
  CHECK(vkBeginCommandBuffer(commands, &info));
}

void new_buffer(VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY) {
  VkCommandPoolCreateInfo resettable{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                     VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
  if (!pool) CHECK(vkCreateCommandPool(device, &resettable, nullptr, &pool));
  VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool, level, 1};
  CHECK(vkAllocateCommandBuffers(device, &info, &commands));
  begin();
}

void bind() {
  VkShaderStageFlagBits stage = VK_SHADER_STAGE_COMPUTE_BIT;
  if (object) EXTENSION(vkCmdBindShadersEXT)(commands, 1, &stage, &object);
  else vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
}

void dispatch_indirect() {
  VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, 12, VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT};
  VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, 4096};
  VkBuffer buffer;
  VkDeviceMemory memory;
  VkDispatchIndirectCommand *groups;
  CHECK(vkCreateBuffer(device, &info, nullptr, &buffer));
  CHECK(vkAllocateMemory(device, &allocation, nullptr, &memory));
  CHECK(vkBindBufferMemory(device, buffer, memory, 0));
  CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&groups));
  *groups = {1, 1, 1};
  vkCmdDispatchIndirect(commands, buffer, 0);
}

// Ends the current buffer, which is a secondary one, and starts one that runs it `times` times.
void execute(VkCommandBufferLevel level) {
  CHECK(vkEndCommandBuffer(commands));
  std::vector<VkCommandBuffer> secondaries(number("times"), commands);
  new_buffer(level);
  vkCmdExecuteCommands(commands, secondaries.size(), secondaries.data());
}

void submit(std::vector<VkCommandBuffer> buffers) {
  VkSubmitInfo batch{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = uint32_t(buffers.size()),
                     .pCommandBuffers = buffers.data()};
  for (uint32_t time = 0; time < number("times"); time++) CHECK(vkQueueSubmit(queue, 1, &batch, VK_NULL_HANDLE));
  if (!number("hurry")) CHECK(vkQueueWaitIdle(queue));
}

void submit_two_batches(PFN_vkQueueSubmit2 call) {
  VkCommandBufferSubmitInfo buffer{VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO, nullptr, commands};
  VkSubmitInfo2 batch{VK_STRUCTURE_TYPE_SUBMIT_INFO_2, nullptr, 0, 0, nullptr, 1, &buffer}, batches[]{batch, batch};
  CHECK(call(queue, 2, batches, VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(queue));
}

void record_in_threads() {
  std::vector<VkCommandBuffer> buffers(4);
  std::vector<std::thread> threads;
  for (auto &buffer : buffers)
    threads.emplace_back([&buffer] {
      for (int round = 0; round < 200; round++) {
        new_buffer();
        bind();
        for (int each = 0; each < 25; each++) vkCmdDispatch(commands, 1, 1, 1);
        CHECK(vkEndCommandBuffer(buffer = commands));
      }
    });
  for (auto &thread : threads) thread.join();
  submit(buffers);
}

// Both go on to the later steps. The parent waits for the child at its end.
void split() {
  fflush(stdout);
  if (fork()) atexit([] { wait(nullptr); });
}

const std::map<std::string, void (*)()> STEPS{
    {"describe", describe},
    {"open", open_device},
    {"close", close_device},
    {"pipeline", [] { make_pipeline(false); }},
    {"inline", [] { make_pipeline(true); }},
    {"object", make_object},
    {"primary", [] { new_buffer(); }},
    {"secondary", [] { new_buffer(VK_COMMAND_BUFFER_LEVEL_SECONDARY); }},
    {"execute", [] { execute(VK_COMMAND_BUFFER_LEVEL_PRIMARY); }},
    {"nest", [] { execute(VK_COMMAND_BUFFER_LEVEL_SECONDARY); }},
    {"begin", begin},
    {"end", [] { CHECK(vkEndCommandBuffer(commands)); }},
    {"bind", bind},
    {"dispatch", [] { vkCmdDispatch(commands, 1, number("groups"), 1); }},
    {"base", [] { vkCmdDispatchBase(commands, 0, 0, 0, 1, 1, number("groups")); }},
    {"base_khr", [] { EXTENSION(vkCmdDispatchBaseKHR)(commands, 0, 0, 0, number("groups"), 1, 1); }},
    {"indirect", dispatch_indirect},
    {"reset", [] { CHECK(vkResetCommandBuffer(commands, 0)); }},
    {"reset_pool", [] { CHECK(vkResetCommandPool(device, pool, 0)); }},
    {"free", [] { vkFreeCommandBuffers(device, pool, 1, &commands); }},
    {"destroy", [] { vkDestroyPipeline(device, pipeline, nullptr); }},
    {"submit", [] { submit({commands}); }},
    {"submit2", [] { submit_two_batches(vkQueueSubmit2); }},
    {"submit2_khr", [] { submit_two_batches(EXTENSION(vkQueueSubmit2KHR)); }},
    {"threads", record_in_threads},
    {"fork", split},
    {"close_files", [] { closefrom(3); }},
    {"kill", [] { raise(SIGKILL); }},
};

} // namespace

int main(int count, char **arguments) {
  for (std::string step : std::vector(arguments + 1, arguments + count)) {
    if (size_t equals = step.find('='); equals != step.npos) options[step.substr(0, equals)] = step.substr(equals + 1);
    else STEPS.at(step)();
  }
}
