#!/usr/bin/env python3
"""Prints the licence notices of the code that is linked into the binary.

After a change of dependencies, run: scripts/notices.py > THIRD-PARTY-NOTICES.txt
"""

import json
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[1]
TARGETS = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"]
# A dependency under another licence needs a person's decision.
ACCEPTED = {
    *["Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "ISC", "MIT", "Zlib"],
    *["Unicode-3.0", "Unicode-DFS-2016"],
}
LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.I)
# The files of licences that a package may offer instead of the one that we take.
ALTERNATIVES = {
    "MIT": re.compile(r"unlicense|licen[cs]e.(apache|boost|bsd|isc|zlib)", re.I),
    "Apache-2.0": re.compile(r"licen[cs]e.(a2llvm|boost|cc0|mit0)", re.I),
}
COPYRIGHT_LINE = re.compile(r"^ *(?:Copyright (?!and|[Nn]otice|\[|\{)|© ).*\n?", re.M)
MIT_TITLE = re.compile(r"\A[\s#]*(The )?MIT License( \(MIT\))?\s*$", re.M)
APACHE_END = "END OF TERMS AND CONDITIONS"

# These are under the MIT licence, but their crates have no file that says so. The names are from
# their authors' other packages, or else from their manifests.
RUFF = [
    "Copyright (c) 2022 Charles Marsh",
    "Copyright (c) 2025-2026 Astral Software Inc.",
    "Copyright (c) 2026 OpenAI",
    "Copyright (c) 2020 RustPython Team",
]
WITHOUT_FILE = {
    "include_dir": ["By Michael Bryan"],
    "ruff_python_ast": RUFF,
    "ruff_python_parser": RUFF,
    "ruff_python_trivia": RUFF,
    "ruff_source_file": RUFF,
    "ruff_text_size": RUFF,
    "tree-sitter-cpp": ["Copyright (c) 2014 Max Brunsfeld"],
    "tree-sitter-fortran": [],
    "tree-sitter-java": ["Copyright (c) 2017 Ayman Nadeem"],
}
STANDARD_LIBRARY = [
    "Copyright The Rust Project Developers",
    "Copyright 2014 Alex Crichton",
    "Copyright 2019 The Crossbeam Project Developers",
]
# This package's file is the MIT licence, and nothing else.
PLAIN_MIT = ("serde", "LICENSE-MIT")

HEADING = """\
Third-party notices

The fairlap program contains the code listed here. Each part of this file names some packages and
their copyright holders, and then gives the text that applies to them. Where a package offers a
choice, we take the MIT licence, or else the Apache licence. This file is no licence for fairlap.

libsqlite3-sys bundles SQLite, whose authors have placed it in the public domain.
Rust's standard library has tables by Unicode, Inc., under the Unicode License V3 below.

This file is written by scripts/notices.py.
"""


def cargo(*arguments: str) -> str:
    command = ["cargo", *arguments, "--locked", "--quiet"]
    return subprocess.check_output(command, cwd=REPOSITORY, text=True)


def linked_packages() -> list[dict[str, Any]]:
    """Leaves out our own crates, and those that only run during the build or in tests."""
    targets = [f"--target={target}" for target in TARGETS]
    tree = cargo("tree", "-p", "fairlap", "--edges=normal,no-proc-macro", "--prefix=none", *targets)
    linked = set(re.findall(r"^(\S+) v(\S+)", tree, re.M))
    platforms = [f"--filter-platform={target}" for target in TARGETS]
    packages = json.loads(cargo("metadata", "--format-version=1", *platforms))["packages"]
    found = {(package["name"], package["version"]): package for package in packages}
    return [found[key] for key in sorted(linked) if found[key]["source"]]


def licences_taken(package: dict[str, Any]) -> set[str]:
    taken = set()
    for part in (package["license"] or "none").split(" AND "):
        offered = set(re.split(r" OR | ?/ ?", part.strip("()"))) & ACCEPTED
        if not offered:
            raise SystemExit(f"{package['name']} has the licence {package['license']}")
        taken.add("MIT" if "MIT" in offered else min(offered))
    return taken


def licence_files(package: dict[str, Any]) -> list[Path]:
    """Those in subfolders belong to bundled code, and stay whatever the package offers."""
    folder = Path(package["manifest_path"]).parent
    files = sorted(file for file in folder.rglob("*") if LICENCE_FILE.match(file.name))
    taken = licences_taken(package)
    if re.search(" OR |/", package["license"]):
        for licence in taken & ALTERNATIVES.keys():
            others = {file for file in folder.iterdir() if ALTERNATIVES[licence].match(file.name)}
            files = [file for file in files if file not in others]
    return [file for file in files if file.is_file()]


def split(text: str) -> tuple[list[str], str]:
    """Parts the copyright lines from the terms, if those are all that differs between copies."""
    if APACHE_END in text and len(text) < 11_600:
        terms, appendix = text.split(APACHE_END)
        return COPYRIGHT_LINE.findall(appendix), terms + APACHE_END
    if text.count("Permission is hereby granted, free of charge") == 1 and len(text) < 1500:
        return COPYRIGHT_LINE.findall(text), MIT_TITLE.sub("", COPYRIGHT_LINE.sub("", text))
    return [], text


def notices() -> Iterator[tuple[str, list[str], str]]:
    """Each text, after the package that it applies to and its copyright lines."""
    packages = linked_packages()
    [plain] = [package for package in packages if package["name"] == PLAIN_MIT[0]]
    mit = Path(plain["manifest_path"]).with_name(PLAIN_MIT[1]).read_text("utf-8")
    yield "Rust's standard library", STANDARD_LIBRARY, mit
    yield "Zig's runtime, in the released wheels", ["Copyright (c) Zig contributors"], mit
    for package in packages:
        name = f"{package['name']} {package['version']}"
        files = licence_files(package)
        for file in files:
            yield name, *split(file.read_text("utf-8"))
        if not files:
            if package["name"] not in WITHOUT_FILE or package["license"] != "MIT":
                raise SystemExit(f"{name} has no licence file: add its notice to {__file__}")
            yield name, WITHOUT_FILE[package["name"]], mit


def main() -> None:
    texts: dict[str, str] = {}
    users: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name, holders, text in notices():
        words = " ".join(re.findall(r"\w+", text.replace("https:", "http:")))
        texts.setdefault(words, re.sub(r"[ \t]+$", "", text, flags=re.M).strip("\n"))
        users[words].setdefault(name, []).extend(line.strip() for line in holders)
    print(HEADING, end="")
    for words, text in texts.items():
        print("\n" + "=" * 100)
        for name, holders in users[words].items():
            print(name, *dict.fromkeys(holders), sep="\n    ")
        print("-" * 100, text, sep="\n")


if __name__ == "__main__":
    main()
