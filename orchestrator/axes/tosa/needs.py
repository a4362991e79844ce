"""Which models need which of a target's extensions: those that are refused without it.

That takes a validation for each extension, which would cost more than the cell's own. But a target less one
extension is often another cell's target, or less another's, so the answers are kept for the process's life.
"""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.toolchains import Toolchain
from orchestrator.axes.tosa.validator import Answers

# By toolchain; then by a model's digest and a target.
_REFUSED: dict[Toolchain, dict[tuple[bytes, Target], bool]] = {}


class Needs:
    def __init__(self, toolchain: Toolchain, models: Sequence[Model], target: Target) -> None:
        # Under one path, the user's own tool may be another program in each cell.
        self._refused = {} if toolchain.is_the_users else _REFUSED.setdefault(toolchain, {})
        self._digests = {model: _digest(model) for model in models}
        self._smaller = {extension: target.without(extension) for extension in sorted(target.extensions)}

    def questions(self) -> dict[Target, list[Model]]:
        return {
            target: [
                model for model, digest in self._digests.items() if (digest, target) not in self._refused
            ]
            for target in self._smaller.values()
        }

    def learn(self, answers: Answers) -> None:
        """Only from a validator that has passed its controls."""
        for (model, target), answer in answers.items():
            if model in self._digests:
                self._refused[self._digests[model], target] = bool(answer.errors)

    def count(self, accepted: Sequence[Model]) -> dict[str, int]:
        return {
            extension: sum(self._refused[self._digests[model], target] for model in accepted)
            for extension, target in self._smaller.items()
        }


def _digest(model: Model) -> bytes:
    # The same bytes are read in another way under another suffix.
    return hashlib.sha256(model.content).digest() + bytes([model.is_flatbuffer])
