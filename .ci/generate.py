"""Seeded random Python programs, for comparing the interpreter with CPython and numpy.

Every operation is guarded so that no program raises, and every stored value is brought back into a
small range. Scalars use only what IEEE 754 defines exactly, so a branch never turns on rounding.
"""

import random
import re

FUNCTIONS = 4
STATEMENTS = 9

# In a template, `$F` is a float, `$I` an integer, `$B` a condition and `$A` an array of four.
# The same letters in lower case are variables.
LEAVES = {
    "f": ["x", "y", "z", "body.mass", "table['k']"],
    "i": ["m", "n"],
    "a": ["u", "w"],
}
TERMINALS = {
    "F": ["$f", "$f", "$f", "0.1", "2.5", "-0.75", "3.0", "xs[-1]"],
    "I": ["$i", "$i", "2", "-3", "7", "len(xs)"],
    "B": ["$f < $f", "$i >= $i"],
    "A": ["$a", "$a[::-1]", "grid[1]", "np.linspace(0, 1, 4)"],
}
EXPRESSIONS = {
    "F": [
        "($F + $F)",
        "($F - $F)",
        "($F * $F)",
        "($F * $I)",
        "($F / (abs($F) + 0.5))",
        "($I / 4)",
        "($F % 1.5)",
        "($F // 0.25)",
        "(-$F)",
        "min($F, $F)",
        "max($F, $F, $F)",
        "math.sqrt(abs($F))",
        "math.copysign($F, $F + 0.01)",
        "round($F, 2)",
        "($F if $B else $F)",
        "($F or $F)",
        "xs[$I % len(xs)]",
        "max(item * $F for item in xs[1::2])",
        "(lambda p, q=$F: p - q)($F)",
        "body.push($F)",
    ],
    "I": [
        "($I + $I)",
        "($I * $I)",
        "($I // 3)",
        "($I % -5)",
        "($I ^ $I)",
        "int($F)",
        "round($F)",
        "math.floor($F)",
        "max($I, $I)",
        "sum(1 for item in xs if item > $F)",
    ],
    "B": ["$F < $F", "$F <= $F < $F", "$I != $I", "($B and $B)", "($B or $B)", "not $B", "$I in range(4)"],
    "A": [
        "($A + $A)",
        "($A * $A)",
        "($F - $A)",
        "($A / (1 + $A**2))",
        "np.sin($A)",
        "np.roll($A, $I)",
        "np.clip($A, -0.5, 0.5)",
        "np.maximum($A, $F)",
        "np.cumsum($A)",
        "np.where(np.arange(4) < $I, $A, $F)",
        "($A - $A.mean())",
        "($A * np.linalg.norm($A))",
        "(np.outer($A, $A) @ $A)",
        "(grid * $A).sum(axis=0)",
        "np.concatenate([$A[2:], $A[:2]])",
    ],
}
SIMPLE = [
    "$f = fold($F)",
    "$f += fold($F)",
    "$f, $f = fold($F), fold($F)",
    "$i = $I % 11 - 5",
    "xs[$I % len(xs)] -= fold($F)",
    "xs.append(fold($F))",
    "xs[:2] = sorted(xs[-2:], reverse=$B)",
    "$a = np.tanh($A)",
    "$a *= np.cos($A)",
    "$a[1:] -= 0.1 * np.tanh($A)[:-1]",
    "$a = grid[$I % 2]",
    "grid[:, $I % 4] = fold($F)",
]
COMPOUND = ["if $B:", "for n in range($I % 4):", "for m, y in enumerate(xs[:3]):", "for _ in range(2):"]

HEADER = '''"""Written by .ci/generate.py from seed {seed}."""

import math

import numpy as np


def fold(value):
    return value % 8.0 - 3.9


class Body:
    mass = 1.25

    def push(self, force):
        self.mass = fold(self.mass + force)
        return self.mass
'''
SET_UP = [
    "x, y, z, m, n = 0.3, -1.7, 2.2, 3, -2",
    "xs, table, body = [0.5, -2.25, 1.1], {'k': 0.9}, Body()",
    "u, w, grid = np.array([0.1, -0.4, 0.7, 0.2]), np.ones(4), np.arange(8.0).reshape(2, 4) / 8",
]
RETURN = "return x, y, z, m, n, xs, table, body.mass, u, w, grid"


def pick(rng: random.Random, options: list[str]) -> str:
    """Only `random()` is promised to give the same stream in every version of Python."""
    return options[int(rng.random() * len(options))]


def fill(rng: random.Random, template: str, depth: int) -> str:
    def expand(hole: re.Match[str]) -> str:
        kind = hole[1]
        if kind in LEAVES:
            return pick(rng, LEAVES[kind])
        options = EXPRESSIONS if depth > 0 and rng.random() < 0.75 else TERMINALS
        return fill(rng, pick(rng, options[kind]), depth - 1)

    return re.sub(r"\$(\w)", expand, template)


def block(rng: random.Random, statements: int, depth: int) -> list[str]:
    lines = []
    for _ in range(statements):
        if depth > 0 and rng.random() < 0.25:
            lines += [fill(rng, pick(rng, COMPOUND), 1), *block(rng, 2, depth - 1)]
            if rng.random() < 0.3:
                lines += ["else:", *block(rng, 1, depth - 1)]
        else:
            lines.append(fill(rng, pick(rng, SIMPLE), 3))
    return indented(lines)


def indented(lines: list[str]) -> list[str]:
    return ["    " + line for line in lines]


def program(seed: int) -> str:
    rng = random.Random(seed)
    parts = [HEADER.format(seed=seed)]
    for index in range(FUNCTIONS):
        body = [*indented(SET_UP), *block(rng, STATEMENTS, 2), *indented([RETURN])]
        parts.append("\n".join([f"def case_{index}():", *body, ""]))
    calls = ", ".join(f"case_{index}()" for index in range(FUNCTIONS))
    parts.append(f"def result():\n    return [{calls}]\n")
    return "\n\n".join(parts)
