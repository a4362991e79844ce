// Require the cell's size of compute pipelines and shader objects, and start a tally for each one.
#include <utility>

#include "chain.h"
#include "layer.h"
#include "origin.h"
#include "spirv.h"

namespace {

using RequiredSize = VkPipelineShaderStageRequiredSubgroupSizeCreateInfo;
constexpr auto REQUIRED_SIZE = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO;

// Pipelines and shader objects have the same two flags, at different bits.
struct SizeFlags {
  VkFlags varying, full;
};
constexpr SizeFlags PIPELINE_FLAGS{VK_PIPELINE_SHADER_STAGE_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT,
                                   VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT};
constexpr SizeFlags OBJECT_FLAGS{VK_SHADER_CREATE_ALLOW_VARYING_SUBGROUP_SIZE_BIT_EXT,
                                 VK_SHADER_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT};

// What is known of a shader as it is made.
struct Made {
  Source source{};
  Shader shader{};
  // The subgroup size at which it runs, or 0 where that is unknown.
  uint32_t size = 0;
  // The size that it requires, if the device lacks it.
  uint32_t lacking = 0;
  // Whether it leaves the device a choice of sizes.
  bool is_free = false;
};

// From this version on, a shader that requires no size may run at any. Earlier ones must ask for that by a flag.
constexpr uint32_t SPIRV_1_6 = 0x10600;

bool allows_any_size(const Source &source, bool has_flag) {
  return has_flag || (source.code.size() > 1 && source.code[1] >= SPIRV_1_6);
}

// Whether Vulkan allows this shader to require the size. Cooperative matrices need full subgroups too.
bool may_require(const Offer &offer, uint32_t size, const Shader &shader, bool full) {
  uint64_t invocations = shader.invocations ? shader.invocations : offer.most_invocations;
  if (!size || invocations > uint64_t(size) * offer.most_subgroups) return false;
  return !(full || shader.matrix_ops) || (shader.width && shader.width % size == 0);
}

// Works out the size at which a shader will run. If the layer is to require that size, it links `required` into
// `stage`, which is our own copy.
template <class Stage>
Made choose_size(const Device &device, const Source &source, Stage &stage, SizeFlags flags, RequiredSize &required) {
  const Offer &offer = device.offer;
  Made made{source, read_shader(source, 0), offer.only_size()};
  if (auto *asked = find_in_chain<RequiredSize>(stage.pNext, REQUIRED_SIZE)) {
    made.size = asked->requiredSubgroupSize;
    if (!offer.gives(made.size)) made.lacking = std::exchange(made.size, 0);
  } else {
    made.is_free = device.free_size && allows_any_size(source, stage.flags & flags.varying);
    uint32_t size = made.is_free ? device.free_size : device.size_to_require;
    if (may_require(offer, size, made.shader, stage.flags & flags.full)) {
      made.size = size;
      required = {REQUIRED_SIZE, nullptr, size};
      prepend(stage, required);
      stage.flags &= ~flags.varying;
    }
  }
  // Only now is it known which way a test of the size goes.
  if (made.shader.sees_size && made.size) made.shader = read_shader(source, made.size);
  return made;
}

// This comes before the driver's call, which a size that the device lacks may crash.
Tally *start_tally(const Device &device, const Made &made) {
  const Shader &shader = made.shader;
  std::string fields = device.offer.identity;
  for (uint64_t number : std::initializer_list<uint64_t>{made.size, made.lacking, shader.invocations, made.is_free,
                                                        shader.subgroup_ops, shader.matrix_ops, shader.subgroup_index})
    fields += '\t' + std::to_string(number);
  fields += '\t' + describe_origin(made.source);
  Lock lock;
  return tally_for(fields);
}

std::span<const uint32_t> words(const void *code, size_t bytes) {
  return {static_cast<const uint32_t *>(code), bytes / sizeof(uint32_t)};
}

// A program may not destroy a module while it makes a pipeline from it, so the code outlives the lock.
Source source_of(Device &device, const VkPipelineShaderStageCreateInfo &stage) {
  Source source{{}, stage.pName, stage.pSpecializationInfo};
  auto *inlined = find_in_chain<VkShaderModuleCreateInfo>(stage.pNext, VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  if (!stage.module && inlined) source.code = words(inlined->pCode, inlined->codeSize);
  Lock lock;
  if (auto known = device.modules.find(stage.module); known != device.modules.end()) source.code = known->second;
  return source;
}

// A binary runs at the size that it was compiled for, whatever is asked now.
bool is_from_binaries(const VkComputePipelineCreateInfo &info) {
  auto *binaries = find_in_chain<VkPipelineBinaryInfoKHR>(info.pNext, VK_STRUCTURE_TYPE_PIPELINE_BINARY_INFO_KHR);
  return binaries && binaries->binaryCount;
}

// A call that fails may still make some of its objects, and leaves the others null.
template <class Handle>
void remember(std::unordered_map<Handle, Tally *> &table, const Handle *handles, const std::vector<Tally *> &tallies) {
  Lock lock;
  for (size_t index = 0; index < tallies.size(); index++)
    if (handles[index]) table[handles[index]] = tallies[index];
}

template <class Table> void forget(Table &table, typename Table::key_type handle) {
  Lock lock;
  table.erase(handle);
}

} // namespace

VkResult hook::CreateShaderModule(VkDevice handle, const VkShaderModuleCreateInfo *info,
                                  const VkAllocationCallbacks *allocator, VkShaderModule *module) {
  Device &device = device_of(handle);
  VkResult result = device.CreateShaderModule(handle, info, allocator, module);
  if (result != VK_SUCCESS) return result;
  auto given = words(info->pCode, info->codeSize);
  Code code(given.begin(), given.end());
  Lock lock;
  device.modules[*module] = std::move(code);
  return result;
}

VkResult hook::CreateComputePipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                      const VkComputePipelineCreateInfo *asked,
                                      const VkAllocationCallbacks *allocator, VkPipeline *pipelines) {
  Device &device = device_of(handle);
  std::vector infos(asked, asked + count);
  std::vector<RequiredSize> required(count);
  std::vector<Tally *> tallies(count);
  for (uint32_t index = 0; index < count; index++) {
    auto &stage = infos[index].stage;
    Made made = choose_size(device, source_of(device, stage), stage, PIPELINE_FLAGS, required[index]);
    if (is_from_binaries(infos[index])) made.size = device.offer.only_size();
    tallies[index] = start_tally(device, made);
  }
  VkResult result = device.CreateComputePipelines(handle, cache, count, infos.data(), allocator, pipelines);
  remember(device.pipelines, pipelines, tallies);
  return result;
}

