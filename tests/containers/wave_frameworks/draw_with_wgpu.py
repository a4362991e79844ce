"""Check what the driver claims of subgroups in fragment shaders, in a draw with a depth test."""

import os

import numpy as np
import wgpu

SIDE = 64
SOURCE = """
@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
    return vec4f(f32(corner & 1u) * 4 - 1, f32(corner >> 1u) * 4 - 1, 0, 1);
}
@fragment fn count(@builtin(subgroup_size) size: u32, @builtin(subgroup_invocation_id) lane: u32)
    -> @location(0) vec4u {
    let votes = countOneBits(subgroupBallot(true));
    return vec4u(size, subgroupAdd(1u), dot(votes, vec4u(1)), u32(subgroupShuffle(lane, lane) == lane));
}
"""

adapter = wgpu.gpu.request_adapter_sync()
device = adapter.request_device_sync(required_features=[f for f in adapter.features if "subgroup" in f])
module = device.create_shader_module(code=SOURCE)
pipeline = device.create_render_pipeline(
    layout="auto",
    vertex={"module": module},
    depth_stencil={"format": "depth32float", "depth_write_enabled": True, "depth_compare": "less"},
    fragment={"module": module, "targets": [{"format": "rgba32uint"}]},
)
colour, depth = (
    device.create_texture(size=(SIDE, SIDE, 1), format=name, usage="RENDER_ATTACHMENT|COPY_SRC")
    for name in ("rgba32uint", "depth32float")
)
commands = device.create_command_encoder()
draw = commands.begin_render_pass(
    color_attachments=[{"view": colour.create_view(), "load_op": "clear", "store_op": "store"}],
    depth_stencil_attachment={
        "view": depth.create_view(),
        "depth_clear_value": 1.0,
        "depth_load_op": "clear",
        "depth_store_op": "store",
    },
)
draw.set_pipeline(pipeline)
draw.draw(3)
draw.end()
device.queue.submit([commands.finish()])
pixels = device.queue.read_texture({"texture": colour}, {"bytes_per_row": 16 * SIDE}, (SIDE, SIDE, 1))
size, added, voted, shuffled = np.frombuffer(pixels, np.uint32).reshape(-1, 4).T
assert set(size) == {int(os.environ["MATRIX_WAVE"])}
assert (added == voted).all()
assert (added.min() >= 1, added.max()) == (True, 8)
assert shuffled.all()
