"""The Python package, on a private judge."""

import asyncio
import dataclasses
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import (
    CRASHING,
    FIXTURES,
    HANGING,
    HONEST,
    QUICK,
    WRONG,
    children,
    is_alive,
    run,
    until,
)

import fairlap
from fairlap import _verdict

STATUSES = {HONEST: "correct", WRONG: "wrong_answer", CRASHING: "crashed", "\ud800": "build_error"}


def test_a_verdict_has_the_fields_of_its_json_as_attributes(client, server):
    verdict = client.judge("own/ramp", HONEST, language="c", rounds=7)
    assert verdict.correct and verdict.speed.low <= verdict.speed.speedup <= verdict.speed.high
    assert (verdict.evidence.clock, verdict.machine.cores, verdict.patch) == ("bounded", 1, None)
    assert pickle.loads(pickle.dumps(verdict)) == verdict
    newer = {**verdict.to_dict(), "added": 1}
    assert fairlap.Verdict.from_dict(newer).to_dict() == newer

    schemas = server.ask("/openapi.json")[1]["components"]["schemas"]
    records = {it.__name__: it for it in vars(_verdict).values() if dataclasses.is_dataclass(it)}
    for name, kind in {
        **records,
        "TaskEntry": fairlap.Task,
        "Statement": fairlap.Statement,
    }.items():
        public = {it.name for it in dataclasses.fields(kind)}
        assert public == set(schemas[name]["properties"]), name
    options = {it.replace("-", "_") for it in schemas["Options"]["properties"]}
    assert options - {"sandbox"} == set(fairlap.Options.__annotations__)
    assert schemas["Flag"]["enum"] == _verdict.FLAGS


def test_tasks_are_listed_described_and_taken_by_id_path_or_files(client, tmp_path):
    [task] = client.tasks("own/ramp")
    assert (task.id, task.kind) == ("own/ramp", "kernel")
    statement = client.statement(task, "cpp")
    assert statement.language == "cpp" and "## Signature" in statement.text
    (tmp_path / "mine.cc").write_text(HONEST.replace("KERNEL", 'extern "C" KERNEL'), "utf-16")
    folder = FIXTURES / "tasks/ramp"
    files = {it.name: it.read_text() for it in folder.iterdir()}
    for form in [task, folder, str(folder), files, {"files": files}]:
        verdict = client.judge(form, tmp_path / "mine.cc", options={"check-only": True})
        assert verdict.correct and "g++" in verdict.machine.compiler


def test_bad_input_raises_with_its_remedy(client, tmp_path):
    cases = [
        (lambda: client.judge("own/rmap", ""), "did you mean `own/ramp`"),
        (lambda: client.judge(tmp_path, ""), "task.toml"),
        (lambda: client.judge("own/ramp", tmp_path / "none.c"), "cannot read"),
        (lambda: client.judge("own/ramp", "", round=3), "unknown field `round`"),
        (lambda: client.judge("own/ramp", b""), "cannot be sent"),
        (lambda: client.judge_batch([HONEST]), "needs a task and a source"),
        (lambda: fairlap.Client("localhost:8750"), "write it as http://"),
        (lambda: fairlap.Client([]), "empty"),
        (lambda: fairlap.read_run(tmp_path), "run"),
    ]
    for call, words in cases:
        with pytest.raises(fairlap.InputError, match=words):
            call()


def test_a_batch_and_awaited_calls_keep_their_order(client):
    sources, expected = 2 * list(STATUSES), 2 * list(STATUSES.values())
    batch = [("own/ramp", it) for it in sources] + [
        {"task": "own/ramp", "source": "", "language": "go"}
    ]
    assert [it.status for it in client.judge_batch(batch, **QUICK)] == [*expected, "unsupported"]

    async def together():
        return await asyncio.gather(
            *(client.judge_async("own/ramp", it, **QUICK) for it in sources)
        )

    assert [it.status for it in asyncio.run(together())] == expected
    asyncio.run(client.judge_async("own/ramp", "", **QUICK))
    assert len(client._turns) == 1, "closed loops are let go"


