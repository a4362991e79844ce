"""Where the tools' sources are."""

from __future__ import annotations

from pathlib import Path


def tools_folder() -> Path:
    """`containers/`: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "containers"
    return inside if inside.is_dir() else package.parent / "containers"
