"""Every Fortran call that takes an array gives the same bits for every form of actual argument.

The test writes the program, since Fortran cannot pass on a form: only the call itself shows it.
"""

import math
import os
import re
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from consumers import ROOT, ConsumerTest

BUILD = Path(os.environ["TESSERAL_BUILD"])
REAL, COMPLEX, DOUBLE, INTEGER = "real(wp)", "complex(wp)", "real(real64)", "integer"
GRID, SPECTRUM, FIELDS = (12, 6, 2), (5, 5, 2), 2


class Array(NamedTuple):
    type: str
    shape: tuple
    is_output: bool = False
    is_batch: bool = True
    value: str = "sin(1.3_wp * i + {seed})"


ARRAYS = {
    "u": Array(REAL, GRID),
    "v": Array(REAL, GRID),
    "a": Array(COMPLEX, SPECTRUM, value="cmplx(sin(i + {seed}.0), cos(3.0 * i), wp)"),
    "b": Array(COMPLEX, SPECTRUM, value="cmplx(cos(i + {seed}.0), sin(2.0 * i), wp)"),
    "factors": Array(DOUBLE, (5,), is_batch=False),
    "weights": Array(DOUBLE, (5,), is_batch=False, value="1 + i"),
    "x": Array(REAL, (3, 4)),
    "dy": Array(REAL, (5, 4)),
    "w": Array(REAL, (3, 5), is_batch=False),
    "bias": Array(REAL, (5,), is_batch=False),
    "lengths": Array(INTEGER, (4,), is_batch=False, value="16 - 4 * abs(2 * i - 5)"),
    "ones": Array(INTEGER, (2,), is_batch=False, value="1"),
    "rings": Array(INTEGER, (1,), is_batch=False, value="6"),
    "U": Array(REAL, GRID, True),
    "V": Array(REAL, GRID, True),
    "A": Array(COMPLEX, SPECTRUM, True),
    "B": Array(COMPLEX, SPECTRUM, True),
    "CUT": Array(COMPLEX, (3, 3, FIELDS), True),
    "POWER": Array(DOUBLE, (5, FIELDS), True),
    "NORMS": Array(DOUBLE, (FIELDS,), True),
    "Y": Array(REAL, (5, 4), True),
    "DX": Array(REAL, (3, 4), True),
    "W": Array(REAL, (3, 5), True, False),
    "BIAS": Array(REAL, (5,), True, False),
    "SHAPE": Array(INTEGER, (2,), True, False),
}
# Lower case stands for an input, and upper case for an output.
CALLS = """
analysis(sht, {u}, {A})
synthesis(sht, {a}, {U})
adjoint_analysis(sht, {a}, {U})
adjoint_synthesis(sht, {u}, {A})
analysis(wind, {u}, {v}, {A}, {B})
synthesis(wind, {a}, {b}, {U}, {V})
adjoint_analysis(wind, {a}, {b}, {U}, {V})
adjoint_synthesis(wind, {u}, {v}, {A}, {B})
horizontal_gradient(wind, {a}, {U}, {V})
adjoint_horizontal_gradient(wind, {u}, {v}, {A})
scatter(sht, {u}, {U})
scatter(sht, {a}, {A})
gather(sht, {u}, {U})
gather(sht, {a}, {A})
laplacian(operators, {a}, {A})
inverse_laplacian(operators, {a}, {A})
scale_by_degree(operators, {factors}, {a}, {A})
change_truncation(operators, {a}, coarse, {CUT})
power_spectrum(operators, {a}, {POWER})
kinetic_energy_spectrum(operators, {a}, {b}, {POWER})
kinetic_energy_spectrum(operators, {a}, {POWER})
norm(operators, {a}, {NORMS})
weighted_norm(operators, {weights}, {a}, {NORMS})
linear_initialize(layer, {W}, {BIAS}, tesseral_kaiming_uniform, 3)
linear_load(layer, {w}, {bias}, {W}, {BIAS})
linear_gather(layer, {w}, {bias}, {W}, {BIAS})
linear_forward(layer, {x}, {w}, {bias}, {Y})
linear_backward(layer, {x}, {w}, {bias}, {dy}, {W}, {BIAS}, {DX})
query(layer, weight_shape={SHAPE})
create_reduced_gauss_grid(reduced, {lengths}); call note_ring_lengths()
create_mesh(other_mesh, group, ['h', 'w'], {ones})
set(options, 'latitudes', {rings}); call tesseral_create_real_sht(other, mesh, grid, 4, wp, options)
"""
# A set points at its arrays, so the compiler takes only those that it need not copy.
SET_CALLS = """
synthesis(model, [tesseral_winds({a}, {b}, {U}, {V})])
analysis(model, [tesseral_scalars({A}, {u}), tesseral_scalars({B}, {v})])
adjoint_synthesis(model, [tesseral_winds({A}, {B}, {u}, {v}, {u}, {v}, {v}, {u})])
"""
EXPRESSIONS = ("expression", "reshaped")
REFUSED_IN_SETS = ("vector_subscript", "component", "pointer_to_component", "other_bounds")


