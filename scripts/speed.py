#!/usr/bin/env python3
"""Times verdicts, as ratios within one run. It needs an idle machine.

It measures the `fairlap` on the path, with an empty cache, and fails where a ratio misses its
target. docs/measurements.md has its figures.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from benchmark import cases  # noqa: E402
from benchmark.judges import INTERFACES, Ask, Case, Json, Judge, Timed, timed  # noqa: E402

import fairlap  # noqa: E402

MOST_ROUNDS_IN_FLOOR = 12
CALLS_OF_THE_FAR_SLOWER = 4
BATCH = 32
LISTED_TASKS = 2700


@dataclass
class Figure:
    name: str
    value: float
    at_most: float = float("inf")
    at_least: float = 0


def floor(verdict: Json) -> float:
    """The candidate's build, and a warm-up and a timed call of each side in each round."""
    speed = verdict["speed"]
    baseline, candidate = speed["baseline_ns"] / 1e9, speed["candidate_ns"] / 1e9
    # Each distribution but the timed one has a round of its own.
    rounds = speed["rounds"] + len(speed["distributions"][1:])
    calls = 2 * min(rounds, MOST_ROUNDS_IN_FLOOR) * (baseline + candidate)
    if "cut_short" in verdict["flags"]:
        calls = CALLS_OF_THE_FAR_SLOWER * candidate
    return float(verdict["seconds"]["build"] + calls)


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments = arguments
        self.folder = folder
        cases.write_suites(folder / "suites")

    def new_judge(self, program: str = "fairlap") -> Judge:
        return Judge(program, self.folder / "suites")

    def first_and_warm(self, ask: Ask, case: Case) -> tuple[Timed, list[Timed]]:
        first, *warm = (timed(ask, case) for _ in range(1 + self.arguments.repeats))
        for verdict in (it.verdict for it in [first, *warm] if it.verdict["status"] != "correct"):
            raise LookupError(f"{case.task} was {verdict['status']}: {verdict['message']:.200}")
        return first, warm

    def floors(self) -> Iterator[Figure]:
        judge = self.new_judge()
        targets = [(f"compute-bound, {it}", cases.newton("large", it), 1.5) for it in cases.STEPS]
        targets += [("NumPy baseline", cases.against_numpy("large"), 2.5)]
        targets += [("memory-bound", cases.stream(), 4)]
        for name, case, most in targets:
            first, warm = self.first_and_warm(judge.by_command_line, case)
            ratio = median(it.seconds / floor(it.verdict) for it in warm)
            yield Figure(f"warm verdict over its floor, {name}", ratio, most)
        ratio = first.seconds / median(floor(it.verdict) for it in warm)
        yield Figure("first verdict over its floor, memory-bound", ratio, 12)
        ratio = (judge.peak_bytes - 100e6) / cases.STREAM_BYTES
        yield Figure("peak memory less 100 MB, in data sizes", ratio, 3)

    def interfaces(self) -> Iterator[Figure]:
        for interface, connect in INTERFACES.items():
            with connect(self.new_judge()) as ask:
                for name, case in cases.of_every_kind().items():
                    first, warm = self.first_and_warm(ask, case)
                    yield Figure(f"{interface}, {name}: first, seconds", first.seconds)
                    seconds = median(it.seconds for it in warm)
                    yield Figure(f"{interface}, {name}: warm, seconds", seconds)

    def verdicts_a_minute(self, program: str) -> float:
        candidates = [cases.newton("large", "faster", more) for more in range(BATCH)]
        judge = self.new_judge(program)
        with judge.server("--cores=1") as url, fairlap.Client(url) as client:
            client.judge(candidates[0].task, candidates[0].new_source(), "c")
            started = time.perf_counter()
            client.judge_batch([(it.task, it.new_source(), "c") for it in candidates])
            return 60 * BATCH / (time.perf_counter() - started)

    def batch(self) -> Iterator[Figure]:
        rate = self.verdicts_a_minute("fairlap")
        yield Figure(f"verdicts a minute, in a batch of {BATCH}", rate)
        if self.arguments.against:
            ratio = rate / self.verdicts_a_minute(self.arguments.against)
            yield Figure("times the other fairlap's", ratio, at_least=3)

    def drawn_cases(self, selector: str) -> list[Case]:
        """Each candidate is its task's starting code."""
        with self.new_judge().server() as url, fairlap.Client(url) as client:
            tasks = [it.id for it in client.tasks(selector)]
            count = min(self.arguments.sample, len(tasks))
            drawn = random.Random(self.arguments.seed).sample(tasks, count)
            statements = [(task, client.statement(task)) for task in drawn]
        return [Case(task, it.language, it.starting_code) for task, it in statements]

    def suites(self) -> Iterator[Figure]:
        programs = ["fairlap", *filter(None, [self.arguments.against])]
        for selector in self.arguments.tasks:
            judges, rows = [self.new_judge(it) for it in programs], []
            for case in self.drawn_cases(selector):
                try:
                    times = [self.first_and_warm(it.by_command_line, case) for it in judges]
                except LookupError as reason:
                    print(f"Left out: {reason}", file=sys.stderr)
                    continue
                row = [(first.seconds, median(it.seconds for it in warm)) for first, warm in times]
                print(case.task, *(f"{it:.2f}" for pair in row for it in pair), file=sys.stderr)
                rows.append(row)
            for at, (name, least) in enumerate([("first", 4), ("warm", 3)]):
                seconds = median(row[0][at] for row in rows)
                yield Figure(f"{selector}: {name}, median seconds of {len(rows)}", seconds)
                if self.arguments.against:
                    ratio = geometric_mean(row[1][at] / row[0][at] for row in rows)
                    yield Figure(f"{selector}: {name}, times sooner", ratio, at_least=least)

    def listing(self) -> Iterator[Figure]:
        many, judge = self.folder / "many", self.new_judge()
        for number in range(LISTED_TASKS):
            cases.write_function(
                many / f"{number // 100}/task_{number}", 1000, cases.stream().source
            )
        seconds = []
        for _ in range(1 + self.arguments.repeats):
            started = time.perf_counter()
            assert len(json.loads(judge.command("tasks", many, "--json"))) == LISTED_TASKS
            seconds.append(time.perf_counter() - started)
        yield Figure(f"seconds to list {LISTED_TASKS} tasks", median(seconds), 0.3)


PARTS = {
    "floors": Benchmark.floors,
    "interfaces": Benchmark.interfaces,
    "batch": Benchmark.batch,
    "suites": Benchmark.suites,
    "listing": Benchmark.listing,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--repeats", type=int, default=3, help="of each warm verdict")
    parser.add_argument("--against", metavar="PROGRAM", help="another fairlap, to compare with")
    parser.add_argument("--tasks", nargs="+", default=[], metavar="SELECTOR", help="for `suites`")
    parser.add_argument("--sample", type=int, default=20, help="tasks of each selector")
    parser.add_argument("--seed", type=int, help="for that sample")
    arguments, has_missed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(arguments, Path(folder))
        for figure in (it for part in arguments.parts for it in PARTS[part](benchmark)):
            target = figure.at_least or figure.at_most
            remark = f"  (target {target})" if target < float("inf") else ""
            if not figure.at_least <= figure.value <= figure.at_most:
                has_missed, remark = True, f"{remark}  MISSED"
            print(f"{figure.name:60} {figure.value:8.2f}{remark}", flush=True)
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
