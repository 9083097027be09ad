"""Runs every `fairlap` command that the README and the docs show, on small stand-ins."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support import (
    FIXTURES,
    PATCH,
    REPOSITORY,
    ScriptedModel,
    Server,
    fenced,
    run,
    shared_cache,
    write_patch_task,
)

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
TUTORIAL = REPOSITORY / "docs/tutorial.md"
STARTER = REPOSITORY / "suites/starter"
PROGRAMS = FIXTURES / "programs/executable_tasks"
CHECKOUT = REPOSITORY / "crates/task/tests/fixtures/checkout-later"
# Whole words, and what stands in for each.
STAND_INS = {
    "starter": "starter/matmul",
    "starter@loops": "starter/matmul",
    "starter/tensorlet_csc": "my-tasks/twice",
    "https://github.com/spcl/HPCAgent-Bench": "path/to/repo",
    "GIT-URL": "path/to/repo",
    "11d625f9": "v1.2",
    "hpcab": "hpcab/gather_scale",
    "hpcab/gemm": "hpcab/gather_scale",
    "hpcab/tsvc_2_s212": "hpcab/gather_scale",
    "kb/level1": "kb/level1/2",
    "kb/level2": "kb/level1/2",
    "kb/level3": "kb/level1/2",
    "kb/level1/19": "kb/level1/2",
    "kb/level2/12": "kb/level1/2",
    "pcb/beam_search_topk": "pcb/cpp_pairs",
    "pcb@cpu@toolchain-only@one-per-family": "pcb/cpp_pairs",
    "algo/qr_factorization": "algo/peak",
    "algo@lite": "algo",
    "pytest -q": "python3 -c 'import mylib.text as it; it.dedent(\"  some text\")'",
    "pip install -e .": "true",
}
# Flags that make a command quick, or keep it from reaching a model or a cluster.
QUICK = {
    "judge": ["--cores=1", "--check-only"],
    "run": ["--cores=1", "--check-only"],
    "rejudge": ["--cores=1", "--check-only"],
    "diff": ["--cores=1", "--check-only", "--test=true"],
    "show": ["--cores=1"],
    "scaling": ["--rounds=1"],
    "audit": ["--cores=1", "--faults=1"],
    "calibrate": ["--same=1", "--planted=1", "--bias=0", "--cores=1"],
}
FEWER = {"--ranks": "2", "--same": "1", "--planted": "1", "--faults": "1"}
SMALL = {"hpcab/gather_scale": "--size=S", "starter/plate": "--size=rows=41,cols=30,steps=4"}
NEEDS_OTHERS = {"--model", "slurm"}
HAS_GPU = Path("/dev/nvidiactl").exists()
# A pattern for what each command must print, by its first word.
PRINTS = {
    "audit": r'✓ sound|"sound": true',
    "calibrate": r"The same code was called faster or slower in \d of 1 verdict",
    "compare": r"solve rate",
    "completions": r"(?s)^_fairlap\(\).*--check-only",
    "doctor": r"seccomp",
    "diff": r"✓ correct",
    "export": r"^setup,task,status|^Wrote 1 ",
    "import": r"2 models on 2|Imported 1 trial|1 of \d|m +1 +0",
    "judge": r"^✓ correct",
    "log": r"is not running|✓ correct",
    "mcp": r"^$",
    "new": r"^Wrote .*task.toml",
    "rejudge": r"([1-9]) of \1 correct",
    "report": r"rank +set-up|set-up & rank",
    "run": r"([1-9]) of \1 correct|Trials would be kept",
    "scaling": r"^Strong scaling",
    "show": r"^# \w",
    "suite": r"^Added \w+: [1-9]|^Removed team|^Kept 1 task|^starter +\d+ tasks",
    "tasks": r"^\w+/\w|^Wrote 1 task",
    "translate": r"Derived by fairlap|c, fortran: matches",
    "cache": r"holds .* of 10.00 GiB",
}
SQUARES = "void blur(const double *x, double *y, long n) { for (long i = 0; i < n; i++) %s }"
MINIFY = """void cJSON_Minify(char *json) {
    char *to = json;
    for (; *json; json++) if (*json != ' ') *to++ = *json;
    *to = 0;
}"""
STUDY = """tasks = ["starter/matmul"]
setups.plain = { agent = "baseline" }
setups.with-skill = { agent = "expert" }
"""
ROWS = "".join(
    f"{setup},t{task},correct,{1 + task}\n" for setup in ("plain", "with-skill") for task in (1, 2)
)
SKILLS = """tasks = ["starter/matmul"]
setups.plain = { agent = "command", command = "true" }
setups.with-skill = { extends = "plain", skills = ["vectorize"] }
"""


def commands(page):
    """Its shell lines that start with `fairlap`, but for synopses."""
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    shown = [shlex.split(it, comments=True) for it in lines if it.startswith("fairlap ")]
    return [words[1:] for words in shown if not any(it.startswith("[") for it in words)]


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        Path(name).write_text(content if is_text else content.read_text())


def fairlap(*words, env=None):
    return run(*words, input="", env=env)


def given(*words):
    done = fairlap(*words)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make_repository():
    shutil.copytree(CHECKOUT, "path/to/repo")
    git = ["git", "-C", "path/to/repo", "-c", "user.name=test", "-c", "user.email="]
    test = "def test_{0}():\n    import sums\n    assert sums.{0}() == 1\n"
    for names in (["one"], ["one", "unit"]):
        source = "".join(f"def {it}():\n    return 1\n" for it in names)
        tests = {f"path/to/repo/tests/test_{it}.py": test.format(it) for it in names}
        write({"path/to/repo/sums.py": source, **tests})
        for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", f"Add sums.{names[-1]}"]):
            subprocess.run(git + step, check=True)
    subprocess.run([*git, "tag", "v1.2"], check=True)


def make_branch():
    """A repository of its own, with the page's workload and a benchmark that has steady figures."""
    page = (REPOSITORY / "docs/guides/branch.md").read_text()
    workload = re.search(r"```python\n(.*?)```", page, re.S)[1]
    settings = r"""bench = 'printf "BenchmarkParse \t 1 \t 10 ns/op"'"""
    files = {"mylib.py": "parse = str.split", "bench/parse.py": workload, "fairlap.toml": settings}
    write({f"branch/{name}": text for name, text in files.items()})
    git = ["git", "-C", "branch", "-c", "user.name=test", "-c", "user.email="]
    for step in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "Start"]):
        subprocess.run(git + step, check=True)


