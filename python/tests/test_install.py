"""Installs a copy of the checkout in each way, deletes the copy, and uses what is left.

The builds are unoptimized and share their dependencies, and the run has two small tasks. With
FAIRLAP_TEST_FULL_INSTALL set, the builds are a user's and the run is the README's whole first one.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, TARGET

IS_FULL = bool(os.environ.get("FAIRLAP_TEST_FULL_INSTALL"))
SOME_TASKS = ["starter/{compact,ema}", "--size=n=1000", "--rounds=1", "--cores=1"]
FROM_PYTHON = """
import fairlap, pathlib
assert (pathlib.Path(fairlap.__file__).parent / "py.typed").exists()
source = fairlap.statement("starter/ema").starting_code
verdict = fairlap.judge("starter/ema", source, check_only=True, size="n=1000")
assert verdict.correct and verdict.version == fairlap.__version__, verdict
"""


def call(*command, **settings):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **settings).stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    checkout = folder / "checkout"
    listing = call(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY
    )
    for name in filter(lambda it: (REPOSITORY / it).is_file(), listing.split("\0")):
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, checkout / name)
    identity = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for step in [["init", "-q"], ["add", "--all"], [*identity, "commit", "-qm", "Copy"]]:
        call("git", *step, cwd=checkout)
    commit = call("git", "rev-parse", "HEAD", cwd=checkout).strip()

    building = {**os.environ, "CARGO_TARGET_DIR": str(TARGET / ("." if IS_FULL else "installing"))}
    if not IS_FULL:
        building["CARGO_PROFILE_RELEASE_OPT_LEVEL"] = "0"

    def pip_install(name, what):
        call(sys.executable, "-m", "venv", "--without-pip", folder / name)
        pip = [sys.executable, "-m", "pip", "--python", folder / name / "bin/python", "install"]
        call(
            *pip,
            "--quiet",
            "--cache-dir",
            folder / "cache",
            what,
            env={**building, "PYTHONPATH": ""},
        )

    pip_install("pip-git", f"git+{checkout.as_uri()}@{commit}")
    # pip keeps the wheel that maturin has made for it.
    [wheel] = (folder / "cache").rglob("fairlap-*.whl")
    pip_install("wheel", wheel)

    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    known = set(cargo_home.glob("git/*/*"))
    cargo = ["cargo", "install", "--quiet", "--locked", "--root", folder / "cargo-git"]
    call(*cargo, "--git", checkout.as_uri(), "fairlap", env=building, cwd=folder)
    clones = set(cargo_home.glob("git/*/checkout-*")) - known
    for gone in [checkout, folder / "cache", *clones]:
        shutil.rmtree(gone)
    return folder


@pytest.mark.parametrize("way", ["wheel", "pip-git", "cargo-git"])
def test_the_first_run_works_from_an_empty_folder(installed, tmp_path, way):
    for name in ["empty", "home"]:
        (tmp_path / name).mkdir()
    (tmp_path / "home/data").symlink_to(TARGET / "tmp/data")
    ours = ("FAIRLAP_BINARY", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    settings = {
        "cwd": tmp_path / "empty",
        "env": {**environment, "FAIRLAP_HOME": tmp_path / "home"},
    }
    program = installed / way / "bin/fairlap"

    tasks = ["starter"] if IS_FULL else SOME_TASKS
    printed = call(program, "run", "--agent", "expert", "--tasks", *tasks, **settings)
    [folder] = (tmp_path / "empty/runs").iterdir()
    rows = call(program, "export", folder, "--format=jsonl", **settings).splitlines()
    listed = json.loads(call(program, "tasks", tasks[0], "--json", **settings))
    assert [json.loads(it)["status"] for it in rows] == len(listed) * ["correct"], printed
    call(program, "show", "starter/tensorlet_csc", "--checkout=work", **settings)
    assert (tmp_path / "empty/work/tensorlet").is_dir()
    if way != "cargo-git":
        call(installed / way / "bin/python", "-c", FROM_PYTHON, **settings)
        assert call(installed / way / "bin/python", "-m", "fairlap", "--version", **settings)
