"""What all adapters share: extraction, feedback, retries, equal rewards and the data set."""

import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import HONEST, QUICK, WRONG, Failing, examples, fenced, until

import fairlap
from fairlap import _dataset, _recent

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=50)


def test_code_is_found_and_verdicts_are_worded_as_for_the_runners_agents(brief_judge):
    client = fairlap.Client(brief_judge)
    statement = client.statement("starter/ema", "c")
    assert statement.prompt.startswith(statement.text.strip())
    assert statement.prompt.endswith("Reply with the whole C file in a single fenced code block.")
    assert client.statement("patch/twice").prompt is None
    longer = "```c\n" + 50 * "int a_helper(void);\n" + "```"
    source = statement.starting_code
    assert statement.entry == "kernel"
    assert fairlap.extract(f"{fenced(source)}\n{longer}", statement, url=brief_judge) == source
    unclosed = f"```c\n{source}"
    assert [client.extract(unclosed, statement, cut_off=it) for it in (False, True)] == [
        source,
        None,
    ]
    with pytest.raises(fairlap.InputError, match="what `statement` gave"):
        client.extract("", "own/ramp")

    wrong = client.judge("own/ramp", WRONG, **QUICK)
    assert client.feedback(wrong) == f"Result: wrong_answer\n{wrong.message.rstrip()}"
    forbidden = client.judge("own/ramp", HONEST, rounds=1, forbid=["too_short"])
    assert "It counts as failed" in fairlap.feedback(forbidden, url=brief_judge)
    nothing = fairlap.Scorer(client=client).score_reply("own/ramp", "I cannot.")
    assert nothing == fairlap.Score(
        0, "Nothing could be judged: the reply held no code.", None, None
    )


@pytest.mark.parametrize(
    "wish", [{"rounds": 6}, {"check_only": True}, {"options": {"check-only": True}}, {"cap": 0}]
)
def test_settings_under_which_speed_earns_nothing_are_refused(wish):
    with pytest.raises(fairlap.InputError, match="would earn no more"):
        fairlap.Scorer(**wish)


def test_such_settings_of_the_client_or_the_server_are_refused_too(serve):
    with pytest.raises(fairlap.InputError, match="rounds=5"):
        fairlap.Scorer(client=fairlap.Client(rounds=5))
    scorer = fairlap.Scorer(url=serve("--rounds=2", "--check-only", "--size=n=2000").url)
    with pytest.raises(fairlap.InputError, match="allows 2 rounds"):
        scorer.score("own/ramp", HONEST)
    assert scorer.check("own/ramp", HONEST).reward == 1


def test_a_judges_failure_is_tried_again_and_never_becomes_a_score(brief_judge, no_pauses):
    client = Failing(brief_judge, WRONG, times=5)
    scorer = fairlap.Scorer(client=client)
    failed, built = scorer.score_batch([("own/ramp", WRONG), ("own/ramp", "?")])
    assert isinstance(failed, fairlap.JudgeError) and built.verdict.status == "build_error"
    assert client.asked == {WRONG: 3, "?": 1}
    assert scorer.score("own/ramp", WRONG).verdict.status == "wrong_answer"
    with pytest.raises(fairlap.JudgeError, match="unsupported"):
        scorer.score("own/ramp", "package main", "go")
    assert client.asked["package main"] == 1
    with pytest.raises(fairlap.InputError, match="did you mean"):
        scorer.score_batch([("own/rmap", "")])


def test_a_kept_reward_ends_with_a_change_to_its_task(brief_judge):
    client = fairlap.Client(brief_judge)
    scorer = fairlap.Scorer(client=client)
    first = scorer.score("own/ramp", WRONG).verdict
    assert scorer.score("own/ramp", WRONG).verdict is first
    vars(first)["task_hash"] = "that of an earlier version"
    assert scorer.score("own/ramp", WRONG).verdict is not first
    assert "too long" in scorer.score_reply("own/ramp", 5_000_000 * "x").feedback


