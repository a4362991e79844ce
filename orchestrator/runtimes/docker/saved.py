"""Store images as files in a folder, for machines that start with no images or have no network."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from docker.errors import DockerException

from orchestrator.runtimes.docker.engine import Engine
from orchestrator.support.files import replacing
from orchestrator.support.progress import Progress


class SavedImages:
    def __init__(self, engine: Engine, folder: Path, progress: Progress) -> None:
        self._engine, self._folder, self._progress = engine, folder, progress

    def files(self) -> list[Path]:
        return sorted(self._folder.glob("proofmatrix-*.tar"))

    def file_of(self, tag: str) -> Path:
        return self._folder / f"{tag.replace('/', '-').replace(':', '-')}.tar"

    def save(self, tag: str) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        with (
            self._progress.doing(f"saving {tag}"),
            self._engine.errors(),
            replacing(self.file_of(tag)) as file,
        ):
            file.writelines(self._engine.api.get_image(tag))
        return self.file_of(tag)

    def load(self, path: Path) -> bool:
        """Load a saved image, and return whether the container engine accepted the file."""
        with self._progress.doing(f"loading {path.stem}"), self._engine.errors(), path.open("rb") as file:
            with suppress(DockerException):
                events = list(self._engine.api.load_image(file))  # type: ignore[no-untyped-call]
                return not any("error" in event or "errorDetail" in event for event in events)
            return False
