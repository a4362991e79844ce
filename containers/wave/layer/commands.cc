// Follow dispatches from the command buffer that records them to the submit that counts them.
#include "layer.h"

namespace {

// Applies `change` to a buffer's recording under the lock, and returns its device.
template <class Change> Device &record(VkCommandBuffer buffer, Change change) {
  Device &device = device_of(buffer);
  Lock lock;
  change(device, device.recordings[buffer]);
  return device;
}

Device &record_reset(VkCommandBuffer buffer) {
  return record(buffer, [](Device &, Recording &recording) { recording = {recording.pool}; });
}

Device &record_dispatch(VkCommandBuffer buffer, bool has_groups) {
  return record(buffer, [&](Device &, Recording &recording) {
    if (has_groups && recording.bound) recording.dispatches[recording.bound]++;
  });
}

template <class Handle> Tally *tally_of(const std::unordered_map<Handle, Tally *> &tallies, Handle handle) {
  auto known = tallies.find(handle);
  return known == tallies.end() ? nullptr : known->second;
}

// Buffers are read before the driver gets them: once they have run, another thread may record them anew.
class Submission {
public:
  explicit Submission(VkQueue queue) : device(device_of(queue)) {}

  void add(VkCommandBuffer buffer) {
    Lock lock;
    for (auto [tally, count] : device.recordings[buffer].dispatches) dispatches[tally] += count;
  }

  VkResult count_if_accepted(VkResult result) {
    if (result != VK_SUCCESS) return result;
    Lock lock;
    for (auto [tally, count] : dispatches) add_dispatches(tally, count);
    return result;
  }

  Device &device;

private:
  Dispatches dispatches;
};

} // namespace

VkResult hook::AllocateCommandBuffers(VkDevice handle, const VkCommandBufferAllocateInfo *info,
                                      VkCommandBuffer *buffers) {
  Device &device = device_of(handle);
  VkResult result = device.AllocateCommandBuffers(handle, info, buffers);
  if (result != VK_SUCCESS) return result;
  Lock lock;
  for (auto buffer : std::span(buffers, info->commandBufferCount)) device.recordings[buffer] = {info->commandPool};
  return result;
}

// Objects are forgotten before the driver frees them: after that, another thread may get the same handle.
void hook::FreeCommandBuffers(VkDevice handle, VkCommandPool pool, uint32_t count,
                              const VkCommandBuffer *buffers) {
  Device &device = device_of(handle);
  {
    Lock lock;
    for (auto buffer : std::span(buffers, count)) device.recordings.erase(buffer);
  }
  device.FreeCommandBuffers(handle, pool, count, buffers);
}

void hook::DestroyCommandPool(VkDevice handle, VkCommandPool pool, const VkAllocationCallbacks *allocator) {
  Device &device = device_of(handle);
  {
    Lock lock;
    std::erase_if(device.recordings, [&](auto &entry) { return entry.second.pool == pool; });
  }
  device.DestroyCommandPool(handle, pool, allocator);
}

VkResult hook::ResetCommandPool(VkDevice handle, VkCommandPool pool, VkCommandPoolResetFlags flags) {
  Device &device = device_of(handle);
  {
    Lock lock;
    for (auto &[buffer, recording] : device.recordings)
      if (recording.pool == pool) recording = {pool};
  }
  return device.ResetCommandPool(handle, pool, flags);
}

VkResult hook::BeginCommandBuffer(VkCommandBuffer buffer, const VkCommandBufferBeginInfo *info) {
  return record_reset(buffer).BeginCommandBuffer(buffer, info);
}

VkResult hook::ResetCommandBuffer(VkCommandBuffer buffer, VkCommandBufferResetFlags flags) {
  return record_reset(buffer).ResetCommandBuffer(buffer, flags);
}

void hook::CmdBindPipeline(VkCommandBuffer buffer, VkPipelineBindPoint point, VkPipeline pipeline) {
  auto bind = [&](Device &device, Recording &recording) {
    if (point == VK_PIPELINE_BIND_POINT_COMPUTE) recording.bound = tally_of(device.pipelines, pipeline);
  };
  record(buffer, bind).CmdBindPipeline(buffer, point, pipeline);
}

void hook::CmdBindShadersEXT(VkCommandBuffer buffer, uint32_t count, const VkShaderStageFlagBits *stages,
                             const VkShaderEXT *shaders) {
  auto bind = [&](Device &device, Recording &recording) {
    for (uint32_t index = 0; index < count; index++)
      if (stages[index] == VK_SHADER_STAGE_COMPUTE_BIT)
        recording.bound = shaders ? tally_of(device.shaders, shaders[index]) : nullptr;
  };
  record(buffer, bind).CmdBindShadersEXT(buffer, count, stages, shaders);
}

void hook::CmdDispatch(VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z) {
  record_dispatch(buffer, x && y && z).CmdDispatch(buffer, x, y, z);
}

void hook::CmdDispatchBase(VkCommandBuffer buffer, uint32_t base_x, uint32_t base_y, uint32_t base_z,
                           uint32_t x, uint32_t y, uint32_t z) {
  record_dispatch(buffer, x && y && z).CmdDispatchBase(buffer, base_x, base_y, base_z, x, y, z);
}

// Only the device sees how many groups this has.
void hook::CmdDispatchIndirect(VkCommandBuffer buffer, VkBuffer groups, VkDeviceSize offset) {
  record_dispatch(buffer, true).CmdDispatchIndirect(buffer, groups, offset);
}

// A secondary buffer cannot change without invalidating this one, so its counts are copied now.
void hook::CmdExecuteCommands(VkCommandBuffer buffer, uint32_t count, const VkCommandBuffer *secondaries) {
  auto include = [&](Device &device, Recording &recording) {
    for (auto secondary : std::span(secondaries, count))
      for (auto [tally, dispatches] : device.recordings[secondary].dispatches)
        recording.dispatches[tally] += dispatches;
    recording.bound = nullptr;
  };
  record(buffer, include).CmdExecuteCommands(buffer, count, secondaries);
}

VkResult hook::QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence) {
  Submission submission(queue);
  for (auto &batch : std::span(batches, count))
    for (auto buffer : std::span(batch.pCommandBuffers, batch.commandBufferCount)) submission.add(buffer);
  return submission.count_if_accepted(submission.device.QueueSubmit(queue, count, batches, fence));
}

VkResult hook::QueueSubmit2(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches, VkFence fence) {
  Submission submission(queue);
  for (auto &batch : std::span(batches, count))
    for (auto &info : std::span(batch.pCommandBufferInfos, batch.commandBufferInfoCount))
      submission.add(info.commandBuffer);
  return submission.count_if_accepted(submission.device.QueueSubmit2(queue, count, batches, fence));
}
