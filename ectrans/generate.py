"""Writes what follows from interface.py.

generate.py libraries INTERFACE                     lists VARIANT:NAME for each library
generate.py entries INTERFACE VARIANT FORTRAN CPP   its entry points, which hand their arguments to routines.hpp by name
generate.py package INTERFACE FOLDER FIAT FC...     the headers, the Fortran module and the CMake package
"""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from interface import VERSIONS, Argument, Routine, libraries, number_of, routines

NOTICE = "Made by ectrans/generate.py."
HERE = Path(__file__).resolve().parent


def continued(line: str, indent: str) -> str:
    return " &\n".join(textwrap.wrap(line, 110, initial_indent=indent, subsequent_indent=indent + "    "))


def declaration(argument: Argument) -> str:
    if argument.type is None:
        return f"optional :: {argument.name}; external :: {argument.name}"
    shape = f"({argument.bounds})" if argument.bounds else ""
    optional = "" if argument.is_required else ", optional"
    return f"{argument.type}, intent({argument.intent}){optional} :: {argument.name}{shape}"


def subroutine(routine: Routine, body: list[str], more_names: str = "") -> str:
    head = continued(f"subroutine {routine.symbol}({', '.join(a.name for a in routine.arguments)})", "")
    uses = [f"use, intrinsic :: iso_c_binding, only: c_int, c_ptr, c_size_t{more_names}", "implicit none"]
    lines = [f"  {line}" for line in (*uses, *map(declaration, routine.arguments))]
    return "\n".join([head, *lines, *body, f"end subroutine {routine.symbol}\n"])


def glue_name(routine: Routine, variant: str) -> str:
    return f"tesseral_{routine.name.lower()}_in_{variant}"


def fortran_entry(routine: Routine, variant: str) -> str:
    """C++ gets a descriptor of each argument, or null. That of a procedure describes its address, which may be null."""
    names = [a.name for a in routine.arguments]
    procedures = [a.name for a in routine.arguments if a.type is None]
    passed = [f"{name}_address" if name in procedures else name for name in names]
    body = [
        *(f"  type(c_funptr) :: {name}_address" for name in procedures),
        "  interface",
        continued(f"subroutine {glue_name(routine, variant)}({', '.join(names)}) bind(c)", "    "),
        *(f"      type(*), optional :: {name}(..)" for name in names),
        "    end subroutine",
        "  end interface",
        *(f"  {name}_address = c_null_funptr" for name in procedures),
        *(f"  if (present({name})) {name}_address = c_funloc({name})" for name in procedures),
        continued(f"call {glue_name(routine, variant)}({', '.join(passed)})", "  "),
    ]
    return subroutine(routine, body, ", c_funloc, c_funptr, c_null_funptr")


def cpp_entry(routine: Routine, variant: str) -> str:
    parameters = ", ".join(f"const CFI_cdesc_t* {a.name}" for a in routine.arguments)
    named = ", ".join(f'{{"{a.name}", {a.name}}}' for a in routine.arguments)
    function = routine.name.lower().removesuffix("_32")
    return (
        f'extern "C" void {glue_name(routine, variant)}({parameters}) {{\n'
        f"  ectrans::Argument given[] = {{{named}}};\n"
        f'  ectrans::run_routine("{routine.name}", ectrans::{function}, given, library);\n}}\n'
    )


def write_entries(interface: str, variant: str, fortran: str, cpp: str) -> None:
    listed = routines(interface, variant)
    Path(fortran).write_text("\n".join([f"! {NOTICE}\n", *(fortran_entry(routine, variant) for routine in listed)]))
    dtype = "f32" if variant.endswith("sp") else "f64"
    library = f"{number_of(interface)}, tesseral::DType::{dtype}, {str(variant.startswith('gpu')).lower()}"
    head = (
        f'// {NOTICE}\n\n#include "routines.hpp"\n\nnamespace ectrans = tesseral::ectrans;\n\n'
        f"[[maybe_unused]] constexpr ectrans::Library library{{{library}}};\n"
    )
    Path(cpp).write_text("\n".join([head, *(cpp_entry(routine, variant) for routine in listed)]))


def write_package(interface: str, folder: str, fiat: str, *fortran_compiler: str) -> None:
    def write(name: str, text: str) -> None:
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def block(routine: Routine, generic: str) -> str:
        return f"! {NOTICE}\ninterface {generic}\n{subroutine(routine, [])}end interface\n"

    def filled(template: str) -> str:
        text = (HERE / template).read_text()
        for key, value in settings.items():
            text = text.replace(f"@{key}@", value)
        return text

    settings = {
        "VERSION": VERSIONS[interface],
        "NUMBER": str(number_of(interface)),
        "VARIANTS": " ".join(list(libraries(interface))[1:]),
        "LIBRARIES": "\n".join(
            f"set(_ectrans_file_{variant} {name})" for variant, name in libraries(interface).items()
        ),
        # Debian's soname, as in meson.build. The link without it can be lost when a build changes its version.
        "SUFFIX": ".so.0d" if interface == "1.1" else ".so",
        "FIAT": fiat,
    }
    # A linker would write one version's library through the link that leads to another's.
    earlier = Path(folder, "include/ectrans/version.h")
    if not earlier.exists() or earlier.read_text() != filled("transi/version.h.in"):
        for library in Path(folder).glob("lib*.so*"):
            if not library.is_dir():
                library.unlink()
    shutil.rmtree(Path(folder, "include"), ignore_errors=True)
    for variant in libraries(interface):
        for routine in routines(interface, variant):
            has_suffix = routine.symbol != routine.name
            if has_suffix or variant == "common":
                write(f"include/ectrans/{routine.symbol.lower()}.h", block(routine, ""))
            if variant != "common":
                # A generic name leads a program's INV_TRANS to INV_TRANS_DP.
                generic = routine.name if has_suffix else ""
                write(f"include/ectrans/trans_{variant}/{routine.name.lower()}.h", block(routine, generic))
    write("include/ectrans/transi.h", filled("transi/transi.h"))
    write("include/ectrans/version.h", filled("transi/version.h.in"))
    for name in ("ectrans-config.cmake", "ectrans-config-version.cmake"):
        write(name, filled(f"{name}.in"))
    # Compilers leave a module's file in the working folder.
    command = [*fortran_compiler, "-c", str(HERE / "abort_trans_mod.f90"), "-o", os.devnull]
    subprocess.run(command, cwd=Path(folder, "include/ectrans"), check=True)


if __name__ == "__main__":
    if sys.argv[1] == "libraries":
        print(*(f"{variant}:{name}" for variant, name in libraries(sys.argv[2]).items()))
    elif sys.argv[1] == "entries":
        write_entries(*sys.argv[2:])
    else:
        write_package(*sys.argv[2:])
