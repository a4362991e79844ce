"""Define what an architecture's decoder is given, and what it finds."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass(kw_only=True)
class Region:
    """An executable section or segment. Every position is an offset into `data`."""

    data: bytes
    address: int
    bitness: int
    #: This is false in an object file, whose references to other sections are still blank.
    linked: bool
    #: This maps each start to its size, which is 0 if none is stated.
    functions: dict[int, int] = field(default_factory=dict)
    #: Start -> size of the data that lies among the code.
    tables: dict[int, int] = field(default_factory=dict)
    #: These symbols are visible to other files, and may be code or data.
    exported: set[int] = field(default_factory=set)
    #: Places that the file's data points to, and that may be code or data.
    hints: set[int] = field(default_factory=set)
    #: Places that have a symbol, and that may be code or data.
    labels: set[int] = field(default_factory=set)
    #: On 32-bit Arm, whether the code is Thumb at each place where the file says.
    is_thumb: dict[int, bool] = field(default_factory=dict)

    def add_function(self, address: int, size: int) -> None:
        if 0 <= (start := address - self.address) < len(self.data):
            self.functions[start] = max(min(size, len(self.data) - start), self.functions.get(start, 0))


@dataclass(kw_only=True)
class Found:
    """The vector instructions of one region."""

    #: Position -> every ISA set that the instruction needs, without widths.
    instructions: dict[int, tuple[str, ...]] = field(default_factory=dict)
    #: Places that are called, or that no earlier code leads to. They start functions that nothing marks.
    entries: set[int] = field(default_factory=set)
    #: The number of places in known code where the decoder gave up.
    undecoded: int = 0
