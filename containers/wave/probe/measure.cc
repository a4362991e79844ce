// Run lanes.comp on one device, at a size asked for as the layer asks for it.
#include <algorithm>
#include <cstdio>
#include <span>

#include "chain.h"
#include "probe.h"
#include "size_control.h"

namespace {

constexpr uint32_t SHADER[] = {
#include "lanes.inc"
};

// Every device allows this many invocations and no subgroup has more, so a subgroup that is too wide shows too.
constexpr uint32_t WORKGROUP = 128;
constexpr VkSubgroupFeatureFlags OPERATIONS =
    VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;

struct Lane {
  uint32_t one, added, voted, neighbour;
};

// The shuffles pass a value round each subgroup. This is the length of the ring through `start`, or 0.
uint32_t ring_length(std::span<const Lane> lanes, uint32_t start) {
  uint32_t at = start;
  for (uint32_t length = 1; length <= lanes.size() && at < lanes.size(); length++)
    if ((at = lanes[at].neighbour) == start) return length;
  return 0;
}

#define TRY(call, ...)                                                                                       \
  if (VkResult result = call(__VA_ARGS__)) return fail(#call " gave VkResult " + std::to_string(result))

class Measurement {
public:
  Measurement(VkPhysicalDevice physical, const Offer &offer, uint32_t size)
      : physical(physical), offer(offer), size(size) {}

  ~Measurement() {
    if (!device) return;
    vkDestroyCommandPool(device, command_pool, nullptr);
    vkDestroyPipeline(device, pipeline, nullptr);
    vkDestroyShaderModule(device, module, nullptr);
    vkDestroyPipelineLayout(device, layout, nullptr);
    vkDestroyDescriptorPool(device, set_pool, nullptr);
    vkDestroyDescriptorSetLayout(device, set_layout, nullptr);
    vkDestroyBuffer(device, buffer, nullptr);
    vkFreeMemory(device, memory, nullptr);
    vkDestroyDevice(device, nullptr);
  }

  uint32_t run() {
    bool counted = open_device() && make_buffer() && make_set() && make_pipeline() && record() && submit();
    return counted && counts_agree() ? lanes[0].added : 0;
  }

private:
  bool fail(const std::string &reason) const {
    fprintf(stderr, "probe: cannot count the lanes of %s: %s\n", offer.name.c_str(), reason.c_str());
    return false;
  }

  bool open_device() {
    if ((offer.operations & OPERATIONS) != OPERATIONS) return fail("it lacks subgroup add, ballot or shuffle");
    std::vector<VkQueueFamilyProperties> families;
    list_all(families, [&](uint32_t *count, VkQueueFamilyProperties *items) {
      vkGetPhysicalDeviceQueueFamilyProperties(physical, count, items);
      return VK_SUCCESS;
    });
    while (family < families.size() && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
    if (family == families.size()) return fail("it has no compute queue");
    float priority = 1;
    VkDeviceQueueCreateInfo queue{VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority};
    DeviceRequest request({VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue});
    requires_size = request.enable_size_control(offer) && offer.most_subgroups;
    if (requires_size) invocations = std::min<uint64_t>(WORKGROUP, uint64_t(size) * offer.most_subgroups);
    VkDevice opened;
    TRY(vkCreateDevice, physical, &request.info, nullptr, &opened);
    device = opened;
    return true;
  }

  // Vulkan promises such a type for every buffer.
  uint32_t host_memory_type(uint32_t allowed) const {
    constexpr VkFlags wanted = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkPhysicalDeviceMemoryProperties all;
    vkGetPhysicalDeviceMemoryProperties(physical, &all);
    for (uint32_t type = 0; type < all.memoryTypeCount; type++)
      if ((allowed >> type & 1) && (all.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
    return 0;
  }

  bool make_buffer() {
    VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, invocations * sizeof(Lane),
                            VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    TRY(vkCreateBuffer, device, &info, nullptr, &buffer);
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size,
                                    host_memory_type(needs.memoryTypeBits)};
    TRY(vkAllocateMemory, device, &allocation, nullptr, &memory);
    TRY(vkBindBufferMemory, device, buffer, memory, 0);
    void *mapped;
    TRY(vkMapMemory, device, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    lanes = {static_cast<Lane *>(mapped), invocations};
    std::fill(lanes.begin(), lanes.end(), Lane{1});
    return true;
  }

  bool make_set() {
    constexpr auto type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    VkDescriptorSetLayoutBinding binding{0, type, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    VkDescriptorSetLayoutCreateInfo bindings{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, 1,
                                             &binding};
    TRY(vkCreateDescriptorSetLayout, device, &bindings, nullptr, &set_layout);
    VkDescriptorPoolSize room{type, 1};
    VkDescriptorPoolCreateInfo pool{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &room};
    TRY(vkCreateDescriptorPool, device, &pool, nullptr, &set_pool);
    VkDescriptorSetAllocateInfo allocation{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, set_pool, 1,
                                           &set_layout};
    TRY(vkAllocateDescriptorSets, device, &allocation, &set);
    VkDescriptorBufferInfo whole{buffer, 0, VK_WHOLE_SIZE};
    VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set,
                               .descriptorCount = 1, .descriptorType = type, .pBufferInfo = &whole};
    vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    return true;
  }

  bool make_pipeline() {
    VkPipelineLayoutCreateInfo sets{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout};
    TRY(vkCreatePipelineLayout, device, &sets, nullptr, &layout);
    VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, sizeof SHADER, SHADER};
    TRY(vkCreateShaderModule, device, &code, nullptr, &module);
    VkSpecializationMapEntry entry{0, 0, sizeof invocations};
    VkSpecializationInfo width{1, &entry, sizeof invocations, &invocations};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, size};
    VkPipelineShaderStageCreateInfo stage{VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
                                          VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &width};
    if (requires_size) prepend(stage, required);
    VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, nullptr, 0, stage, layout};
    TRY(vkCreateComputePipelines, device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
    return true;
  }

  bool record() {
    VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, family};
    TRY(vkCreateCommandPool, device, &pool, nullptr, &command_pool);
    VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, command_pool,
                                           VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    TRY(vkAllocateCommandBuffers, device, &allocation, &commands);
    VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    TRY(vkBeginCommandBuffer, commands, &begin);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, nullptr);
    vkCmdDispatch(commands, 1, 1, 1);
    VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                            VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
                         &to_host, 0, nullptr, 0, nullptr);
    TRY(vkEndCommandBuffer, commands);
    return true;
  }

