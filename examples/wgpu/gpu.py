"""Run a WGSL compute shader on arrays of 32-bit words."""

from pathlib import Path

import numpy as np
import wgpu


class Gpu:
    def __init__(self) -> None:
        adapter = wgpu.gpu.request_adapter_sync()
        # The feature's name differs between versions of wgpu.
        subgroups = [name for name in adapter.features if name in ("subgroup", "subgroups")]
        if not subgroups:
            raise RuntimeError(f"{adapter.info['device']} has no subgroup operations")
        self.device = adapter.request_device_sync(required_features=subgroups)

    def pipeline(self, name: str) -> wgpu.GPUComputePipeline:
        """Compile `<name>.wgsl`, whose entry point has the same name."""
        source = Path(__file__).with_name(f"{name}.wgsl").read_text(encoding="utf-8")
        stage = {"module": self.device.create_shader_module(code=source), "entry_point": name}
        return self.device.create_compute_pipeline(layout="auto", compute=stage)

    def run(
        self, pipeline: wgpu.GPUComputePipeline, workgroups: int, *arrays: np.ndarray
    ) -> list[np.ndarray]:
        """Bind the arrays at 0, 1 and so on, dispatch the pipeline, and return what they then hold."""
        buffers = [self.device.create_buffer_with_data(data=a, usage="STORAGE|COPY_SRC") for a in arrays]
        entries = [{"binding": at, "resource": {"buffer": buffer}} for at, buffer in enumerate(buffers)]
        bindings = self.device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

        commands = self.device.create_command_encoder()
        compute = commands.begin_compute_pass()
        compute.set_pipeline(pipeline)
        compute.set_bind_group(0, bindings)
        compute.dispatch_workgroups(workgroups)
        compute.end()
        self.device.queue.submit([commands.finish()])
        return [np.frombuffer(self.device.queue.read_buffer(buffer), np.uint32) for buffer in buffers]
