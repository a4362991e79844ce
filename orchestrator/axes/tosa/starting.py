"""Propose what `init` writes for a project's TOSA models."""

from __future__ import annotations

import glob
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from orchestrator.axes.starting import ProjectFiles, Start, Suite
from orchestrator.axes.tosa.targets import PROFILES, VERSIONS, Target

_TOSA_OP = re.compile(r'=\s*"?tosa\.\w')
# Both profiles have i32, and the shift of any tosa.mul is a tensor<1xi8>, so neither is a sign of INT.
_SIGNS = {
    "INT": re.compile(r"tensor<(?!1xi8>)[\dx?]*i(?:8|16)>"),
    "FP": re.compile(r"[<x]f(?:16|32)>"),
    "bf16": re.compile(r"[<x]bf16>"),
    "controlflow": re.compile(r"tosa\.(?:cond_if|while_loop)"),
    # This is the table of a 16-bit tosa.table, which a quantized softmax uses.
    "int16": re.compile("tensor<513xi16>"),
    "doubleround": re.compile("DOUBLE_ROUND"),
}


def start(files: ProjectFiles) -> Start:
    named = files.named("*.mlir", "*.mlirbc", "*.tosa")
    models = [path for path in named if _is_tosa(path, files)]
    return Start(
        axis="tosa",
        values=(_guess_target(models, files),),
        suites=[_suite_of(models, named, files)] if models else [],
        comment="A TOSA target is a version, profiles and extensions, such as 1.0+INT+int16.",
        advice="Check the target. `proofmatrix scan MODEL...` gives the smallest that accepts your models.",
    )


def _guess_target(models: Sequence[PurePosixPath], files: ProjectFiles) -> str:
    """Name only what the models seem to use, since a cell must exercise all that its target names."""
    features: set[str] = set()
    for path in models:
        text = files.text(path) if path.suffix == ".mlir" else ""
        features.update(name for name, sign in _SIGNS.items() if sign.search(text))
    profiles = features.intersection(PROFILES) if features else PROFILES
    return str(Target(VERSIONS[0], frozenset(profiles), frozenset(features).difference(PROFILES)).completed())


def _suite_of(models: Sequence[PurePosixPath], named: Sequence[PurePosixPath], files: ProjectFiles) -> Suite:
    mixed = set(map(_folder_glob, set(named) - set(models)))
    globs = [_escaped(path) if _folder_glob(path) in mixed else _folder_glob(path) for path in models]
    count = f"{len(models)} TOSA model{'s' * (len(models) > 1)}"
    keys: dict[str, bool | list[str]] = {"models": sorted(set(globs)), "execute": True}
    # Converters leave the batch size dynamic, and the shapes of bytecode cannot be seen from here.
    if any(path.suffix == ".mlirbc" or "tensor<?" in files.text(path) for path in models):
        keys["pin_batch"] = True
    return Suite(name="models", found=count, keys=keys)


def _is_tosa(path: PurePosixPath, sources: ProjectFiles) -> bool:
    if path.suffix == ".mlir":
        return bool(_TOSA_OP.search(sources.text(path)))
    # Bytecode keeps the names of its dialects at its end, which may lie beyond the part that is read.
    text = sources.text(path)
    return path.suffix == ".tosa" or "tosa\0" in text or ("func\0" not in text and text.startswith("ML"))


def _folder_glob(path: PurePosixPath) -> str:
    return f"{_escaped(path.parent)}/*{path.suffix}".removeprefix("./")


def _escaped(path: PurePosixPath) -> str:
    escaped = glob.escape(str(path))
    # TOML cannot hold a name's bytes that are not UTF-8.
    return re.sub(r"^(?=!)", "./", escaped).encode(errors="replace").decode()
