"""The C++ and C reference, from Doxygen's XML of the public headers."""

import re
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from entries import ROOT, Entry, Pages, blocks, code, contents

CPP_TOPICS = {
    "ranks": ("Groups and meshes", "group mpi host_communicator mesh"),
    "arrays": ("Arrays", "view tensor shape dtype narrow_floats device"),
    "grids": ("Grids, spectra and layouts", "grid spectrum partition segments layout scatter"),
    "transforms": ("Transforms", "real_sht vector_sht model_sht field_sets transform"),
    "operators": ("Operators and convolutions", "spectral_operators spectral_convolution"),
    "layers": ("Layers and collectives", "linear lm_head checkpoint collectives"),
    "calls": ("Errors, execution and versions", "error execution info"),
}
KINDS_IN_ORDER = ["class", "struct", "function", "enum", "typedef", "variable"]
UNLISTED = ":no-contents-entry:"


def text_of(node: Element, path: str = ".") -> str:
    found = node.find(path)
    return "" if found is None else "".join(found.itertext()).strip()


def markdown(node: Element) -> str:
    def escaped(text: str | None) -> str:
        return re.sub(r"([*<\\])", r"\\\1", text or "")

    if node.tag == "verbatim":
        return f"\n\n{code('cpp', text_of(node))}\n\n"
    if node.tag == "computeroutput":
        return f"`{text_of(node)}`"
    if node.tag == "ref":
        name = text_of(node)
        if name.endswith((".h", ".hpp")):
            return f"[{name}](#{Path(name).name})"
        role = "c:type" if name.lower().startswith("tesseral_") else "cpp:any"
        return f"{{{role}}}`{name} <{name.removesuffix('()')}>`"
    inner = escaped(node.text) + "".join(markdown(child) + escaped(child.tail) for child in node)
    return f"*{inner}*" if node.tag == "emphasis" else inner


def comment_of(node: Element) -> str:
    paragraphs = [*node.findall("briefdescription/para"), *node.findall("detaileddescription/para")]
    return blocks(*(markdown(paragraph).strip() for paragraph in paragraphs))


def place_of(node: Element) -> tuple[str, int]:
    """The header's name, and the line."""
    (location,) = node.findall("location")
    return Path(location.attrib["file"]).name, int(location.attrib["line"])


def importance(node: Element) -> tuple[bool, int]:
    """Classes come before their options, and the names of enumerators last."""
    return text_of(node, "name") == "name", KINDS_IN_ORDER.index(node.attrib["kind"])


def template_of(node: Element) -> str:
    parameters = [f"{text_of(one, 'type')} {text_of(one, 'declname')}" for one in node.findall("templateparamlist/*")]
    return f"template <{', '.join(parameters)}> " if parameters else ""


def is_shown(member: Element) -> bool:
    """Copies, moves, comparisons and destructors are left out, unless they have a comment."""
    name = text_of(member, "name")
    copies = re.match(rf"\((const )?{re.escape(name)} &&?(other)?\)", text_of(member, "argsstring"))
    is_routine = copies or name.startswith(("~", "operator="))
    return member.get("prot") == "public" and bool(comment_of(member) or not is_routine)


class Headers:
    def __init__(self, xml: Path) -> None:
        files = [path for path in sorted(xml.glob("*.xml")) if path.name != "Doxyfile.xml"]
        compounds = [node for path in files for node in ElementTree.parse(path).findall("compounddef")]
        self.comments = {text_of(node, "compoundname"): comment_of(node) for node in compounds}
        classes = [node for node in compounds if node.get("kind") in ("class", "struct")]
        scopes = [node for node in compounds if node.get("kind") in ("file", "namespace")]
        free = {member.get("id"): member for scope in scopes for member in scope.iter("memberdef")}
        self.declarations: dict[str, list[Element]] = defaultdict(list)
        for node in sorted([*classes, *free.values()], key=place_of):
            if node.get("kind") != "define":
                self.declarations[place_of(node)[0]].append(node)

    def cpp_pages(self) -> Pages:
        pages = {}
        for page, (title, headers) in CPP_TOPICS.items():
            parts: list[object] = [f"# {title}", code("{cpp:namespace} tesseral", "")]
            for header in (f"{name}.hpp" for name in headers.split()):
                parts += [f"({header})=\n## {header}", self.comments[header]]
                parts += [entry(node, "cpp") for node in sorted(self.declarations[header], key=importance)]
            pages[f"reference/cpp/{page}.md"] = blocks(*parts)
        introduction = code("{cpp:namespace} tesseral", ""), self.comments["tesseral.hpp"]
        return {
            "reference/cpp.md": blocks(
                "(tesseral.hpp)=\n# C++ reference", *introduction, contents(pages, ":maxdepth: 1")
            ),
            **pages,
        }

    def c_page(self) -> str:
        lines = (ROOT / "include/tesseral/tesseral.h").read_text().splitlines()
        titles = {number: re.findall(r"/\* ---- (.+) ---- \*/", line) for number, line in enumerate(lines, 1)}
        placed: list[tuple[int, object]] = [(number, f"## {title[0]}") for number, title in titles.items() if title]
        placed += [(place_of(node)[1], part) for node, part in c_entries(self.declarations["tesseral.h"])]
        return blocks(
            "(tesseral.h)=\n# C reference",
            self.comments["tesseral.h"],
            *(part for _, part in sorted(placed, key=lambda pair: pair[0])),
            "(mpi.h)=\n## With MPI's header",
            "This is in `tesseral/mpi.h`, and the rest in `tesseral/tesseral.h`.",
            *(part for _, part in c_entries(self.declarations["mpi.h"])),
        )


