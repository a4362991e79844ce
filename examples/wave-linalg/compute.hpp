// Just enough Vulkan 1.3 to run a compute shader on storage buffers and read them back.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

namespace compute {

inline void check(VkResult result, const char *call) {
    if (result != VK_SUCCESS) throw std::runtime_error(call + (" returned " + std::to_string(result)));
}
#define VK_CHECK(function, ...) compute::check(function(__VA_ARGS__), #function)

// Vulkan's idiom for lists: ask for the count, then for the items.
template <class T, class Query> std::vector<T> list_of(Query query, T blank = {}) {
    uint32_t count = 0;
    query(&count, nullptr);
    std::vector<T> items(count, blank);
    query(&count, items.data());
    return items;
}

struct NoCopy {
    NoCopy() = default;
    NoCopy(const NoCopy &) = delete;
};

// The first device, with one compute queue and every shader feature that it has.
struct Device : NoCopy {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice handle;
    VkQueue queue;
    uint32_t family = 0;
    std::string name;
    uint32_t default_size, least_size, greatest_size;
    bool has_matrices = false;

    Device() {
        VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
        VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
        VK_CHECK(vkCreateInstance, &info, nullptr, &instance);
        auto found = list_of<VkPhysicalDevice>([&](auto... out) { vkEnumeratePhysicalDevices(instance, out...); });
        if (found.empty()) throw std::runtime_error("there is no Vulkan device");
        physical = found[0];
        read_properties();
        open();
    }

    ~Device() {
        vkDestroyDevice(handle, nullptr);
        vkDestroyInstance(instance, nullptr);
    }

    bool has_extension(const std::string &wanted) const {
        auto query = [&](auto... out) { vkEnumerateDeviceExtensionProperties(physical, nullptr, out...); };
        for (const auto &extension : list_of<VkExtensionProperties>(query))
            if (wanted == extension.extensionName) return true;
        return false;
    }

    std::vector<VkCooperativeMatrixPropertiesKHR> matrix_shapes() const {
        if (!has_matrices) return {};
        auto query = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
            vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
        return list_of<VkCooperativeMatrixPropertiesKHR>(
            [&](auto... out) { query(physical, out...); }, {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR});
    }

private:
    void read_properties() {
        VkPhysicalDeviceVulkan13Properties v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
        VkPhysicalDeviceVulkan11Properties v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES, &v13};
        VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &v11};
        vkGetPhysicalDeviceProperties2(physical, &all);
        name = all.properties.deviceName;
        if (all.properties.apiVersion < VK_API_VERSION_1_3) throw std::runtime_error(name + " lacks Vulkan 1.3");
        default_size = v11.subgroupSize;
        least_size = v13.minSubgroupSize;
        greatest_size = v13.maxSubgroupSize;

        auto families = list_of<VkQueueFamilyProperties>(
            [&](auto... out) { vkGetPhysicalDeviceQueueFamilyProperties(physical, out...); });
        while (!(families.at(family).queueFlags & VK_QUEUE_COMPUTE_BIT)) family++;
    }

    void open() {
        const char *extension = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
        VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix{
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
        VkPhysicalDeviceVulkan13Features v13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
        VkPhysicalDeviceVulkan12Features v12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &v13};
        VkPhysicalDeviceVulkan11Features v11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &v12};
        VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &v11};
        if (has_extension(extension)) v13.pNext = &matrix;
        vkGetPhysicalDeviceFeatures2(physical, &features);
        // A driver may list the extension with its feature off.
        has_matrices = matrix.cooperativeMatrix;
        if (!has_matrices) v13.pNext = nullptr;

        float priority = 1;
        VkDeviceQueueCreateInfo queues{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &priority};
        VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pNext = &features,
                                .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues,
                                .enabledExtensionCount = has_matrices, .ppEnabledExtensionNames = &extension};
        VK_CHECK(vkCreateDevice, physical, &info, nullptr, &handle);
        vkGetDeviceQueue(handle, family, 0, &queue);
    }
};

