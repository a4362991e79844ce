// Compares subgroup and cooperative matrix operations with the CPU's results, at each size of the cell.
// Arguments are globs that select cases. Writes report.xml.
#include <algorithm>
#include <filesystem>
#include <numeric>
#include <set>

#include "cases.hpp"
#include "oracle.hpp"
#include "wave.hpp"

namespace {

using compute::Buffer;
using std::string;
using std::to_string;
using Words = std::vector<uint32_t>;

void expect_equal(const Values &found, const Values &expected, const string &what) {
    auto [wrong, right] = std::mismatch(found.begin(), found.end(), expected.begin(), expected.end());
    if (wrong == found.end() && right == expected.end()) return;
    if (found.size() != expected.size())
        throw std::runtime_error(what + " has " + to_string(found.size()) + " values, not " + to_string(expected.size()));
    throw std::runtime_error(what + "[" + to_string(wrong - found.begin()) + "] is " + to_string(*wrong) + ", not " +
                             to_string(*right));
}

// One operand of a shape that the device lists.
struct Tile {
    string use;
    const Type &type;
    uint32_t rows, columns;

    string name() const { return use + "_" + type.name + "_" + to_string(rows) + "x" + to_string(columns); }
    Matrix sample(int limit, uint32_t seed) const { return asymmetric(rows, columns, type, limit, seed); }
    Bytes blank(size_t count) const { return type.encode(Values(count, UNTOUCHED)); }

    std::vector<string> shader(const string &file) const {
        return {file, "T=" + type.glsl, "USE=gl_MatrixUse" + use, "ROWS=" + to_string(rows),
                "COLUMNS=" + to_string(columns)};
    }
};

struct Shape {
    Tile a, b, c, d;
    bool saturates;

    string name() const {
        return a.type.name + "_" + b.type.name + "_" + c.type.name + "_" + d.type.name + "_" + to_string(d.rows) + "x" +
               to_string(d.columns) + "x" + to_string(a.columns) + (saturates ? "_saturating" : "");
    }

