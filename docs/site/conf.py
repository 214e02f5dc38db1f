"""Sphinx's settings."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sphinx.domains.c import CDomain
from sphinx.domains.cpp import CPPDomain

project = "Tesseral"
release = re.findall(r"\bversion: '(.+?)'", (Path(__file__).parents[2] / "meson.build").read_text())[0]

extensions = ["myst_parser"]
myst_enable_extensions = ["colon_fence", "html_image"]
myst_heading_anchors = 4
highlight_language = "text"
# It would turn the two hyphens of an option into a dash.
smartquotes = False

add_module_names = False
add_function_parentheses = False
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
html_theme_options: dict[str, Any] = {"top_of_page_buttons": []}


def without_parameters(domain: Any) -> type:
    """A search for a function would also list each of its parameters."""

    def get_objects(self: Any) -> Iterator[tuple[Any, ...]]:
        return (found for found in domain.get_objects(self) if not found[2].endswith("Param"))

    return type(domain.__name__, (domain,), {"get_objects": get_objects})


def setup(app: Any) -> None:
    for domain in (CDomain, CPPDomain):
        app.add_domain(without_parameters(domain), override=True)
