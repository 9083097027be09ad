"""One client, and judges that fill up, die, freeze and come back."""

import itertools
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import HANGING, HONEST, QUICK, WRONG, needs_two_cores, submission, until

import fairlap
from fairlap import _connection
from fairlap._connection import Address, Cancellation
from fairlap._pool import Pool

BATCH = [("own/ramp", f"{source}// {copy}") for copy in range(4) for source in (HONEST, WRONG)]
STATUSES = 4 * ["correct", "wrong_answer"]


@needs_two_cores
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGTERM])
def test_the_load_is_spread_and_outlives_a_judge(serve, blow):
    lost, kept = servers = [serve("--queue=2"), serve("--queue=2")]
    # It holds all cores, so that both judges have requests when the blow falls.
    blocker = kept.start(HANGING, cores=4096)
    kept.await_call(blocker)
    client = fairlap.Client([it.url for it in servers], **QUICK)
    with ThreadPoolExecutor() as threads:
        verdicts = threads.submit(client.judge_batch, BATCH)
        until(lambda: lost.ask("/health")[1]["running"] and kept.ask("/health")[1]["queued"])
        lost.process.send_signal(blow)
        kept.ask(blocker, method="DELETE")
        assert [it.status for it in verdicts.result()] == STATUSES


def test_a_silent_judge_holds_up_no_request(server, monkeypatch):
    monkeypatch.setattr(_connection, "TIMEOUT_SECONDS", 1e6)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = fairlap.Client(
            [f"http://127.0.0.1:{silent.getsockname()[1]}", server.url], **QUICK
        )
        assert [it.status for it in client.judge_batch(BATCH)] == STATUSES


def test_a_judge_that_freezes_is_given_up(server, monkeypatch):
    monkeypatch.setattr(_connection, "SILENT_SECONDS", 0.05)
    client = fairlap.Client(server.url, patience=0, timeout=300, **QUICK)
    with ThreadPoolExecutor() as threads:
        verdict = threads.submit(client.judge, "own/ramp", HANGING)
        server.await_load(running=1)
        monkeypatch.setattr(_connection, "TIMEOUT_SECONDS", 0.2)
        server.process.send_signal(signal.SIGSTOP)
        assert isinstance(verdict.exception(), fairlap.UnreachableError)
    server.process.send_signal(signal.SIGCONT)
    server.assert_clean()


def test_a_judge_that_never_answered_fails_at_once_and_one_that_did_is_waited_for(serve):
    first = serve(FAIRLAP_TOKEN="sesame")
    with pytest.raises(fairlap.InputError, match="FAIRLAP_TOKEN"):
        fairlap.tasks(url=first.url)
    address, seconds = Address(first.url, "sesame"), itertools.count(step=3)
    pool = Pool([address], patience=60, environment={}, clock=lambda: next(seconds))
    pool.ask("/health", None, Cancellation())
    first.stop()

    with pytest.raises(fairlap.UnreachableError, match=f"{first.port}: .*refused"):
        fairlap.Client(first.url, patience=1e9).tasks()
    with pytest.raises(fairlap.UnreachableError):
        pool.ask("/health", None, Cancellation())
    assert next(seconds) > 60
    serve("--listen", str(first.port), FAIRLAP_TOKEN="sesame")
    pool._patience = 1e9
    assert pool.ask("/v1/judge", submission(), Cancellation())["status"] == "correct"
