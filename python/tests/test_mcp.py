"""`fairlap mcp`, driven by the official SDK."""

import asyncio
import os

import pytest
from mcp import Client, StdioServerParameters
from support import BINARY, HANGING, HONEST, PATCH, WRONG, children, run, until

import fairlap


def session(*flags, **settings):
    arguments = ["mcp", "--cores=1", "--rounds=2", *map(str, flags)]
    command = StdioServerParameters(command=BINARY, args=arguments, env=dict(os.environ))
    return Client(command, **settings)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_agent_lists_reads_checks_profiles_and_submits(tmp_path, mode):
    stages = []

    async def on_progress(progress, total, message):
        stages.append(message)

    async def work():
        async with session("--out", tmp_path / "answers", mode=mode) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments, progress_callback=on_progress)
                if result.structured_content:
                    assert result.structured_content["text"] == result.content[0].text
                return result.is_error, result.content[0].text, result.structured_content

            tools = (await client.list_tools()).tools
            assert [it.name for it in tools] == ["list_tasks", "show", "check", "profile", "submit"]
            assert "own/ramp: A weighted ramp" in (await call("list_tasks", selector="own"))[1]
            assert "## Signature" in (await call("show", task="own/ramp"))[1]

            is_error, text, verdict = await call("check", task="own/ramp", source=WRONG)
            assert (is_error, verdict["status"]) == (False, "wrong_answer") and "expected" in text
            assert "checking" in stages
            is_error, text, _ = await call("profile", task="own/ramp", source=HONEST)
            assert not is_error and "%" in text, text
            await call("submit", task="own/ramp", source="", language="rust")
            assert "Speedup" in (await call("submit", task="own/ramp", source=HONEST))[1]

            for arguments, words in [({"task": "own/rmap"}, "did you mean"), ({}, "`task`")]:
                is_error, text, _ = await call("show", **arguments)
                assert is_error and words in text

    asyncio.run(work())
    scoring = "run --tasks own/ramp --agent folder --path answers --check-only --out run"
    run(*scoring.split(), cwd=tmp_path, check=True)
    assert [it["status"] for it in fairlap.read_trials(tmp_path / "run")] == ["correct"]


def test_hidden_tests_run_on_submitting_alone():
    async def work():
        async with session() as client:
            arguments = {"task": "patch/twice", "source": PATCH}
            return [await client.call_tool(it, arguments) for it in ["check", "submit"]]

    checked, submitted = (it.structured_content["patch"] for it in asyncio.run(work()))
    assert checked["hidden_tests"] is None and submitted["hidden_tests"]["passed"] > 0


def test_a_cancelled_call_ends_its_workers():
    before = set(children(os.getpid()))

    async def work():
        async with session("--timeout=300") as client:
            [judge] = set(children(os.getpid())) - before
            arguments = {"task": "own/ramp", "source": HANGING}
            is_checking = asyncio.Event()

            async def on_progress(progress, total, message):
                if message == "checking":
                    is_checking.set()

            call = client.call_tool("check", arguments, progress_callback=on_progress)
            call = asyncio.ensure_future(call)
            await is_checking.wait()
            await asyncio.to_thread(until, lambda: children(judge))
            call.cancel()
            await asyncio.to_thread(until, lambda: not children(judge))

    asyncio.run(work())
