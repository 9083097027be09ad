"""What `fairlap serve` answers."""

import json
import subprocess
import sys

import pytest
from support import CRASHING, FIXTURES, HANGING, HONEST, WRONG, run, submission

RAMP = {it.name: it.read_text() for it in (FIXTURES / "tasks/ramp").iterdir()}


def test_a_verdict_is_that_of_the_command_line(server, tmp_path):
    (tmp_path / "mine.c").write_text(HONEST)
    direct = json.loads(
        run("judge", "own/ramp", tmp_path / "mine.c", "--json", "--rounds=7").stdout
    )
    saved_on_windows = "\ufeff" + HONEST.replace("\n", "\r\n")
    request = {"task": "own/ramp", "language": "c", "source": saved_on_windows}
    status, verdict = server.ask("/v1/judge", {**request, "options": {"rounds": 7}})
    assert (status, list(verdict), verdict["speed"]["rounds"]) == (200, list(direct), 7)
    for field in ["status", "task", "task_hash", "evidence", "machine"]:
        assert verdict[field] == direct[field]
    assert server.ask("/v1/tasks") == (200, json.loads(run("tasks", "--json").stdout))
    statement = server.ask("/v1/statement", {"task": "own/ramp", "language": "rust"})[1]
    assert statement["text"] == run("show", "own/ramp", "--lang", "rust").stdout


def test_a_failure_is_a_verdict_and_the_servers_limits_win(serve):
    server = serve("--timeout=0.3", "--cores=1")
    statuses = {WRONG: "wrong_answer", CRASHING: "crashed", HANGING: "timeout", "?": "build_error"}
    for source, expected in statuses.items():
        status, verdict = server.ask("/v1/judge", submission(source, cores=64, timeout=1e5))
        assert (status, verdict["status"], verdict["machine"]["cores"]) == (200, expected, 1)
    server.assert_clean()


def test_bad_input_gets_its_cause_and_remedy(server):
    with_files = lambda **files: submission(task={"files": {**RAMP, **files}})  # noqa: E731
    patch = f'kind = "patch"\nrepo = "{FIXTURES}"\ntest = "true {{junit}}"'
    pretrained = "Model = get_inputs = get_init_inputs = x.from_pretrained('gpt2')"
    doubling = "def f0(v): return v\n" + "".join(
        f"def f{it + 1}(v): return f{it}(v) + f{it}(v * 2)\n" for it in range(40)
    )
    doubling += "def kernel(x, w, y, total, gain): y[0] = f40(gain)"
    cases = [
        (submission(size={"n": 10**9}), 400, "this judge allows 4096 MiB"),
        (
            submission(task={"files": {"task.toml": RAMP["task.toml"], "reference.py": doubling}}),
            400,
            "takes over 3 s",
        ),
        (b"{", 400, "no JSON object"),
        ({"task": "own/ramp"}, 400, "missing field `source`"),
        ({**submission(), "language": "cobol"}, 400, "choose from c, cpp"),
        (submission(rounds="many"), 400, "`options.rounds`"),
        (submission(seed=1), 400, "unknown field `seed`"),
        (submission(sandbox="none"), 400, "cannot turn the sandbox off"),
        (submission(libraries=["z"]), 400, "does not allow the library `z`"),
        (submission(memory="lots"), 400, "such as 4GiB"),
        (submission(baseline="mine"), 400, "mine"),
        (submission(task="own/rmap"), 404, "did you mean `own/ramp`"),
        (submission(task=str(FIXTURES / "tasks/ramp")), 404, "takes no paths"),
        (submission(task=f"own/../../{FIXTURES}/tasks/ramp"), 404, "takes no paths"),
        (with_files(**{"../escape.h": ""}), 400, "cannot name a task's file"),
        (with_files(**{"/tmp/escape.h": ""}), 400, "cannot name a task's file"),
        (with_files(**{"task.toml": "args = 3"}), 400, "task.toml:1: "),
        (with_files(**{"task.toml": patch}), 400, "a patch task cannot be sent"),
        (with_files(**{"task.toml": 'cflags = "-B."\n' + RAMP["task.toml"]}), 400, "`-B.`"),
        (with_files(**{"reference.py": "a" + "+a" * 500_000}), 400, "chains or nests"),
        (submission(task={"files": {"p.py": pretrained}}), 400, "cannot load the model"),
        (submission(task={"files": {}}), 400, "these files are no task"),
    ]
    for body, expected, words in cases:
        status, reply = server.ask("/v1/judge", body)
        assert status == expected and words in reply["error"], reply
        assert str(server.temporary) not in reply["error"]
    assert server.ask(f"/v1/tasks?selector={FIXTURES}/tasks")[0] == 404
    assert [server.ask(it)[0] for it in ["/v2", "/v1/judge", "/v1/jobs/1"]] == [404, 405, 404]
    server.assert_clean()


