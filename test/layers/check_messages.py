"""Checks that the library neither prints nor writes out a command-line flag, and that messages name real options."""

import re
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "src"
# These define the command line's spelling, and the record of options that results store in that form.
MAY_SPELL_FLAGS = ("support/option_name.cpp", "support/recorded_options.cpp")
# Checkpoints store the first two as their command's name, and the others are flags of other programs.
NOT_OPTIONS = ("filter --unit", "filter --data -", "shoal devices --all", "srun --mpi")

TOKEN = re.compile(r"""R"(\w*)\((?s:.*?)\)\1"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|//[^\n]*""")
FLAG = re.compile(r"(?<![\w-])--[a-z{]")
PRINTING = re.compile(r"\b(stdout|stderr|std::(cout|cerr|clog)|fmt::print|printf|puts)\b")
DEFINED = re.compile(r'(?:table\.add|add_file)\(\s*"(\w+)"')
NAMED = re.compile(r'option_name\(\s*"([^"]*)"')


def faults_in(name: str, text: str, options: set[str]) -> list[str]:
    faults = [f"{name} names {option}, which is no option" for option in NAMED.findall(text) if option not in options]
    if name.startswith("cli/"):
        return faults
    faults += [f"{name} prints, with {found[0]}" for found in PRINTING.findall(TOKEN.sub("", text))]
    for token in (found[0] for found in TOKEN.finditer(text)):
        is_allowed = name in MAY_SPELL_FLAGS or any(phrase in token for phrase in NOT_OPTIONS)
        if token.startswith('"') and FLAG.search(token) and not is_allowed:
            faults.append(f"{name} writes out a flag, for which there is option_name(): {token}")
    return faults


def main() -> int:
    texts = {str(file.relative_to(SOURCE)): file.read_text() for file in sorted(SOURCE.rglob("*.[ch]pp"))}
    options = {option for text in texts.values() for option in DEFINED.findall(text)}
    options.add("alias")  # Data::alias() is what C++ has for the option `column`.
    faults = [fault for name, text in texts.items() for fault in faults_in(name, text, options)]
    print("\n".join(faults) or f"the messages of {len(texts)} files name only the {len(options)} options")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