def enumerators(node: Element, language: str) -> list[Entry]:
    entries = []
    for value in node.findall("enumvalue"):
        signature = f"{text_of(value, 'name')} {text_of(value, 'initializer')}"
        entries.append(Entry(f"{language}:enumerator", signature, comment_of(value), options=[UNLISTED]))
    return entries


def entry(node: Element, language: str) -> Entry:
    kind, name, comment = node.get("kind"), text_of(node, "name"), comment_of(node)
    if kind in ("class", "struct"):
        name = text_of(node, "compoundname").removeprefix("tesseral::")
        bases = "".join(
            f" : public {text_of(base).removeprefix('tesseral::')}" for base in node.iter("basecompoundref")
        )
        members = [member for member in node.iter("memberdef") if member.get("kind") != "friend" and is_shown(member)]
        shown = [entry(member, language) for member in sorted(members, key=place_of)]
        return Entry(f"{language}:{kind}", template_of(node) + name + bases, comment, shown)
    if kind == "enum":
        return Entry("cpp:enum-class", name, comment, enumerators(node, language))
    if kind == "typedef":
        return Entry("cpp:type", f"{name} = {text_of(node, 'type')}", comment)
    # Doxygen's versions differ in whether the type has `constexpr`, and in where a function pointer's bracket closes.
    result, declarator = text_of(node, "type").removeprefix("constexpr"), name + text_of(node, "argsstring")
    if result.endswith("(*)"):
        result, declarator = result.removesuffix(")"), declarator.replace("(", ")(", 1)
    specifiers = [word for word in ("static", "explicit", "constexpr") if node.get(word) == "yes"]
    specifiers += ["virtual"] * (node.get("virt", "non-virtual") != "non-virtual")
    parts = [*specifiers, result, declarator, text_of(node, "initializer")]
    signature = " ".join(f"{template_of(node)} {' '.join(parts)}".split())
    if kind == "function":
        # Constructors, conversions and name() would fill the page's contents with one word.
        options = [] if result and name != "name" else [UNLISTED]
        return Entry(f"{language}:function", signature.removesuffix("=default"), comment, options=options)
    return Entry(f"{language}:member", signature.removesuffix(" {}"), comment, options=[UNLISTED])


def c_entries(nodes: list[Element]) -> list[tuple[Element, object]]:
    """An enum has no name, so its constants stand alone, after the typedef whose values they are."""
    structs = {text_of(node, "compoundname") for node in nodes}
    found: list[tuple[Element, object]] = []
    for node in nodes:
        kind, name, comment = node.get("kind"), text_of(node, "name"), comment_of(node)
        if kind == "enum":
            for constant in enumerators(node, "c"):
                constant.comment = comment
                found.append((node, constant))
        elif kind != "typedef":
            found.append((node, entry(node, "c")))
        elif name not in structs:
            is_opaque = text_of(node, "type").startswith("struct")
            found.append((node, Entry("c:type", name if is_opaque else f"{text_of(node, 'type')} {name}", comment)))
    return found


def pages(xml: Path) -> Pages:
    headers = Headers(xml)
    return {**headers.cpp_pages(), "reference/c.md": headers.c_page()}