class Form(NamedTuple):
    """How an array is declared, where its values lie, what surrounds them, and how it is passed."""

    declaration: str
    place: str
    storage: tuple
    actual: str
    setup: str = ""
    scale: str = "1"


def form_of(form, name, array):
    def each(pattern):
        return ", ".join(pattern.format(n=n, wide=2 * n + 2, last=2 * n) for n in array.shape)

    def declared(pattern, type=array.type):
        return f"{type}, target :: {name}({each(pattern)})"

    plain = Form(declared("{n}"), name, (name,), name)
    pointer = f"\n{array.type}, pointer :: to_{name}({each(':')})"
    holder = f"type(with_{re.sub(r'[^a-z0-9]', '', array.type)})"
    parts = tuple(f"{name}%{part}" for part in ("before", "t", "after"))
    component = Form(declared("{n}", holder), f"{name}%t", parts, f"{name}%t")
    inner = f"{name}({each('2:{n} + 1')})"
    others = ":, " * (len(array.shape) - 1)
    if form == "component":
        return component
    if form == "pointer_to_component":
        return component._replace(
            declaration=component.declaration + pointer, actual=f"to_{name}", setup=f"to_{name} => {name}%t"
        )
    if form == "pointer_with_other_bounds":
        return Form(
            declared("{wide}") + pointer, inner, (name,), f"to_{name}", f"to_{name}({each('-{wide}:')}) => {inner}"
        )
    if form == "other_bounds":
        return plain._replace(declaration=declared("0:{n} - 1"))
    if form == "allocated_by_assignment":
        filled = f"{name} = reshape([{array.type} ::], {list(array.shape)}, [{array.type} :: 0])"
        return plain._replace(declaration=f"{array.type}, allocatable, target :: {name}({each(':')})", setup=filled)
    if form == "backward_section":
        section = f"{name}({each('{last}:2:-2')})"
        return Form(declared("{wide}"), section, (name,), section)
    if form == "empty_section" and array.is_batch:
        return plain._replace(actual=f"{name}({others}far:1)")
    if array.is_output:
        return plain
    if form == "expression":
        return plain._replace(actual=f"-{name}", scale="(-1)")
    if form == "reshaped":
        return plain._replace(actual=f"reshape([{name}], shape({name}))")
    if form == "vector_subscript":
        picked = f"{name}({others}odd(:{array.shape[-1]}))"
        extents = ", ".join(map(str, [*array.shape[:-1], 2 * array.shape[-1]]))
        return Form(f"{array.type}, target :: {name}({extents})", picked, (name,), picked)
    return plain


FORMS = "plain expression reshaped vector_subscript component pointer_to_component pointer_with_other_bounds"
FORMS = [*FORMS.split(), "other_bounds", "allocated_by_assignment", "backward_section", "empty_section"]


def forms_of(form):
    # Fortran's names know no case.
    return {key: form_of(form, ("out_" if a.is_output else "in_") + key, a) for key, a in ARRAYS.items()}


def arrays_module(form):
    """The arrays in one form. `prepare` fills them, and `collect` checks the outputs and their guards."""
    forms = forms_of(form)
    prepare, collect = [f"call start('{form}')"], []
    for seed, (key, array) in enumerate(ARRAYS.items()):
        f = forms[key]
        prepare += [f.setup, *(f"{part} = guard" for part in f.storage)]
        if not array.is_output:
            values = f"[({array.value.format(seed=seed)}, i = 1, {math.prod(array.shape)} + zero)]"
            prepare.append(f"{f.place} = {f.scale} * reshape({values}, {list(array.shape)})")
            continue
        if form != "empty_section":
            collect.append(f"call note(transfer([{f.place}], [0]))")
        if form != "empty_section" or not array.is_batch:
            collect.append(f"{f.place} = guard")
        collect += [f"if (any({part} /= guard)) call fail('a value around {key} has changed')" for part in f.storage]
    lines = [f"module {form}_arrays", "use forms", *(f.declaration for f in forms.values()), "contains"]
    lines += ["subroutine prepare()", *prepare, "end subroutine", "subroutine collect()", *collect, "end subroutine"]
    return "\n".join([*lines, "end module\n"])


