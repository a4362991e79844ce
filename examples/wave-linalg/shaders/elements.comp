#version 450
// Loads a tile, and hands out what each lane sees as m[i]. Defines: T, ROWS, COLUMNS, USE.
#extension GL_GOOGLE_include_directive : require
#include "matrices.glsl"

layout(binding = 0) readonly buffer Tile { T tile[]; };
layout(binding = 1) writeonly buffer Elements { T elements[]; };
layout(binding = 2) writeonly buffer Length { uint per_lane; };

void main() {
    coopmat<T, gl_ScopeSubgroup, ROWS, COLUMNS, USE> m;
    coopMatLoad(m, tile, 0, COLUMNS, gl_CooperativeMatrixLayoutRowMajor);
    for (int i = 0; i < m.length(); i++) elements[slot(i)] = m[i];
    if (subgroupElect()) per_lane = m.length();
}
