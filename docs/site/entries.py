"""The parts of a reference page, whatever its language, as Sphinx's Markdown."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

Pages = dict[str, str]
"""The text of each page, by its path in the site."""


@dataclass
class Entry:
    """One declaration, with its comment and its members."""

    directive: str
    signature: str
    comment: str = ""
    members: list["Entry"] = field(default_factory=list)
    options: list[str] = field(default_factory=list)

    def depth(self) -> int:
        return max((member.depth() + 1 for member in self.members), default=0)

    def __str__(self) -> str:
        # A fence must be longer than those inside it.
        fence = ":" * (3 + self.depth())
        head = "\n".join([f"{fence}{{{self.directive}}} {self.signature}", *self.options])
        return blocks(head, self.comment, *self.members, fence)


def blocks(*parts: object) -> str:
    return "\n\n".join(str(part) for part in parts if part)


def code(language: str, text: str) -> str:
    return f"```{language}\n{text}\n```"


def contents(pages: Iterable[str], *options: str) -> str:
    return code("{toctree}", "\n".join([*options, "", *(f"/{page.removesuffix('.md')}" for page in pages)]))


def with_cpp_links(comment: str) -> str:
    """Other languages point to the C++ options and constants, which are their one definition."""
    return re.sub(r"`(tesseral::[\w:]+)`", r"{cpp:any}`\1`", comment)
