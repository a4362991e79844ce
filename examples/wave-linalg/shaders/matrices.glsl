#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

// One subgroup, which holds the whole tile between its lanes.
layout(local_size_x_id = 0) in;

// A slot is the index at which the host finds m[i] of this lane. Every shader numbers them alike.
uint slot(uint i) {
    return i * gl_SubgroupSize + gl_SubgroupInvocationID;
}
