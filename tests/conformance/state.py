"""The record that programs/step.c reads and writes: registers, a memory operand, and one instruction."""

VECTOR_NUMBERS = (0, 1, 10, 3, 17, 27)
SIZES = {
    **{f"zmm{number}": 64 for number in VECTOR_NUMBERS},
    "memory": 64,
    **dict.fromkeys(("k2", "k3", "k4", "k5", "rax", "rcx", "rdx", "flags"), 8),
    **dict.fromkeys(("mxcsr", "signal", "memory_size"), 4),
    "code": 20,
}
OFFSETS = {name: sum(list(SIZES.values())[:index]) for index, name in enumerate(SIZES)}
RECORD_SIZE = sum(SIZES.values())
DISPLACEMENT = 64


def number(data):
    return int.from_bytes(data, "little")


def split(data, size, signed=False):
    return [int.from_bytes(data[at : at + size], "little", signed=signed) for at in range(0, len(data), size)]


def join(elements, size):
    ones = (1 << 8 * size) - 1
    return b"".join((element & ones).to_bytes(size, "little") for element in elements)


class State(bytearray):
    def read(self, name):
        return bytes(self[OFFSETS[name] : OFFSETS[name] + SIZES[name]])

    def number(self, name):
        return number(self.read(name))

    def write(self, name, value):
        """Replace the start of the field with bytes, or all of it with a number."""
        data = join([value], SIZES[name]) if isinstance(value, int) else value[: SIZES[name]]
        self[OFFSETS[name] : OFFSETS[name] + len(data)] = data
