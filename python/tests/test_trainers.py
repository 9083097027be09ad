"""The adapters for TRL, verl, verifiers and Gymnasium. `drivers` has what runs in their Pythons."""

import json
import os
import pickle
import re
import shlex
import shutil
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from gymnasium.utils.env_checker import check_env
from support import HONEST, REPOSITORY, WRONG, Failing, ScriptedModel, drive, examples, fenced

import fairlap
from fairlap.gymnasium import Environment
from fairlap.trl import Reward
from fairlap.verl import compute_score

UNLUCKY = f"{HONEST}// The judge fails on this one.\n"
# Of a task that a stand-in for the manual's `starter` has.
REPLIES = [fenced(HONEST), fenced(WRONG), "I cannot.", f"Again:\n{fenced(HONEST)}"]


def needs(variable, what):
    reason = f"{variable} names no Python with {what}"
    return pytest.mark.skipif(not os.environ.get(variable), reason=reason)


def on_one_task(code):
    return code.replace('"starter"', '"own/ramp"').replace(', split="train"', "")


def test_trl_gets_rewards_for_plain_and_chat_completions(brief_judge):
    chat = [
        {"role": "assistant", "content": fenced(WRONG)},
        {"role": "assistant", "content": [{"type": "text", "text": fenced(HONEST)}]},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": fenced(WRONG)},
    ]
    reward, logged = pickle.loads(pickle.dumps(Reward(url=brief_judge))), {}
    right, *others = reward(
        prompts=5 * [""],
        completions=[*REPLIES, chat],
        completion_ids=5 * [[]],
        task=5 * ["own/ramp"],
        trainer_state=None,
        log_metric=logged.__setitem__,
    )
    assert right > 1 and others == [0, 0, right, right]
    assert (logged["fairlap/correct"], logged["fairlap/judge_failed"]) == (0.6, 0)
    with pytest.raises(fairlap.InputError, match="no column `task`"):
        reward(prompts=[""], completions=[""])


def test_trl_learns_nothing_from_a_judges_failure(brief_judge, no_pauses, caplog):
    reward = Reward(client=Failing(brief_judge, UNLUCKY))
    replies = [fenced(it) for it in (HONEST, WRONG, UNLUCKY, WRONG)]
    right, *others = reward(completions=replies, task=3 * ["own/ramp"] + ["starter/ema"])
    assert others == [0, right / 2, 0] and "the judge failed" in caplog.text
    with pytest.raises(fairlap.JudgeError):
        reward(completions=["I cannot.", fenced(UNLUCKY)], task=2 * ["own/ramp"])


@needs("FAIRLAP_TEST_TRL", "TRL")
def test_trls_own_trainer_takes_two_steps(brief_judge, tmp_path):
    [code] = examples("docs/integrations/trl.md")
    tiny = "max_steps=2, use_cpu=True, logging_steps=1, learning_rate=0.01, max_completion_length=1"
    code = on_one_task(code).replace("max_completion_length=2048", tiny)
    code = re.sub('model=".*"', 'model="./tiny"', code)
    done = drive("FAIRLAP_TEST_TRL", "trl", tmp_path, brief_judge, code=code, replies=REPLIES)
    print(done)
    assert len(done["steps"]) == 2 and done["has_learned"]
    assert all(0 < it["fairlap/correct"] < 1 and it["grad_norm"] > 0 for it in done["steps"])


def test_verl_gets_equal_scores_for_equal_code_and_hears_of_a_failure(brief_judge, no_pauses):
    def score(reply, client=Failing(brief_judge, UNLUCKY), **more):  # noqa: B008
        sample = {"data_source": "fairlap", "solution_str": reply, "ground_truth": "own/ramp"}
        return compute_score(**sample, extra_info={"num_turns": None}, client=client, **more)

    with ThreadPoolExecutor(4) as threads:
        right, wrong, empty, same = threads.map(score, REPLIES)
    assert right == same and right["score"] == 1 + right["speedup"] > 1
    assert wrong == empty == dict.fromkeys(right, 0)
    with pytest.raises(fairlap.JudgeError):
        score(fenced(UNLUCKY))
    assert score(fenced(UNLUCKY), on_failure=0.5) == {**wrong, "score": 0.5, "judge_failed": 1}


