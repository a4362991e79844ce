// Matrices on the CPU, and their bytes. Values are whole numbers that every type holds exactly,
// so results are compared for equality, whatever order the device sums in.
#pragma once

#include <vulkan/vulkan.h>

#include <cstdint>
#include <cstring>
#include <random>
#include <string>
#include <vector>

using Values = std::vector<double>;
using Bytes = std::vector<uint8_t>;

struct Type {
    std::string name, glsl;
    size_t size;
    bool is_signed;
    void (*put)(double, void *);
    double (*get)(const void *);

    template <class T> static Type of(const char *name, const char *glsl) {
        auto put = [](double value, void *to) { T held = T(value); std::memcpy(to, &held, sizeof held); };
        auto get = [](const void *from) { T held; std::memcpy(&held, from, sizeof held); return double(held); };
        return {name, glsl, sizeof(T), T(-1) < T(0), put, get};
    }

    Bytes encode(const Values &values) const {
        Bytes bytes(values.size() * size);
        for (size_t i = 0; i < values.size(); i++) put(values[i], &bytes[i * size]);
        return bytes;
    }

    Values decode(const Bytes &bytes) const {
        Values values(bytes.size() / size);
        for (size_t i = 0; i < values.size(); i++) values[i] = get(&bytes[i * size]);
        return values;
    }
};

// Null for a type that C++ does not have, such as an 8-bit float.
inline const Type *type_of(VkComponentTypeKHR component) {
    // In the order of VkComponentTypeKHR.
    static const Type types[] = {
        Type::of<_Float16>("f16", "float16_t"), Type::of<float>("f32", "float32_t"),
        Type::of<double>("f64", "float64_t"),   Type::of<int8_t>("s8", "int8_t"),
        Type::of<int16_t>("s16", "int16_t"),    Type::of<int32_t>("s32", "int32_t"),
        Type::of<int64_t>("s64", "int64_t"),    Type::of<uint8_t>("u8", "uint8_t"),
        Type::of<uint16_t>("u16", "uint16_t"),  Type::of<uint32_t>("u32", "uint32_t"),
        Type::of<uint64_t>("u64", "uint64_t"),
    };
    return size_t(component) < std::size(types) ? &types[component] : nullptr;
}

// Fills padding, and buffers that a shader is yet to write.
constexpr double UNTOUCHED = 127;

struct Layout {
    bool column_major;
    uint32_t stride;
};

struct Matrix {
    uint32_t rows, columns;
    Values cells = Values(rows * columns);

    double &at(uint32_t row, uint32_t column) { return cells[row * columns + column]; }
    double at(uint32_t row, uint32_t column) const { return cells[row * columns + column]; }

    Values laid_out(Layout layout) const {
        Values memory((layout.column_major ? columns : rows) * layout.stride, UNTOUCHED);
        for (uint32_t row = 0; row < rows; row++)
            for (uint32_t column = 0; column < columns; column++)
                memory[layout.column_major ? column * layout.stride + row : row * layout.stride + column] =
                    at(row, column);
        return memory;
    }
};

// Seeded values from -limit to limit, or from 0 to twice the limit. A symmetric matrix would hide a transposition.
inline Matrix asymmetric(uint32_t rows, uint32_t columns, const Type &type, int limit, uint32_t seed) {
    std::minstd_rand random(seed);
    Matrix matrix{rows, columns};
    for (double &cell : matrix.cells) cell = int(random() % (2 * limit + 1)) - (type.is_signed ? limit : 0);
    return matrix;
}

inline Matrix multiply_add(const Matrix &a, const Matrix &b, Matrix c) {
    for (uint32_t row = 0; row < c.rows; row++)
        for (uint32_t column = 0; column < c.columns; column++)
            for (uint32_t k = 0; k < a.columns; k++) c.at(row, column) += a.at(row, k) * b.at(k, column);
    return c;
}
