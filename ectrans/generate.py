"""Writes what follows from interface.py.

generate.py entries INTERFACE dp|sp FORTRAN CPP   the entry points, which hand their arguments to routines.hpp by name
generate.py package INTERFACE FOLDER              the interface blocks and the CMake package
"""

import shutil
import sys
import textwrap
from pathlib import Path

from interface import VERSIONS, Argument, Routine, routines

NOTICE = "Made by ectrans/generate.py."


def continued(line: str, indent: str) -> str:
    return " &\n".join(textwrap.wrap(line, 110, initial_indent=indent, subsequent_indent=indent + "    "))


def declaration(argument: Argument) -> str:
    if argument.type is None:
        return f"optional :: {argument.name}; external :: {argument.name}"
    shape = f"({', '.join(':' * argument.rank)})" if argument.rank else ""
    optional = "" if argument.is_required else ", optional"
    return f"{argument.type}, intent({argument.intent}){optional} :: {argument.name}{shape}"


def subroutine(routine: Routine, body: list[str]) -> str:
    head = continued(f"subroutine {routine.symbol}({', '.join(a.name for a in routine.arguments)})", "")
    uses = ["use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_size_t", "implicit none"]
    lines = [f"  {line}" for line in (*uses, *map(declaration, routine.arguments))]
    return "\n".join([head, *lines, *body, f"end subroutine {routine.symbol}\n"])


def glue_name(routine: Routine) -> str:
    return f"tesseral_{routine.name.lower()}_{routine.precision}"


def fortran_entry(routine: Routine) -> str:
    """C++ gets a descriptor of each argument, or null. Of a procedure it learns only whether there is one."""
    names = [a.name for a in routine.arguments]
    passed = [a.name if a.type else f"present({a.name})" for a in routine.arguments]
    body = [
        "  interface",
        continued(f"subroutine {glue_name(routine)}({', '.join(names)}) bind(c)", "    "),
        *(f"      type(*), optional :: {name}(..)" for name in names),
        "    end subroutine",
        "  end interface",
        continued(f"call {glue_name(routine)}({', '.join(passed)})", "  "),
    ]
    return subroutine(routine, body)


def cpp_entry(routine: Routine) -> str:
    parameters = ", ".join(f"const CFI_cdesc_t* {a.name}" for a in routine.arguments)
    named = ", ".join(f'{{"{a.name}", {a.name}}}' for a in routine.arguments)
    dtype = "tesseral::DType::" + ("f64" if routine.precision == "dp" else "f32")
    return (
        f'extern "C" void {glue_name(routine)}({parameters}) {{\n'
        f"  ectrans::Argument given[] = {{{named}}};\n"
        f'  ectrans::run_routine("{routine.name}", ectrans::{routine.name.lower()}, given, {dtype});\n}}\n'
    )


def write_entries(interface: str, precision: str, fortran: str, cpp: str) -> None:
    listed = routines(interface, precision)
    Path(fortran).write_text("\n".join([f"! {NOTICE}\n", *map(fortran_entry, listed)]))
    head = f'// {NOTICE}\n\n#include "routines.hpp"\n\nnamespace ectrans = tesseral::ectrans;\n'
    Path(cpp).write_text("\n".join([head, *map(cpp_entry, listed)]))


def write_package(interface: str, folder: str) -> None:
    def write(name: str, text: str) -> None:
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def block(routine: Routine, generic: str) -> str:
        return f"! {NOTICE}\ninterface {generic}\n{subroutine(routine, [])}end interface\n"

    shutil.rmtree(Path(folder, "include"), ignore_errors=True)
    for precision in ("dp", "sp"):
        for routine in routines(interface, precision):
            # A generic name leads a program's INV_TRANS to INV_TRANS_DP.
            generic = routine.name if routine.symbol != routine.name else ""
            write(f"include/ectrans/trans_{precision}/{routine.name.lower()}.h", block(routine, generic))
            if interface == "current":
                write(f"include/ectrans/{routine.symbol.lower()}.h", block(routine, ""))
    for name in ("ectrans-config.cmake", "ectrans-config-version.cmake"):
        write(name, Path(__file__).with_name(f"{name}.in").read_text().replace("@VERSION@", VERSIONS[interface]))


if __name__ == "__main__":
    if sys.argv[1] == "entries":
        write_entries(*sys.argv[2:])
    else:
        write_package(*sys.argv[2:4])
