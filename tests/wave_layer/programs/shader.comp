#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_cooperative_matrix : enable
#extension GL_KHR_memory_scope_semantics : enable
layout(local_size_x = 64, local_size_x_id = 0, local_size_y_id = 1) in;
layout(constant_id = 2) const bool FLAG = false;
layout(constant_id = 3) const uint MODE = 0;
shared uint cells[64];

#if defined(called_shader) || defined(uncalled_shader)
uint inner() { return subgroupAdd(gl_LocalInvocationIndex); }
uint outer() { return inner(); }
#endif

#ifdef changed_shader
void widen(inout uint lanes) { lanes = 32; }
#endif

void main() {
  cells[0] = 1;
#if defined(subgroup_shader) || defined(both_shader)
  cells[1] = subgroupAdd(gl_LocalInvocationIndex);
#endif
#if defined(matrix_shader) || defined(both_shader)
  coopmat<uint, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> tile;
  coopMatLoad(tile, cells, 0, 8, gl_CooperativeMatrixLayoutRowMajor);
#endif
#ifdef declared_shader
  cells[1] = gl_SubgroupSize;
#endif
#if defined(lane_shader) || defined(idle_lane_shader)
  uint lane = gl_SubgroupInvocationID;
#endif
#ifdef lane_shader
  cells[lane] = 2;
#endif
#ifdef called_shader
  cells[1] = outer();
#endif
#ifdef flagged_shader
  if (FLAG || MODE * 2 > gl_WorkGroupSize.x) cells[1] = subgroupAdd(gl_LocalInvocationIndex);
#endif
#ifdef guarded_shader
  if (FLAG && cells[gl_LocalInvocationIndex % 64] > 0) cells[1] = subgroupAdd(gl_LocalInvocationIndex);
#endif
#ifdef switched_shader
  switch (MODE) {
  case 0: break;
  case 7: cells[1] = subgroupAdd(gl_LocalInvocationIndex); break;
  default: cells[1] = 2;
  }
#endif
#ifdef sized_shader
  if (gl_SubgroupSize == 32) cells[1] = subgroupAdd(gl_LocalInvocationIndex);
#endif
#ifdef held_shader
  int lanes = int(gl_SubgroupSize);
  bool fits = lanes >= 16 && lanes <= 32;
  if (!fits) return;
  cells[1] = subgroupAdd(gl_LocalInvocationIndex);
#endif
#ifdef changed_shader
  uint passed = gl_SubgroupSize, grown = gl_SubgroupSize;
  widen(passed);
  for (uint round = 0; round < 3; round++) {
    if (passed == 32 && grown == 32) cells[1] = subgroupAdd(gl_LocalInvocationIndex);
    grown *= 2;
  }
#endif
#ifdef barrier_shader
  subgroupBarrier();
#else
  barrier();
#endif
}
