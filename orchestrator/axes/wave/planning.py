"""Plan a cell so that `run` gets a device with its subgroup sizes, and our layer counts its dispatches."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from orchestrator.axes.wave import checks, devices, dispatches, sizes, witnesses
from orchestrator.axes.wave.devices import SOFTWARE, Device
from orchestrator.errors import UnavailableError
from orchestrator.model import Cell, Outcome, Plan, Probe, Repeat, Site, Tool

DRIVER, LAYER = Tool(name="vulkan"), Tool(name="wave")
SOFTWARE_SIZES = (4, 8, 16, 32, 64, 128)

_SOFTWARE_NAMES = (SOFTWARE, "llvmpipe", "lavapipe")
_LAYER_NAME = "VK_LAYER_PROOFMATRIX_wave"
_LAYER_DATA = f"{LAYER.folder}/share"
# This is the folder that XDG_DATA_DIRS leads to. The Vulkan loader ignores a folder that is listed twice, but
# it warns if it finds the same layer in two different folders.
_LAYER_PATH = f"{_LAYER_DATA}/vulkan/explicit_layer.d"
_DRIVER_VARIABLE_PREFIXES = ("VK_", "LD_LIBRARY_PATH")
# The script adds to each list, since the image may set it too. The loader ignores VK_ADD_LAYER_PATH where
# VK_LAYER_PATH is set, and older loaders know only XDG_DATA_DIRS. Two variables enable the layer, so `run`
# may overwrite either of them for its own layers.
_UNDER_THE_LAYER = f"""\
export VK_ADD_LAYER_PATH="{_LAYER_PATH}${{VK_ADD_LAYER_PATH:+:$VK_ADD_LAYER_PATH}}"
[ -z "${{VK_LAYER_PATH+set}}" ] || export VK_LAYER_PATH="{_LAYER_PATH}:$VK_LAYER_PATH"
export XDG_DATA_DIRS="${{XDG_DATA_DIRS:-/usr/local/share:/usr/share}}:{_LAYER_DATA}"
export VK_INSTANCE_LAYERS="{_LAYER_NAME}${{VK_INSTANCE_LAYERS:+:$VK_INSTANCE_LAYERS}}"
export VK_LOADER_LAYERS_ENABLE="{_LAYER_NAME}${{VK_LOADER_LAYERS_ENABLE:+,$VK_LOADER_LAYERS_ENABLE}}"
export PROOFMATRIX_WAVE_LOG="$evidence/{dispatches.TALLIES}" LP_NOTES_FILE="$evidence/{dispatches.NOTES}"
command -p mkdir -p "$evidence/{dispatches.FOLDER}" || exit 125
"""


def plan_sizes(cell: Cell, plan: Plan, site: Site) -> Plan:
    value, offered = cell.axes[sizes.AXIS], sizes.of_cell(cell)
    wanted = cell.settings.options.get("device", SOFTWARE).strip().lower()
    wanted = SOFTWARE if wanted in _SOFTWARE_NAMES else wanted
    tools = (DRIVER, LAYER) if wanted == SOFTWARE else (LAYER,)
    driver = _software_variables(offered) if wanted == SOFTWARE else {}
    for tool in tools:
        if not site.in_container and not os.access(tool.folder, os.X_OK):
            cause = f"this cell needs {tool.folder}, which the host runtime cannot build"
            raise UnavailableError(cause, "use --runtime docker, which builds it")
    # Our own driver is probed with only our variables. Finding a GPU's driver may need the suite's variables.
    passed = {k: v for k, v in plan.passed_env.items() if k.startswith(_DRIVER_VARIABLE_PREFIXES)}
    settings = driver or {**passed, **plan.env}
    probe = shlex.join(["env", *(f"{k}={v}" for k, v in settings.items()), f"{LAYER.folder}/probe", value])
    ours = driver | {"MATRIX_WAVE_MIN": str(offered[0]), "MATRIX_WAVE_MAX": str(offered[-1])}
    # `run` may make shaders, and may remove them, so the workspace is listed before it and after it.
    list_shaders = _list_shaders(cell)
    return replace(
        plan,
        image=replace(plan.image, tools=(*plan.image.tools, *tools)),
        probes=(
            *plan.probes,
            Probe(script=f"getconf GNU_LIBC_VERSION\n{probe}", admit=partial(_admit, cell, wanted)),
        ),
        launcher=f'{_UNDER_THE_LAYER}{list_shaders}\nexec "$@"\n',
        after=(*plan.after, list_shaders),
        repeats={**plan.repeats, sizes.AXIS: partial(_repeats, cell)},
        cues=(*plan.cues, checks.VALIDATION_CUE),
        # The suite's own driver settings are kept, and the evidence shows what effect they had.
        env={k: v for k, v in ours.items() if k not in plan.passed_env}
        | dict(plan.env)
        | {"PROOFMATRIX_WAVE": value},
        gpu=wanted != SOFTWARE,
    )


def _repeats(cell: Cell, outcome: Outcome) -> list[Repeat]:
    """Ask for a run at each smaller size of a range, if the first run had pipelines that allow any size."""
    try:
        tallies = dispatches.read(outcome.evidence)
    except dispatches.DamagedTally:
        return []
    found = []
    if any(tally.is_free and tally.dispatches for tally in tallies):
        for size in reversed(sizes.of_cell(cell)[:-1]):
            title = f"with the pipelines that allow any size at {size}"
            found.append(Repeat(title=title, env={"PROOFMATRIX_WAVE_FREE": str(size)}))
    return found


def lists_every_file(cell: Cell) -> bool:
    """Say whether a glob of `shaders` could match a file that is not named *.spv."""
    return not all(glob.endswith(".spv") for glob in cell.settings.options.get("shaders", ()))


def lacks_matrices(cell: Cell, device: Device) -> bool:
    asks = any(w.name == "cooperative_matrix" and w.is_positive for w in witnesses.stated_by(cell))
    return asks and not device.cooperative_matrix


def _list_shaders(cell: Cell) -> str:
    option = " --all" if lists_every_file(cell) else ""
    return f'{LAYER.folder}/list-shaders{option} >>"$evidence/{dispatches.FILES}"'


def _software_variables(offered: Sequence[int]) -> dict[str, str]:
    if offered[0] not in SOFTWARE_SIZES:
        has = ", ".join(map(str, SOFTWARE_SIZES))
        cause = f"the software driver has no subgroup size {offered[0]}: it has {has}"
        raise UnavailableError(cause, 'use device = "gpu" on a machine whose GPU has it')
    return {
        # This names the folder. If it named the manifest, ncnn would open the driver itself, without layers.
        "VK_DRIVER_FILES": DRIVER.folder,
        "LP_NATIVE_VECTOR_WIDTH": str(32 * offered[-1]),
        **({"LVP_MIN_SUBGROUP_SIZE": str(offered[0])} if len(offered) > 1 else {}),
        # Some versions of Mesa's cache return shaders that were compiled for another width.
        "MESA_SHADER_CACHE_DISABLE": "true",
    }


def _admit(cell: Cell, wanted: str, plan: Plan, answer: str) -> Plan:
    offered = sizes.of_cell(cell)
    device = devices.choose(answer, wanted, offered)
    if lacks_matrices(cell, device):
        cause = f"{device.name} does not support cooperative matrices at subgroup {sizes.in_words(offered)}"
        hint = f'ask for other witnesses under when."wave={cell.axes[sizes.AXIS]}", or exclude the cell'
        raise UnavailableError(cause, hint)
    return replace(plan, env={**plan.env, "PROOFMATRIX_WAVE_DEVICE": device.identity}).choosing(device)