def test_a_winner_is_judged_on_new_seeds_until_it_fails(brief_judge):
    client = Failing(brief_judge)
    found = fairlap.Scorer(client=client).score("own/ramp", HONEST).verdict
    again = fairlap.confirm("own/ramp", HONEST, client=client, checks=1)
    assert again.speed.low and again.seed != found.seed and client.asked[HONEST] == 3
    assert fairlap.confirm("own/ramp", WRONG, client=client).status == "wrong_answer"
    assert client.asked[WRONG] == 1


@seeded
@given(st.lists(st.tuples(st.integers(0, 400), st.lists(st.integers(0, 5), max_size=8))))
def test_a_question_keeps_its_answer_for_ten_minutes_and_no_longer(batches):
    now, serials, expected = 0, itertools.count(), {}
    recent = _recent.Recent(clock=lambda: now)
    for pause, questions in batches:
        now += pause
        answers = recent.answers(questions, lambda new: [(it, next(serials)) for it in new])
        for question, answer in zip(questions, answers, strict=True):
            since, earlier = expected.get(question, (-1e9, None))
            assert answer[0] == question and (answer == earlier) == (now - since <= 600)
            expected[question] = (since if answer == earlier else now, answer)


def test_threads_share_an_answer_that_is_under_way_and_an_error_is_not_kept():
    recent, may_end, asked = _recent.Recent(), threading.Event(), []

    def slowly(questions):
        asked.extend(questions)
        may_end.wait()
        return [object() for _ in questions]

    with ThreadPoolExecutor() as threads:
        first = threads.submit(recent.answers, ["a"], slowly)
        until(lambda: asked)
        second = threads.submit(recent.answers, ["a", "b"], slowly)
        until(lambda: "b" in asked)
        may_end.set()
        assert first.result()[0] is second.result()[0] and asked == ["a", "b"]
    with pytest.raises(ZeroDivisionError):
        recent.answers(["c"], lambda _: 1 / 0)
    assert recent.answers(["c"], lambda _: [3]) == [3]


@seeded
@given(st.text(), st.lists(st.floats(0, 1), min_size=2, max_size=2).map(sorted))
def test_a_family_is_on_one_side_whatever_its_suite_is_called(family, shares):
    tasks = [
        fairlap.Task(f"{it}/{it}_size", "program", "", [], f"{family}.") for it in ("_a", "_b")
    ]
    [name] = {_dataset.family_of(it) for it in tasks}
    sides = [_dataset.split_of(name, it) for it in [0, *shares, 1]]
    assert sides == sorted(sides, reverse=True) and (sides[0], sides[-1]) == ("train", "test")


def test_a_new_version_moves_no_family_into_training():
    sides = [_dataset.split_of(it, 0.2) for it in ["crc32", "fourier", "ema", "matmul"]]
    assert sides == ["test", "test", "train", "train"]


def test_the_manuals_loop_and_data_set(brief_judge, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRLAP_URL", brief_judge)
    monkeypatch.chdir(tmp_path)
    first, loop, export, _ = examples("docs/guides/training.md")
    exec(first, names := {})
    assert names["verdict"].correct
    exec(loop.replace("score.source", "score.source, checks=0"), names := {})
    assert names["score"].reward > 1 and "Speedup: " in names["score"].feedback

    exec(export.replace('"starter"', '"starter/{ema,tensorlet_csc}"'), {})
    [row] = [json.loads(it) for file in tmp_path.glob("prompts/*") for it in file.open()]
    assert (tmp_path / f"prompts/{row['split']}.jsonl").read_text()
    assert row["prompt"] == [{"role": "user", "content": names["statement"].prompt}]
    assert (row["task"], row["language"], row["family"]) == ("starter/ema", "c", "ema")
    for wish, words in [
        ({"split": "test", "test_share": 0}, "no task falls in the test split"),
        ({"split": "valid"}, "choose train or test"),
        ({"test_share": 20}, "from 0 to 1"),
    ]:
        with pytest.raises(fairlap.InputError, match=words):
            fairlap.dataset("starter/ema", **wish)
