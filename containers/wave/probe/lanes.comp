#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
// Count a subgroup's lanes in three ways, none of which reads gl_SubgroupSize.
layout(local_size_x_id = 0) in;

// `one` comes from memory, so that no compiler can work a count out from the size that it claims.
struct Lane { uint one, added, voted, neighbour; };
layout(binding = 0) buffer Lanes { Lane lanes[]; };

void main() {
  uint self = gl_LocalInvocationIndex, one = lanes[self].one;
  uint added = subgroupAdd(one);
  ivec4 votes = bitCount(subgroupBallot(one == 1));
  uint neighbour = subgroupShuffle(self * one, (gl_SubgroupInvocationID + 1) % max(added, 1));
  lanes[self] = Lane(one, added, votes.x + votes.y + votes.z + votes.w, neighbour);
}
