"""Prints the closing line of `./run test` from Meson's log. A skipped test counts in neither figure."""

import argparse
import json
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("log", type=Path)
parser.add_argument("--may-skip", metavar="SUITE", help="count a skip in any other suite as a failure")
arguments = parser.parse_args()


def is_excused(result):
    return result["result"] == "SKIP" and (not arguments.may_skip or f":{arguments.may_skip} /" in result["name"])


results = [json.loads(line) for line in arguments.log.read_text().splitlines()]
passed = sum(result["result"] == "OK" for result in results)
failed = len(results) - passed - sum(map(is_excused, results))
for result in results:
    if result["result"] == "SKIP":
        print(f"skipped: {result['name']}")
print(f"{passed} passed, {failed} failed")
raise SystemExit(1 if failed else 0)
