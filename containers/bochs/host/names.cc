// XED's mnemonic and ISA set for each of Bochs's opcodes.
//
// Bochs's table is the starting point. Its features say what to enable, which is coarser than XED's sets, and its
// names are for its disassembler. names.tsv holds every difference that no rule here covers.
#include "machine.h"

#include <fnmatch.h>

#include <fstream>
#include <iostream>
#include <sstream>

int fetchDecode32(const Bit8u *bytes, bool is_32_bit, bxInstruction_c *instruction, unsigned size);
int fetchDecode64(const Bit8u *bytes, bxInstruction_c *instruction, unsigned size);

static const struct {
    const char *id, *mnemonic, *feature;
} OPCODES[] = {
#define bx_define_opcode(id, intel, gas, memory, registers, feature, s1, s2, s3, s4, flags) {#id, intel, #feature},
#include "cpu/decoder/ia_opcodes.def"
#undef bx_define_opcode
};

struct Rule {
    std::string field, feature, opcodes, value;
};

static std::vector<Rule> read_rules()
{
    std::ifstream table(tool_file("names.tsv"));
    if (!table)
        fail("cannot read " + tool_file("names.tsv"));
    std::vector<Rule> rules;
    for (std::string line; std::getline(table, line);) {
        Rule rule;
        if (!line.starts_with('#') && std::istringstream(line) >> rule.field >> rule.feature >> rule.opcodes >> rule.value)
            rules.push_back({rule.field, "@(" + rule.feature + ")", "@(" + rule.opcodes + ")", rule.value});
    }
    return rules;
}

static bool matches(const std::string &pattern, const std::string &text)
{
    return fnmatch(pattern.c_str(), text.c_str(), FNM_EXTMATCH) == 0;
}

static std::string without_prefix(const std::string &text, const std::string &prefix)
{
    return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

static std::string by_rules(const std::string &field, const std::string &feature, const std::string &id,
                            const std::string &otherwise)
{
    static const std::vector<Rule> rules = read_rules();
    for (const Rule &rule : rules)
        if (rule.field == field && matches(rule.feature, feature) && matches(rule.opcodes, id))
            return rule.value;
    return otherwise;
}

static std::string avx512_suffix(const std::string &mnemonic, unsigned vector_length)
{
    if (mnemonic.starts_with('K'))
        return std::string("_KOP") + mnemonic.back();
    if (matches("V@(MOV[DQW]|MOV[HL]P[SD]|MOVHLPS|MOVLHPS|INSERTPS|EXTRACTPS|PINSR?|PEXTR?)", mnemonic))
        return "_128N";
    if (matches("@(V[!PB]*S[SDH]|VCVT?(T)S[SDH]2*)", mnemonic))
        return "_SCALAR";
    return "_" + std::to_string(128 * vector_length);
}

InstructionName name_of(unsigned opcode, unsigned vector_length)
{
    std::string id = without_prefix(OPCODES[opcode].id, "BX_IA_");
    std::string feature = without_prefix(OPCODES[opcode].feature, "BX_ISA_");
    std::string spelling = OPCODES[opcode].mnemonic;
    // An EVEX opcode's own name is right where the disassembler's was copied from a neighbour.
    if (id.starts_with("EVEX_"))
        spelling = id.substr(5, id.find('_', 5) - 5);
    for (char &letter : spelling)
        letter = toupper(letter);

    InstructionName name = {by_rules("mnemonic", feature, id, spelling), by_rules("set", feature, id, feature)};
    if (name.isa_set.starts_with("AVX512"))
        name.isa_set += avx512_suffix(name.mnemonic, vector_length);
    return name;
}

InstructionName name_of_bytes(const std::string &bytes, bool is_64_bit)
{
    bxInstruction_c instruction = {};
    auto *start = (const Bit8u *)bytes.data();
    bool is_whole = !bytes.empty() && (is_64_bit ? fetchDecode64(start, &instruction, bytes.size())
                                                 : fetchDecode32(start, true, &instruction, bytes.size())) >= 0;
    return name_of(is_whole ? instruction.getIaOpcode() : unsigned(BX_IA_ERROR), instruction.getVL());
}

void name_instructions()
{
    for (std::string line; std::getline(std::cin, line);) {
        std::string bytes;
        unsigned char byte;
        for (size_t at = 0; at < line.size() && sscanf(&line[at], "%2hhx", &byte) == 1; at += 2)
            bytes += byte;
        InstructionName name = name_of_bytes(bytes, true);
        std::cout << name.mnemonic << ' ' << name.isa_set << '\n';
    }
}
