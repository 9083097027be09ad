"""Installs a copy of the checkout in each way, deletes the copy, and uses what is left.

pip, maturin and cargo are real, but the compiler only hands over the binary that the other tests
use, and the run has two small tasks. With FAIRLAP_TEST_FULL_INSTALL set, the builds are a user's
and the run is the README's whole first one.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from support import BINARY, REPOSITORY, TARGET, make_home

IS_FULL = bool(os.environ.get("FAIRLAP_TEST_FULL_INSTALL"))
CACHES = r"/__pycache__/|/\.\w+_cache/"
NOTICES = "THIRD-PARTY-NOTICES.txt"
SOME_TASKS = ["starter/{compact,ema}", "--size=n=1000", "--rounds=1", "--cores=1"]
FROM_PYTHON = """
import fairlap, importlib.util, pathlib
assert (pathlib.Path(fairlap.__file__).parent / "py.typed").exists()
assert importlib.util.find_spec("fairlap_taskset")
source = fairlap.statement("starter/ema", size="n=1000", cores=1).starting_code
verdict = fairlap.judge("starter/ema", source, check_only=True, size="n=1000", cores=1)
assert verdict.correct and verdict.version == fairlap.__version__, verdict
"""
# The binary was built from the repository, so the parts that it could fall back on are hidden too.
HIDE = (
    'for part in crates python suites; do mount -t tmpfs none "$0/$part" || exit; done; exec "$@"'
)
WITHOUT_SOURCES = [] if IS_FULL else ["unshare", "-Urm", "sh", "-c", HIDE, REPOSITORY]


def call(*command, **settings):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **settings).stdout


def files_to_commit():
    listing = call(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY
    )
    return [name for name in listing.split("\0") if (REPOSITORY / name).is_file()]


def files_that_the_compiler_read():
    # It lists them beside each crate of the workspace.
    rules = "".join(file.read_text() for file in (TARGET / "debug/deps").glob("fairlap*.d"))
    names = re.findall(r"^(.+):$", rules, re.M)
    read = {(REPOSITORY / name.replace("\\ ", " ")).resolve() for name in names}
    ours = {file for file in read if file.is_file() and REPOSITORY in file.parents}
    sources = {str(file.relative_to(REPOSITORY)) for file in ours if TARGET not in file.parents}
    assert {"crates/fairlap/src/main.rs", "suites/starter/ema/task.toml"} <= sources
    # Tools leave their caches in the starter suite, which is embedded whole.
    return {name for name in sources if not re.search(CACHES, name)}


def test_git_has_every_file_that_the_binary_is_built_from():
    assert not files_that_the_compiler_read() - set(files_to_commit())


def test_the_notices_are_those_of_the_locked_dependencies():
    current = call(sys.executable, REPOSITORY / "scripts/notices.py")
    is_current = (REPOSITORY / NOTICES).read_text() == current
    assert is_current, f"run: scripts/notices.py > {NOTICES}"
    for linked in ["libsqlite3-sys", "ring", "tree-sitter-fortran"]:
        assert re.search(rf"^{linked} \d", current, re.M)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    checkout = folder / "checkout"
    for name in files_to_commit():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, checkout / name)
    identity = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for step in [["init", "-q"], ["add", "--all"], [*identity, "commit", "-qm", "Copy"]]:
        call("git", *step, cwd=checkout)
    commit = call("git", "rev-parse", "HEAD", cwd=checkout).strip()

    building = {**os.environ, "CARGO_TARGET_DIR": str(TARGET if IS_FULL else folder / "target")}
    if not IS_FULL:
        call("strip", "-o", folder / "built", BINARY)
        building["BUILT_BINARY"] = str(folder / "built")
        building["RUSTC_WRAPPER"] = str(Path(__file__).with_name("instant_rustc.sh"))

    def pip(environment, *arguments):
        call(sys.executable, "-m", "venv", "--without-pip", folder / environment)
        python = folder / environment / "bin/python"
        options = ["--python", python, "--quiet", "--cache-dir", folder / "cache"]
        call(sys.executable, "-m", "pip", *options, *arguments, env={**building, "PYTHONPATH": ""})

    pip("pip-git", "install", f"git+{checkout.as_uri()}@{commit}")

    pip("maturin", "install", "maturin")
    maturin = folder / "maturin/bin/maturin"
    call(maturin, "sdist", "--out", folder / "dist", cwd=checkout, env=building)
    [sdist] = (folder / "dist").glob("fairlap-*.tar.gz")
    # pip installs a source distribution by way of a wheel, so this tests both.
    pip("maturin", "wheel", "--wheel-dir", folder / "dist", sdist)
    [wheel] = (folder / "dist").glob("fairlap-*.whl")
    pip("sdist-to-wheel", "install", wheel)

    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    known = set(cargo_home.glob("git/*/*"))
    cargo = ["cargo", "install", "--quiet", "--locked", "--root", folder / "cargo-git"]
    call(*cargo, "--git", checkout.as_uri(), "fairlap", env=building, cwd=folder)
    clones = set(cargo_home.glob("git/*/checkout-*")) - known
    for gone in [checkout, folder / "cache", *clones]:
        shutil.rmtree(gone)
    return folder


@pytest.mark.parametrize("way", ["sdist-to-wheel", "pip-git", "cargo-git"])
def test_the_first_run_works_from_an_empty_folder(installed, tmp_path, way):
    if subprocess.run([*WITHOUT_SOURCES, "true"]).returncode != 0:
        pytest.skip("this machine denies namespaces: hiding the sources")
    (tmp_path / "empty").mkdir()
    make_home(tmp_path / "home", cache=tmp_path / "cache")
    ours = ("FAIRLAP_BINARY", "PYTHONPATH")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    settings = {
        "cwd": tmp_path / "empty",
        "env": {**environment, "FAIRLAP_HOME": tmp_path / "home"},
    }
    program = [*WITHOUT_SOURCES, installed / way / "bin/fairlap"]
    python = [*WITHOUT_SOURCES, installed / way / "bin/python"]

    tasks = ["starter"] if IS_FULL else SOME_TASKS
    printed = call(*program, "run", "--agent", "expert", "--tasks", *tasks, **settings)
    [folder] = (tmp_path / "empty/runs").iterdir()
    rows = call(*program, "export", folder, "--format=jsonl", **settings).splitlines()
    listed = json.loads(call(*program, "tasks", tasks[0], "--json", **settings))
    assert [json.loads(it)["status"] for it in rows] == len(listed) * ["correct"], printed
    call(*program, "show", "starter/tensorlet_csc", "--checkout=work", "--cores=1", **settings)
    assert (tmp_path / "empty/work/tensorlet").is_dir()
    if way != "cargo-git":
        call(*python, "-c", FROM_PYTHON, **settings)
        assert call(*python, "-m", "fairlap", "--version", **settings)
        [notices] = (installed / way).glob(f"lib/*/*/fairlap-*.dist-info/licenses/{NOTICES}")
        assert notices.read_bytes() == (REPOSITORY / NOTICES).read_bytes()


def test_the_source_distribution_has_every_file_that_the_binary_is_built_from(installed):
    [sdist] = (installed / "dist").glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        shipped = {name.partition("/")[2] for name in archive.getnames()}
    assert not files_that_the_compiler_read() - shipped
