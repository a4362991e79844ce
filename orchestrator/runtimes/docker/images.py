"""Make a cell's image from the base, then `apt`, `setup` and the tools.

Each step is tagged by what goes into it, so that it is made only once.
"""

from __future__ import annotations

import shlex

from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Image, Tool
from orchestrator.runtimes import archive, script
from orchestrator.runtimes.base import CONTROL
from orchestrator.runtimes.docker.containers import container
from orchestrator.runtimes.docker.dockerfiles import build_base, pull_parents
from orchestrator.runtimes.docker.engine import LABEL
from orchestrator.runtimes.docker.maker import ImageMissing, Maker, activity, tag_for
from orchestrator.runtimes.docker.tools import ToolImages
from orchestrator.support.progress import Listener, Progress
from orchestrator.support.text import listed

_LAYER_SECONDS = 6 * 3600
_APT = """export DEBIAN_FRONTEND=noninteractive
command -v apt-get >/dev/null || {{ echo "this base has no apt-get: install the packages in setup"; exit 1; }}
apt-get update -o Acquire::Retries=3
apt-get install -y --no-install-recommends -o Acquire::Retries=3 \\
  -o Dpkg::Options::=--force-unsafe-io {packages}
apt-get clean
"""


class Images:
    def __init__(self, maker: Maker) -> None:
        self._maker, self._engine = maker, maker.engine
        self.tools = ToolImages(maker)

    def find(self, image: Image) -> str | None:
        """Return the id of the image, or None if something would have to be made or pulled for it."""
        try:
            return Images(Maker(self._engine, may_make=False)).image(image, Progress())
        except ImageMissing:
            return None

    def image(self, image: Image, progress: Progress) -> str:
        made, foreign = self._base(image, progress), self._maker.foreign(image.platform)
        for layer in image.layers:
            made = self._with_layer(made, "layer", layer.command, layer.title, foreign, progress)
        # The same packages may go into several images, which differ only in what an axis added first.
        after = f" (after {image.layers[0].title})" if image.layers else ""
        if image.apt:
            command = _APT.format(packages=shlex.join(sorted(image.apt)))
            title = f"installing {' '.join(image.apt)}{after}"
            made = self._with_layer(made, "apt", command, title, foreign, progress)
        if image.setup:
            title = f"running setup on {image.base}{after}"
            made = self._with_layer(made, "setup", image.setup, title, foreign, progress)
        for tool in image.tools:
            made = self._with_tool(made, tool, image, progress)
        return made

    def _base(self, image: Image, progress: Progress) -> str:
        if image.dockerfile:
            pulled = pull_parents(self._maker, image.dockerfile, image.platform, progress)
        else:
            pulled = [self._maker.base(image.base, image.platform, progress)]
        if pulled and (foreign := self._maker.foreign(image.platform)):
            self._require_emulation(pulled[0], foreign)
        if image.dockerfile:
            return build_base(self._maker, image.dockerfile, pulled, image.platform, progress)
        return pulled[0]

    def _with_layer(
        self, parent: str, kind: str, command: str, title: str, foreign: str | None, progress: Progress
    ) -> str:
        # The shell's options decide whether a user's command succeeds, so they are part of the key.
        tag = tag_for(kind, [parent, script.shell_command(command) if kind == "setup" else command])

        def make() -> None:
            with activity(title, progress) as output:
                self._run_and_commit(parent, foreign, command, tag, output)

        return self._maker.once(tag, title, make, progress)

    def _with_tool(self, parent: str, tool: Tool, image: Image, progress: Progress) -> str:
        source = self.tools.get(tool, image.platform, progress)
        dockerfile = f"FROM {parent}\nCOPY --from={source} {tool.folder} {tool.folder}\n"
        tag, title = tag_for("cell", [dockerfile]), f"adding {tool.name} to {_described(image)}"

        def make() -> None:
            with activity(title, progress) as output:
                context = [archive.file("Dockerfile", dockerfile.encode())]
                self._maker.build(context, {}, image.platform, tag, output)

        return self._maker.once(tag, title, make, progress)

    def _require_emulation(self, image: str, platform: str) -> None:
        try:
            with container(self._engine, image, network=False, host_config={}, platform=platform) as probe:
                probe.put(script.control_files([":"], "", network=False))
                works = probe.run(lambda output: None, 60) == 0
        except BrokenError:
            works = False
        if not works:
            hint = f"use a {platform} machine, or give the container engine an emulator for it (binfmt)"
            raise UnavailableError(f"this container engine cannot run {platform} images", hint)

    def _run_and_commit(
        self, parent: str, foreign: str | None, command: str, tag: str, output: Listener
    ) -> None:
        """Run a command in a container of `parent`, and store the result as the image `tag`.

        A Dockerfile would not do, because the certificates that the command needs would stay in the image.
        """
        proxies = [f"export {name}={shlex.quote(value)}" for name, value in self._engine.proxies.items()]
        lines = [*proxies, script.shell_command(command), "status=$?", f"rm -rf /{CONTROL}", 'exit "$status"']
        with container(
            self._engine, parent, network=True, host_config={}, user="0:0", platform=foreign
        ) as made:
            made.put(script.control_files(lines, "", network=True))
            status = made.run(output, _LAYER_SECONDS)
            if status != 0:
                cause = "it timed out" if status is None else f"it exited with status {status}"
                raise BrokenError(
                    cause, "read its output in the cell's log, and check `apt`, `setup` and the network"
                )
            repository, _, key = tag.partition(":")
            self._engine.api.commit(made.id, repository, key, changes=f'LABEL {LABEL}=image\nCMD ["/bin/sh"]')


def _described(image: Image) -> str:
    """Name an image by its base and what was added to it, since several images may share one base."""
    added = [*sorted(image.apt), *(["your setup"] if image.setup else [])]
    return f"{image.base} with {listed(added, most=4)}" if added else image.base
