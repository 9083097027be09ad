"""Tasks as a data set of prompts, split so that no problem is on both sides."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from ._errors import InputError
from ._scoring import Scorer, Settings
from ._tasks import Task

if TYPE_CHECKING:
    from typing_extensions import Unpack

Split = Literal["train", "test"]
SPLITS = ("train", "test")
TEST_SHARE = 0.2


def dataset(
    selector: str | None = None,
    language: str | None = None,
    *,
    split: Split | None = None,
    test_share: float = TEST_SHARE,
    **settings: Unpack[Settings],
) -> list[dict[str, Any]]:
    """A row for each task, with `prompt` (a chat), `task`, `language`, `family` and `split`.

    Give the settings that the answers will be judged with. Patch tasks are left out, since a
    prompt does not hold their repository.
    """
    if split not in (None, *SPLITS):
        raise InputError(f"there is no split {split!r}; choose train or test, or None for both")
    if not 0 <= test_share <= 1:
        raise InputError("`test_share` must be from 0 to 1, such as 0.2")
    scorer = Scorer(language, **settings)
    tasks = [it for it in scorer.client.tasks(selector) if it.kind != "patch"]
    if not tasks:
        raise InputError(f"{selector} has only patch tasks, whose repository no prompt holds")
    rows = []
    for task in tasks:
        side = split_of(family_of(task), test_share)
        if split in (None, side):
            statement = scorer.statement(task)
            prompt = [{"role": "user", "content": statement.prompt}]
            facts = {"task": task.id, "language": statement.language, "family": family_of(task)}
            rows.append({"prompt": prompt, **facts, "split": side})
    if not rows:
        raise InputError(f"no task falls in the {split} split; choose more, or another test_share")
    return rows


def write_dataset(rows: Iterable[Mapping[str, Any]], folder: str | os.PathLike[str]) -> list[Path]:
    """Writes `train.jsonl` and `test.jsonl`, and gives their paths. Either may be empty."""
    lines: dict[str, list[str]] = {it: [] for it in SPLITS}
    for row in rows:
        if row.get("split") not in lines:
            raise InputError("a row's `split` is neither train nor test; give rows of `dataset`")
        lines[row["split"]].append(json.dumps(row) + "\n")
    files = [Path(folder, f"{it}.jsonl") for it in SPLITS]
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for file, own in zip(files, lines.values(), strict=True):
            file.write_text("".join(own))
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}; choose another") from error
    return files


def family_of(task: Task) -> str:
    """Without the suite's name, which is the user's choice."""
    suite, _, name = task.id.partition("/")
    return (task.family or name or suite).removeprefix(f"{suite}/")


def split_of(family: str, test_share: float) -> Split:
    """By the name alone, so that other tasks may come and go without moving this one."""
    place = int.from_bytes(hashlib.sha256(family.encode()).digest()[:6], "big") / 2**48
    return "test" if place < test_share else "train"
