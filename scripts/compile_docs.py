"""Compiles each ```cpp block of the Markdown pages as a file of its own: compile_docs.py [PAGE...]."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMPILE = [os.environ.get("CXX", "c++"), "-std=c++20", "-fsyntax-only", "-Wall", "-Wno-unused", "-Werror"]


def blocks_of(page: Path) -> list[str]:
    """Each starts with a #line, so that errors point into the page."""
    text = page.read_text()
    blocks = re.finditer(r"^ *```cpp\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL)
    return [f'#line {text.count(chr(10), 0, block.start(1)) + 1} "{page}"\n{block[1]}' for block in blocks]


def compiles(code: str) -> bool:
    command = [*COMPILE, f"-I{ROOT / 'include'}", "-DSHOAL_WITH_OPENCL=1", "-xc++", "-"]
    return subprocess.run(command, input=code, text=True, check=False).returncode == 0


def main() -> int:
    pages = [Path(name) for name in sys.argv[1:]] or sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(compiles, [block for page in pages for block in blocks_of(page)]))
    print(f"{sum(results)} of {len(results)} blocks compile")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