def lay_out():
    """The files that the manual calls yours."""
    shutil.copytree(FIXTURES / "problems", "path/to/KernelBench")
    shutil.copytree(PROGRAMS, "path/to/Perfcodebench/executable_tasks")
    shutil.copytree(FIXTURES / "algotune", "path/to/AlgoTune")
    make_repository()
    write_patch_task(Path("my-tasks"))
    timed = {"status": "ok", "all_ok": True, "median_elapsed_ns": 100}
    solution = (PROGRAMS / "cpp_pairs/reference/solution.cpp").read_text()
    log = dict.fromkeys(["baseline", "reference", "candidate"], timed)
    sample = {"sample_id": 0, "compiled": True, "correctness": True, "runtime": 1.0}
    logged = "path/to/Perfcodebench/executable_tasks/cpp_pairs/candidate/m/eval_result.json"
    prediction = {"instance_id": "twice", "model_name_or_path": "m", "model_patch": PATCH}
    write(
        {
            "slow.c": SQUARES % "for (volatile int k = 0; k < 99; k++) y[i] = x[i] * x[i];",
            "rewrite.c": SQUARES % "y[i] = x[i] * x[i];",
            **dict.fromkeys(["cJSON/cJSON.c", "minify.c", "cJSON-fast/cJSON.c"], MINIFY),
            "src/mylib/__init__.py": "",
            "src/mylib/text.py": "def dedent(text: str):\n    return text.lstrip(' ')\n",
            "rewrite.py": "def dedent(text):\n    return text.lstrip(chr(32))\n",
            "solver.py": FIXTURES / "algotune/results/Big Model 4.1/peak/solver.py",
            "mine.py": "ModelNew = Model\n",
            "mine.cpp": solution,
            "mine.cu": STARTER / "matmul/baseline.c",
            "mine.diff": PATCH,
            "answers/matmul.c": STARTER / "matmul/expert.c",
            "answers/2_Rectify.py": "ModelNew = Model\n",
            "answers/cpp_pairs.cpp": solution,
            "answers/twice.diff": PATCH,
            "my-answers/matmul.c": STARTER / "matmul/expert.c",
            "references/gather_scale.py": next(CHECKOUT.rglob("gather_scale_numpy.py")),
            "study.toml": STUDY,
            "theirs.csv": "setup,task,status\na,t,correct\n",
            "predictions.jsonl": json.dumps(prediction),
            logged: json.dumps({**log, "model_output_solution_source": solution}),
            "runs/NAME/level_1_problem_2_sample_0_kernel.py": "ModelNew = Model\n",
            "runs/NAME/eval_results.json": json.dumps({"2": [sample]}),
            "runs/NAME/generation_config.yaml": "level: 1\nsubset: [2, 2]\n",
            "baseline_time_torch.json": json.dumps({"level1": {"2_Rectify.py": {"mean": 2.0}}}),
        }
    )


