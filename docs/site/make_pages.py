"""Writes the pages that Sphinx reads: make_pages.py DOXYGEN_XML FOLDER."""

import sys
from pathlib import Path

import from_fortran
import from_headers
import from_manual
import from_python
from entries import blocks, contents


def main(xml: Path, folder: Path) -> None:
    pages = from_manual.pages(folder) | from_headers.pages(xml) | from_fortran.pages() | from_python.pages()
    languages = [f"reference/{language}.md" for language in ("cpp", "c", "fortran", "python")]
    pages["index.md"] = blocks(
        pages["index.md"],
        contents(map(from_manual.page_of, from_manual.guides()), ":hidden:", ":caption: Manual"),
        contents(languages, ":hidden:", ":caption: Reference"),
    )
    for name, text in pages.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