def test_identical_submissions_in_a_batch_get_one_verdict(client):
    same, other = ("own/ramp", HONEST), {"task": "own/ramp", "source": HONEST, "timeout": 99}
    seeds = [it.seed for it in client.judge_batch([same, other, same], **QUICK)]
    assert seeds[0] == seeds[2] != seeds[1]


def test_giving_up_stops_the_judges_work(server):
    client = fairlap.Client(server.url, timeout=300, **QUICK)
    with pytest.raises(fairlap.InputError):
        client.judge_batch([("own/ramp", HANGING), ("own/none", "")])
    server.assert_clean()

    async def cancelled():
        call = asyncio.ensure_future(client.judge_async("own/ramp", HANGING))
        await asyncio.to_thread(server.await_load, 1)
        call.cancel()

    asyncio.run(cancelled())
    server.assert_clean()


def test_a_batch_can_outlast_its_errors_but_not_its_client(client):
    batch = [("own/none", ""), ("own/ramp", HONEST)]
    error, verdict = client.judge_batch(batch, return_errors=True, **QUICK)
    assert isinstance(error, fairlap.InputError) and verdict.correct
    judge = client._pool._private._process.pid
    with ThreadPoolExecutor() as threads:
        batch = [("own/ramp", f"{HANGING}// {copy}") for copy in range(9)]
        hanging = threads.submit(client.judge_batch, batch, timeout=300)
        until(lambda: children(judge))
        client.close()
        assert "closed" in str(hanging.exception()) and client._pool._private is None


def status_of(source):
    return fairlap.judge("own/ramp", source, **QUICK).status


def test_the_private_judge_stays_warm_serves_forks_and_is_replaced_if_it_dies():
    before = set(children(os.getpid()))
    assert status_of(HONEST) == "correct"
    [judge] = set(children(os.getpid())) - before
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map(status_of, STATUSES) == list(STATUSES.values())
    assert status_of(WRONG) == "wrong_answer" and set(children(os.getpid())) - before == {judge}
    os.kill(judge, signal.SIGKILL)
    assert status_of(HONEST) == "correct"
    assert pickle.loads(pickle.dumps(fairlap.Client(cores=1))).tasks("own/ramp")


def test_the_private_judge_dies_with_its_process():
    script = f"import fairlap; fairlap.judge('own/ramp', {HANGING!r}, timeout=300)"
    with subprocess.Popen([sys.executable, "-c", script]) as owner:
        [judge] = until(lambda: [it for it in children(owner.pid) if children(it)])
        owner.kill()
    until(lambda: not is_alive(judge))


def test_runs_are_data_frames(tmp_path):
    (tmp_path / "table.csv").write_text("setup,task,status,speedup\né,a,correct,2\né,b,crashed,\n")
    run("import", "csv", "table.csv", "--out=-run", cwd=tmp_path, check=True)
    frame = fairlap.read_run(tmp_path / "-run", tmp_path / "-run")
    assert frame.groupby("setup").speedup.agg(["mean", "count", "size"]).loc["é"].tolist() == [
        2,
        2,
        4,
    ]
    assert frame.tokens_input.dtype == "Int64" and frame.tokens_input.isna().all()
    assert [it["status"] for it in fairlap.read_trials(tmp_path / "-run")] == ["correct", "crashed"]


def test_a_file_that_is_not_utf_8_is_refused_with_the_command_that_converts_it(client, tmp_path):
    (tmp_path / "mine.c").write_text(f"// café\n{HONEST}", "latin-1")
    with pytest.raises(
        fairlap.InputError, match=r"mine\.c is not valid UTF-8.*iconv -f WINDOWS-1252"
    ):
        client.judge("own/ramp", tmp_path / "mine.c")
