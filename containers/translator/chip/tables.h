// The tab-separated tables that lie beside the launcher.
#pragma once

#include <map>
#include <string>
#include <vector>

// A row's fields, by the names in the table's first line.
using Row = std::map<std::string, std::string, std::less<>>;

std::vector<Row> read_table(const std::string &name);
std::vector<std::string> split(const std::string &text, char separator);
unsigned from_hexadecimal(const std::string &digits);