def test_verls_data_set_has_its_columns(brief_judge, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRLAP_URL", brief_judge)
    monkeypatch.chdir(tmp_path)
    exec(on_one_task(*examples("docs/integrations/verl.md")), {})
    [row] = [json.loads(it) for file in tmp_path.glob("prompts/*") for it in file.open()]
    assert (row["reward_model"]["ground_truth"], row["extra_info"]["language"]) == ("own/ramp", "c")


@needs("FAIRLAP_TEST_VERL", "verl")
def test_verls_own_reward_manager_scores_its_own_data_set(brief_judge, tmp_path):
    page = "docs/integrations/verl.md"
    [arguments] = re.findall(r"```text\n(.*?)```", (REPOSITORY / page).read_text(), re.S)
    facts = {"code": on_one_task(*examples(page)), "arguments": arguments.split()}
    right, *others = drive(
        "FAIRLAP_TEST_VERL", "verl", tmp_path, brief_judge, replies=REPLIES, **facts
    )
    assert right > 1 and others == [0, 0, right]


@needs("FAIRLAP_TEST_VERIFIERS", "verifiers")
def test_verifiers_loads_the_task_set_and_scores_its_traces(brief_judge, tmp_path):
    code = on_one_task(*examples("docs/integrations/verifiers.md"))
    done = drive(
        "FAIRLAP_TEST_VERIFIERS", "verifiers", tmp_path, brief_judge, code=code, replies=REPLIES
    )
    right, *others = done["rewards"]
    assert right > 1 and others == [0, 0, right] and done["correct"] == [1, 0, 0, 1]
    assert "no judge answers" in done["error"]


@needs("FAIRLAP_TEST_VERIFIERS", "verifiers")
@pytest.mark.skipif(
    "FAIRLAP_TEST_FULL_SEARCH" not in os.environ, reason="FAIRLAP_TEST_FULL_SEARCH is not set"
)
def test_verifiers_own_command_runs_a_rollout(brief_judge, tmp_path):
    assert shutil.which("uv"), "verifiers would download one"
    page = (REPOSITORY / "docs/integrations/verifiers.md").read_text()
    line = re.search(r"```sh\n(.*?)```", page, re.S)[1].replace("\\\n", "")
    with ScriptedModel([fenced(HONEST)]) as model:
        line = line.replace("starter", "own/ramp").replace("http://127.0.0.1:8000/v1", model.url)
        program, *arguments = shlex.split(line)
        program = Path(os.environ["FAIRLAP_TEST_VERIFIERS"]).with_name(program)
        variables = {**model.environment(tmp_path), "FAIRLAP_URL": brief_judge}
        subprocess.run([program, *arguments], cwd=tmp_path, env=variables, check=True)
    [file] = tmp_path.rglob("traces.jsonl")
    [trace] = json.loads(file.read_text())["traces"]
    assert trace["rewards"]["fairlap"]["score"] > 1 and "## Signature" in model.prompts[0]


def test_gymnasium_accepts_the_environment_and_its_return_is_the_best_reward(
    brief_judge, monkeypatch
):
    monkeypatch.setenv("FAIRLAP_URL", brief_judge)
    exec(*examples("docs/integrations/gymnasium.md"), names := {})
    env, source = names["env"], names["info"]["score"].source
    assert names["reward"] > 1 and not names["terminated"] and source in names["statement"]
    assert env.step(source)[1:3] == (0, False)
    feedback, reward, terminated, _, info = env.step("?")
    assert (reward, terminated, info["correct"]) == (0, True, 0) and "build_error" in feedback
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped)

    chat = Environment(["own/ramp", "starter/ema"], replies=True)
    assert "## Your answer" in chat.reset(options={"task": "own/ramp"})[0]
    assert "wrong_answer" in chat.step(fenced(WRONG))[0]
