"""Random programs with branches, loops and jumps give the same numbers when traced as they do in plain Python."""

import random
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from common import traced_and_plain

import shoal

NAMES = ["x", "y", "z"]
HEAD = """
import dataclasses
import numpy as np
import shoal

def helper(p, q):
    if p > q:
        return p - q
    return q + 1

def steps(count):
    return shoal.substeps(count, 1) if isinstance(count, shoal.Real) else [1] * count

def pick(test, first, second):
    if test:
        return first
    return second

def bump(items, amount):
    items[1] += amount

@dataclasses.dataclass(slots=True)
class Box:
    items: object

    def bump(self, amount):
        bump(self.items, amount)
"""


class Writer:
    """Writes a program whose arithmetic is exact, so that no rounding can change a condition."""

    START = "x, y, z, last, v, w = 1, b, 0.5, 0, np.zeros(3), [1, 2, 3]"  # Only the result reads `last`.
    RESULTS = "x, y, z, last, *v, *w"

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

    def assignment(self, name: str) -> list[str]:
        element = f"{self.pick('v', 'w')}[int({self.number(0)}) % 3]"
        forms = f"{name} = ", f"{name} += ", "last = ", f"{element} = ", f"{element} -= ", "v += ", "v = v[::-1] + "
        return [self.pick(f"x, y = y, {self.number()}", *(form + self.number() for form in forms))]

    def statement(self, depth: int, in_loop: bool) -> list[str]:
        name, kind = self.pick(*NAMES), self.pick("set", "set", "jump", *(["if", "new", "for", "while"] * (depth > 0)))
        if kind == "set":
            return self.assignment(name)
        if kind == "jump":
            jump = self.pick(f"return [0, {self.RESULTS}]", *(["break", "continue"] * 2 * in_loop))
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
            items = "range(2)", "range(a)", "range(1, a + 1)", "range(a, -2, -2)", "(a, b)", "steps(abs(a))"
            head = [f"for {own} in {self.pick(*items)}:", f"    {name} += {own}"]
        else:
            head = [
                f"{own} = 0",
                f"while {own} < {self.pick('2', 'a', '3 and ' + self.condition())}:",
                f"    {own} += 1",
            ]
        return [*head, *self.block(depth - 1, True), *(["else:", "    z += 1"] * (self.random.random() < 0.3))]

    def program(self) -> str:
        body = [f"    {self.START}", *self.block(3, False), *self.block(2, False), f"    return [1, {self.RESULTS}]"]
        return "\n".join([HEAD, "def program(a, b):", *body])


class SharingWriter(Writer):
    """Its programs also put one list or array under several names, and change it through any of them."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        make = self.pick("list", "np.array")
        # The first two have equal numbers, so that only their identities tell them apart.
        rows = "v, w, u, box, table = {0}([0.0, 0, 0]), {0}([0.0, 0, 0]), {0}([1.0, 2, 3]), Box({0}([4.0, 5, 6]))"
        self.START = f"x, y, z = 1, b, 0.5; {rows.format(make)}, {{'row': {make}([7.0, 8, 9])}}"
        self.holders = ["v", "w", "u", "box.items", "table['row']"]
        self.RESULTS = ", ".join(["x, y, z", *(f"*{holder}" for holder in self.random.sample(self.holders, 3))])

    def block(self, depth: int, in_loop: bool) -> list[str]:
        return super().block(min(depth, 2), in_loop)

    def assignment(self, name: str) -> list[str]:
        p, q, r = self.random.sample(self.holders, 3)
        test, number = self.condition(0), self.number(0)
        sharing = f"{p} = {q}", f"{p} = {q} if {test} else {r}", f"{p} = pick({test}, {q}, {r})"
        renaming = f"{p}, {q} = {q}, {p}", f"{p} = {q}.copy()", f"{p}, {q} = {q}, {r}.copy()"
        changes = f"{p}[0] += 1", f"{p}[a % 3] = {number}", f"bump({p}, {number})", f"box.bump({number})"
        loop = f"for each in ({p}, {q}): each[2] -= 1"
        return [self.pick(*sharing, *renaming, *renaming, *changes, loop, f"{name} += {p}[0]")]


def assert_program_agrees(writer: Writer, folder: Path) -> None:
    file = folder / "program.py"
    file.write_text(writer.program())
    traced, expected = traced_and_plain(runpy.run_path(str(file))["program"])
    np.testing.assert_array_equal(traced, expected, err_msg=file.read_text())


@pytest.mark.parametrize("seed", range(200))
def test_a_random_program(seed: int, tmp_path: Path) -> None:
    assert_program_agrees(Writer(seed), tmp_path)


def test_random_programs_that_share_objects_are_right_or_name_a_line(tmp_path: Path) -> None:
    seeds, refused = range(1200, 1500), 0
    for seed in seeds:
        (folder := tmp_path / str(seed)).mkdir()
        try:
            assert_program_agrees(SharingWriter(seed), folder)
        except shoal.ModelError as error:
            assert re.match(r"program\.py:\d+: .*(use \.copy|cannot be carried)", str(error)), f"{folder}: {error}"
            refused += 1
    assert 0 < refused < len(seeds) / 2
