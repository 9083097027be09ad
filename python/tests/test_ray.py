"""The pool of judges, on a real Ray cluster of two nodes."""

import subprocess
import tempfile

import pytest
from support import HANGING, HONEST, WRONG, drive, examples

# Ray listens on every interface, so it gets a network of its own. Its processes end with it.
APART = "unshare --map-root-user --net --pid --fork --kill-child --mount-proc".split()
WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def test_no_verdict_is_lost_when_a_node_dies(tmp_path, monkeypatch):
    if subprocess.run([*APART, *WITH_LOOPBACK, "true"]).returncode != 0:
        pytest.skip("this machine denies namespaces: Ray's network")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # On any system, this gives nodes the loopback address.
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    [code] = examples("docs/integrations/ray.md")
    facts = {
        "code": code.replace("cores=1", "cores=1, size='n=2000', check_only=True"),
        "sources": [f"{source}// {copy}" for copy in range(8) for source in (HONEST, WRONG)],
        "hanging": HANGING,
    }
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory() as short:
        done = drive(
            None, "ray", tmp_path, "", under=[*APART, *WITH_LOOPBACK], folder=short, **facts
        )
    assert done["statuses"] == 8 * ["correct", "wrong_answer"] + ["correct"]
    assert done["for_verl"]["correct"] == 1
    assert done["lost"] == [False, True] and done["from_a_task"] == "wrong_answer"
    assert "no judge answers" in done["after_closing"]