VkResult hook::CreateShadersEXT(VkDevice handle, uint32_t count, const VkShaderCreateInfoEXT *asked,
                                const VkAllocationCallbacks *allocator, VkShaderEXT *shaders) {
  Device &device = device_of(handle);
  std::vector infos(asked, asked + count);
  std::vector<RequiredSize> required(count);
  std::vector<Tally *> tallies(count);
  for (uint32_t index = 0; index < count; index++) {
    auto &info = infos[index];
    if (info.stage != VK_SHADER_STAGE_COMPUTE_BIT) continue;
    Made made{.size = device.offer.only_size()};
    if (info.codeType == VK_SHADER_CODE_TYPE_SPIRV_EXT) {
      Source source{words(info.pCode, info.codeSize), info.pName, info.pSpecializationInfo};
      made = choose_size(device, source, info, OBJECT_FLAGS, required[index]);
    }
    tallies[index] = start_tally(device, made);
  }
  VkResult result = device.CreateShadersEXT(handle, count, infos.data(), allocator, shaders);
  remember(device.shaders, shaders, tallies);
  return result;
}

void hook::DestroyShaderModule(VkDevice handle, VkShaderModule module, const VkAllocationCallbacks *allocator) {
  Device &device = device_of(handle);
  forget(device.modules, module);
  device.DestroyShaderModule(handle, module, allocator);
}

void hook::DestroyPipeline(VkDevice handle, VkPipeline pipeline, const VkAllocationCallbacks *allocator) {
  Device &device = device_of(handle);
  forget(device.pipelines, pipeline);
  device.DestroyPipeline(handle, pipeline, allocator);
}

void hook::DestroyShaderEXT(VkDevice handle, VkShaderEXT shader, const VkAllocationCallbacks *allocator) {
  Device &device = device_of(handle);
  forget(device.shaders, shader);
  device.DestroyShaderEXT(handle, shader, allocator);
}