def run_a_model(folder):
    with ScriptedModel([fenced((STARTER / "matmul/baseline.c").read_text())]) as model:
        line = ["run", "--tasks=starter/matmul", "--agent=oneshot", f"--out={folder}"]
        given(*line, "--model=openai/m", f"--base-url={model.url}", *QUICK["run"])


def provide(words):
    """What a page takes to be there from another."""
    line = " ".join(words)
    suites = {"kb": "path/to/KernelBench", "pcb": "path/to/Perfcodebench", "hpcab": "path/to/repo"}
    for name, path in suites.items():
        if words[0] != "suite" and re.search(rf"\b{name}\b", line):
            fairlap("suite", "add", name, path)
    if {"--factor", "atif"} & set(words):
        shutil.rmtree(words[1], ignore_errors=True)
    if "atif" in words:
        run_a_model(words[1])
    if words[0] in ("report", "compare", "export", "rejudge") and not Path(words[1]).exists():
        write({"two.csv": "setup,task,status,speedup\n" + ROWS})
        if words[0] == "rejudge" or "--factor" in words:
            write({"skills.toml": SKILLS if "--factor" in words else STUDY})
            given("run", "skills.toml", "--out", words[1], *QUICK["run"])
        else:
            given("import", "csv", "two.csv", "--out", words[1])
    if words[0] in ("judge", "scaling") and words[2] in ("mine.c", "gemm.c"):
        if "--ranks" in words:
            write({words[2]: STARTER / "plate/expert_mpi.c"})
        elif "opencl" in words:
            write({words[2]: STARTER / "matmul/baseline.c"})
        else:
            write({words[2]: given("translate", words[1], "--to", "c")})
    # Two examples may name one folder.
    for flag in {"--out", "--checkout"} & set(words):
        shutil.rmtree(words[words.index(flag) + 1], ignore_errors=True)


