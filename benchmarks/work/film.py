"""Write a short film in the Y4M format: textured bands that drift at different speeds."""

import math
import random
import sys

WIDTH, HEIGHT, FRAMES, BAND = 640, 360, 60, 40


def texture(noise: random.Random, row: int) -> bytes:
    waves = (math.sin(at / 9 + row / 7) * math.cos(at / 31 - row / 13) for at in range(2 * WIDTH))
    return bytes(int(120 + 90 * wave) + noise.randrange(12) for wave in waves)


def main() -> None:
    noise = random.Random(1)
    rows = [texture(noise, row) for row in range(HEIGHT + FRAMES)]
    out = sys.stdout.buffer
    out.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F30:1 Ip A1:1 C420jpeg\n".encode())
    for frame in range(FRAMES):
        out.write(b"FRAME\n")
        for step in (1, 2, 2):
            for row in range(0, HEIGHT, step):
                start = frame * (row // BAND + 1) * 2 // 3
                out.write(rows[row + frame // 2][start : start + WIDTH : step])


main()
