#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int8 : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_EXT_shader_subgroup_extended_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_rotate : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_shuffle_relative : require
#extension GL_KHR_shader_subgroup_vote : require

layout(local_size_x_id = 0) in;
layout(binding = 0) readonly buffer Input { uint words[]; };
layout(binding = 1) writeonly buffer Output { uint64_t results[]; };
layout(binding = 2) volatile buffer Scratch { uint scratch[]; };
// Both images start as `words`, 64 to a row.
layout(binding = 3, r32ui) coherent uniform uimage2D image;
layout(binding = 4) uniform sampler2D colours;

#define index gl_LocalInvocationIndex
#define lane gl_SubgroupInvocationID
#define lanes gl_SubgroupSize
const uint workgroup = gl_WorkGroupSize.x;
uint id = gl_GlobalInvocationID.x;
uint x = words[id];
bool odd = (x & 1) == 1;

uint64_t bits(uvec4 ballot) { return pack64(ballot.xy); }

// Each workgroup diverges in its own way.
bool chosen() {
    switch (gl_WorkGroupID.x) {
    case 0: return (x & 256) != 0;
    case 1: return lane == lanes - 1;
    case 2: return lane >= lanes / 2;
    default: return lane != 0;
    }
}
