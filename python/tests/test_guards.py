"""Who may use `fairlap serve`, and how much."""

import contextlib
import json
import os
import socket
import subprocess

import pytest
from support import HONEST, WRONG, run, submission, until


def test_it_listens_on_loopback_unless_it_has_a_token():
    assert "[default: 127.0.0.1:8750]" in " ".join(run("serve", "--help").stdout.split())
    refused = run("serve", "--listen", "0.0.0.0:0")
    assert refused.returncode == 2 and "FAIRLAP_TOKEN" in refused.stderr


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = run("serve", "--listen", f"localhost:{taken.getsockname()[1]}")
    assert refused.returncode == 2 and "choose another with --listen" in refused.stderr


def test_a_token_is_needed_for_all_that_runs_or_tells_anything(serve, tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    server = serve("--token-file", str(tmp_path / "token"))
    document = server.ask("/openapi.json")[1]
    for path, methods in document["paths"].items():
        for method in methods:
            expected = 200 if path in ("/health", "/metrics") else 401
            assert server.ask(path, method=method.upper())[0] == expected, path
    for token, expected in [("sesame", 200), ("sesam", 401), ("", 401)]:
        assert server.ask("/v1/tasks", headers={"Authorization": f"Bearer {token}"})[0] == expected
        assert server.ask(f"/token/{token}/v1/tasks?selector=own")[0] == expected


def test_a_web_page_cannot_make_it_run_anything(server):
    from_a_page = [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": f"rebound.example.com:{server.port}"},
        {"Host": "localhost.example.com"},
    ]
    for headers in from_a_page:
        assert server.ask("/v1/judge", submission(), headers)[0] == 403
        assert server.ask("/baseline/own/ramp", headers=headers)[0] == 403
        assert server.ask("/v1/judge", headers=headers, method="OPTIONS")[0] == 403
        assert "Access-Control-Allow-Origin" not in server.headers
    for kind in ["text/plain", "text/plain; application/json", "multipart/form-data"]:
        assert server.ask("/v1/judge", submission(), {"Content-Type": kind})[0] == 415
    typed_in = {"Host": f"localhost:{server.port}", "Sec-Fetch-Site": "none"}
    assert server.ask("/v1/tasks", headers=typed_in)[0] == 200


def test_a_large_request_is_refused_in_words_that_reach_its_sender(serve):
    status, reply = serve("--max-request=1KiB").ask("/v1/judge", submission(" " * 20_000_000))
    assert status == 413 and "--max-request" in reply["error"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_needs_the_token(serve):
    def status(url, *flags, user):
        line = ["curl", "-qs", "--noproxy", "*", "-o/dev/null", "-w%{http_code}", url, *flags]
        return int(subprocess.check_output(line, user=user, cwd="/"))

    nobody, open_to_owner, with_token = 65534, serve().url, serve(FAIRLAP_TOKEN="sesame").url
    judging = ["-HContent-Type: application/json", "-d", json.dumps(submission())]
    assert status(f"{open_to_owner}/v1/judge", *judging, user=0) == 200
    assert status(f"{open_to_owner}/v1/judge", *judging, user=nobody) == 403
    for route, expected in [("v1/tasks", 403), ("health", 200), ("metrics", 200)]:
        assert status(f"{open_to_owner}/{route}", user=nobody) == expected
    assert status(f"{with_token}/token/sesame/v1/tasks", user=nobody) == 200


def test_idle_connections_and_stalled_uploads_give_way_to_a_client_that_works(serve):
    server = serve("--max-request=2MiB", under=["prlimit", "--nofile=256"])
    upload = b"POST /v1/judge HTTP/1.1\r\nContent-Length: 2000000\r\n\r\n" + bytes(1_500_000)
    with contextlib.ExitStack() as crowd:
        for sent in 150 * [b"", b"GET /hea"] + 60 * [upload]:
            connection = socket.create_connection(("127.0.0.1", server.port))
            crowd.enter_context(connection).sendall(sent)
        assert server.ask("/v1/judge", submission())[1]["status"] == "correct"
        assert server.ask("/health")[0] == 200
        counts = server.metrics()
        assert counts["fairlap_connections"] <= 128
        assert 0 < counts["fairlap_upload_bytes"] <= 64 << 20
    until(lambda: server.metrics()["fairlap_connections"] == 1)
    assert server.metrics()["fairlap_upload_bytes"] == 0


def test_prometheus_reads_the_counts_of_verdicts_stages_and_refusals(server):
    verdicts = [server.ask("/v1/judge", submission(it))[1] for it in (HONEST, WRONG, WRONG)]
    server.ask("/v1/judge", submission(task='own/"\n'))
    counts = server.metrics()
    statuses = ["correct", "wrong_answer", "judge_error"]
    assert [counts[f"fairlap_verdicts_total {it}"] for it in statuses] == [1, 2, 0]
    assert counts["fairlap_refusals_total 404"] == 1 and counts["fairlap_queued"] == 0
    assert counts["fairlap_stage_seconds_count queue"] == 3
    in_calls = sum(it["seconds"]["calls"] for it in verdicts)
    assert counts["fairlap_stage_seconds_sum calls"] == pytest.approx(in_calls)
