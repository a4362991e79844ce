#include "origin.h"

#include <spirv/unified1/NonSemanticShaderDebugInfo100.h>

#include <unordered_map>

#include "instruction.h"

using namespace spv;

namespace {

class Origin {
public:
  explicit Origin(const Source &source) : code(source.code), entry_name(source.entry ? source.entry : "") {}

  void read(const Instruction &instruction) {
    switch (instruction.op) {
    case OpString: strings[instruction[0]] = instruction.text(1); break;
    case OpSource: name_file(instruction[2]); break;
    case OpLine: name_file(instruction[0]); break;
    case OpEntryPoint:
      if (instruction[0] == ExecutionModelGLCompute && instruction.text(2) == entry_name) entry = instruction[1];
      break;
    case OpName: // Some compilers call every entry point `main`, and keep its own name here.
      if (instruction[0] == entry && entry_name == "main") entry_name = instruction.text(1);
      break;
    case OpExtInstImport:
      if (instruction.text(1) == "NonSemantic.Shader.DebugInfo.100") debug_set = instruction[0];
      break;
    case OpExtInst:
      if (instruction[2] == debug_set && instruction[3] == NonSemanticShaderDebugInfo100DebugSource)
        name_file(instruction[4]);
      break;
    default: break;
    }
  }

  std::string fields() const {
    std::string hash = code.empty() ? "" : hash_of(code);
    return hash + '\t' + as_field(entry_name) + '\t' + as_field(file);
  }

private:
  // The first file is the shader's own, and later ones are those that it includes.
  void name_file(Id text) {
    if (auto known = strings.find(text); file.empty() && known != strings.end()) file = known->second;
  }

  std::span<const uint32_t> code;
  std::string_view entry_name, file;
  std::unordered_map<Id, std::string_view> strings;
  Id entry = 0, debug_set = 0;
};

} // namespace

std::string as_field(std::string_view text) {
  std::string field(text);
  for (char &letter : field)
    if (static_cast<unsigned char>(letter) < ' ') letter = '?';
  return field;
}

std::string describe_origin(const Source &source) {
  Origin origin(source);
  for (const Instruction &instruction : instructions_of(source.code)) origin.read(instruction);
  return origin.fields();
}
