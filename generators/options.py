#!/usr/bin/env python3
"""Writes what follows from the options' structs in the public headers, which are their one definition.

options.py keys FILE   the C++ header that visits each option with its key; the build runs this
options.py update      the Python types and the manual's page, in this tree
options.py check       fails if those two are out of date
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
HEADERS = {path.name: path.read_text() for path in sorted((ROOT / "include/tesseral").glob("*.hpp"))}


class Option(NamedTuple):
    key: str
    member: str
    type: str


class Made(NamedTuple):
    """Something that takes options."""

    title: str
    structs: tuple[str, ...]
    extras: tuple[Option, ...] = ()


# A spectrum has no constructor of its own outside C++, so a transform takes its keys.
SPECTRUM_EXTRAS = Option("max_order", "", "std::optional<Index>"), Option("preset", "", "Preset")
MADE = (
    Made("Group", ("GroupOptions",)),
    Made("Grid", ("GridOptions",)),
    Made("Transform", ("TransformOptions", "SpectrumOptions"), SPECTRUM_EXTRAS),
    Made("Spectral convolution", ("ConvolutionOptions",)),
    Made("Column layer", ("ColumnOptions",)),
    Made("Row layer", ("RowOptions",)),
    Made("LM head, in Python", ("LMHeadOptions",)),
    Made("Its loss", ("CrossEntropyOptions",)),
)
PYTHON_TYPES = {
    "bool": "bool",
    "int": "int",
    "Index": "int",
    "double": "float",
    "std::string": "str",
    "Device": "Any",
    "std::optional<Index>": "int | None",
    "std::optional<Partition>": "Sequence[int] | None",
    "std::optional<std::vector<Segment>>": "Sequence[Sequence[int]] | None",
}
TABLES_START = "<!-- The tables are made by generators/options.py. -->\n"


def definition(pattern: str) -> tuple[str, str]:
    """The header that has a match, and the match's group without comments."""
    for name, source in HEADERS.items():
        if found := re.search(pattern, re.sub(r"//.*", "", source), re.DOTALL):
            return name, found[1]
    raise LookupError(pattern)


def struct_of(name: str) -> tuple[str, str]:
    return definition(rf"\nstruct {name} \{{(.*?)\n\}};")


def options_of(struct: str) -> list[Option]:
    """The dtype is an argument of its own, and a column layer's layout has a key for each member."""
    options = []
    for kind, name in re.findall(r"^  ([\w:<>]+) (\w+)(?: = [^;]+|\{\});", struct_of(struct)[1], re.MULTILINE):
        if kind == "ColumnLayout":
            for inner in options_of(kind):
                options.append(Option(name if inner.key == "kind" else inner.key, f"{name}.{inner.key}", inner.type))
        elif kind != "DType":
            options.append(Option(name, name, kind))
    return options


def all_options(made: Made) -> list[Option]:
    return [*(option for struct in made.structs for option in options_of(struct)), *made.extras]


def choices_of(kind: str) -> list[str]:
    if kind == "Preset":
        return ["ecmwf"]
    owner = r"struct ColumnLayout \{\s*" if kind == "Kind" else ""
    return re.findall(r"(\w+) = \d+", definition(rf"{owner}enum class {kind} \{{(.*?)\}};")[1])


def keys_header() -> str:
    lines = ["// Made by generators/options.py.", "#pragma once", '#include "tesseral/tesseral.hpp"']
    lines.append("namespace tesseral {")
    for struct in (struct for made in MADE for struct in made.structs):
        lines += ["template <class Visit>", f"void for_each_option({struct}& options, const Visit& visit) {{"]
        lines += [f'  visit("{option.key}", options.{option.member});' for option in options_of(struct)]
        lines.append("}")
    return "\n".join([*lines, "}  // namespace tesseral", ""])


def python_types() -> str:
    lines = ['"""The keyword options. Made by generators/options.py."""', "", "from collections.abc import Sequence"]
    lines.append("from typing import Any, Literal, TypedDict")
    for made in MADE:
        structs = " and ".join(f"`tesseral::{struct}`" for struct in made.structs)
        lines += ["", "", f"class {made.structs[0]}(TypedDict, total=False):"]
        lines += [f'    """The meanings and defaults are in {structs}."""', ""]
        for option in all_options(made):
            kind = PYTHON_TYPES.get(option.type) or f"Literal{choices_of(option.type)}".replace("'", '"')
            lines.append(f"    {option.key}: {kind}")
    return "\n".join([*lines, ""])


def manual_tables() -> str:
    def listed(names: list[str]) -> str:
        return ", ".join(f"`{name}`" for name in names)

    keys = ["| Made | Keys |", "|---|---|"]
    choices = ["| Made | Key | Choices |", "|---|---|---|"]
    for made in MADE:
        options = all_options(made)
        header = struct_of(made.structs[0])[0]
        keys.append(f"| [{made.title}](../include/tesseral/{header}) | {listed([option.key for option in options])} |")
        named = [option for option in options if option.type not in PYTHON_TYPES]
        choices += [f"| {made.title} | `{option.key}` | {listed(choices_of(option.type))} |" for option in named]
    return "\n".join(["", *keys, "", *choices, ""])


def main() -> int:
    if sys.argv[1] == "keys":
        Path(sys.argv[2]).write_text(keys_header())
        return 0
    page = ROOT / "docs/options.md"
    prose = page.read_text().partition(TABLES_START)[0]
    wanted = {ROOT / "python/tesseral/_option_types.py": python_types(), page: prose + TABLES_START + manual_tables()}
    for path, content in wanted.items():
        if sys.argv[1] == "update":
            path.write_text(content)
        elif path.read_text() != content:
            print(f"{path} is out of date; run generators/options.py update")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
