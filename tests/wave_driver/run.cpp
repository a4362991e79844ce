// run                                             describes the device
// run SHADER INPUT LANES WORKGROUP GROUPS SLOTS   dispatches, and prints SLOTS 64-bit words for each invocation
// The bindings are those of shaders/prelude.glsl.
#include <cstdio>

#include "compute.hpp"

using namespace compute;

constexpr VkExtent3D extent{64, 128, 1};
constexpr VkImageSubresourceRange whole{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};
constexpr uint64_t unwritten = 0xdeadbeefdeadbeef;

void wait_for_transfers(VkCommandBuffer commands, VkImage image, VkImageLayout before) {
    VkImageMemoryBarrier barrier{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                 .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                 .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                 .oldLayout = before, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                 .image = image, .subresourceRange = whole};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0,
                         nullptr, 1, &barrier);
}

// Here and below, Vulkan's objects are left to the end of the process.
VkBuffer alias_of(const Buffer &buffer, VkBufferUsageFlags usage) {
    VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = buffer.size, .usage = usage};
    VkBuffer alias;
    VK_CHECK(vkCreateBuffer, buffer.device.handle, &info, nullptr, &alias);
    VK_CHECK(vkBindBufferMemory, buffer.device.handle, alias, buffer.memory, 0);
    return alias;
}

VkImageView image_of(const Buffer &texels, VkFormat format, VkImageUsageFlags usage, VkCommandBuffer commands) {
    VkDevice device = texels.device.handle;
    VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D,
                           .format = format, .extent = extent, .mipLevels = 1, .arrayLayers = 1,
                           .samples = VK_SAMPLE_COUNT_1_BIT, .usage = usage | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
    VkImage image;
    VK_CHECK(vkCreateImage, device, &info, nullptr, &image);
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image, &needs);
    VkMemoryAllocateInfo room{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, 0};
    VkDeviceMemory memory;
    VK_CHECK(vkAllocateMemory, device, &room, nullptr, &memory);
    VK_CHECK(vkBindImageMemory, device, image, memory, 0);

    VkBufferImageCopy copy{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = extent};
    wait_for_transfers(commands, image, VK_IMAGE_LAYOUT_UNDEFINED);
    VkBuffer source = alias_of(texels, VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
    vkCmdCopyBufferToImage(commands, source, image, VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
    wait_for_transfers(commands, image, VK_IMAGE_LAYOUT_GENERAL);

    VkImageViewCreateInfo view_info{.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, .image = image,
                                    .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format, .subresourceRange = whole};
    VkImageView view;
    VK_CHECK(vkCreateImageView, device, &view_info, nullptr, &view);
    return view;
}

struct Binding {
    VkDescriptorType type;
    VkDescriptorBufferInfo buffer;
    VkDescriptorImageInfo image;
    VkBufferView texels;
};

Binding storage(const Buffer &buffer) { return {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, {buffer.handle, 0, VK_WHOLE_SIZE}}; }

Binding storage_image(const Buffer &texels, VkCommandBuffer commands) {
    VkImageView view = image_of(texels, VK_FORMAT_R32_UINT, VK_IMAGE_USAGE_STORAGE_BIT, commands);
    return {VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, {}, {VK_NULL_HANDLE, view, VK_IMAGE_LAYOUT_GENERAL}};
}

Binding sampled_image(const Buffer &texels, VkCommandBuffer commands) {
    VkSamplerCreateInfo info{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, .magFilter = VK_FILTER_LINEAR,
                             .minFilter = VK_FILTER_LINEAR};
    VkSampler sampler;
    VK_CHECK(vkCreateSampler, texels.device.handle, &info, nullptr, &sampler);
    VkImageView view = image_of(texels, VK_FORMAT_R8G8B8A8_UNORM, VK_IMAGE_USAGE_SAMPLED_BIT, commands);
    return {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, {}, {sampler, view, VK_IMAGE_LAYOUT_GENERAL}};
}

VkPipelineLayout bind(VkDevice device, const std::vector<Binding> &bindings, VkCommandBuffer commands) {
    std::vector<VkDescriptorSetLayoutBinding> slots;
    std::vector<VkDescriptorPoolSize> sizes;
    for (uint32_t i = 0; i < bindings.size(); i++) {
        slots.push_back({i, bindings[i].type, 1, VK_SHADER_STAGE_COMPUTE_BIT});
        sizes.push_back({bindings[i].type, 1});
    }
    uint32_t count = bindings.size();
    VkDescriptorSetLayoutCreateInfo set_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, count,
                                             slots.data()};
    VkDescriptorSetLayout set_layout;
    VK_CHECK(vkCreateDescriptorSetLayout, device, &set_info, nullptr, &set_layout);
    VkDescriptorPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, count,
                                         sizes.data()};
    VkDescriptorPool pool;
    VK_CHECK(vkCreateDescriptorPool, device, &pool_info, nullptr, &pool);
    VkDescriptorSetAllocateInfo one{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1, &set_layout};
    VkDescriptorSet set;
    VK_CHECK(vkAllocateDescriptorSets, device, &one, &set);
    for (uint32_t i = 0; i < count; i++) {
        VkWriteDescriptorSet write{VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set, i, 0, 1, bindings[i].type,
                                   &bindings[i].image, &bindings[i].buffer, &bindings[i].texels};
        vkUpdateDescriptorSets(device, 1, &write, 0, nullptr);
    }
    VkPipelineLayoutCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout};
    VkPipelineLayout layout;
    VK_CHECK(vkCreatePipelineLayout, device, &info, nullptr, &layout);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, nullptr);
    return layout;
}

