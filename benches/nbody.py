"""A scalar n-body loop, which `table.py` runs in CPython and in `physlint eval`."""

import math


def advance(steps: int) -> list[float]:
    count, dt = 5, 0.001
    x = [[float(i), 0.5 * i, -0.3 * i] for i in range(count)]
    v = [[0.0, 0.1 * i, 0.0] for i in range(count)]
    mass = [1.0 + 0.1 * i for i in range(count)]
    for _ in range(steps):
        for i in range(count):
            for j in range(i + 1, count):
                dx = x[i][0] - x[j][0]
                dy = x[i][1] - x[j][1]
                dz = x[i][2] - x[j][2]
                squared = dx * dx + dy * dy + dz * dz + 0.01
                pull = dt / (squared * math.sqrt(squared))
                v[i][0] -= dx * mass[j] * pull
                v[i][1] -= dy * mass[j] * pull
                v[i][2] -= dz * mass[j] * pull
                v[j][0] += dx * mass[i] * pull
                v[j][1] += dy * mass[i] * pull
                v[j][2] += dz * mass[i] * pull
        for i in range(count):
            for axis in range(3):
                x[i][axis] += dt * v[i][axis]
    return x[0]
