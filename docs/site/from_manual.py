"""The manual's pages, whose links are written for the repository, and the files that they point to."""

import math
import os
import re
import shutil
from functools import partial
from pathlib import Path

from entries import ROOT, Pages, blocks, code

PICTURES = (".png", ".svg")
# Code is matched too, only so that nothing inside it counts as a link.
CODE_OR_LINK = re.compile(r"```.*?```|`[^`\n]*`|\]\((?!\w+:)(?P<path>[^)#\s]+)(?P<anchor>#[^)]*)?\)", re.DOTALL)
LANGUAGES = {".c": "c", ".cpp": "cpp", ".cu": "cuda", ".cuh": "cuda", ".f90": "fortran", ".hpp": "cpp", ".py": "python"}


def guides() -> list[Path]:
    """In the order of the README's table, which has the last link to each."""
    readme = (ROOT / "README.md").read_text()
    order = {name: place for place, name in enumerate(re.findall(r"\(docs/([^)#]+)", readme))}
    found = sorted(ROOT.glob("docs/*.md"), key=lambda page: (order.get(page.name, math.inf), page))
    return [*found, ROOT / "CHANGELOG.md"]


def page_of(path: Path) -> str:
    name = path.relative_to(ROOT).as_posix()
    return "index.md" if name == "README.md" else name


def listing(path: Path) -> str:
    """A page that shows a source file, or the names in a folder."""
    if path.is_dir():
        shown = code("text", "\n".join(sorted(entry.name for entry in path.iterdir() if entry.name != "__pycache__")))
    else:
        shown = f"`````{LANGUAGES.get(path.suffix.lower(), 'text')}\n{path.read_text()}`````"
    return blocks("---\norphan: true\nnosearch: true\n---", f"# {page_of(path)}", shown)


def pages(folder: Path) -> Pages:
    """It also copies the pictures into `folder`."""
    made: Pages = {}
    sources = [ROOT / "README.md", *guides()]

    def relinked(source: Path, found: re.Match[str]) -> str:
        if found["path"] is None:
            return found[0]
        target = (source.parent / found["path"]).resolve()
        if not target.exists():
            raise SystemExit(f"{source.relative_to(ROOT)} links to {found['path']}, which does not exist")
        name, anchor = page_of(target), found["anchor"] or ""
        if target.parent == ROOT / "include/tesseral":
            return f"](#{target.name})"
        if target.suffix in PICTURES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(target, folder / name)
        elif target not in sources:
            name, anchor = f"source/{name}.md", ""
            made[name] = listing(target)
        return f"]({os.path.relpath(ROOT / name, source.parent)}{anchor})"

    for source in sources:
        made[page_of(source)] = CODE_OR_LINK.sub(partial(relinked, source), source.read_text())
    return made
