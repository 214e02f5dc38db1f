"""The manual's code is the code that the tests build, and its links lead somewhere."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def lines_of(text):
    return [line.strip() for line in text.splitlines() if line.strip()]


class Docs(unittest.TestCase):
    def test_every_cpp_block_comes_from_an_example(self):
        examples = ["\n".join(lines_of(path.read_text())) for path in (ROOT / "docs/examples").glob("*.cpp")]
        blocks = [block for page in PAGES for block in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)]
        self.assertTrue(blocks)
        for block in blocks:
            self.assertTrue(any("\n".join(lines_of(block)) in example for example in examples), block)

    def test_links_point_to_files(self):
        for page in PAGES:
            for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name} links to {target}")


if __name__ == "__main__":
    unittest.main()
