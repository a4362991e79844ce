"""Work out the settings that give a container this machine's GPUs."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import Any

from docker.types import DeviceRequest

from orchestrator.errors import UnavailableError

DEVICES = Path("/dev")


def gpu_access(oci_runtimes: Collection[str] = ()) -> dict[str, Any]:
    """Return the settings of a container's host config, which are empty where there is no GPU."""
    config: dict[str, Any] = {}
    if nodes := sorted(DEVICES.glob("dri/renderD*")):
        config["devices"] = [f"{node}:{node}:rw" for node in nodes]
        # Cells run as the user `nobody`, and the device nodes belong to the `render` group.
        config["group_add"] = sorted({str(node.stat().st_gid) for node in nodes})
    has_nvidia = (DEVICES / "nvidiactl").exists()
    if has_nvidia and "nvidia" in oci_runtimes:
        # Before Docker 29.2, only this runtime mounts NVIDIA's Vulkan driver. A device request does not.
        config["runtime"] = "nvidia"
    elif has_nvidia:
        config["device_requests"] = [DeviceRequest(count=-1, capabilities=[["gpu"]])]
    return config


#: Without `graphics`, NVIDIA's toolkit does not mount the Vulkan driver.
GPU_VARIABLES = {"NVIDIA_DRIVER_CAPABILITIES": "compute,utility,graphics", "NVIDIA_VISIBLE_DEVICES": "all"}
_NO_TOOLKIT = ("could not select device driver", "failed to discover GPU vendor from CDI")


def refusal(explanation: str) -> UnavailableError | None:
    if not any(words in explanation for words in _NO_TOOLKIT):
        return None
    return UnavailableError(
        "the container engine cannot give containers the NVIDIA GPU", "install the NVIDIA container toolkit"
    )