// A storage buffer that stays mapped.
struct Buffer : NoCopy {
    const Device &device;
    size_t size;
    VkBuffer handle;
    VkDeviceMemory memory;
    void *data;

    template <class T>
    Buffer(const Device &device, const std::vector<T> &contents) : device(device), size(contents.size() * sizeof(T)) {
        VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size,
                                .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT};
        VK_CHECK(vkCreateBuffer, device.handle, &info, nullptr, &handle);
        allocate();
        std::memcpy(data, contents.data(), size);
    }

    ~Buffer() {
        vkDestroyBuffer(device.handle, handle, nullptr);
        vkFreeMemory(device.handle, memory, nullptr);
    }

    template <class T> std::vector<T> read() const {
        return {static_cast<const T *>(data), static_cast<const T *>(data) + size / sizeof(T)};
    }

private:
    void allocate() {
        VkMemoryRequirements needs;
        vkGetBufferMemoryRequirements(device.handle, handle, &needs);
        VkPhysicalDeviceMemoryProperties kinds;
        vkGetPhysicalDeviceMemoryProperties(device.physical, &kinds);
        // Vulkan guarantees that every buffer can use a memory type with both of these flags.
        const uint32_t mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
        uint32_t type = 0;
        while (!(needs.memoryTypeBits >> type & 1) || (kinds.memoryTypes[type].propertyFlags & mappable) != mappable)
            type++;
        VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
        VK_CHECK(vkAllocateMemory, device.handle, &info, nullptr, &memory);
        VK_CHECK(vkBindBufferMemory, device.handle, handle, memory, 0);
        VK_CHECK(vkMapMemory, device.handle, memory, 0, size, 0, &data);
    }
};

struct Shader {
    std::string path;                   // of the SPIR-V, whose entry point is `main`
    std::vector<uint32_t> constants{};  // for constant_id 0, 1, ...
    uint32_t subgroup_size = 0;         // 0 leaves it to the device
    bool full_subgroups = false;
};

// A shader with its buffers, at bindings 0, 1, ... of set 0.
struct Pipeline : NoCopy {
    const Device &device;
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline handle;

    Pipeline(const Device &device, const Shader &shader, const std::vector<const Buffer *> &buffers) : device(device) {
        describe(buffers.size());
        for (uint32_t binding = 0; binding < buffers.size(); binding++) attach(binding, *buffers[binding]);
        compile(shader);
    }

    ~Pipeline() {
        vkDestroyPipeline(device.handle, handle, nullptr);
        vkDestroyPipelineLayout(device.handle, layout, nullptr);
        vkDestroyDescriptorPool(device.handle, pool, nullptr);
        vkDestroyDescriptorSetLayout(device.handle, set_layout, nullptr);
    }

    void bind(VkCommandBuffer commands) const {
        vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, handle);
        vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0, nullptr);
    }

