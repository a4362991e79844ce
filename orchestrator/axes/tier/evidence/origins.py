"""Tell the project's own files from the image's, and from packages that were installed in the workspace."""

from __future__ import annotations

import csv
import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.axes.tier.constants import PACKAGE_FOLDERS
from orchestrator.support.cache import cache_root

#: A program in one of these was made by the cell, as those of `go test` are.
SCRATCH_FOLDERS = ("/tmp/", "/var/tmp/", "/dev/shm/", "/memfd:")
_LISTING = "packages.txt"
#: This step lists each environment, and the files of each Python package. pip notes where it got a package,
#: so one that came from a local folder or wheel is the project's own.
STEP = f"""IFS=
command -p find . -name conda-meta -o -name pyvenv.cfg -o -path '*.dist-info/RECORD' | while read -r path; do
  case $path in
  */RECORD)
    whose=theirs
    if command -p grep -q '"file:' "${{path%RECORD}}direct_url.json"; then whose=own; fi
    printf '%s\\t%s\\n' "$whose" "${{path%/*/RECORD}}"
    command -p grep -v -E '\\.(py|pyc|pyi|h|hpp),' "$path";;
  *) printf 'environment\\t%s\\n' "${{path%/*}}";;
  esac
done >"$evidence/{_LISTING}" 2>/dev/null
[ -s "$evidence/{_LISTING}" ] || command -p rm -f "$evidence/{_LISTING}" 2>/dev/null
"""


def lists_as_own(name: str) -> str:
    """Return a test for a later step, of whether a Python package of the project's own has this file."""
    own = "'/^own\t/,/^theirs\t/p'"
    return f'command -p sed -n {own} "$evidence/{_LISTING}" | command -p grep -q -F -e {name}'


def list_as_own(paths: Iterable[str], evidence: Path) -> None:
    """Make these files the project's own, in a plan that lacks `STEP`."""
    with (evidence / _LISTING).open("w", encoding="utf-8", errors="replace") as listing:
        listing.write("own\t.\n")
        csv.writer(listing, lineterminator="\n").writerows([path] for path in paths)


@dataclass(frozen=True)
class Origins:
    #: For each file that a Python package installed, whether that package is the project's own.
    installed: Mapping[str, bool] = field(default_factory=dict)
    #: The folders of virtual and conda environments, each with a final slash.
    environments: tuple[str, ...] = ()

    def is_own(self, path: str) -> bool:
        """Say whether a file is the project's. A path in the workspace is relative."""
        if path in self.installed:
            return self.installed[path]
        if path.startswith(self.environments) or any(f"/{name}/" in f"/{path}" for name in PACKAGE_FOLDERS):
            return False
        return not path.startswith("/") or path.startswith(SCRATCH_FOLDERS)


def build_folders() -> str:
    """Return where the host runtime builds. CMake runs the files there, and not the cell's copies."""
    return f"{cache_root()}/builds/"


def as_shown(path: str, workspace: str) -> str:
    """Return a path as the user writes it, which is relative where it is in the workspace."""
    if path.startswith(build_folders()):
        return path.removeprefix(build_folders()).partition(f"/{posixpath.basename(workspace)}/")[2] or path
    return path.removeprefix(f"{workspace}/")


def read(evidence: Path) -> Origins:
    try:
        lines = (evidence / _LISTING).read_text("utf-8", "replace").splitlines()
    except OSError:
        return Origins()
    installed: dict[str, bool] = {}
    environments = []
    folder, is_own = "", False
    for line in lines:
        kind, tab, place = line.partition("\t")
        if tab and kind == "environment":
            environments.append(f"{posixpath.normpath(place)}/")
        elif tab:
            folder, is_own = place, kind == "own"
        elif line and len(line) < csv.field_size_limit():
            installed[posixpath.normpath(posixpath.join(folder, next(csv.reader([line]))[0]))] = is_own
    return Origins(installed, tuple(environments))
