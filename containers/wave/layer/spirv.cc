// Walk an entry point's calls and branches. A branch that constants rule out is not followed, since shaders
// often keep their subgroup path behind a specialization constant or a test of the subgroup size.
#include "spirv.h"

#include <algorithm>
#include <vector>

#include "constants.h"

using namespace spv;

namespace {

bool is_subgroup_op(Op op) {
  auto within = [op](Op first, Op last) { return first <= op && op <= last; };
  return within(OpGroupNonUniformElect, OpGroupNonUniformQuadSwap) || within(OpGroupAll, OpGroupSMax) ||
         within(OpSubgroupBallotKHR, OpSubgroupFirstInvocationKHR) ||
         within(OpSubgroupAllKHR, OpSubgroupReadInvocationKHR) ||
         within(OpGroupIAddNonUniformAMD, OpGroupSMaxNonUniformAMD) ||
         within(OpGroupNonUniformQuadAllKHR, OpGroupNonUniformQuadAnyKHR) ||
         within(OpSubgroupShuffleINTEL, OpSubgroupImageBlockWriteINTEL) || op == OpGroupNonUniformPartitionNV;
}

// Asking a matrix's length is left out: it is a constant, and moves no data.
bool is_matrix_op(Op op) {
  switch (op) {
  case OpCooperativeMatrixLoadKHR: case OpCooperativeMatrixStoreKHR: case OpCooperativeMatrixMulAddKHR:
  case OpCooperativeMatrixLoadNV: case OpCooperativeMatrixStoreNV: case OpCooperativeMatrixMulAddNV:
  case OpCooperativeMatrixLoadTensorNV: case OpCooperativeMatrixStoreTensorNV: case OpCooperativeMatrixReduceNV:
  case OpCooperativeMatrixConvertNV: case OpCooperativeMatrixTransposeNV: case OpCooperativeMatrixPerElementOpNV:
    return true;
  default: return false;
  }
}

bool is_place_in_subgroups(uint32_t built_in) {
  return built_in == BuiltInSubgroupId || built_in == BuiltInSubgroupLocalInvocationId ||
         (BuiltInSubgroupEqMask <= built_in && built_in <= BuiltInSubgroupLtMask);
}

// A block, or a function, which leads to its first block.
struct Node {
  bool subgroup_ops = false, matrix_ops = false, subgroup_index = false, visited = false;
  // Whether a path leads here from its function's start, going by the blocks read so far.
  bool entered = false;
  std::vector<Id> leads_to;
};

class Reader {
public:
  Reader(const Source &source, uint32_t size, std::span<const Instruction> module)
      : entry_name(source.entry), constants(source.specialization, size, module) {}

  void read(const Instruction &instruction) {
    constants.read(instruction);
    if (instruction.op == OpFunction) {
      current = instruction[1];
      nodes[current].entered = awaits_first_block = true;
    } else if (instruction.op == OpLabel) {
      if (awaits_first_block) lead_to(instruction[0]);
      current = instruction[0];
      blocks_read.insert(current);
      awaits_first_block = false;
    } else if (current) {
      read_code(instruction, nodes[current]);
      follow_places(instruction, nodes[current]);
    } else {
      read_declaration(instruction);
    }
  }

  Shader finish() {
    Shader shader;
    if (!entry) return shader;
    shader.sees_size = constants.sees_size();
    shader.width = extent(0);
    shader.invocations = uint64_t(extent(0)) * extent(1) * extent(2);
    for (std::vector<Id> pending{entry}; !pending.empty();) {
      Node &node = nodes[pending.back()];
      pending.pop_back();
      if (node.visited) continue;
      node.visited = true;
      shader.subgroup_ops |= node.subgroup_ops;
      shader.matrix_ops |= node.matrix_ops;
      shader.subgroup_index |= node.subgroup_index;
      pending.insert(pending.end(), node.leads_to.begin(), node.leads_to.end());
    }
    return shader;
  }

private:
  void read_declaration(const Instruction &instruction) {
    Op op = instruction.op;
    if (op == OpEntryPoint && instruction[0] == ExecutionModelGLCompute && instruction.text(2) == entry_name)
      entry = instruction[1];
    if ((op == OpExecutionMode || op == OpExecutionModeId) && instruction[0] == entry &&
        (instruction[1] == ExecutionModeLocalSize || instruction[1] == ExecutionModeLocalSizeId))
      local_size = instruction;
    if (op == OpDecorate && instruction[1] == DecorationBuiltIn && instruction[2] == BuiltInWorkgroupSize)
      workgroup_size = instruction[0];
    if (op == OpDecorate && instruction[1] == DecorationBuiltIn && is_place_in_subgroups(instruction[2]))
      places.insert(instruction[0]);
    if (op == OpExtInstImport && instruction.text(1) == "SPV_AMD_shader_ballot") amd_ballot = instruction[0];
    if (op == OpExtInstImport && instruction.text(1).starts_with("NonSemantic.")) remarks.insert(instruction[0]);
  }

