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
        pattern = re.compile(r"\]\((?!https?:)([^)#]+)")
        links = [(page, target) for page in PAGES for target in pattern.findall(page.read_text())]
        self.assertEqual([(page.name, target) for page, target in links if not (page.parent / target).exists()], [])

    def test_links_point_to_headings(self):
        for page in PAGES:
            for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
                headings = re.findall(r"^#+ (.+)", (page.parent / (target or page.name)).read_text(), re.MULTILINE)
                self.assertIn(anchor, [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings])

    def test_the_readme_leads_to_every_guide(self):
        manual = (ROOT / "README.md").read_text().partition("## Manual")[2]
        for page in (ROOT / "docs").glob("*.md"):
            self.assertIn(f"(docs/{page.name})", manual)

    def test_the_architecture_names_only_files_that_exist(self):
        folders = [path for path in ROOT.iterdir() if path.is_dir() and not path.name.startswith((".", "build"))]
        paths = [path.as_posix() for folder in folders for path in (folder, *folder.rglob("*"))]
        quoted = re.findall(r"`([\w./]+)`", (ROOT / "docs/architecture.md").read_text())
        names = [name for name in quoted if re.search(r"^\w+/|\.(cpp|cuh?|h|hpp|pyi?)$", name)]
        self.assertTrue(names)
        self.assertEqual([name for name in names if not any(path.endswith(f"/{name}") for path in paths)], [])


if __name__ == "__main__":
    unittest.main()
