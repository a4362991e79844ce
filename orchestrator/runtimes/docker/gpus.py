"""What gives a container this machine's GPUs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from docker.types import DeviceRequest

from orchestrator.errors import UnavailableError

DEVICES = Path("/dev")


def gpu_access() -> dict[str, Any]:
    """Settings of a container's host config. Empty where there is no GPU."""
    config: dict[str, Any] = {}
    if nodes := sorted(DEVICES.glob("dri/renderD*")):
        config["devices"] = [f"{node}:{node}:rw" for node in nodes]
        # Cells run as nobody, and the nodes belong to the `render` group.
        config["group_add"] = sorted({str(node.stat().st_gid) for node in nodes})
    if (DEVICES / "nvidiactl").exists():
        config["device_requests"] = [DeviceRequest(count=-1, capabilities=[["gpu"]])]
    return config


#: Without `graphics`, NVIDIA's toolkit brings no Vulkan driver.
GPU_VARIABLES = {"NVIDIA_DRIVER_CAPABILITIES": "compute,utility,graphics"}


def refusal(explanation: str) -> UnavailableError | None:
    if "could not select device driver" not in explanation:
        return None
    return UnavailableError(
        "the engine cannot pass the NVIDIA GPU on", "install the NVIDIA container toolkit"
    )
