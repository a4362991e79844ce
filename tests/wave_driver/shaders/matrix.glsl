// FACTOR and SUM are the types. The workgroup has 64 invocations, one for each cell.
const uint stride = 16;
const int rows = gl_CooperativeMatrixLayoutRowMajor, columns = gl_CooperativeMatrixLayoutColumnMajor;
shared FACTOR a[8 * stride], b[8 * stride];
shared SUM c[8 * stride], d[8 * stride];

#define Matrix(type, use) coopmat<type, gl_ScopeSubgroup, 8, 8, use>
#define own (index / 8 * stride + index % 8)

void fill() {
    barrier();
    a[own] = FACTOR(VALUE(x));
    b[own] = FACTOR(VALUE(x >> 8));
    c[own] = SUM(VALUE(x >> 16));
    barrier();
}

// A layout must be a constant, which a parameter is not.
#define MULTIPLY(name, ofA, ofB, ofC, ofD)                                  \
    int64_t name() {                                                        \
        fill();                                                             \
        if (gl_SubgroupID == gl_NumSubgroups - 1) {                         \
            Matrix(FACTOR, gl_MatrixUseA) left;                             \
            Matrix(FACTOR, gl_MatrixUseB) right;                            \
            Matrix(SUM, gl_MatrixUseAccumulator) sum;                       \
            coopMatLoad(left, a, 0, stride, ofA);                           \
            coopMatLoad(right, b, 0, stride, ofB);                          \
            coopMatLoad(sum, c, 0, stride, ofC);                            \
            coopMatStore(coopMatMulAdd(left, right, sum), d, 0, stride, ofD); \
        }                                                                   \
        barrier();                                                          \
        return int64_t(d[own]);                                             \
    }

MULTIPLY(byRows, rows, rows, rows, rows)
MULTIPLY(factorsByColumns, columns, columns, rows, rows)
MULTIPLY(sumsByColumns, rows, rows, columns, columns)

int64_t eachElementTripled() {
    fill();
    if (gl_SubgroupID == 0) {
        Matrix(SUM, gl_MatrixUseAccumulator) sum;
        coopMatLoad(sum, c, 0, stride, rows);
        for (int i = 0; i < sum.length(); i++) sum[i] *= SUM(3);
        coopMatStore(sum, d, 0, stride, rows);
    }
    barrier();
    return int64_t(d[own]);
}

int elementsInEachLane() {
    Matrix(FACTOR, gl_MatrixUseB) any;
    return any.length();
}
