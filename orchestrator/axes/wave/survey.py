"""The subgroup sizes that this machine can give."""

from __future__ import annotations

import os
from pathlib import Path

from orchestrator.axes.abilities import AskMachine
from orchestrator.axes.wave import devices
from orchestrator.axes.wave.planning import DRIVER, LAYER, SOFTWARE_SIZES
from orchestrator.model import Image, Settings, Site

_GPU_NODES = ("dri/renderD*", "nvidiactl")
_WITH_GPU_DRIVERS = Image(base=Settings.image, apt=("libegl1", "mesa-vulkan-drivers"), tools=(LAYER,))


def survey(site: Site, ask: AskMachine) -> dict[str, str]:
    has_driver = site.in_container or os.access(DRIVER.folder, os.X_OK)
    sizes = f"{', '.join(map(str, SOFTWARE_SIZES))} on the software driver"
    has_node = any(any(Path("/dev").glob(node)) for node in _GPU_NODES)
    return {
        "wave sizes": sizes if has_driver else "none: the software driver needs --runtime docker",
        "GPUs": describe_gpus(ask(_WITH_GPU_DRIVERS, f"{LAYER.folder}/probe 32")) if has_node else "none",
    }


def describe_gpus(answer: str | None) -> str:
    if answer is None:
        return "a device is there; `proofmatrix doctor --build` asks it for its sizes"
    gpus = [device for device in devices.read_devices(answer) if device.type == devices.GPU]
    found = (f"{gpu.name}: sizes {', '.join(map(str, gpu.sizes))}" for gpu in gpus)
    return "\n".join(found) or "a device is there, and Vulkan finds no GPU: check its driver"
