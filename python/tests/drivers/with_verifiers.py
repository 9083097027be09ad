"""Has verifiers load the manual's task set by its id, and score a trace for each reply."""

import asyncio
import socket

import verifiers.v1 as vf
from verifiers.v1.errors import TaskError
from verifiers.v1.trace import AgentInfo, TraceTask
from verifiers.v1.utils.loaders import load_taskset


def scored(task, reply):
    about = TraceTask(type=type(task).__name__, data=task.data)
    trace = vf.Trace(task=about, agent=AgentInfo(config=vf.AgentConfig()), root_reply=reply)
    asyncio.run(task.score(trace))
    return trace


def main(code, replies):
    exec(code, names := {})
    [task] = load_taskset(names["config"].model_copy(update={"id": "fairlap-taskset"}))
    assert [task.data] == [it.data for it in names["tasks"]]
    traces = [scored(task, it) for it in replies]
    try:
        with socket.socket() as deaf:
            deaf.bind(("127.0.0.1", 0))
            task.config.settings["url"] = f"http://127.0.0.1:{deaf.getsockname()[1]}"
            scored(task, replies[0])
    except TaskError as error:
        correct = [it.metrics["correct"] for it in traces]
        return {"rewards": [it.reward for it in traces], "correct": correct, "error": str(error)}
