#version 450
// Sums an array: within each lane, across each subgroup, and then across the subgroups.
#extension GL_KHR_shader_subgroup_arithmetic : require

layout(local_size_x_id = 0) in;

layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) writeonly buffer Result { uint sum; uint lanes; };

shared uint partial_sums[gl_WorkGroupSize.x];

void main() {
    uint own = 0;
    for (uint i = gl_LocalInvocationIndex; i < values.length(); i += gl_WorkGroupSize.x) own += values[i];
    uint partial_sum = subgroupAdd(own);
    if (subgroupElect()) partial_sums[gl_SubgroupID] = partial_sum;
    barrier();
    if (gl_SubgroupID != 0) return;

    own = 0;
    for (uint i = gl_SubgroupInvocationID; i < gl_NumSubgroups; i += gl_SubgroupSize) own += partial_sums[i];
    uint total = subgroupAdd(own);
    // The lanes are counted, since gl_SubgroupSize is only what the driver claims.
    uint present = subgroupAdd(1u);
    if (subgroupElect()) {
        sum = total;
        lanes = present;
    }
}