private:
    void describe(uint32_t count) {
        std::vector<VkDescriptorSetLayoutBinding> bindings;
        for (uint32_t i = 0; i < count; i++)
            bindings.push_back({i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT});
        VkDescriptorSetLayoutCreateInfo set_info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                 .bindingCount = count, .pBindings = bindings.data()};
        VK_CHECK(vkCreateDescriptorSetLayout, device.handle, &set_info, nullptr, &set_layout);
        VkPipelineLayoutCreateInfo layout_info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                               .setLayoutCount = 1, .pSetLayouts = &set_layout};
        VK_CHECK(vkCreatePipelineLayout, device.handle, &layout_info, nullptr, &layout);
        VkDescriptorPoolSize room{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count};
        VkDescriptorPoolCreateInfo pool_info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                             .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &room};
        VK_CHECK(vkCreateDescriptorPool, device.handle, &pool_info, nullptr, &pool);
        VkDescriptorSetAllocateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1, &set_layout};
        VK_CHECK(vkAllocateDescriptorSets, device.handle, &info, &set);
    }

    void attach(uint32_t binding, const Buffer &buffer) {
        VkDescriptorBufferInfo whole{buffer.handle, 0, VK_WHOLE_SIZE};
        VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .dstSet = set,
                                   .dstBinding = binding, .descriptorCount = 1,
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, .pBufferInfo = &whole};
        vkUpdateDescriptorSets(device.handle, 1, &write, 0, nullptr);
    }

    VkShaderModule load(const std::string &path) const {
        std::ifstream file(path, std::ios::binary);
        if (!file) throw std::runtime_error("cannot read " + path);
        std::vector<char> code(std::istreambuf_iterator<char>(file), {});
        VkShaderModuleCreateInfo info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code.size(),
                                      .pCode = reinterpret_cast<const uint32_t *>(code.data())};
        VkShaderModule module;
        VK_CHECK(vkCreateShaderModule, device.handle, &info, nullptr, &module);
        return module;
    }

    void compile(const Shader &shader) {
        std::vector<VkSpecializationMapEntry> entries;
        for (uint32_t id = 0; id < shader.constants.size(); id++) entries.push_back({id, 4 * id, 4});
        VkSpecializationInfo constants{uint32_t(entries.size()), entries.data(), 4 * entries.size(),
                                       shader.constants.data()};
        VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required{
            VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr, shader.subgroup_size};
        VkPipelineShaderStageCreateInfo stage{.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                              .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = load(shader.path),
                                              .pName = "main", .pSpecializationInfo = &constants};
        if (shader.subgroup_size) stage.pNext = &required;
        if (shader.full_subgroups) stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
        VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage,
                                         .layout = layout};
        VkResult result = vkCreateComputePipelines(device.handle, VK_NULL_HANDLE, 1, &info, nullptr, &handle);
        vkDestroyShaderModule(device.handle, stage.module, nullptr);
        check(result, "vkCreateComputePipelines");
    }
};

// A command buffer that is recording from the start.
struct Commands : NoCopy {
    const Device &device;
    VkCommandPool pool;
    VkCommandBuffer handle;

    explicit Commands(const Device &device, VkCommandBufferLevel level = VK_COMMAND_BUFFER_LEVEL_PRIMARY)
        : device(device) {
        VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr,
                                          VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, device.family};
        VK_CHECK(vkCreateCommandPool, device.handle, &pool_info, nullptr, &pool);
        VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool, level, 1};
        VK_CHECK(vkAllocateCommandBuffers, device.handle, &info, &handle);
        begin();
    }

    ~Commands() { vkDestroyCommandPool(device.handle, pool, nullptr); }

    void begin() {
        VkCommandBufferInheritanceInfo nothing{VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
        VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr, 0, &nothing};
        VK_CHECK(vkBeginCommandBuffer, handle, &info);
    }

    void dispatch(const Pipeline &pipeline, uint32_t groups = 1) {
        pipeline.bind(handle);
        vkCmdDispatch(handle, groups, 1, 1);
    }

    // Ends the recording, with what the shaders wrote made visible to the host.
    void end() {
        VkMemoryBarrier written{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                VK_ACCESS_HOST_READ_BIT};
        vkCmdPipelineBarrier(handle, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &written,
                             0, nullptr, 0, nullptr);
        VK_CHECK(vkEndCommandBuffer, handle);
    }

    void submit_and_wait() const {
        VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &handle};
        VK_CHECK(vkQueueSubmit, device.queue, 1, &info, VK_NULL_HANDLE);
        VK_CHECK(vkQueueWaitIdle, device.queue);
    }
};

inline void run(const Device &device, const Shader &shader, const std::vector<const Buffer *> &buffers,
                uint32_t groups = 1) {
    Pipeline pipeline(device, shader, buffers);
    Commands commands(device);
    commands.dispatch(pipeline, groups);
    commands.end();
    commands.submit_and_wait();
}

}  // namespace compute
