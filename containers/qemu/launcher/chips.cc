#include "chips.h"

#include <elf.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "borrowed/launchers/command_line.h"

namespace {

using Row = std::map<std::string, std::string>;

constexpr Architecture kArchitectures[] = {
    {"arm64", EM_AARCH64, "qemu-aarch64", "/lib/ld-linux-aarch64.so.1", "/usr/aarch64-linux-gnu"},
    {"riscv64", EM_RISCV, "qemu-riscv64", "/lib/ld-linux-riscv64-lp64d.so.1", "/usr/riscv64-linux-gnu"},
    {"ppc64el", EM_PPC64, "qemu-ppc64le", "/lib64/ld64.so.2", "/usr/powerpc64le-linux-gnu"},
    {"s390x", EM_S390, "qemu-s390x", "/lib/ld64.so.1", "/usr/s390x-linux-gnu"},
    {"armhf", EM_ARM, "qemu-arm", "/lib/ld-linux-armhf.so.3", "/usr/arm-linux-gnueabihf"},
    {"loong64", EM_LOONGARCH, "qemu-loongarch64", "/lib64/ld-linux-loongarch-lp64d.so.1", "/usr/loongarch64-linux-gnu"},
};

// A field that is only a dash comes back empty.
std::vector<Row> read_table(const std::string& name) {
  std::ifstream file(tool_file(name));
  if (!file) fail("cannot read " + tool_file(name));
  Words columns;
  std::vector<Row> rows;
  for (std::string line; getline(file, line);) {
    if (line.starts_with('#')) continue;
    const Words fields = split(line, '\t');
    if (columns.empty()) {
      columns = fields;
      continue;
    }
    Row& row = rows.emplace_back();
    for (size_t i = 0; i < columns.size(); i++) row[columns[i]] = fields.at(i) == "-" ? "" : fields[i];
  }
  return rows;
}

void add_options(Chip& chip, const Row& row) {
  if (!row.at("cpu").empty()) chip.cpu += (chip.cpu.empty() ? "" : ",") + row.at("cpu");
  for (const std::string& word : split(row.at("option"), ' ')) chip.options.push_back(word);
}

void add_modifiers(Chip& chip, const Words& given) {
  std::set<std::string> applied;
  for (const Row& row : read_table("modifiers.tsv")) {
    if (row.at("architecture") != chip.architecture->name) continue;
    const auto is_applied = [&](const std::string& other) { return applied.contains(other); };
    const bool follows = std::ranges::any_of(split(row.at("follows"), ','), is_applied);
    if (!follows && !std::ranges::count(given, row.at("modifier"))) continue;
    applied.insert(row.at("modifier"));
    add_options(chip, row);
  }
  for (const std::string& modifier : given) {
    if (!applied.contains(modifier)) fail("unknown modifier +" + modifier + "; see " + tool_file("modifiers.tsv"));
  }
}

}  // namespace

Words split(const std::string& text, char separator) {
  std::istringstream stream(text);
  Words words;
  for (std::string word; getline(stream, word, separator);) words.push_back(word);
  return words;
}

const Architecture& find_architecture(const std::string& name) {
  std::string known;
  for (const Architecture& architecture : kArchitectures) {
    if (name == architecture.name) return architecture;
    known += std::string(" ") + architecture.name;
  }
  fail("unknown architecture '" + name + "'; the known ones are" + known);
}

Words chip_flags() {
  Words flags;
  for (const Row& row : read_table("chips.tsv")) flags.push_back(row.at("flag"));
  return flags;
}

Chip find_chip(const std::string& flag) {
  for (const Row& row : read_table("chips.tsv")) {
    const std::string prefix = row.at("flag") + "+";
    if (!(flag + "+").starts_with(prefix)) continue;
    Chip chip = {.number = static_cast<int>(std::hash<std::string>()(flag) & INT_MAX),
                 .flag = flag,
                 .architecture = &find_architecture(row.at("architecture")),
                 .caches = split(row.at("caches"), ',')};
    add_options(chip, row);
    if (flag != row.at("flag")) add_modifiers(chip, split(flag.substr(prefix.size()), '+'));
    return chip;
  }
  fail_on_unknown_option("-" + flag);
}
