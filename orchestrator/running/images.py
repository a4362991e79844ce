"""Find the images and tools that cells need, for the commands that make them ahead of a run."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from orchestrator.errors import UnavailableError
from orchestrator.inputs.project import Project
from orchestrator.model import Cell, Image, Site, Tool
from orchestrator.running.planning import plan_cell


def planned_images(cells: Iterable[Cell], site: Site, project: Project | None = None) -> list[Image]:
    """Return the distinct images of the cells that can run at this site."""
    images: dict[Image, None] = {}
    for cell in cells:
        with suppress(UnavailableError):
            images[plan_cell(cell, site, (), project).image] = None
    return list(images)


def shareable_tools(images: Iterable[Image]) -> list[tuple[Tool, str | None]]:
    """Return each tool with its platform.

    A tool that the user supplied is left out, since its licence may forbid sharing it.
    """
    tools = ((tool, image.platform) for image in images for tool in image.tools if not tool.supplied)
    return list(dict.fromkeys(tools))
