"""Define the suite keys of the TOSA axis, and the checks that a cell's keys must pass at load."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from orchestrator.axes.tosa import coverage, operators, rejects, run_writes, toolchains
from orchestrator.axes.tosa.targets import Target, feature
from orchestrator.errors import SettingError, UsageError, suggest
from orchestrator.model import Cell, Key, Witness
from orchestrator.support import globs, values

GIVE_INPUTS, SPECIAL_INPUTS = "give_inputs", "special_inputs"
_BOUNDS = ("rtol", "atol")


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    rtol: float = 0
    atol: float = 0

    def __str__(self) -> str:
        """Return the text that fingerprints hold, which must therefore never change."""
        return f"rtol = {float(self.rtol)}, atol = {float(self.atol)}"


@values.takes(
    {
        "type": "object",
        "properties": {name: {"type": "number", "minimum": 0} for name in _BOUNDS},
        "additionalProperties": False,
        "minProperties": 1,
        "examples": [{"rtol": 1e-3, "atol": 1e-5}],
    }
)
def _tolerance(value: object) -> Tolerance:
    example = "write, for example, { rtol = 1e-3, atol = 1e-5 }"
    if not isinstance(value, dict):
        raise values.wrong_type(value, "a table of rtol and atol", example)
    if not value:
        raise UsageError("the table is empty", example)
    for name, bound in value.items():
        if name not in _BOUNDS:
            raise values.ItemError(name, f"unknown key {name!r}", suggest(name, _BOUNDS))
        if isinstance(bound, bool) or not isinstance(bound, int | float) or not 0 <= bound < math.inf:
            cause = f"{name} must be a finite number of 0 or more, but it is {values.describe(bound)}"
            raise values.ItemError(name, cause, example)
    return Tolerance(**value)


@values.takes(values.text.schema)
def _folder(value: object) -> PurePosixPath:
    (name,) = values.globs(values.text(value))
    if "*" in name or name.endswith(".npy"):
        hint = "name the folder that holds MODEL/input-0.npy and MODEL/output-0.npy"
        raise UsageError(f"{name!r} is not the name of one folder", hint)
    return PurePosixPath(name)


KEYS = (
    Key(
        name="toolchain",
        parse=toolchains.parse,
        doc='The validator: a release of tosa-tools, "mlir-22", or the path of your own mlir-opt.',
    ),
    Key(name="models", parse=values.globs, doc="Globs of the models to validate."),
    Key(
        name="rejects",
        parse=rejects.parse,
        doc="Globs of the models that the target must refuse, or a table of the feature that each needs.",
    ),
    Key(name="execute", parse=values.flag, doc="Also run each accepted model on the TOSA reference model."),
    Key(
        name="pin_batch",
        parse=values.flag,
        doc="Give a dynamic batch the size of the model's vectors, or 1, before the model is validated.",
    ),
    Key(
        name="vectors",
        parse=_folder,
        doc="A folder of MODEL/input-N.npy and MODEL/output-N.npy to compare with the reference model.",
    ),
    Key(
        name="tolerance",
        parse=_tolerance,
        doc="How far an output may differ from the reference model's: { rtol = ..., atol = ... }.",
    ),
    Key(
        name=GIVE_INPUTS,
        parse=values.flag,
        doc="Before `run` starts, write seeded inputs into `vectors` for each model that has no input files.",
    ),
    Key(
        name=SPECIAL_INPUTS,
        parse=values.flag,
        doc="Start `run` a second time, with infinities, NaNs and the ends of each type in its input files. "
        "The default is true where `run` writes the outputs in `vectors`.",
    ),
    Key(
        name=coverage.MUST_USE,
        parse=coverage.parse_must_use,
        doc="Globs of OPERATOR:TYPE that the suite's models must use between them.",
    ),
    Key(
        name=run_writes.KEY,
        parse=run_writes.parse,
        doc='What `run` must write: "models", "outputs", both or []. Older files of those kinds are removed '
        'before it starts. The default is "outputs" in a suite that has both `run` and `vectors`.',
    ),
)


def executes(cell: Cell) -> bool:
    return bool(cell.settings.options.get("execute")) or "vectors" in cell.settings.options


def runs_twice(cell: Cell) -> bool:
    is_wanted: bool = cell.settings.options.get(SPECIAL_INPUTS, True)
    return is_wanted and run_writes.OUTPUTS in run_writes.kinds_of(cell)


def asks_for_whole_target(cell: Cell) -> bool:
    """Return whether the default witness applies. A list of only operators adds to it."""
    stated = cell.settings.witness.get("tosa")
    if stated is None:
        return True
    return bool(stated) and all(operators.is_operator(witness.name) for witness in stated)


def _check_type(witness: Witness) -> None:
    if witness.scope and not any(fnmatchcase(name, witness.scope) for name in operators.TYPES):
        cause = f"{witness.scope!r} matches no element type of TOSA"
        raise SettingError("witness", cause, suggest(witness.scope, operators.TYPES), item=witness.name)


def check_keys(cell: Cell, target: Target) -> None:
    """Refuse a cell that could never be green, or whose keys would be ignored."""
    options = cell.settings.options
    if all(map(globs.excludes, options.get("models", ()))):
        raise SettingError("models", f"{cell.id} has no models to validate", 'add models = "models/*.mlir"')
    for witness in cell.settings.witness.get("tosa", ()):
        if operators.is_operator(witness.name):
            _check_type(witness)
            continue
        if witness.scope:
            cause = f"{witness} names a function, but TOSA witnesses count whole models"
            raise SettingError("witness", cause, f"write {witness.name}", item=witness.name)
        if witness.is_positive and feature(witness.name) not in target.features:
            selector = f"tosa=*{feature(witness.name)}*"
            hint = f'ask for it only on the targets that have it, with when."{selector}".witness'
            cause = f"the target {target} has no {witness.name}, so this witness can never hold"
            raise SettingError("witness", cause, hint, item=witness.name)
    for rejection in options.get("rejects", ()):
        if rejection.lack in {*target.features, target.version}:
            cause = f"{target} has {rejection.lack}, so it cannot refuse {rejection.glob} for lacking it"
            hint = 'set rejects only for the targets that lack it, under when."tosa=..."'
            raise SettingError("rejects", cause, hint, item=rejection.glob)
    if "vectors" in options and options.get("execute") is False:
        cause = f"{cell.id} has vectors, which cannot be compared unless the models are executed"
        raise SettingError("execute", cause, "remove execute = false, or remove vectors")
    if "tolerance" in options and "vectors" not in options:
        cause = f"{cell.id} has a tolerance, but no outputs to compare"
        raise SettingError("tolerance", cause, 'add vectors = "FOLDER", or remove tolerance')
    run_writes.check(cell)
    written = run_writes.kinds_of(cell)
    for key in (GIVE_INPUTS, SPECIAL_INPUTS):
        if options.get(key) and run_writes.OUTPUTS not in written:
            cause = f"{cell.id} has no `run` that writes into `vectors`, so nothing would read the inputs"
            raise SettingError(key, cause, f"add `run` and `vectors`, or remove {key}")
    if options.get(GIVE_INPUTS) and run_writes.MODELS in written:
        cause = "`run` writes the models, so their inputs cannot be made before it starts"
        raise SettingError(GIVE_INPUTS, cause, "write the models in `build`, and only the outputs in `run`")
