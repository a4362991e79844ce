"""Count a wave's lanes with Slang."""

import os

import numpy as np
import slangpy

SOURCE = """
RWStructuredBuffer<uint> lanes;
[shader("compute")] [numthreads(128, 1, 1)]
void count_lanes(uint thread: SV_DispatchThreadID) { lanes[thread] = WaveActiveSum(1u); }
"""

device = slangpy.Device(type=slangpy.DeviceType.vulkan)
module = device.load_module_from_source("lanes", SOURCE)
kernel = device.create_compute_kernel(device.link_program([module], [module.entry_point("count_lanes")]))
lanes = device.create_buffer(data=np.zeros(128, np.uint32), usage=slangpy.BufferUsage.unordered_access)
kernel.dispatch([128, 1, 1], vars={"lanes": lanes})
assert set(lanes.to_numpy().view(np.uint32)) == {int(os.environ["MATRIX_WAVE"])}
