#include "chip/tables.h"

#include <fstream>

#include "launcher/launcher.h"

std::vector<Row> read_table(const std::string &name)
{
    std::ifstream table(tool_file(name));
    std::vector<std::string> columns;
    std::vector<Row> rows;
    for (std::string line; std::getline(table, line);) {
        if (line.starts_with('#'))
            continue;
        if (columns.empty()) {
            columns = split(line, '\t');
        } else {
            Row &row = rows.emplace_back();
            for (size_t column = 0; const std::string &field : split(line, '\t'))
                row[columns.at(column++)] = field;
        }
    }
    if (columns.empty())
        fail("cannot read " + tool_file(name));
    return rows;
}

std::vector<std::string> split(const std::string &text, char separator)
{
    std::vector<std::string> parts(1);
    for (char letter : text) {
        if (letter == separator)
            parts.emplace_back();
        else
            parts.back() += letter;
    }
    return parts;
}

unsigned from_hexadecimal(const std::string &digits) { return std::stoul(digits, nullptr, 16); }