  bool submit() {
    VkQueue queue;
    vkGetDeviceQueue(device, family, 0, &queue);
    VkSubmitInfo batch{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    TRY(vkQueueSubmit, queue, 1, &batch, VK_NULL_HANDLE);
    TRY(vkQueueWaitIdle, queue);
    return true;
  }

  bool counts_agree() const {
    for (uint32_t index = 0; index < invocations; index++) {
      uint32_t added = lanes[index].added, voted = lanes[index].voted, ring = ring_length(lanes, index);
      if (added && added == lanes[0].added && voted == added && ring == added) continue;
      return fail("invocation " + std::to_string(index) + " counts " + std::to_string(added) + " by adding, " +
                  std::to_string(voted) + " by ballot and " + std::to_string(ring) + " by shuffles");
    }
    return true;
  }

  VkPhysicalDevice physical;
  const Offer &offer;
  uint32_t size, family = 0, invocations = WORKGROUP;
  bool requires_size = false;
  std::span<Lane> lanes;
  VkDevice device{};
  VkBuffer buffer{};
  VkDeviceMemory memory{};
  VkDescriptorSetLayout set_layout{};
  VkDescriptorPool set_pool{};
  VkDescriptorSet set{};
  VkPipelineLayout layout{};
  VkShaderModule module{};
  VkPipeline pipeline{};
  VkCommandPool command_pool{};
  VkCommandBuffer commands{};
};

} // namespace

uint32_t measure_lanes(VkPhysicalDevice device, const Offer &offer, uint32_t size) {
  return Measurement(device, offer, size).run();
}
