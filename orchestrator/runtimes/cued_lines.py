"""Keep the lines of a command's output that the judge needs, however much of its log is left out."""

from __future__ import annotations

from collections.abc import Sequence

MOST_BYTES = 64 << 20
_LONGEST_LINE = 1 << 16


class CuedLines:
    def __init__(self, cues: Sequence[str]) -> None:
        self._cues = [cue.encode() for cue in cues]
        self._kept = bytearray()
        self.bytes_seen = 0
        #: The line that has not ended yet.
        self._rest = b""

    def see(self, output: bytes) -> None:
        self.bytes_seen += len(output)
        if len(self._kept) > MOST_BYTES:
            return
        text = self._rest + output
        end = text.rfind(b"\n") + 1
        self._keep(text[:end])
        self._rest = text[end:][-_LONGEST_LINE:]

    def text(self) -> str | None:
        """Return the lines, or None if there were too many to keep."""
        self.see(b"\n")
        return None if len(self._kept) > MOST_BYTES else self._kept.decode(errors="replace")

    def _keep(self, text: bytes) -> None:
        lines: dict[int, int] = {}
        for cue in self._cues:
            end = 0
            while (found := text.find(cue, end)) >= 0:
                start, end = text.rfind(b"\n", 0, found) + 1, text.index(b"\n", found) + 1
                lines[start] = end
        for start, end in sorted(lines.items()):
            # An empty line tells Rust's test programs from others.
            if text.endswith(b"\n\n", 0, start):
                self._kept += b"\n"
            self._kept += text[start:end]
