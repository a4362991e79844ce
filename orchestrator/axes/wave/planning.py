"""Put `run` on a device at one size, under the layer."""

from __future__ import annotations

import os
import shlex
from dataclasses import replace
from functools import partial

from orchestrator.axes.wave import devices, dispatches
from orchestrator.axes.wave.devices import SOFTWARE
from orchestrator.errors import UnavailableError
from orchestrator.model import Cell, Plan, Probe, Site, Tool

DRIVER, LAYER = Tool(name="vulkan"), Tool(name="wave")
#: Leads our keys of `Plan.facts`.
FACT = "wave."
IDENTITY = "PROOFMATRIX_WAVE_DEVICE"

SOFTWARE_SIZES = (4, 8, 16, 32, 64)
_SOFTWARE_NAMES = (SOFTWARE, "llvmpipe", "lavapipe")
_LAYER_NAME = "VK_LAYER_PROOFMATRIX_wave"
_FIND_A_DRIVER = ("VK_", "LD_LIBRARY_PATH")
# The lists are joined here, since the image may set them too. The loader ignores VK_ADD_LAYER_PATH where
# VK_LAYER_PATH is set. The layer is named twice, so that `run` may set either variable for its own layers.
_LAUNCHER = f"""\
export VK_ADD_LAYER_PATH="{LAYER.folder}/layer${{VK_ADD_LAYER_PATH:+:$VK_ADD_LAYER_PATH}}"
[ -z "${{VK_LAYER_PATH+set}}" ] || export VK_LAYER_PATH="{LAYER.folder}/layer:$VK_LAYER_PATH"
export VK_INSTANCE_LAYERS="{_LAYER_NAME}${{VK_INSTANCE_LAYERS:+:$VK_INSTANCE_LAYERS}}"
export VK_LOADER_LAYERS_ENABLE="{_LAYER_NAME}${{VK_LOADER_LAYERS_ENABLE:+,$VK_LOADER_LAYERS_ENABLE}}"
export PROOFMATRIX_WAVE_LOG="$evidence/{dispatches.FOLDER}"
command -p mkdir -p "$PROOFMATRIX_WAVE_LOG" || exit 125
exec "$@"
"""


def plan_size(cell: Cell, plan: Plan, site: Site) -> Plan:
    size = int(cell.axes["wave"])
    wanted = cell.settings.options.get("device", SOFTWARE).strip().lower()
    wanted = SOFTWARE if wanted in _SOFTWARE_NAMES else wanted
    tools = (DRIVER, LAYER) if wanted == SOFTWARE else (LAYER,)
    driver = _software_variables(size) if wanted == SOFTWARE else {}
    for tool in tools:
        if not site.in_container and not os.access(tool.folder, os.X_OK):
            cause = f"{tool.folder} is not there, and the host runtime builds no tools"
            raise UnavailableError(cause, "use --runtime docker, which builds it")
    theirs = {**plan.passed_env, **plan.env}
    # Ours is probed with our settings alone. A GPU's driver may need the suite's, to be found at all.
    passed = {k: v for k, v in plan.passed_env.items() if k.startswith(_FIND_A_DRIVER)}
    settings = driver or {**passed, **plan.env}
    probe = shlex.join(
        ["env", *(f"{k}={v}" for k, v in settings.items()), f"{LAYER.folder}/probe", str(size)]
    )
    return replace(
        plan,
        image=replace(plan.image, tools=(*plan.image.tools, *tools)),
        probes=(
            *plan.probes,
            Probe(script=f"getconf GNU_LIBC_VERSION\n{probe}", admit=partial(_admit, cell, wanted)),
        ),
        launcher=_LAUNCHER,
        # The suite's own driver settings stand: the evidence then shows what they came to.
        env={k: v for k, v in driver.items() if k not in theirs}
        | dict(plan.env)
        | {"PROOFMATRIX_WAVE": str(size)},
        gpu=wanted != SOFTWARE,
    )


def _software_variables(size: int) -> dict[str, str]:
    if size not in SOFTWARE_SIZES:
        cause = (
            f"the software driver has no subgroup size {size}: it has {', '.join(map(str, SOFTWARE_SIZES))}"
        )
        raise UnavailableError(cause, 'use device = "gpu" on a machine whose GPU has it')
    manifest = f"{DRIVER.folder}/icd.json"
    return {
        "VK_DRIVER_FILES": manifest,
        "LP_NATIVE_VECTOR_WIDTH": str(32 * size),
        # Some versions of the cache ignore the width.
        "MESA_SHADER_CACHE_DISABLE": "true",
    }


def _admit(cell: Cell, wanted: str, plan: Plan, answer: str) -> Plan:
    size = int(cell.axes["wave"])
    device = devices.choose(answer, wanted, size)
    asks_matrix = any(
        w.name == "cooperative_matrix" and w.is_positive for w in cell.settings.witness.get("wave", ())
    )
    if asks_matrix and not device.cooperative_matrix:
        cause = f"{device.name} has no cooperative matrix at subgroup size {size}"
        raise UnavailableError(
            cause, f'ask for other witnesses under when."wave={size}", or exclude the cell'
        )
    facts = {"device": device.name, "driver": device.driver, "lanes": str(device.lanes)}
    return replace(
        plan,
        env={**plan.env, IDENTITY: device.identity},
        facts={**plan.facts, **{FACT + name: value for name, value in facts.items()}},
    )
