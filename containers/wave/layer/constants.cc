#include "constants.h"

using namespace spv;

namespace {

Constants::Value combine(Op op, uint32_t left, uint32_t right) {
  int64_t signed_left = int32_t(left), signed_right = int32_t(right);
  switch (op) {
  case OpIAdd: return left + right;
  case OpISub: return left - right;
  case OpIMul: return left * right;
  case OpUDiv: return right ? Constants::Value(left / right) : std::nullopt;
  case OpSDiv: return right ? Constants::Value(signed_left / signed_right) : std::nullopt;
  case OpUMod: return right ? Constants::Value(left % right) : std::nullopt;
  case OpShiftLeftLogical: return right < 32 ? Constants::Value(left << right) : std::nullopt;
  case OpShiftRightLogical: return right < 32 ? Constants::Value(left >> right) : std::nullopt;
  case OpShiftRightArithmetic: return right < 32 ? Constants::Value(signed_left >> right) : std::nullopt;
  case OpBitwiseAnd: case OpLogicalAnd: return left & right;
  case OpBitwiseOr: case OpLogicalOr: return left | right;
  case OpBitwiseXor: return left ^ right;
  case OpIEqual: case OpLogicalEqual: return left == right;
  case OpINotEqual: case OpLogicalNotEqual: return left != right;
  case OpULessThan: return left < right;
  case OpULessThanEqual: return left <= right;
  case OpUGreaterThan: return left > right;
  case OpUGreaterThanEqual: return left >= right;
  case OpSLessThan: return signed_left < signed_right;
  case OpSLessThanEqual: return signed_left <= signed_right;
  case OpSGreaterThan: return signed_left > signed_right;
  case OpSGreaterThanEqual: return signed_left >= signed_right;
  default: return {};
  }
}

// Unoptimised code keeps even `uint lanes = gl_SubgroupSize` in a variable. Any use but a load may be a write.
std::unordered_set<Id> variables_written_once(std::span<const Instruction> module) {
  std::unordered_map<Id, size_t> writes;
  for (const Instruction &instruction : module) {
    if (instruction.op == OpVariable && instruction[2] == StorageClassFunction) {
      writes[instruction[1]] = instruction[3] != 0; // An initializer.
    } else if (instruction.op != OpLoad && instruction.op != OpLine) {
      for (Id operand : instruction.operands)
        if (auto known = writes.find(operand); known != writes.end()) known->second++;
    }
  }
  std::unordered_set<Id> found;
  for (auto [variable, count] : writes)
    if (count == 1) found.insert(variable);
  return found;
}

} // namespace

Constants::Constants(const VkSpecializationInfo *specialization, uint32_t size, std::span<const Instruction> module)
    : specialization(specialization), size(size), written_once(variables_written_once(module)) {}

Constants::Value Constants::scalar(Id id) const {
  auto known = scalars.find(id);
  return known == scalars.end() ? Value{} : known->second;
}

Constants::Value Constants::component(Id vector, uint32_t index) const {
  auto known = vectors.find(vector);
  return known != vectors.end() && index < known->second.size() ? scalar(known->second[index]) : Value{};
}

Constants::Value Constants::specialized(Id id, uint32_t fallback) const {
  auto number = specialization_ids.find(id);
  if (!specialization || number == specialization_ids.end()) return fallback;
  for (auto &entry : std::span(specialization->pMapEntries, specialization->mapEntryCount)) {
    if (entry.constantID != number->second) continue;
    uint32_t value = 0;
    if (entry.size > sizeof value || entry.offset + entry.size > specialization->dataSize) return {};
    memcpy(&value, static_cast<const char *>(specialization->pData) + entry.offset, entry.size);
    return value;
  }
  return fallback;
}

// `operation` has neither a type nor a result among its operands.
Constants::Value Constants::operate(const Instruction &operation) const {
  if (operation.op == OpCompositeExtract) return component(operation[0], operation[1]);
  Value left = scalar(operation[0]), right = scalar(operation[1]);
  if (operation.op == OpLogicalAnd && (left == 0u || right == 0u)) return 0;
  if (operation.op == OpLogicalOr && (left == 1u || right == 1u)) return 1;
  if (!left) return {};
  if (operation.op == OpLogicalNot) return !*left;
  if (operation.op == OpBitcast || operation.op == OpCopyObject) return left;
  if (operation.op == OpSelect) return scalar(operation[*left ? 1 : 2]);
  return right ? combine(operation.op, *left, *right) : Value{};
}

Constants::Value Constants::evaluate(const Instruction &instruction) const {
  switch (instruction.op) {
  case OpConstant: return instruction[2];
  case OpConstantTrue: return 1;
  case OpConstantFalse: case OpConstantNull: return 0;
  case OpSpecConstant: return specialized(instruction[1], instruction[2]);
  case OpSpecConstantTrue: case OpSpecConstantFalse: {
    Value value = specialized(instruction[1], instruction.op == OpSpecConstantTrue);
    return value ? Value(*value != 0) : value;
  }
  case OpLoad: {
    auto known = contents.find(instruction[2]);
    return known == contents.end() ? Value{} : known->second;
  }
  case OpSpecConstantOp: return operate({Op(instruction[2]), instruction.from(3)});
  default: return operate({instruction.op, instruction.from(2)});
  }
}

void Constants::read(const Instruction &instruction) {
  switch (instruction.op) {
  case OpDecorate:
    if (instruction[1] == DecorationSpecId) specialization_ids[instruction[0]] = instruction[2];
    if (instruction[1] == DecorationBuiltIn && instruction[2] == BuiltInSubgroupSize) {
      declares_size = true;
      if (size) contents[instruction[0]] = size;
    }
    return;
  case OpStore:
    if (Value value = scalar(instruction[1]); value && written_once.contains(instruction[0]))
      contents[instruction[0]] = *value;
    return;
  case OpTypeBool: scalar_types.insert(instruction[0]); return;
  case OpTypeInt:
    if (instruction[1] == 32) scalar_types.insert(instruction[0]);
    if (instruction[1] == 64) wide.insert(instruction[0]);
    return;
  case OpConstantComposite: case OpSpecConstantComposite: vectors[instruction[1]] = instruction.from(2); return;
  default: break;
  }
  bool has_result, has_type;
  HasResultAndType(instruction.op, &has_result, &has_type);
  if (!has_type) return;
  if (wide.contains(instruction[0])) wide.insert(instruction[1]);
  if (!scalar_types.contains(instruction[0])) return;
  if (Value value = evaluate(instruction)) scalars[instruction[1]] = *value;
}
