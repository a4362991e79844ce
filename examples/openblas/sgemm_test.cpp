// OpenBLAS's sgemm against a plain loop, at sizes that leave a tail at every vector length.
#include <cblas.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <string>
#include <tuple>
#include <vector>

namespace {

struct Size {
  const char* name;
  int m, n, k;
};

// OpenBLAS has separate kernels for products of up to 64 x 64 x 64, so the large ones must pass that.
const Size kSizes[] = {
    {"one", 1, 1, 1},        {"small", 7, 9, 5},       {"row", 1, 70, 33},
    {"column", 70, 1, 33},   {"whole", 64, 64, 96},    {"tails", 67, 61, 75},
};

// Each column is followed by this many elements that the product must neither read nor write.
constexpr int kGap = 3;

struct Matrix {
  int rows, columns;
  std::vector<float> values;

  // Small whole numbers keep every sum exact, in whatever order a kernel adds, so no tolerance hides a fault.
  Matrix(int rows, int columns, unsigned seed) : rows(rows), columns(columns), values(stride() * columns, NAN) {
    std::minstd_rand random(seed);
    for (int column = 0; column < columns; column++) {
      for (int row = 0; row < rows; row++) at(row, column) = static_cast<int>(random() % 17) - 8;
    }
  }

  int stride() const { return rows + kGap; }
  float& at(int row, int column) { return values[column * stride() + row]; }
  int whole(int row, int column, bool transposed) { return transposed ? at(column, row) : at(row, column); }
};

using Scenario = std::tuple<Size, bool, bool, int>;

class Sgemm : public testing::TestWithParam<Scenario> {};

TEST_P(Sgemm, EqualsThePlainLoop) {
  const auto [size, a_transposed, b_transposed, beta] = GetParam();
  const int alpha = 2;
  Matrix a = a_transposed ? Matrix(size.k, size.m, 1) : Matrix(size.m, size.k, 1);
  Matrix b = b_transposed ? Matrix(size.n, size.k, 2) : Matrix(size.k, size.n, 2);
  Matrix before(size.m, size.n, 3);
  Matrix c = before;

  cblas_sgemm(CblasColMajor, a_transposed ? CblasTrans : CblasNoTrans, b_transposed ? CblasTrans : CblasNoTrans,
              size.m, size.n, size.k, alpha, a.values.data(), a.stride(), b.values.data(), b.stride(), beta,
              c.values.data(), c.stride());

  for (int column = 0; column < size.n; column++) {
    for (int row = 0; row < size.m; row++) {
      int sum = 0;
      for (int i = 0; i < size.k; i++) sum += a.whole(row, i, a_transposed) * b.whole(i, column, b_transposed);
      ASSERT_EQ(c.at(row, column), alpha * sum + beta * before.at(row, column)) << "at " << row << ", " << column;
    }
    for (int row = size.m; row < c.stride(); row++) {
      ASSERT_TRUE(std::isnan(c.at(row, column))) << "written past the end of column " << column;
    }
  }
}

std::string name_of(const testing::TestParamInfo<Scenario>& info) {
  const auto [size, a_transposed, b_transposed, beta] = info.param;
  return std::string(size.name) + "_" + "NT"[a_transposed] + "NT"[b_transposed] + "_beta" + std::to_string(beta);
}

INSTANTIATE_TEST_SUITE_P(All, Sgemm,
                         testing::Combine(testing::ValuesIn(kSizes), testing::Bool(), testing::Bool(),
                                          testing::Values(0, 3)),
                         name_of);

}  // namespace
