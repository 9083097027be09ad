"""Exported tasks, with their scripts run as Harbor would run them, but in no container."""

import json
import os
import re
import shutil
import subprocess

import pytest
import tomllib
from support import FIXTURES, REPOSITORY, WRONG, make_home, run, write_patch_task


class Trial:
    def __init__(self, folder, selector):
        run("tasks", selector, "--export", "harbor", "--out", folder / "o u't", check=True)
        [self.task] = (folder / "o u't").iterdir()
        self.app, self.logs = folder / "app", folder / "logs"
        shutil.copytree(self.task / "environment/app", self.app)
        # It knows none of our suites.
        make_home(folder / "home")
        places = {"APP_DIR": self.app, "LOGS_DIR": self.logs, "FAIRLAP_HOME": folder / "home"}
        self.environment = {**os.environ, **places, "PYTHONPATH": ""}

    def solve(self):
        subprocess.run(self.task / "solution/solve.sh", env=self.environment, check=True)

    def rewards(self, **variables):
        shutil.rmtree(self.logs, ignore_errors=True)
        subprocess.run(self.task / "tests/test.sh", env={**self.environment, **variables})
        file = self.logs / "reward.json"
        return json.loads(file.read_text()) if file.exists() else None


def test_a_kernel_is_rewarded_by_its_verdict_and_a_judges_error_gives_no_reward(tmp_path):
    trial = Trial(tmp_path, "own/ramp")
    manifest = tomllib.loads((trial.task / "task.toml").read_text())
    assert (manifest["task"]["name"], manifest["artifacts"]) == (
        "fairlap/own-ramp",
        ["/app/solution.c"],
    )
    assert manifest["verifier"]["environment_mode"] == "separate"
    notices = "THIRD-PARTY-NOTICES.txt"
    assert (trial.task / "tests" / notices).read_bytes() == (REPOSITORY / notices).read_bytes()
    trial.solve()
    rewards = trial.rewards()
    low = json.loads((trial.logs / "verdict.json").read_text())["speed"]["low"]
    assert rewards == {"reward": 1 + low, "correct": 1}
    assert trial.rewards(FAIRLAP_CC="no-such-compiler") is None

    solution = trial.app / "solution.c"
    for content in [WRONG, "\0"]:
        solution.write_text(content)
        assert trial.rewards() == {"reward": 0, "correct": 0}
    solution.unlink()
    solution.symlink_to(trial.task / "tests/task/tasks/ramp/reference.c")
    assert trial.rewards() == {"reward": 0, "correct": 0}


def test_a_patch_task_takes_its_repository_along_and_its_answers_stay_with_the_verifier(tmp_path):
    trial = Trial(tmp_path, write_patch_task(tmp_path / "suite"))
    shutil.rmtree(tmp_path / "suite")
    assert not list((trial.task / "environment").rglob("*.patch"))
    trial.solve()
    assert trial.rewards() == {"reward": 1, "correct": 1}


def lasting_parts(statement):
    """Its sections, but for what depends on where the task is judged or handed in."""
    statement = re.sub(
        r"^- (`\w+` is timed from|The judge fits the timed).*\n", "", statement, flags=re.M
    )
    sections = [it.strip() for it in re.split(r"^## ", statement, flags=re.M)]
    return [
        it
        for it in sections
        if not it.startswith(("How it is judged", "Code to beat", "Handing in"))
    ]


@pytest.mark.parametrize("selector", ["hpc", "starter/ema", FIXTURES / "programs"])
def test_other_formats_are_copied_whole(tmp_path, selector):
    run("tasks", selector, "--export=harbor", cwd=tmp_path, check=True)
    listed = json.loads(run("tasks", selector, "--json").stdout)
    folders = list((tmp_path / "harbor-tasks").iterdir())
    assert len(folders) == len(listed)
    instructions = [(it / "instruction.md").read_text() for it in sorted(folders)]
    assert sorted(it.splitlines()[0] for it in instructions) == sorted(
        f"# {it['title']}" for it in listed
    )
    # A statement for this machine takes the preparing of its task, so one stands for each format.
    named = listed[0]["id"] if isinstance(selector, str) else selector / "executable_tasks/c_pairs"
    shown = lasting_parts(run("show", named, "--cores=1", check=True).stdout)
    assert len(shown) > 2 and shown in map(lasting_parts, instructions)
    for folder in folders:
        script = (folder / "tests/test.sh").read_text()
        task = next(it for it in script.splitlines() if it.startswith("task="))
        export = f'tests={folder}/tests; {task}; "$tests/fairlap" tasks "$task" --export=harbor'
        again = tmp_path / "again" / folder.name
        again.mkdir(parents=True)
        subprocess.run(["bash", "-c", export], cwd=again, check=True)
        [instruction] = again.glob("harbor-tasks/*/instruction.md")
        assert instruction.read_text() == (folder / "instruction.md").read_text()
    assert "not empty" in run("tasks", selector, "--export=harbor", cwd=tmp_path).stderr
