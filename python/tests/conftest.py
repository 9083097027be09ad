import os

import pytest
from support import BINARY, FIXTURES, REPOSITORY, Server, make_home, run, write_patch_task

import fairlap


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """Has the suites `own`, `hpc` and `patch`."""
    folder = make_home(tmp_path_factory.mktemp("home"))
    for name in ["FAIRLAP_URL", "FAIRLAP_TOKEN"]:
        os.environ.pop(name, None)
    os.environ.update(
        FAIRLAP_HOME=str(folder), FAIRLAP_BINARY=BINARY, PYTHONPATH=str(REPOSITORY / "python")
    )
    checkout = REPOSITORY / "crates/task/tests/fixtures/checkout-earlier"
    for name, path in [
        ("own", FIXTURES / "tasks"),
        ("hpc", checkout),
        ("patch", write_patch_task(folder / "patch")),
    ]:
        run("suite", "add", name, path, check=True)
    return folder


@pytest.fixture
def serve(tmp_path_factory):
    started = []

    def start(*flags, under=(), **environment):
        folder = tmp_path_factory.mktemp("tmp")
        started.append(Server(folder, *flags, environment=environment, under=under))
        return started[-1]

    yield start
    for server in started:
        server.stop()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture(scope="session")
def brief_judge(home, tmp_path_factory):
    """The URL of one that times in the fewest rounds that give an interval."""
    server = Server(tmp_path_factory.mktemp("tmp"), "--cores=1", "--rounds=7", "--size=n=2000")
    yield server.url
    server.stop()


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr("fairlap._scoring.PAUSE_SECONDS", 0)


@pytest.fixture
def client():
    with fairlap.Client(cores=1) as private:
        yield private