def follow(shown):
    words = [STAND_INS.get(it, it) for it in shown]
    if words[0] == "suite":
        words[:3] = shown[:3]
    # One audit then serves a whole page.
    if shown[:2] == ["audit", "starter"]:
        words[1] = "starter/ema"
    if words[0] == "serve":
        server = Server(Path.cwd(), *[it for it in words[1:] if it not in ("&", "--cores", "1")])
        return server.stop()
    words, saved = (words[:-2], words[-1]) if ">" in words else (words, None)
    if words[0] != "show":
        for flag in FEWER.keys() & words:
            words[words.index(flag) + 1] = FEWER[flag]
    provide(words)
    flags = {it.split("=")[0] for it in words}
    skipped = flags | ({"--check-only"} if "--require" in words else set())
    words += [it for it in QUICK.get(words[0], []) if it.split("=")[0] not in skipped]
    if words[0] in ("judge", "scaling", "run", "show") and "--size" not in flags:
        words += [SMALL[it] for it in words if it in SMALL]
    if words[0] == "run" and NEEDS_OTHERS & flags and "--dry-run" not in words:
        words.append("--dry-run")
    status, pattern, environment = 0, PRINTS[words[0]], None
    if "slurm" in flags and "--dry-run" not in words:
        # With no path, it cannot reach a cluster that this machine may belong to.
        status, pattern, environment = 3, "no `scontrol` here", {**os.environ, "PATH": ""}
    elif {"cuda", "mine.cu"} & flags and not HAS_GPU:
        status, pattern = 3, "no NVIDIA GPU|nvcc"
    done = fairlap(*words, env=environment)
    is_as_expected = re.search(pattern, done.stdout or done.stderr) and done.returncode == status
    assert is_as_expected, f"{shlex.join(words)}\n{done.stdout}{done.stderr}"
    write({saved: done.stdout} if saved else {})


@pytest.mark.parametrize(
    "page", [it for it in PAGES if commands(it) and it != TUTORIAL], ids=lambda it: it.stem
)
def test_the_commands_of_a_page_run_in_order(page, home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("home").mkdir()
    Path("home/data").mkdir()
    Path("home/cache").symlink_to(shared_cache())
    monkeypatch.setenv("FAIRLAP_HOME", str(tmp_path / "home"))
    if "FAIRLAP_TEST_PYTORCH" not in os.environ:
        pytest.skip("FAIRLAP_TEST_PYTORCH names no Python with PyTorch")
    Path("home/data/python").symlink_to(home / "data/python")
    lay_out()
    for shown in commands(page):
        with monkeypatch.context() as context:
            if any(it.startswith("kb") or it in ("theirs", "kernelbench") for it in shown):
                context.setenv("FAIRLAP_PYTHON", os.environ["FAIRLAP_TEST_PYTORCH"])
            if shown[0] == "diff":
                if not Path("branch").exists():
                    make_branch()
                context.chdir("branch")
            follow(shown)


def test_the_tutorial_can_be_followed_and_gives_the_verdicts_that_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@localhost")
    text = TUTORIAL.read_text()
    done, printed = [], ""
    for name, language, block in re.findall(r"(?:`(\S+)`:\n\n)?```(\w+)\n(.*?)```", text, re.S):
        if name:
            write({name: re.sub(r"starter/{.*}", "starter/ema", block).replace("small", "tiny")})
        elif language == "text":
            assert printed.startswith(re.split("[,\n]", block)[0]), printed
        for line in block.splitlines() if language == "sh" else []:
            done.append(line)
            if line.startswith("fairlap "):
                words = shlex.split(line)[1:]
                result = fairlap(*words, *["--cores=1"] * (words[0] in ("judge", "diff")))
                printed = result.stdout
                assert result.returncode == ("wrong.py" in words), printed + result.stderr
            else:
                os.chdir(subprocess.check_output(f"{line} && pwd", shell=True, text=True).strip())
    assert "solve rate" in printed and "dict.fromkeys" in Path("words/words.py").read_text()
    in_readme = re.findall(r"^\$ (.*)", PAGES[0].read_text(), re.M)
    assert in_readme and set(in_readme) <= set(done)


def test_every_link_within_the_manual_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w\- ]", "", it.lower()).replace(" ", "-") for it in titles}

    for page in [*PAGES, REPOSITORY / "CHANGELOG.md", REPOSITORY / "examples/README.md"]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (
                page,
                file,
                anchor,
            )