    std::vector<string> shader() const {
        return {"multiply.comp", "M=" + to_string(d.rows), "N=" + to_string(d.columns),
                "K=" + to_string(a.columns), "TA=" + a.type.glsl, "TB=" + b.type.glsl, "TC=" + c.type.glsl,
                "TD=" + d.type.glsl, saturates ? "OPERANDS=gl_MatrixOperandsSaturatingAccumulation" : "OPERANDS=0"};
    }
};

struct Swapped {
    Values read, stored;
};

// Holds what each lane read as m[i], and the tile after the lanes have written `written` there.
Swapped swap_elements(Wave &wave, const Tile &tile, const Matrix &matrix, Values written = {}) {
    // Room for each lane to hold the whole tile.
    written.resize(matrix.cells.size() * wave.lanes, UNTOUCHED);
    Buffer cells(wave.device, tile.type.encode(matrix.cells)), elements(wave.device, tile.type.encode(written));
    Buffer per_lane(wave.device, Words{0});
    wave.run(tile.shader("elements.comp"), {wave.lanes}, {&cells, &elements, &per_lane});
    Values read = tile.type.decode(elements.read<uint8_t>());
    read.resize(per_lane.read<uint32_t>()[0] * wave.lanes);
    return {read, tile.type.decode(cells.read<uint8_t>())};
}

// Returns the matrix entry that each m[i] of each lane stands for. Vulkan does not specify this, so we load tiles that
// hold their own coordinates: one for rows and one for columns, since an entry's number may not fit in 8 bits. Any
// layout passes if it covers every entry, even one in which several lanes hold the same entry.
Words learn_map(Wave &wave, const Tile &tile) {
    Matrix row_numbers{tile.rows, tile.columns}, column_numbers = row_numbers;
    for (uint32_t cell = 0; cell < tile.rows * tile.columns; cell++) {
        row_numbers.cells[cell] = cell / tile.columns;
        column_numbers.cells[cell] = cell % tile.columns;
    }
    Values rows = swap_elements(wave, tile, row_numbers).read, columns = swap_elements(wave, tile, column_numbers).read;
    Words map;
    for (size_t slot = 0; slot < rows.size(); slot++) {
        if (!(rows[slot] >= 0 && rows[slot] < tile.rows && columns[slot] >= 0 && columns[slot] < tile.columns))
            throw std::runtime_error("m[" + to_string(slot / wave.lanes) + "] of lane " + to_string(slot % wave.lanes) +
                                     " is no cell of the tile");
        map.push_back(rows[slot] * tile.columns + columns[slot]);
    }
    for (uint32_t cell = 0; cell < tile.rows * tile.columns; cell++)
        if (std::find(map.begin(), map.end(), cell) == map.end())
            throw std::runtime_error("no lane holds row " + to_string(cell / tile.columns) + ", column " +
                                     to_string(cell % tile.columns));
    return map;
}

Values by_slot(const Matrix &matrix, const Words &map) {
    Values values;
    for (uint32_t cell : map) values.push_back(matrix.cells[cell]);
    return values;
}

void check_elements(Wave &wave, const Tile &tile) {
    Words map = learn_map(wave, tile);
    Matrix before = tile.sample(60, 1), after = tile.sample(60, 6);
    Swapped swapped = swap_elements(wave, tile, before, by_slot(after, map));
    expect_equal(swapped.read, by_slot(before, map), "slots");
    expect_equal(swapped.stored, after.cells, "tile");
}

void check_round_trip(Wave &wave, const Tile &tile, bool from_columns, bool to_columns) {
    // Vulkan wants strides aligned to 16 bytes. They differ, so that one cannot stand in for the other.
    Layout from{from_columns, (from_columns ? tile.rows : tile.columns) + 16};
    Layout to{to_columns, (to_columns ? tile.rows : tile.columns) + 32};
    Matrix matrix = tile.sample(60, 2);
    Values expected = matrix.laid_out(to);
    Buffer source(wave.device, tile.type.encode(matrix.laid_out(from))), target(wave.device, tile.blank(expected.size()));
    wave.run(tile.shader("copy.comp"), {wave.lanes, from.column_major, from.stride, to.column_major, to.stride},
             {&source, &target});
    expect_equal(tile.type.decode(target.read<uint8_t>()), expected, "target");
}

struct Product {
    Matrix expected;
    Values stored, drained;
};

Product multiply(Wave &wave, const Shape &shape, bool accumulate) {
    // Use the whole 8-bit range if the accumulator holds the sums exactly. An f16 is exact only up to 2048.
    int limit = std::min(shape.c.type.size, shape.d.type.size) >= 4 ? 127 : 4;
    Matrix a = shape.a.sample(limit, 3), b = shape.b.sample(limit, 4), c = shape.c.sample(limit, 5);
    Buffer a_values(wave.device, shape.a.type.encode(a.cells)), b_values(wave.device, shape.b.type.encode(b.cells));
    Buffer c_values(wave.device, shape.c.type.encode(c.cells)), stored(wave.device, shape.d.blank(c.cells.size()));
    Buffer drained(wave.device, shape.d.blank(c.cells.size() * wave.lanes));
    wave.run(shape.shader(), {wave.lanes, accumulate}, {&a_values, &b_values, &c_values, &stored, &drained});
    return {multiply_add(a, b, accumulate ? c : Matrix{c.rows, c.columns}),
            shape.d.type.decode(stored.read<uint8_t>()), shape.d.type.decode(drained.read<uint8_t>())};
}

void check_product(Wave &wave, const Shape &shape, bool accumulate) {
    Product product = multiply(wave, shape, accumulate);
    expect_equal(product.stored, product.expected.cells, "D");
}

void check_drain(Wave &wave, const Shape &shape) {
    Words map = learn_map(wave, shape.d);
    Product product = multiply(wave, shape, true);
    product.drained.resize(map.size());
    expect_equal(product.drained, by_slot(product.expected, map), "slots");
}

Words random_words(size_t count) {
    std::minstd_rand random(count);
    Words words(count);
    for (uint32_t &word : words) word = random();
    return words;
}

Values as_values(const Words &words) { return {words.begin(), words.end()}; }

void check_reduction(Wave &wave, size_t count) {
    Words words = random_words(count);
    Buffer values(wave.device, words), result(wave.device, Words{0, 0});
    wave.run({"reduce.comp"}, {5 * wave.lanes}, {&values, &result});
    Words expected{std::accumulate(words.begin(), words.end(), 0u), wave.lanes};
    expect_equal(as_values(result.read<uint32_t>()), as_values(expected), "{sum, lanes}");
}

void check_compaction(Wave &wave) {
    const uint32_t groups = 3;
    Words words = random_words(groups * 128);
    Buffer values(wave.device, words), kept(wave.device, Words(words.size())), count(wave.device, Words{0});
    wave.run({"compact.hlsl"}, {}, {&values, &kept, &count}, groups);
    Words found = kept.read<uint32_t>();
    found.resize(std::min<size_t>(count.read<uint32_t>()[0], found.size()));
    std::erase_if(words, [](uint32_t word) { return word % 2 == 0; });
    // Waves reserve their room in any order.
    std::sort(found.begin(), found.end());
    std::sort(words.begin(), words.end());
    expect_equal(as_values(found), as_values(words), "kept");
}

void run_tile(Cases &cases, Wave &wave, const Tile &tile) {
    cases.run("elements", tile.name(), [&] { check_elements(wave, tile); });
    for (bool from : {false, true})
        for (bool to : {false, true}) {
            string layouts = string(from ? "_columns" : "_rows") + (to ? "_to_columns" : "_to_rows");
            cases.run("round_trip", tile.name() + layouts, [&] { check_round_trip(wave, tile, from, to); });
        }
}

void skip_matrix_cases(Cases &cases, const string &name, const string &reason) {
    for (const char *group : {"elements", "round_trip", "multiply", "multiply_accumulate", "drain"})
        cases.run(group, name, [&] { throw Skip(reason); });
}

void run_matrices(Cases &cases, Wave &wave) {
    auto shapes = wave.device.matrix_shapes();
    if (shapes.empty())
        skip_matrix_cases(cases, "all", wave.device.name + " has no cooperative matrix at " + to_string(wave.lanes) + " lanes");
    std::set<string> tiles_done;
    for (size_t number = 0; number < shapes.size(); number++) {
        const auto &listed = shapes[number];
        const Type *a = type_of(listed.AType), *b = type_of(listed.BType);
        const Type *c = type_of(listed.CType), *d = type_of(listed.ResultType);
        if (!a || !b || !c || !d || listed.scope != VK_SCOPE_SUBGROUP_KHR) {
            skip_matrix_cases(cases, "shape_" + to_string(number), "its types or scope are outside the KHR extension");
            continue;
        }
        uint32_t m = listed.MSize, n = listed.NSize, k = listed.KSize;
        Shape shape{{"A", *a, m, k}, {"B", *b, k, n}, {"Accumulator", *c, m, n}, {"Accumulator", *d, m, n},
                    listed.saturatingAccumulation == VK_TRUE};
        for (const Tile &tile : {shape.a, shape.b, shape.c, shape.d})
            if (tiles_done.insert(tile.name()).second) run_tile(cases, wave, tile);
        cases.run("multiply", shape.name(), [&] { check_product(wave, shape, false); });
        cases.run("multiply_accumulate", shape.name(), [&] { check_product(wave, shape, true); });
        cases.run("drain", shape.name(), [&] { check_drain(wave, shape); });
    }
}

void run_all(Cases &cases, Wave &wave) {
    std::printf("%s, %u lanes\n", wave.device.name.c_str(), wave.lanes);
    for (size_t length : {1, 63, 65, 10007})
        cases.run("reduce", "sum_of_" + to_string(length), [&] { check_reduction(wave, length); });
    cases.run("hlsl", "compact", [&] { check_compaction(wave); });
    run_matrices(cases, wave);
}

uint32_t size_in(const char *variable, uint32_t otherwise) {
    const char *text = std::getenv(variable);
    return text ? std::atoi(text) : otherwise;
}

}  // namespace

int main(int count, char **arguments) try {
    Wave wave(std::filesystem::path(arguments[0]).replace_filename("shaders"));
    Cases cases({arguments + 1, arguments + count});
    uint32_t least = size_in("MATRIX_WAVE_MIN", wave.device.least_size);
    uint32_t greatest = size_in("MATRIX_WAVE_MAX", wave.device.greatest_size);
    for (uint32_t size = least; size <= greatest; size *= 2) {
        wave.require(size);
        if (least < greatest) cases.suffix = "_at_" + to_string(size);
        run_all(cases, wave);
    }
    return cases.finish("report.xml");
} catch (const std::exception &error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
}
