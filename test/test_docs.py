"""The manual's code is the code that the tests build, and its links lead somewhere."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def lines_of(text):
    return [line.strip() for line in text.splitlines() if line.strip()]


class Docs(unittest.TestCase):
    def test_every_block_of_code_comes_from_an_example(self):
        for language, suffix in {"cpp": "cpp", "c": "c", "fortran": "f90", "python": "py"}.items():
            sources = (ROOT / "docs/examples").glob(f"*.{suffix}")
            examples = ["\n".join(lines_of(path.read_text())) for path in sources]
            pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
            blocks = [block for page in PAGES for block in pattern.findall(page.read_text())]
            self.assertTrue(blocks, language)
            for block in blocks:
                self.assertTrue(any("\n".join(lines_of(block)) in example for example in examples), block)

    def test_links_point_to_files(self):
        for page in PAGES:
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name} links to {target}")

    def test_links_point_to_headings(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
                headings = re.findall(r"^#+ (.+)", (page.parent / (target or page.name)).read_text(), re.MULTILINE)
                self.assertIn(anchor, [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings])


if __name__ == "__main__":
    unittest.main()
