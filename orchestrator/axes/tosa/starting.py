"""What `init` writes for a project's TOSA models."""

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
        comment="A version, profiles and extensions, such as 1.0+INT+int16.",
        advice="Check the target. `proofmatrix scan MODEL...` gives the least one that accepts your models.",
    )


def _suite_of_models(sources: ProjectFiles) -> Suite | None:
    texts = sources.named("*.mlir")
    others = {path for path in texts if not _TOSA_OP.search(sources.text(path))}
    models = [path for path in (*texts, *sources.named("*.tosa")) if path not in others]
    if not models:
        return None
    mixed = {path.parent for path in others}
    globs = [_escaped(path) if path.parent in mixed else _with_its_like(path) for path in models]
    count = f"{len(models)} TOSA model{'s' * (len(models) > 1)}"
    return Suite(name="models", found=count, keys={"models": sorted(set(globs))})


def _with_its_like(path: PurePosixPath) -> str:
    return f"{_escaped(path.parent)}/*{path.suffix}".removeprefix("./")


def _escaped(path: PurePosixPath) -> str:
    escaped = glob.escape(str(path))
    # TOML cannot hold a name's bytes that are not UTF-8.
    return re.sub(r"^(?=!)", "./", escaped).encode(errors="replace").decode()
