#version 450
// D = A B + C, stored whole and also drained lane by lane. Defines: M, N, K, TA, TB, TC, TD, OPERANDS.
#extension GL_GOOGLE_include_directive : require
#include "matrices.glsl"

layout(constant_id = 1) const bool ACCUMULATE = false;

layout(binding = 0) readonly buffer A { TA a_values[]; };
layout(binding = 1) readonly buffer B { TB b_values[]; };
layout(binding = 2) readonly buffer C { TC c_values[]; };
layout(binding = 3) writeonly buffer Stored { TD stored[]; };
layout(binding = 4) writeonly buffer Drained { TD drained[]; };

#define Accumulator(T) coopmat<T, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

void main() {
    coopmat<TA, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
    coopmat<TB, gl_ScopeSubgroup, K, N, gl_MatrixUseB> b;
    Accumulator(TC) c = Accumulator(TC)(0);
    coopMatLoad(a, a_values, 0, K, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b, b_values, 0, N, gl_CooperativeMatrixLayoutRowMajor);
    if (ACCUMULATE) coopMatLoad(c, c_values, 0, N, gl_CooperativeMatrixLayoutRowMajor);

    Accumulator(TD) d = Accumulator(TD)(coopMatMulAdd(a, b, c, OPERANDS));
    coopMatStore(d, stored, 0, N, gl_CooperativeMatrixLayoutRowMajor);
    for (int i = 0; i < d.length(); i++) drained[slot(i)] = d[i];
}
