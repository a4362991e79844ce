"""Bring a cell's files into the results without its secrets.

The judges need the files as they were written, so these first go to a private folder.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from orchestrator.model.plans import MaskLine
from orchestrator.runtimes.leases import temporary_prefix
from orchestrator.runtimes.secrets import Secrets, is_binary
from orchestrator.support.files import remove_tree
from orchestrator.support.masking import masking_with

#: The input of this shell closes when we end, even by SIGKILL.
_REMOVE_AT_THE_END = 'read -r _; command -p rm -rf -- "$0"'
#: The other fields of a kernel or shader are the names by which `learn` and the gate know it.
_FREE_TEXT = ("command", "test", "tests", "remark")


@contextmanager
def folder_for_output(
    results: Path, secrets: Secrets, owner: str, of_axis: MaskLine | None
) -> Iterator[Path]:
    """Yield the folder into which a cell's files are copied. Afterwards `results` holds them, masked."""
    if not secrets:
        yield results
        return
    with _private_folder(owner) as unmasked, masking_with(secrets.masked_text):
        try:
            yield unmasked
        finally:
            for path in filter(Path.is_file, unmasked.rglob("*")):
                name = path.relative_to(unmasked)
                (results / name).parent.mkdir(parents=True, exist_ok=True)
                if name.parts[0] == "evidence" and not is_binary(path):
                    _copy_evidence(path, results / name, secrets, of_axis)
                else:
                    secrets.copy_masked(path, results / name)
                shutil.copymode(path, results / name)


@contextmanager
def _private_folder(owner: str) -> Iterator[Path]:
    """Yield a folder that does not outlive us. It is not in the cache, which people share and upload."""
    folder = Path(tempfile.mkdtemp(prefix=temporary_prefix(owner)))
    command = ["/bin/sh", "-c", _REMOVE_AT_THE_END, str(folder)]
    quiet = subprocess.DEVNULL
    # In its own session, the shell survives a signal to our process group.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, env={}, start_new_session=True
    ):
        try:
            yield folder
        finally:
            remove_tree(folder)


def _copy_evidence(source: Path, destination: Path, secrets: Secrets, of_axis: MaskLine | None) -> None:
    """Copy one of our own files. Only its texts are masked, since a count may equal a passed number."""
    with source.open("rb") as lines, destination.open("wb") as target:
        for line in lines:
            masked = secrets.masked(line)
            if masked != line:
                text = os.fsdecode(line).rstrip("\n")
                masked = os.fsencode(_masked_line(source.name, text, secrets, of_axis))
                masked += b"\n" if line.endswith(b"\n") else b""
            target.write(masked)


def _masked_line(file: str, line: str, secrets: Secrets, of_axis: MaskLine | None) -> str:
    if of_axis and (masked := of_axis(file, line, secrets.masked_text)) is not None:
        return masked
    try:
        document = json.loads(line)
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict):
        return secrets.masked_text(line)
    return json.dumps(_masked_object(document, secrets), separators=(",", ":"))


def _masked_object(document: dict[str, Any], secrets: Secrets) -> dict[str, Any]:
    if not document.keys() >= {"noun", "units"}:
        return secrets.mask_in(document)
    for unit in document["units"]:
        for field in unit.keys() & _FREE_TEXT:
            unit[field] = secrets.mask_in(unit[field])
        if unit.get("sabotage"):
            unit["sabotage"]["leads"] = secrets.mask_in(unit["sabotage"]["leads"])
    return document