  // Compilers load and copy every built-in that an entry point declares, so only a use of the value counts.
  void follow_places(const Instruction &instruction, Node &block) {
    auto is_place = [&](Id id) { return places.contains(id); };
    auto passes_on = [&](Id from, Id to) {
      if (is_place(from)) places.insert(to);
    };
    switch (instruction.op) {
    case OpLine: case OpSwitch: case OpLoopMerge: case OpSelectionMerge: case OpVariable: break;
    case OpLoad: case OpCopyObject: case OpBitcast: case OpCompositeExtract:
      passes_on(instruction[2], instruction[1]);
      break;
    case OpStore:
      if (locals.contains(instruction[0])) passes_on(instruction[1], instruction[0]);
      else block.subgroup_index |= is_place(instruction[1]);
      break;
    case OpExtInst:
      block.subgroup_index |= !remarks.contains(instruction[2]) && std::ranges::any_of(instruction.from(4), is_place);
      break;
    default: block.subgroup_index |= std::ranges::any_of(instruction.operands, is_place);
    }
    if (instruction.op == OpSwitch) block.subgroup_index |= is_place(instruction[0]);
    if (instruction.op == OpVariable) locals.insert(instruction[1]);
  }

  void lead_to(Id target) {
    nodes[current].leads_to.push_back(target);
    nodes[target].entered |= nodes[current].entered;
  }

  // Compilers write `a && b` as a branch and a phi. It is a constant if all the open ways in agree.
  void read_phi(const Instruction &instruction) {
    Constants::Value agreed;
    for (size_t at = 2; at < instruction.operands.size(); at += 2) {
      Id parent = instruction[at + 1];
      if (parent == current || !blocks_read.contains(parent)) return;
      if (!nodes[parent].entered || !std::ranges::count(nodes[parent].leads_to, current)) continue;
      Constants::Value value = constants.scalar(instruction[at]);
      if (!value || (agreed && agreed != value)) return;
      agreed = value;
    }
    if (agreed) constants.define(instruction[1], *agreed);
  }

  void read_code(const Instruction &instruction, Node &block) {
    switch (instruction.op) {
    case OpFunctionCall: lead_to(instruction[2]); break;
    case OpBranch: lead_to(instruction[0]); break;
    case OpBranchConditional: {
      auto condition = constants.scalar(instruction[0]);
      if (condition != 0u) lead_to(instruction[1]);
      if (condition != 1u) lead_to(instruction[2]);
      break;
    }
    case OpSwitch: read_switch(instruction); break;
    case OpPhi: read_phi(instruction); break;
    case OpControlBarrier: block.subgroup_ops |= constants.scalar(instruction[0]) == uint32_t(ScopeSubgroup); break;
    case OpExtInst: block.subgroup_ops |= amd_ballot && instruction[2] == amd_ballot; break;
    default:
      block.subgroup_ops |= is_subgroup_op(instruction.op);
      block.matrix_ops |= is_matrix_op(instruction.op);
    }
  }

  void read_switch(const Instruction &instruction) {
    auto selector = constants.scalar(instruction[0]);
    size_t literal_words = constants.is_wide(instruction[0]) ? 2 : 1;
    for (size_t at = 2; at < instruction.operands.size(); at += literal_words + 1) {
      if (!selector || selector == instruction[at]) lead_to(instruction[at + literal_words]);
      if (selector == instruction[at]) return;
    }
    lead_to(instruction[1]);
  }

  // The built-in constant wins over the execution mode.
  uint32_t extent(uint32_t axis) const {
    if (workgroup_size) return constants.component(workgroup_size, axis).value_or(0);
    uint32_t operand = local_size[2 + axis];
    return local_size[1] == ExecutionModeLocalSizeId ? constants.scalar(operand).value_or(0) : operand;
  }

  std::string_view entry_name;
  Constants constants;
  Id current = 0, entry = 0, workgroup_size = 0, amd_ballot = 0;
  Instruction local_size{};
  std::unordered_map<Id, Node> nodes;
  std::unordered_set<Id> blocks_read;
  // The variables and values that hold an invocation's subgroup, lane or lane mask.
  std::unordered_set<Id> places;
  // Functions' own variables, and the instruction sets that only describe the code.
  std::unordered_set<Id> locals, remarks;
  bool awaits_first_block = false;
};

} // namespace

Shader read_shader(const Source &source, uint32_t size) {
  if (!source.entry) return {};
  std::vector<Instruction> module = instructions_of(source.code);
  Reader reader(source, size, module);
  for (const Instruction &instruction : module) reader.read(instruction);
  return reader.finish();
}
