#version 450
// Loads a tile in one layout, and stores it in another. Defines: T, ROWS, COLUMNS, USE.
#extension GL_GOOGLE_include_directive : require
#include "matrices.glsl"

layout(constant_id = 1) const bool FROM_COLUMNS = false;
layout(constant_id = 2) const uint FROM_STRIDE = 1;
layout(constant_id = 3) const bool TO_COLUMNS = false;
layout(constant_id = 4) const uint TO_STRIDE = 1;

layout(binding = 0) readonly buffer Source { T source[]; };
layout(binding = 1) writeonly buffer Target { T target[]; };

void main() {
    coopmat<T, gl_ScopeSubgroup, ROWS, COLUMNS, USE> m;
    if (FROM_COLUMNS) coopMatLoad(m, source, 0, FROM_STRIDE, gl_CooperativeMatrixLayoutColumnMajor);
    else coopMatLoad(m, source, 0, FROM_STRIDE, gl_CooperativeMatrixLayoutRowMajor);
    if (TO_COLUMNS) coopMatStore(m, target, 0, TO_STRIDE, gl_CooperativeMatrixLayoutColumnMajor);
    else coopMatStore(m, target, 0, TO_STRIDE, gl_CooperativeMatrixLayoutRowMajor);
}
