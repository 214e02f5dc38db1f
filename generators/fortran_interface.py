#!/usr/bin/env python3
"""Prints the C interface as a Fortran module, given the C header. Each name has c_ in place of tesseral_."""

import re
import sys
from pathlib import Path

NUMBERS = {
    "int": "integer(c_int)",
    "int32_t": "integer(c_int32_t)",
    "int64_t": "integer(c_int64_t)",
    "uint64_t": "integer(c_int64_t)",
    "double": "real(c_double)",
}
# Fortran passes the other structs as arrays of integers, and has no host communicators.
STRUCTS = ("tesseral_view", "tesseral_block", "tesseral_field_set")


def renamed(name: str) -> str:
    return name.lower().replace("tesseral_", "c_", 1)


def split(declaration: str) -> tuple[str, str, str]:
    """The type, the name, and any extent in brackets."""
    found = re.fullmatch(r"\s*(.+?)\s*(\w+)(?:\[(\w+)\])?\s*", declaration, re.DOTALL)
    if found is None:
        raise ValueError(declaration)
    return found[1], found[2], found[3]


def member(declaration: str, numbers: dict[str, str]) -> str:
    """Members start as zeros, so that a view is left out by default."""
    kind, name, extent = split(declaration)
    name += f"({renamed(extent)})" if extent else ""
    if kind in STRUCTS:
        return f"type({renamed(kind)}) :: {name}"
    return f"{numbers[kind]} :: {name} = 0" if kind in numbers else f"type(c_ptr) :: {name} = c_null_ptr"


def dummy(kind: str, name: str, fills_lists: bool, numbers: dict[str, str]) -> str:
    target = kind.removeprefix("const ").removesuffix("*")
    intent = "intent(in)" if kind.startswith("const ") else "intent(inout)"
    if kind in numbers:
        return f"{numbers[kind]}, value :: {name}"
    if kind.endswith("**"):
        return f"type(c_ptr), intent(out) :: {name}"
    if kind.endswith("* const*"):
        return f"type(c_ptr), intent(in) :: {name}(*)"
    if target == "char":
        return f"character(kind=c_char), intent(in), optional :: {name}(*)"
    if target in STRUCTS:
        return f"type({renamed(target)}), {intent} :: {name}{'(*)' if target == 'tesseral_field_set' else ''}"
    if target in numbers:
        is_list = kind.startswith("const ") or (fills_lists and name != "count")
        return f"{numbers[target]}, {intent}, optional :: {name}{'(*)' if is_list else ''}"
    return f"type(c_ptr), value :: {name}"


def interface(result: str, name: str, parameters: str, numbers: dict[str, str]) -> list[str]:
    arguments = [] if parameters == "void" else [split(one)[:2] for one in parameters.split(",")]
    names = [argument for _, argument in arguments]
    word = "subroutine" if result == "void" else "function"
    start = word if result == "void" else f"{numbers.get(result, 'type(c_ptr)')} {word}"
    return [
        f"{start} {renamed(name)}( &",
        f"    {', '.join(names)}) &",
        f"    bind(c, name='{name}')",
        "  import",
        *(f"  {dummy(kind, argument, 'capacity' in names, numbers)}" for kind, argument in arguments),
        f"end {word}",
    ]


def module(header: str) -> str:
    header = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    numbers = NUMBERS | dict.fromkeys(re.findall(r"typedef int32_t (\w+);", header), NUMBERS["int32_t"])
    lines = ["use, intrinsic :: iso_c_binding", "implicit none (type, external)"]
    for name, value in re.findall(r"(TESSERAL_\w+) = (-?\d+)", header):
        lines.append(f"integer(c_int32_t), parameter :: {renamed(name)} = {value}")
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header, re.DOTALL):
        if name in STRUCTS:
            members = [f"  {member(declaration, numbers)}" for declaration in body.split(";")[:-1]]
            lines += [f"type, bind(c) :: {renamed(name)}", *members, "end type"]
    lines.append("interface")
    for result, name, parameters in re.findall(r"TESSERAL_API (.+?) (\w+)\((.*?)\);", header, re.DOTALL):
        if result not in STRUCTS and "tesseral_host_communicator" not in parameters:
            lines += [f"  {line}" for line in interface(result, name, parameters, numbers)]
    lines.append("end interface")
    title = "!> The C interface as Fortran sees it, made from tesseral.h."
    return "\n".join([title, "module tesseral_c_functions", *(f"  {line}" for line in lines), "end module"])


if __name__ == "__main__":
    print(module(Path(sys.argv[1]).read_text()))
