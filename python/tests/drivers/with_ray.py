"""Runs the manual's example on two nodes, and then kills one in the middle of a batch."""

import asyncio
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import ray
from ray.cluster_utils import Cluster

import fairlap
from fairlap import _pool
from fairlap._connection import Cancellation
from fairlap.verl import compute_score


def work_of(member):
    health = member.address.ask("/health", None, Cancellation()).data
    return health["running"] + health["queued"]


def until(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)


async def cancel_one(judges, source):
    call = asyncio.ensure_future(judges.judge_async("own/ramp", source, timeout=1000))
    await asyncio.to_thread(until, lambda: any(map(work_of, judges._pool._members)))
    call.cancel()


def main(code, sources, hanging, folder):
    os.environ["RAY_TMPDIR"] = folder
    cluster = Cluster()
    cluster.add_node(include_dashboard=False)
    doomed = cluster.add_node()
    os.environ["RAY_ADDRESS"] = cluster.address
    exec(code, names := {})
    judges = names["judges"]
    members = sorted(judges._pool._members, key=lambda it: doomed.node_id[:8] in str(it.address))
    until(lambda: all(it.is_ready for it in members))

    asyncio.run(cancel_one(judges, hanging))
    until(lambda: not any(map(work_of, members)))
    in_a_task = ray.remote(lambda copy: copy.judge("own/ramp", sources[1]).status)
    from_a_task = ray.get(in_a_task.remote(judges))

    with ThreadPoolExecutor() as threads:
        # It takes all the memory of the doomed judge, so that no verdict there can end in time.
        greedy = {"cores": 1, "timeout": 1000, "memory": "1000GiB"}
        blocker = json.dumps({"task": "own/ramp", "source": hanging, "options": greedy}).encode()
        threads.submit(members[1].address.ask, "/v1/judge", blocker, Cancellation())
        until(lambda: work_of(members[1]))
        verdicts = threads.submit(judges.judge_batch, [("own/ramp", it) for it in sources])
        until(lambda: work_of(members[1]) > 1)
        cluster.remove_node(doomed, allow_graceful=False)
        statuses = [it.status for it in verdicts.result()]
    lost = [it.last_error is not None for it in members]

    _pool.RETRY_SECONDS = 0.5
    ray.kill(members[0].address.actor, no_restart=False)
    statuses.append(judges.judge("own/ramp", sources[0]).status)
    for_verl = compute_score("", f"```c\n{sources[0]}\n```", "own/ramp", ray=True, rounds=7)

    judges.close()
    judges._pool._patience = 0
    try:
        until(lambda: not judges.tasks("own/ramp"))
    except fairlap.UnreachableError as error:
        return {
            "statuses": statuses,
            "lost": lost,
            "for_verl": for_verl,
            "from_a_task": from_a_task,
            "after_closing": str(error),
        }
