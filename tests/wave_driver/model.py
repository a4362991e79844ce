"""What an invocation of a conformance shader can see, as the oracle knows it."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

SIZES = (4, 8, 16, 32, 64, 128)
#: The least and greatest size of each device.
DEVICES = (*((size, size) for size in SIZES), (8, 32), (32, 64))
GROUPS = 4
UNWRITTEN = 0xDEADBEEF_DEADBEEF
#: What a 32-bit read of an inactive or absent lane gives.
POISON = 0xDEADBEEF

_random = random.Random(4)
WORDS = [_random.getrandbits(32) for _ in range(64 * 128)]


@dataclass(frozen=True)
class Invocation:
    """The names are those of shaders/prelude.glsl."""

    lanes: int
    workgroup: int
    group: int
    index: int
    divergent: bool

    @property
    def lane(self):
        return self.index % self.lanes

    @property
    def subgroup(self):
        return self.index // self.lanes

    @property
    def x(self):
        return WORDS[self.group * self.workgroup + self.index]

    @property
    def active(self):
        chosen = (self.x & 256, self.lane == self.lanes - 1, self.lane >= self.lanes // 2, self.lane != 0)
        return not self.divergent or bool(chosen[self.group])

    @cached_property
    def wave(self):
        """Each active lane of this subgroup, with its word."""
        first = self.index - self.lane
        others = map(self.at, range(first, min(first + self.lanes, self.workgroup)))
        return {other.lane: other.x for other in others if other.active}

    @property
    def mirror(self):
        return self.at(self.workgroup - 1 - self.index)

    def read(self, lane):
        return self.wave.get(lane, POISON)

    def at(self, index):
        return replace(self, index=index)


@dataclass(frozen=True, kw_only=True)
class Shader:
    name: str
    # Each GLSL expression with its oracle, which gives None where Vulkan leaves the value undefined.
    checks: dict[str, Callable[[Invocation], int | None]]
    declarations: str = ""
    # 3 is smaller than any wave, and 164 fills the widest and ends in a partial wave from 8 up.
    workgroups: tuple[int, ...] = (3, 164)
    divergent: bool = False
    sizes: tuple[int, ...] = SIZES

    def source(self):
        stores = "".join(
            f"    results[id * {len(self.checks)} + {slot}] = uint64_t({expression});\n"
            for slot, expression in enumerate(self.checks)
        )
        body = f"if (chosen()) {{\n{stores}}}" if self.divergent else stores
        return (
            '#version 460\n#extension GL_GOOGLE_include_directive : require\n#include "prelude.glsl"\n'
            f"{self.declarations}\nvoid main() {{\n{body}\n}}\n"
        )

    def expected(self, lanes, workgroup):
        """Each invocation, expression and value, in the order of the shader's results."""
        for group in range(GROUPS):
            for index in range(workgroup):
                me = Invocation(lanes, workgroup, group, index, self.divergent)
                for expression, oracle in self.checks.items():
                    value = oracle(me) if me.active else UNWRITTEN
                    yield me, expression, None if value is None else value % 2**64