def arrays_source(kind):
    holders = "\n".join(
        f"type with_{re.sub(r'[^a-z0-9]', '', type)}\n{type} :: before, t, after\nend type"
        for type in (REAL, COMPLEX, DOUBLE, INTEGER)
    )
    frame = Path(__file__).with_name("fortran_forms.f90.in").read_text()
    return frame.replace("@KIND@", kind).replace("@HOLDERS@", holders) + "".join(map(arrays_module, FORMS))


def calls_source():
    lines = ["use forms", "call create_objects()", *(f"call with_{form}()" for form in FORMS), "end program"]
    for form in FORMS:
        actuals = {key: f.actual for key, f in forms_of(form).items()}
        lines += [f"subroutine with_{form}()", f"use {form}_arrays", "call prepare()"]
        calls = CALLS.strip().splitlines()
        for call in SET_CALLS.strip().splitlines() if form not in EXPRESSIONS else []:
            calls.append(f"{call[:-1]}, stat=stat); call expect_refusal()" if form in REFUSED_IN_SETS else call)
        for call in calls:
            lines += [f'called = "{call}"', f"call tesseral_{call.format(**actuals)}"]
            lines += [] if "expect_refusal" in call else ["call collect()"]
        lines.append("end subroutine")
    return "\n".join(lines)


class Forms(ConsumerTest):
    def test_no_call_with_arrays_is_left_out(self):
        calls = (ROOT / "fortran/tesseral_calls.f90.in").read_text()
        self.assertLessEqual(set(re.findall(r"interface tesseral_(\w+)", calls)), set(re.findall(r"(\w+)\(", CALLS)))

    def test_a_set_of_an_expression_does_not_compile(self):
        modules = next((BUILD / "fortran").glob("libtesseral_fortran.so*.p"))
        for actual, status in (("x", 0), ("2 * x", 1), ("without_target", 1)):
            lines = "use tesseral", "real, target :: a(2), x(2)", "real :: without_target(2)"
            lines += "type(tesseral_field_set) :: set", f"set = tesseral_scalars(a, {actual})", "end"
            (self.folder / "set.f90").write_text("\n".join(lines))
            self.call("mpifort", f"-I{modules}", "-fsyntax-only", "set.f90", status=status)

    def test_each_form_gives_the_bits_of_a_plain_array(self):
        # At -O0 the module is compiled from its source too, as users of another compiler do.
        self.call("mpifort", "-O0", "-c", BUILD / "fortran/tesseral_module.f90", "-o", "module.o")
        modules = next((BUILD / "fortran").glob("libtesseral_fortran.so*.p"))
        library = [f"-L{BUILD}/src", "-ltesseral", f"-Wl,-rpath,{BUILD}/src:{BUILD}/fortran"]
        levels = {
            "-O0": [f"-I{self.folder}", self.folder / "module.o"],
            "-O3": [f"-I{modules}", f"-L{BUILD}/fortran", "-ltesseral_fortran"],
        }

        def run(case):
            level, kind = case
            folder = self.folder / (kind + level)
            folder.mkdir()
            (folder / "arrays.f90").write_text(arrays_source(kind))
            (folder / "calls.f90").write_text(calls_source())
            compiler = "mpifort", "-ffree-line-length-none"
            self.call(*compiler, "-c", "arrays.f90", levels[level][0], folder=folder)
            self.call(*compiler, level, "calls.f90", "arrays.o", *levels[level], *library, folder=folder)
            return self.call("./a.out", folder=folder).split()

        with ThreadPoolExecutor(2) as pool:
            cases = [(level, kind) for level in levels for kind in ("real32", "real64")]
            self.assertEqual(list(pool.map(run, cases)), [FORMS] * len(cases))


if __name__ == "__main__":
    unittest.main()
