import importlib.util
import json
import os
import sys
import time
from collections import Counter

spec = importlib.util.spec_from_file_location("answer", os.environ["PERFCODEBENCH_SOLUTION"])
solution = importlib.util.module_from_spec(spec)
spec.loader.exec_module(solution)


def make_values(count):
    values, state = [], 0x5DEECE66D
    for _ in range(count):
        state = (state * 0x2545F4914F6CDD1D + 11) % 2**64
        values.append(state >> 56)
    return values


def expected_pairs(values):
    return sum(value * times * (times - 1) // 2 for value, times in Counter(values).items())


def main():
    values = make_values(1500)
    expected = expected_pairs(values)
    start = time.perf_counter_ns()
    actual = solution.run(values, 16)
    elapsed = time.perf_counter_ns() - start
    print(json.dumps({"ok": actual == expected, "elapsed_ns": elapsed, "actual_sum": actual}))
    sys.exit(actual != expected)


main()
