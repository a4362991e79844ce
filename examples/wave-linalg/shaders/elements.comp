#version 450
// Loads a tile, swaps each lane's m[i] with its slot, and stores the tile. Defines: T, ROWS, COLUMNS, USE.
#extension GL_GOOGLE_include_directive : require
#include "matrices.glsl"

layout(binding = 0) buffer Tile { T tile[]; };
layout(binding = 1) buffer Elements { T elements[]; };
layout(binding = 2) writeonly buffer Length { uint per_lane; };

void main() {
    coopmat<T, gl_ScopeSubgroup, ROWS, COLUMNS, USE> m;
    coopMatLoad(m, tile, 0, COLUMNS, gl_CooperativeMatrixLayoutRowMajor);
    for (int i = 0; i < m.length(); i++) {
        T held = m[i];
        m[i] = elements[slot(i)];
        elements[slot(i)] = held;
    }
    // Every lane has loaded before any stores.
    barrier();
    coopMatStore(m, tile, 0, COLUMNS, gl_CooperativeMatrixLayoutRowMajor);
    if (subgroupElect()) per_lane = m.length();
}
