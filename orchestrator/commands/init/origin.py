"""Find out how this copy of proofmatrix was installed, so that CI can install the same one."""

from __future__ import annotations

import json
import re
import shlex
from dataclasses import dataclass
from importlib import metadata

_NAME = "proofmatrix"
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


@dataclass(frozen=True)
class Origin:
    #: This is the argument for `pip install`.
    requirement: str
    is_local: bool = False

    @property
    def command(self) -> str:
        return f"pip install {shlex.quote(self.requirement)}"


def own_origin() -> Origin | None:
    try:
        return origin_of(metadata.distribution(_NAME))
    except metadata.PackageNotFoundError:
        return None


def origin_of(installed: metadata.Distribution) -> Origin:
    """Return where a distribution came from.

    The bare name is used only if it came from a package index. Otherwise someone else could own that name.
    """
    if not (recorded := installed.read_text("direct_url.json")):
        return Origin(f"{_NAME}=={installed.version}")
    source = json.loads(recorded)
    url = source["url"]
    if url.startswith("http"):
        # The matrix gets committed, so it must hold no password, and no query with a signature.
        url = _CREDENTIALS.sub("", url).partition("?")[0]
    requirement = f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if (vcs := source.get("vcs_info")) else url
    if "subdirectory" in source:
        requirement += f"#subdirectory={source['subdirectory']}"
    return Origin(requirement, is_local=url.startswith("file:"))
