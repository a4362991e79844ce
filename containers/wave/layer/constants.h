// The values that are settled before a shader runs: booleans, 32-bit integers, and vectors of them.
#pragma once

#include <vulkan/vulkan.h>

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "instruction.h"

class Constants {
public:
  using Value = std::optional<uint32_t>;

  // `size` is the subgroup size, or 0 where it is unknown.
  Constants(const VkSpecializationInfo *specialization, uint32_t size, std::span<const Instruction> module);

  // Takes each instruction of a module in order.
  void read(const Instruction &instruction);
  void define(Id id, uint32_t value) { scalars[id] = value; }

  Value scalar(Id id) const;
  Value component(Id vector, uint32_t index) const;
  // Whether `id` is a 64-bit integer, constant or not.
  bool is_wide(Id id) const { return wide.contains(id); }
  bool sees_size() const { return declares_size; }

private:
  Value evaluate(const Instruction &instruction) const;
  Value operate(const Instruction &operation) const;
  Value specialized(Id id, uint32_t fallback) const;

  const VkSpecializationInfo *specialization;
  uint32_t size;
  bool declares_size = false;
  std::unordered_set<Id> written_once;
  // `contents` is what a load from a variable gives.
  std::unordered_map<Id, uint32_t> specialization_ids, scalars, contents;
  std::unordered_map<Id, std::span<const Id>> vectors;
  // `wide` has both the types and their values.
  std::unordered_set<Id> scalar_types, wide;
};
