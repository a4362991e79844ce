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

  explicit Constants(const VkSpecializationInfo *specialization) : specialization(specialization) {}

  // Takes each instruction of a module in order.
  void read(const Instruction &instruction);
  void define(Id id, uint32_t value) { scalars[id] = value; }

  Value scalar(Id id) const;
  Value component(Id vector, uint32_t index) const;
  // Whether `id` is a 64-bit integer, constant or not.
  bool is_wide(Id id) const { return wide.contains(id); }

private:
  Value evaluate(const Instruction &instruction) const;
  Value operate(const Instruction &operation) const;
  Value specialized(Id id, uint32_t fallback) const;

  const VkSpecializationInfo *specialization;
  std::unordered_map<Id, uint32_t> specialization_ids, scalars;
  std::unordered_map<Id, std::span<const Id>> vectors;
  // `wide` has both the types and their values.
  std::unordered_set<Id> scalar_types, wide;
};
