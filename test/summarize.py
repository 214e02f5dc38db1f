"""Prints the closing line of `./run test` from Meson's log. A skipped test counts in neither figure."""

import json
import sys
from pathlib import Path

results = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
skipped = [result["name"] for result in results if result["result"] == "SKIP"]
passed = sum(result["result"] == "OK" for result in results)
for name in skipped:
    print(f"skipped: {name}")
print(f"{passed} passed, {len(results) - passed - len(skipped)} failed")
