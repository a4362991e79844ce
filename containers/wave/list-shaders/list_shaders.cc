// list-shaders [--all]: print the origin and the path of each compute shader below the current folder, and a NUL.
// It reads the files named *.spv, or with --all every file that starts as SPIR-V does.
#include <ftw.h>

#include <cstdio>

#include "instruction.h"
#include "layer/origin.h"

namespace {

bool reads_all;

// Returns nothing where the file cannot be read or does not start as SPIR-V does.
std::vector<uint32_t> read_code(const char *path, size_t bytes) {
  std::vector<uint32_t> code;
  FILE *file = fopen(path, "rb");
  if (!file) return code;
  uint32_t first;
  if (fread(&first, sizeof first, 1, file) == 1 && first == spv::MagicNumber) {
    code.resize(bytes / sizeof first);
    rewind(file);
    code.resize(fread(code.data(), sizeof first, code.size(), file));
  }
  fclose(file);
  return code;
}

// Shaders of other stages can never be dispatched. A damaged file is listed, so that it shows as never run.
void list_entry_points(std::span<const uint32_t> code, const char *path) {
  auto module = instructions_of(code);
  if (module.empty()) printf("%s\tmain\t\t%s%c", hash_of(code).c_str(), path, '\0');
  for (const Instruction &instruction : module) {
    if (instruction.op != spv::OpEntryPoint || instruction[0] != spv::ExecutionModelGLCompute) continue;
    std::string entry(instruction.text(2));
    printf("%s\t%s%c", describe_origin({code, entry.c_str()}).c_str(), path, '\0');
  }
}

int list_file(const char *path, const struct stat *, int, FTW *) {
  bool is_named = std::string_view(path).ends_with(".spv");
  struct stat target;
  if (!(is_named || reads_all) || stat(path, &target) || !S_ISREG(target.st_mode)) return 0;
  auto code = read_code(path, target.st_size);
  if (is_named || !code.empty()) list_entry_points(code, path + strlen("./"));
  return 0;
}

} // namespace

int main(int count, char **arguments) {
  reads_all = count == 2 && !strcmp(arguments[1], "--all");
  if (count > 1 && !reads_all) {
    fputs("usage: list-shaders [--all]\n", stderr);
    return 2;
  }
  constexpr int OPEN_FOLDERS = 32;
  if (nftw(".", list_file, OPEN_FOLDERS, FTW_PHYS) == 0 && fflush(stdout) == 0) return 0;
  perror("proofmatrix: cannot list the workspace's shaders");
  return 1;
}
