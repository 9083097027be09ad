#!/usr/bin/env python3
"""Asks how well rewards rank a group of 32 replies whose speedups were planted 10% apart.

A quarter of the replies repeat another's code. It fails on a rank correlation under 0.95, or on
unequal rewards for equal code. It needs SciPy.
"""

import argparse
import os
import random
import sys
import time
from pathlib import Path

from scipy.stats import spearmanr

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from fairlap.trl import Reward  # noqa: E402

MANIFEST = """
args = [
  { name = "x", type = "f64", shape = ["n"] },
  { name = "y", type = "f64", shape = ["n"], role = "out" },
]
sizes = { n = [1000, 1500] }
"""
# Its time is that of a chain of multiplications, which the compiler must keep.
KERNEL = """// %s
void kernel(const double *x, double *y, long n) {
    unsigned long chain = n;
    for (long i = 0; i < n; i++) {
        for (long link = 0; link < %d; link++) {
            chain *= chain;
            __asm__ volatile("" : "+r"(chain));
        }
        y[i] = x[i] * x[i] + 1;
    }
}
"""
BASELINE_LINKS = 8000
GROUP, DISTINCT, STEP = 32, 24, 1.1
LEAST_CORRELATION = 0.95


def ranks_well(reward: Reward, levels: int, seed: int) -> bool:
    speedups = [STEP ** (it % levels) for it in range(DISTINCT)]
    group = [
        (speedup, KERNEL % (f"{seed} {index}", BASELINE_LINKS / speedup))
        for index, speedup in enumerate(speedups)
    ]
    rng = random.Random(seed)
    group += rng.sample(group, GROUP - DISTINCT)
    rng.shuffle(group)
    task = {"task.toml": MANIFEST, "reference.c": KERNEL % ("", BASELINE_LINKS)}
    replies = [f"Try {index}:\n```c\n{source}```" for index, (_, source) in enumerate(group)]
    started = time.monotonic()
    rewards = reward(completions=replies, task=GROUP * [task])
    correlation = float(spearmanr([it[0] for it in group], rewards).statistic)
    are_equal = len(set(zip(group, rewards, strict=True))) == DISTINCT
    seconds = time.monotonic() - started
    print(
        f"{levels} speedups, up to {max(speedups):.2f}: rank correlation {correlation:.3f}; equal "
        f"code has {'equal' if are_equal else 'UNEQUAL'} rewards; {seconds:.0f} s",
        flush=True,
    )
    return correlation >= LEAST_CORRELATION and are_equal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="target/release/fairlap")
    parser.add_argument("--groups", type=int, default=3)
    parser.add_argument("--levels", type=int, default=8, help="speedups in a group, up to 24")
    given = parser.parse_args()
    os.environ["FAIRLAP_BINARY"] = given.binary
    reward = Reward("c")
    sys.exit(not all([ranks_well(reward, given.levels, it) for it in range(given.groups)]))


if __name__ == "__main__":
    main()
