"""Who may use `fairlap serve`, and how much."""

import socket

from support import run, submission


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
            expected = 200 if path == "/health" else 401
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
