"""How `fairlap serve` shares its cores, and how it lets go."""

import http.client
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import HANGING, children, needs_two_cores, submission, until

ALL_CORES = 4096


def test_a_full_queue_says_when_to_come_back_and_a_cancelled_job_makes_room(serve):
    server = serve("--queue=1")
    running = server.start(HANGING, cores=ALL_CORES)
    server.await_call(running)
    waiting = server.start(HANGING)
    assert server.ask(waiting)[1]["state"] == "queued"
    assert server.ask("/v1/judge", submission())[0] == 429
    assert 1 <= int(server.headers["Retry-After"]) <= 60
    for job in [waiting, running]:
        server.ask(job, method="DELETE")
    server.assert_clean()
    assert server.ask("/v1/judge", submission())[1]["status"] == "correct"


def test_a_client_that_hangs_up_cancels_its_verdict_whether_it_runs_or_waits(server):
    connections = [http.client.HTTPConnection("127.0.0.1", server.port) for _ in range(2)]
    body = json.dumps(submission(HANGING, cores=ALL_CORES))
    for connection in connections:
        connection.request("POST", "/v1/judge", body, {"Content-Type": "application/json"})
    server.await_load(running=1, queued=1)
    for connection in connections:
        connection.close()
    server.assert_clean()


@needs_two_cores
@pytest.mark.alone
def test_verdicts_in_flight_share_no_core_and_outlive_each_other(server):
    if server.ask("/health")[1]["cores"] < 2:
        pytest.skip("the cores are threads of one")
    jobs = [server.start(HANGING, memory="64MiB") for _ in range(2)]
    for job in jobs:
        server.await_call(job)
    threads = os.listdir(f"/proc/{server.process.pid}/task")
    pinned = [it for it in map(os.sched_getaffinity, map(int, threads)) if len(it) == 1]
    assert len(pinned) == 2 and pinned[0] != pinned[1]
    assert all(os.sched_getaffinity(it) in pinned for it in children(server.process.pid))
    server.ask(jobs[0], method="DELETE")
    server.await_load(running=1)
    assert server.ask(jobs[1])[1]["state"] == "running"


@needs_two_cores
def test_a_verdict_waits_while_another_may_take_the_memory(serve):
    server = serve("--total-memory=1GiB", "--memory=256MiB")
    if server.ask("/health")[1]["cores"] < 2:
        pytest.skip("the cores are threads of one")
    first = server.start(HANGING)
    server.await_call(first)
    cancelled = server.start()
    until(lambda: server.ask(cancelled)[1]["stage"] == "waiting for memory")
    server.ask(cancelled, method="DELETE")
    # Its data is beyond the usual allowance, so it gets all there is.
    large = server.start(HANGING, size="n=6000000")
    until(lambda: server.ask(large)[1]["stage"] == "waiting for memory")
    assert server.metrics()["fairlap_memory_reserved_bytes"] == (256 + 5 * 128) << 20
    server.ask(first, method="DELETE")
    until(lambda: server.metrics()["fairlap_memory_reserved_bytes"] == 1 << 30)
    server.ask(large, method="DELETE")
    server.assert_clean()
    assert server.metrics()["fairlap_memory_reserved_bytes"] == 0


def test_sigterm_answers_all_that_was_taken_and_takes_no_more(server):
    blocker = server.start(HANGING, cores=ALL_CORES)
    polled = server.start()
    with ThreadPoolExecutor() as threads:
        awaited = threads.submit(server.ask, "/v1/judge", submission())
        server.await_load(running=1, queued=2)
        server.process.terminate()
        while (health := server.ask("/health"))[0] == 200:
            continue
        assert (health[0], health[1]["status"]) == (503, "stopping")
        assert server.ask("/v1/judge", submission())[0] == 503
        server.ask(blocker, method="DELETE")
        assert server.ask(f"{polled}?wait=60")[1]["verdict"]["status"] == "correct"
        assert awaited.result()[1]["status"] == "correct"
    assert (server.process.wait(), list(server.temporary.iterdir())) == (0, [])


def test_an_interrupt_cancels_and_sends_clients_elsewhere(server):
    with ThreadPoolExecutor() as threads:
        request = submission(HANGING, cores=ALL_CORES)
        awaited = [threads.submit(server.ask, "/v1/judge", request) for _ in range(2)]
        server.await_load(running=1, queued=1)
        server.process.send_signal(signal.SIGINT)
        assert [it.result()[0] for it in awaited] == [503, 503]
    assert (server.process.wait(), list(server.temporary.iterdir())) == (130, [])
