"""Random programs with branches, loops and jumps give the same numbers when traced as they do in plain Python."""

import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from common import traced_and_plain

NAMES = ["x", "y", "z"]


class Writer:
    """Writes a program whose arithmetic is exact, so that no rounding can change a condition."""

    def __init__(self, seed: int) -> None:
        self.random, self.loops = random.Random(seed), 0

    def pick(self, *choices: str) -> str:
        return self.random.choice(choices)

    def number(self, depth: int = 2) -> str:
        if depth == 0:
            return self.pick(*NAMES, "a", "b", "v[0]", "w[-1]", str(self.random.randint(-3, 5)))
        p, q = self.number(depth - 1), self.number(self.random.randrange(depth))
        if self.random.random() < 0.15:
            return f"({p} if {self.condition(depth - 1)} else {q})"
        calls = f"min({p}, {q})", f"max({p}, {q})", f"abs({p})", f"helper({p}, {q})", f"round({p})"
        reads = f"v[int({p}) % 3]", f"w[int({p}) % 6 - 3]", f"({p} or {q})"
        return self.pick(p, f"({p} + {q})", f"({p} - {q})", f"({p} * 2 % 7)", f"({p} // 2)", *calls, *reads)

    def condition(self, depth: int = 1) -> str:
        p, q = self.number(depth), self.number(0)
        simple = f"{p} {self.pick('<', '<=', '>', '==', '!=')} {q}"
        return self.pick(simple, simple, f"not {simple}", f"({simple} {self.pick('and', 'or')} b > 0)", f"-1 < {p} < 3")

    def block(self, depth: int, in_loop: bool) -> list[str]:
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth, in_loop)]
        return ["    " + line for line in lines]

    def statement(self, depth: int, in_loop: bool) -> list[str]:
        name, kind = self.pick(*NAMES), self.pick("set", "set", "jump", *(["if", "new", "for", "while"] * (depth > 0)))
        if kind == "set":
            element = f"{self.pick('v', 'w')}[int({self.number(0)}) % 3]"
            forms = f"{name} = ", f"{name} += ", f"{element} = ", f"{element} -= ", "v += ", "v = v[::-1] + "
            return [self.pick(f"x, y = y, {self.number()}", *(form + self.number() for form in forms))]
        if kind == "jump":
            jump = self.pick("return [x, y, z, 0, *v, *w]", *(["break", "continue"] * 2 * in_loop))
            return [f"if {self.condition()}:", f"    {jump}"]
        if kind == "if":
            otherwise = ["else:", *self.block(depth - 1, in_loop)] if self.random.random() < 0.6 else []
            return [f"if {self.condition()}:", *self.block(depth - 1, in_loop), *otherwise]
        self.loops += 1
        own = f"k{self.loops}"
        if kind == "new":
            arms = [f"if {self.condition()}:", f"    {own} = {self.number()}", "else:", f"    {own} = {self.number()}"]
            return [*arms, f"{name} += {own}"]
        if kind == "for":
            head = [
                f"for {own} in {self.pick('range(2)', 'range(a)', 'range(1, a + 1)', 'range(a, -2, -2)', '(a, b)')}:"
            ]
            head.append(f"    {name} += {own}")
        else:
            head = [
                f"{own} = 0",
                f"while {own} < {self.pick('2', 'a', '3 and ' + self.condition())}:",
                f"    {own} += 1",
            ]
        return [*head, *self.block(depth - 1, True), *(["else:", "    z += 1"] * (self.random.random() < 0.3))]

    def program(self) -> str:
        head = ["import numpy as np", "def helper(p, q):", "    if p > q:", "        return p - q", "    return q + 1"]
        start = ["def program(a, b):", "    x, y, z, v, w = 1, b, 0.5, np.zeros(3), [1, 2, 3]"]
        return "\n".join(
            [*head, *start, *self.block(3, False), *self.block(2, False), "    return [x, y, z, 1, *v, *w]"]
        )


@pytest.mark.parametrize("seed", range(200))
def test_a_random_program(seed: int, tmp_path: Path) -> None:
    file = tmp_path / "program.py"
    file.write_text(Writer(seed).program())
    traced, expected = traced_and_plain(runpy.run_path(str(file))["program"])
    np.testing.assert_array_equal(traced, expected, err_msg=file.read_text())
