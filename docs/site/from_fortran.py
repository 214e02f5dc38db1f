"""The Fortran reference, from the module's sources and their `!>` comments.

A generic name is spread over several modules, some of which are templates. Here it gets one entry, with all its forms.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from entries import ROOT, Pages, blocks, code, with_cpp_links

GENERAL = "For all objects"
TOPICS = {
    "Options, groups and meshes": ["tesseral_ranks.f90"],
    "Grids, transforms and layers": ["tesseral_objects.f90"],
    "Calls on arrays": ["tesseral_calls.f90.in", "tesseral_sets.f90.in", "tesseral_steps.f90"],
    "Spectral operators": ["tesseral_operators.f90.in"],
    GENERAL: ["tesseral.f90"],
}
COMMENT = r"(?P<comment>(?:^ *!>.*\n)*)"
# The page's introduction describes these once.
COMMON_ARGUMENTS = {"stream", "stat", "errmsg"}


class Form(NamedTuple):
    name: str
    declaration: str
    comment: str


def prose(comment: str) -> str:
    return re.sub(r"(?m)^ *!> ?", "", comment).strip()


def declarations(body: str, names: list[str]) -> list[str]:
    """The lines of a procedure's body that declare those names."""
    lines = []
    for kind, declared in re.findall(r"(?m)^    (\S.*) :: (.*)", body):
        if re.split(r"\W", declared)[0] in set(names) - COMMON_ARGUMENTS:
            remark = "  ! or real" if "@TYPE@" in kind else ""
            lines.append(f"  {kind.replace('@TYPE@', 'complex')} :: {declared}{remark}")
    return lines


def forms(source: str) -> Iterator[Form]:
    """All that a source declares under a name that starts with tesseral_."""
    generics = re.findall(r"interface (\w+)\n *module procedure :: (.*)", re.sub(r"&\n *", "", source))
    generic_of = {specific: name for name, specifics in generics for specific in specifics.split(", ")}
    constants = r"  integer, parameter.*? :: (?P<name>\w+)(?:.*&\n)*.*"
    types = r"  type, public.*? :: (?P<name>\w+)\n(?:    .*\n)*  end type"
    procedures = r"  (?P<start>(?:\S+ )?(?:subroutine|function)) (?P<name>\w+)\((?P<arguments>[^)]*)\)(?P<end>.*)"
    procedures += r"\n(?P<body>(?:    .*\n)*)"
    matches = [
        found for kind in (constants, types, procedures) for found in re.finditer(f"(?m){COMMENT}^{kind}", source)
    ]
    for found in sorted(matches, key=lambda found: found.start()):
        name = generic_of.get(found["name"]) or found["name"]
        if "arguments" in found.groupdict():
            arguments = re.findall(r"\w+", found["arguments"])
            lines = [f"{found['start']} {name}({', '.join(arguments)}){found['end']}"]
            lines += declarations(found["body"], arguments + re.findall(r"\w+", found["end"]))
        else:
            lines = [line[2:] for line in found[0].removeprefix(found["comment"]).splitlines()]
            if "extends(c_object)" in lines[0] or "  private" in lines:
                lines = [f"type :: {name}"]
        if name.startswith("tesseral_"):
            yield Form(name, "\n".join(lines), prose(found["comment"]))


def pages() -> Pages:
    forms_of: dict[str, list[Form]] = defaultdict(list)
    topic_of: dict[str, str] = {}
    for topic, files in TOPICS.items():
        for form in (form for file in files for form in forms((ROOT / "fortran" / file).read_text())):
            forms_of[form.name].append(form)
            topic_of[form.name] = topic if topic_of.get(form.name, topic) == topic else GENERAL

    def linked(comment: str) -> str:
        def link(found: re.Match[str]) -> str:
            return f"[{found[0]}](#{found[1]})" if found[1] in forms_of else found[0]

        return with_cpp_links(re.sub(r"`(\w+)`", link, comment))

    introduction = (ROOT / "fortran/tesseral.f90").read_text().partition("module tesseral")[0]
    parts = ["# Fortran reference", linked(prose(introduction))]
    for topic in TOPICS:
        parts.append(f"## {topic}")
        for name in (name for name in forms_of if topic_of[name] == topic):
            parts.append(f"### {name}")
            parts += [blocks(code("fortran", form.declaration), linked(form.comment)) for form in forms_of[name]]
    return {"reference/fortran.md": blocks(*parts)}
