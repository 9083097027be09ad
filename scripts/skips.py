#!/usr/bin/env python3
"""Prints each test that was skipped, wholly or in part, from JUnit reports."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def skips(report: Path) -> Iterator[tuple[str, str]]:
    """Names and reasons. Rust has no way to skip a running test, so those print a line."""
    for case in ElementTree.parse(report).iter("testcase"):
        reasons = re.findall(r"SKIPPED, since (.*)", case.findtext("system-err", ""))
        reasons += [element.get("message", "") for element in case.iter("skipped")]
        yield from ((case.attrib["name"], reason) for reason in reasons)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument("--expected", type=Path, help="fail on a reason that is no line of this")
    arguments = parser.parse_args()
    expected = arguments.expected.read_text().splitlines() if arguments.expected else None
    status = 0
    for name, reason in sorted({skip for report in arguments.reports for skip in skips(report)}):
        print(f"SKIPPED {name}, since {reason}")
        if expected is not None and reason not in expected:
            print(f"  ERROR: {arguments.expected} does not expect this")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