@pytest.mark.parametrize(("language", "link"), [("python", "+a"), ("c", "("), ("fortran", "(")])
def test_a_candidate_of_any_depth_is_judged(server, language, link):
    source = f"def kernel(x): a{link * 1_000_000}" if link == "+a" else f"void kernel{link * 10**6}"
    status, verdict = server.ask("/v1/judge", {**submission(source), "language": language})
    assert (status, verdict["status"]) in [(200, "build_error"), (200, "crashed")], verdict


def test_a_task_that_is_sent_is_judged_and_confined(server, tmp_path):
    verdict = server.ask("/v1/judge", submission(task={"files": RAMP}))[1]
    registered = server.ask("/v1/judge", submission())[1]
    assert (verdict["status"], verdict["task"]) == ("correct", "sent")
    assert verdict["task_hash"] != registered["task_hash"]

    (secret := tmp_path / "secret").write_text("hunter2")
    for body in [f"raise ValueError(open('{secret}').read())", f"open('{secret}', 'w')"]:
        reference = f"def kernel(x, w, y, total, gain):\n    {body}\n"
        files = {
            "task.toml": RAMP["task.toml"],
            "ramp.h": RAMP["ramp.h"],
            "reference.py": reference,
        }
        verdict = server.ask("/v1/judge", submission(task={"files": files}))[1]
        assert verdict["status"] == "judge_error"
        assert "hunter2" not in verdict["message"] and secret.read_text() == "hunter2"
    server.assert_clean(fork_servers=1)


def test_a_job_is_polled_until_it_is_done_or_has_failed(server):
    job = server.start()
    assert server.headers["Location"] == job
    done = until_ended(server, job)
    assert (done["state"], done["verdict"]["status"]) == ("done", "correct")
    failed = until_ended(server, server.start(baseline="mine"))
    assert (failed["state"], failed["error_status"], failed["verdict"]) == ("failed", 400, None)
    assert [server.ask(job, method=it)[0] for it in ["GET", "DELETE", "GET"]] == [200, 204, 404]


def until_ended(server, job):
    while (answer := server.ask(f"{job}?wait=60")[1])["state"] in ("queued", "running"):
        continue
    return answer


def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_document(serve, tmp_path):
    server = serve("--cores=1", "--rounds=1", "--size=n=100")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    done = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
        + [f"--checks={checks},response_schema_conformance", "--max-examples=25", "--seed=9"]
        + ["--suppress-health-check=all", "--request-timeout=600"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "Tested: 16" in done.stdout, done.stdout + done.stderr


def test_a_client_can_forbid_any_flag(server):
    status, allowed = server.ask("/v1/judge", submission(check_only=False, rounds=1, size="n=64"))
    assert (status, allowed["status"]) == (200, "correct") and "forbidden" not in allowed
    _, verdict = server.ask(
        "/v1/judge", submission(check_only=False, rounds=1, size="n=64", forbid=["too_short"])
    )
    assert (verdict["status"], verdict["forbidden"]) == ("correct", "too_short")
    assert server.ask("/v1/judge", submission(forbid=["too-short"]))[0] == 400
