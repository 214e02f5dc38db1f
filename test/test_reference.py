"""The built site has every public function with a comment, and its links lead somewhere. docs/site/build runs this.

The names are read from the sources anew, by other means than those that make the site.
"""

import ast
import functools
import re
import unittest
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bs4 import BeautifulSoup, Tag

ROOT = Path(__file__).resolve().parent.parent
SITE = ROOT / "build/site"


@functools.cache
def page(path: Path) -> BeautifulSoup:
    return BeautifulSoup(path.read_text(), "html.parser")


@functools.cache
def anchors(path: Path) -> set[str]:
    return set(re.findall(r' id="([^"]+)"', path.read_text()))


def entries(pattern: str, selector: str) -> list[Tag]:
    return [entry for path in sorted(SITE.glob(f"reference/{pattern}.html")) for entry in page(path).select(selector)]


def name_of(entry: Tag) -> str:
    """With the classes that it is in."""
    scopes = [*reversed(entry.find_parents("dl")), entry]
    return ".".join(scope.select(":scope > dt .sig-name")[-1].text.split()[0] for scope in scopes)


def without_comments(source: str) -> str:
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", source, flags=re.DOTALL)


def cpp_functions() -> Iterator[str]:
    """Each overload counts. The headers are formatted, so a member's line starts with two spaces."""
    for header in ROOT.glob("include/tesseral/*.hpp"):
        scope, is_public = "", True
        for line in without_comments(header.read_text()).splitlines():
            if opened := re.match(r"(class|struct) (?:TESSERAL_API )?(\w+).*\{$", line):
                scope, is_public = f"{opened[2]}.", opened[1] == "struct"
            elif line == "};":
                scope, is_public = "", True
            elif re.fullmatch(r" \w+:", line):
                is_public = line == " public:"
            elif is_public and (found := re.match(r"(?:  )?(?=\w)[^=(~]*?(\w+)\((.*)", line)):
                copies = re.match(rf"(const )?{found[1]}&&?( other)?\)", found[2])
                if line.startswith("  ") == bool(scope) and "operator" not in line and not copies:
                    yield scope + found[1]


def python_names() -> Iterator[str]:
    """What each public module exports, and the public methods of the classes among that."""
    for path in ROOT.glob("python/tesseral/**/*.py"):
        parts = path.relative_to(ROOT / "python").with_suffix("").parts
        module = ".".join(part for part in parts if part != "__init__")
        exported = re.findall(r"(?s)\n__all__ = (\[.*?\])", path.read_text())
        for name in ast.literal_eval(exported[0]) if exported and "._" not in module else []:
            yield f"{module}.{name}"
            yield from (f"{module}.{name}.{method}" for method in methods(path, name))


def methods(path: Path, name: str) -> Iterator[str]:
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.ClassDef) and node.name == name:
            defined = (member.name for member in node.body if isinstance(member, ast.FunctionDef))
            yield from (method for method in defined if not method.startswith("_") and method != "extra_repr")
        elif isinstance(node, ast.ImportFrom) and node.module and name in (alias.name for alias in node.names):
            source = path.parents[node.level - 1] / node.module.replace(".", "/")
            files = source.with_suffix(".py"), source.with_suffix(".pyi"), source / "__init__.py"
            yield from methods(next(file for file in files if file.exists()), name)


class Reference(unittest.TestCase):
    maxDiff = None

    def assert_all_shown(self, declared: list[str], shown: list[str]) -> None:
        self.assertTrue(declared)
        self.assertEqual(sorted({name for name in declared if shown.count(name) < declared.count(name)}), [])

    def test_it_has_every_function_of_cpp(self) -> None:
        self.assert_all_shown(list(cpp_functions()), [name_of(entry) for entry in entries("cpp/*", "dl.function")])

    def test_it_has_every_function_of_c(self) -> None:
        source = without_comments("".join(path.read_text() for path in ROOT.glob("include/tesseral/*.h")))
        declared = re.findall(r"\b(tesseral_\w+)\(", source)
        self.assert_all_shown(declared, [name_of(entry) for entry in entries("c", "dl.function")])

    def test_it_has_every_procedure_of_fortran(self) -> None:
        source = re.sub(r"&\n", "", "".join(path.read_text() for path in ROOT.glob("fortran/*.f90*")))
        lists = re.findall(r"(?m)^  public :: (.*)", source)
        declared = {*re.findall(r"tesseral_\w+", " ".join(lists)), *re.findall(r"function (tesseral_\w+)", source)}
        self.assert_all_shown(list(declared), [title.text.rstrip("¶") for title in entries("fortran", "h3")])

    def test_it_has_every_name_of_python(self) -> None:
        shown = [name.removeprefix("module-") for path in SITE.glob("reference/python/*") for name in anchors(path)]
        self.assert_all_shown(list(python_names()), shown)

    def test_every_function_and_class_has_a_comment(self) -> None:
        kinds = "dl:is(.function, .method, .property, .class, .struct, .type, .enum-class)"
        for pattern in ("cpp/*", "c", "python/*"):
            with self.subTest(pattern):
                found = entries(pattern, kinds)
                self.assertTrue(found)
                self.assertEqual([name_of(entry) for entry in found if not entry.select(":scope > dd > p")], [])

    def test_every_form_of_a_fortran_procedure_has_a_comment(self) -> None:
        self.assertTrue(entries("fortran", ".highlight-fortran"))
        self.assertEqual([form.text for form in entries("fortran", ".highlight-fortran:not(:has(+ p))")], [])

    def test_links_and_pictures_lead_somewhere(self) -> None:
        broken = []
        for path in SITE.rglob("*.html"):
            for link in set(re.findall(r'<(?:a|img|link|script) [^>]*?(?:href|src)="([^"]+)"', path.read_text())):
                parts = urlsplit(link)
                target = (path.parent / unquote(parts.path or path.name)).resolve()
                if parts.scheme:
                    continue
                if not target.is_file() or (parts.fragment and unquote(parts.fragment) not in anchors(target)):
                    broken.append(f"{path.relative_to(SITE)}: {link}")
        self.assertEqual(broken, [])


if __name__ == "__main__":
    unittest.main()
