"""Tasks as they are listed, described and sent."""

from __future__ import annotations

import codecs
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from ._errors import InputError

# What a task's folder may hold that the judge reads.
SOURCE_ENDINGS = frozenset(
    ".toml .py .c .cpp .cc .cxx .c++ .f90 .f95 .f03 .f08 .rs .h .hh .hpp .hxx .inc".split()
)


@dataclass(frozen=True)
class Task:
    """An entry in a listing. Tasks of one `family` are the same problem at different sizes."""

    id: str
    kind: Literal["kernel", "python", "program", "patch"]
    title: str
    tags: list[str] = field(hash=False)
    family: str | None


@dataclass(frozen=True)
class Statement:
    """What an agent is told. `text` is Markdown, and holds the signature and the starting code.

    `prompt` adds how to answer, as fairlap's own agents ask; a patch task has none. `entry` is a
    name that every candidate holds.
    """

    task: str
    language: str
    text: str
    starting_code: str
    prompt: str | None = None
    entry: str | None = None
    task_hash: str | None = None

    def __str__(self) -> str:
        return self.text


TaskLike: TypeAlias = "str | Task | os.PathLike[str] | Mapping[str, Any]"


def as_sent(task: TaskLike) -> str | dict[str, Any]:
    """An id stays one. A judge takes no paths, so the files at a path are sent."""
    if isinstance(task, Task):
        return task.id
    if isinstance(task, Mapping):
        files = task["files"] if isinstance(task.get("files"), Mapping) else task
        return {"files": dict(files)}
    if isinstance(task, str) and not task.startswith(("/", "./", "../", "~/")):
        return task
    if not isinstance(task, str | os.PathLike):
        raise InputError(f"a task is an id, a path or a dict of files, unlike {task!r:.80}")
    return {"files": _files_at(Path(task).expanduser())}


def _files_at(path: Path) -> dict[str, str]:
    folder = path.parent if path.name == "task.toml" else path
    if folder.is_file() and folder.suffix == ".py":
        return {folder.name: read_text(folder)}
    if not (folder / "task.toml").is_file():
        raise InputError(
            f"{path} is neither a folder with a task.toml nor a PyTorch problem's file; "
            "`fairlap suite add` gives tasks of other formats an id"
        )
    packages = [it.parent for it in folder.glob("*/__init__.py")]
    files = [*folder.iterdir(), *(it for package in packages for it in package.rglob("*.py"))]
    return {
        it.relative_to(folder).as_posix(): read_text(it)
        for it in sorted(files)
        if it.is_file() and it.suffix.lower() in SOURCE_ENDINGS and not it.name.startswith(".")
    }


def read_text(path: Path) -> str:
    """UTF-8, or what a byte order mark names. Line ends stay, since a diff may be about them."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        file = shlex.quote(str(path))
        raise InputError(
            f"{path} is not valid {error.encoding.upper()}, and a request carries only text; "
            "if it is Windows-1252 or Latin-1, convert it: "
            f"iconv -f WINDOWS-1252 -t UTF-8 {file} > {file}.new && mv {file}.new {file}"
        ) from error