std::vector<char> contents(const char *path) {
    std::ifstream file(path, std::ios::binary);
    if (!file) throw std::runtime_error(std::string("cannot read ") + path);
    return std::vector<char>(std::istreambuf_iterator<char>(file), {});
}

VkPipeline compile(VkDevice device, VkPipelineLayout layout, const char *path, uint32_t lanes, uint32_t workgroup) {
    std::vector<char> code = contents(path);
    VkShaderModuleCreateInfo module_info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, code.size(),
                                         reinterpret_cast<const uint32_t *>(code.data())};
    VkShaderModule module;
    VK_CHECK(vkCreateShaderModule, device, &module_info, nullptr, &module);
    VkSpecializationMapEntry entry{0, 0, sizeof workgroup};
    VkSpecializationInfo constants{1, &entry, sizeof workgroup, &workgroup};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, lanes};
    VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                     .stage = {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, &required, 0,
                                               VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &constants},
                                     .layout = layout};
    VkPipeline pipeline;
    VK_CHECK(vkCreateComputePipelines, device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline);
    return pipeline;
}

void dispatch(const Device &device, char **args) {
    uint32_t lanes = std::stoul(args[2]), workgroup = std::stoul(args[3]), groups = std::stoul(args[4]);
    Buffer input(device, contents(args[1]));
    Buffer output(device, std::vector<uint64_t>(workgroup * groups * std::stoul(args[5]), unwritten));
    Buffer scratch(device, std::vector<uint32_t>(workgroup * groups));
    Commands commands(device);
    std::vector bindings{storage(input), storage(output), storage(scratch), storage_image(input, commands.handle),
                         sampled_image(input, commands.handle)};
    VkPipelineLayout layout = bind(device.handle, bindings, commands.handle);
    vkCmdBindPipeline(commands.handle, VK_PIPELINE_BIND_POINT_COMPUTE,
                      compile(device.handle, layout, args[0], lanes, workgroup));
    vkCmdDispatch(commands.handle, groups, 1, 1);
    commands.end();
    commands.submit_and_wait();
    std::fwrite(output.data, 1, output.size, stdout);
}

void describe(const Device &device) {
    VkPhysicalDeviceVulkan12Properties v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
    VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &v12};
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11};
    vkGetPhysicalDeviceProperties2(device.physical, &all);
    std::printf(R"({"info": "%s", "sizes": [%u, %u, %u], "fragment": %d, "shapes": %zu)", v12.driverInfo,
                device.least_size, device.default_size, device.greatest_size,
                !!(v11.subgroupSupportedStages & VK_SHADER_STAGE_FRAGMENT_BIT), device.matrix_shapes().size());
    for (auto name : {"VK_EXT_subgroup_size_control", "VK_KHR_cooperative_matrix", "VK_NV_cooperative_matrix2"})
        std::printf(R"(, "%s": %d)", name, device.has_extension(name));
    std::puts("}");
}

int main(int count, char **args) try {
    Device device;
    count == 7 ? dispatch(device, args + 1) : describe(device);
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
