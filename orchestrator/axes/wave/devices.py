"""Choose the cell's device from those that the probe found."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from orchestrator.axes.wave.dispatches import FOLDER, text_of
from orchestrator.axes.wave.sizes import in_words
from orchestrator.errors import BrokenError, ProofmatrixError, UnavailableError

SOFTWARE, GPU = "software", "gpu"
_KEPT = f"{FOLDER}/device.json"
_GLIBC = re.compile(r"^glibc (\d+)\.(\d+)", re.MULTILINE)
_DRIVER_GLIBC, _LAYER_GLIBC = (2, 38), (2, 35)


@dataclass(frozen=True, kw_only=True)
class Device:
    identity: str
    name: str
    driver: str
    type: str
    #: The sizes that it claims to offer.
    sizes: list[int]
    cooperative_matrix: bool
    #: How many lanes the probe measured at each of the cell's sizes. It is empty if the device lacks one.
    lanes: list[int]

    @property
    def is_ours(self) -> bool:
        """Whether this is our software driver, which alone notes the operations that execute."""
        return "proofmatrix" in self.identity + self.driver


def choose(answer: str, wanted: str, sizes: Sequence[int]) -> Device:
    """Return the first device that `wanted` names and that really runs these sizes, or else raise."""
    _require_glibc(answer, _DRIVER_GLIBC if wanted == SOFTWARE else _LAYER_GLIBC)
    devices = read_devices(answer)
    named = [device for device in devices if _is_named(device, wanted)]
    if not named:
        raise _no_such_device(answer, wanted, devices)
    for device in named:
        if device.lanes == list(sizes):
            return device
    if misreporting := next((device for device in named if device.lanes), None):
        measured = zip(sizes, misreporting.lanes, strict=True)
        size, lanes = next((size, lanes) for size, lanes in measured if size != lanes)
        found = f"measured {lanes}" if lanes else "could not confirm that number"
        cause = f"{misreporting.name} claims {size} lanes, but a test shader {found}"
        if wanted == SOFTWARE:
            raise BrokenError(cause, "this is a bug in proofmatrix; please report it, and name your CPU")
        raise UnavailableError(cause, 'update its driver, or use device = "software"')
    has = "; ".join(f"{device.name} has {', '.join(map(str, device.sizes))}" for device in named)
    cause = f"no matching device on this machine offers subgroup {in_words(sizes)}: {has}"
    raise UnavailableError(cause, 'use another GPU, or device = "software"')


def describe_gpus(answer: str | None) -> str:
    """Describe for `doctor` what the probe found. `answer` is None if its image is not built yet."""
    if answer is None:
        return "a GPU is present; `proofmatrix doctor --build` checks its subgroup sizes"
    gpus = [device for device in read_devices(answer) if device.type == GPU]
    found = (f"{gpu.name}: sizes {', '.join(map(str, gpu.sizes))}" for gpu in gpus)
    return "\n".join(found) or "a GPU device is present, but Vulkan finds no GPU: check its driver"


def read_devices(answer: str) -> list[Device]:
    found = []
    for line in answer.splitlines():
        # Drivers may print their own text between our lines.
        with suppress(ValueError, TypeError, KeyError):
            row = json.loads(line)
            found.append(Device(**{field.name: row[field.name] for field in fields(Device)}))
    return found


def keep(device: Device, evidence: Path) -> None:
    """Write the device beside the evidence, so that the run can be judged again without a probe."""
    (evidence / FOLDER).mkdir(parents=True, exist_ok=True)
    (evidence / _KEPT).write_text(json.dumps(asdict(device)))


def kept_in(evidence: Path) -> Device | None:
    return next(iter(read_devices(text_of(evidence / _KEPT))), None)


def _is_named(device: Device, wanted: str) -> bool:
    if wanted == SOFTWARE:
        return device.is_ours
    return device.type == GPU if wanted == GPU else wanted in device.name.lower()


def _require_glibc(answer: str, needed: tuple[int, int]) -> None:
    found = _GLIBC.search(answer)
    if not found or (int(found[1]), int(found[2])) < needed:
        least = ".".join(map(str, needed))
        has = found[0] if found else "no glibc, or no getconf command to report its version"
        cause = f"this cell needs glibc {least} or newer, and its image has {has}"
        raise UnavailableError(cause, "use a newer `image`, such as debian:trixie-slim or ubuntu:24.04")


def _no_such_device(answer: str, wanted: str, devices: list[Device]) -> ProofmatrixError:
    said = " ".join(_GLIBC.sub("", answer).split())[-400:]
    if wanted == SOFTWARE:
        return BrokenError(f"the software driver did not load: {said}", "try the default `image`")
    sought = "no GPU" if wanted == GPU else f"no device named {wanted!r}"
    seen = ", ".join(device.name for device in devices) or "no device" + f" ({said})" * bool(said)
    hint = (
        "NVIDIA GPUs need the NVIDIA container toolkit, and libegl1 in `apt`; AMD and Intel GPUs need "
        'mesa-vulkan-drivers in `apt`. To run without a GPU, use device = "software"'
    )
    return UnavailableError(f"this machine has {sought}; Vulkan finds {seen}", hint)
