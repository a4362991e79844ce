"""Propose what `init` writes for a project's TOSA models."""

from __future__ import annotations

import glob
import re
from pathlib import PurePosixPath

from orchestrator.axes.starting import ProjectFiles, Start, Suite

_TOSA_OP = re.compile(r'=\s*"?tosa\.\w')


def start(files: ProjectFiles) -> Start:
    suite = _suite_of_models(files)
    return Start(
        axis="tosa",
        values=("1.0+INT+FP",),
        suites=[suite] if suite else [],
        comment="A TOSA target is a version, profiles and extensions, such as 1.0+INT+int16.",
        advice="Check the target. `proofmatrix scan MODEL...` gives the smallest that accepts your models.",
    )


def _suite_of_models(sources: ProjectFiles) -> Suite | None:
    named = sources.named("*.mlir", "*.mlirbc", "*.tosa")
    models = [path for path in named if _is_tosa(path, sources)]
    if not models:
        return None
    mixed = set(map(_folder_glob, set(named) - set(models)))
    globs = [_escaped(path) if _folder_glob(path) in mixed else _folder_glob(path) for path in models]
    count = f"{len(models)} TOSA model{'s' * (len(models) > 1)}"
    return Suite(name="models", found=count, keys={"models": sorted(set(globs)), "execute": True})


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
