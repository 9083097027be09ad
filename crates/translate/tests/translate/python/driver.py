"""The Python side of the tests. Each program has a folder in FOLDER, for its translations.

driver.py FOLDER table FILE           lists the functions of a file in `tables/`, as JSON
driver.py FOLDER random SEED COUNT    lists generated programs
driver.py FOLDER compare -O3          prints those whose translations fail
"""

import ast
import json
import os
import pickle
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from pathlib import Path

from compare import failure
from generate import generate
from program import Argument, Program

TYPES = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()

# In a table, a parameter's name says what it is.
PARAMETERS = {
    "n": None,
    "m": None,
    "count": Argument("int64", None),
    "alpha": Argument("float64", None),
    "flag": Argument("bool", None),
    "x": Argument("float64", ("n",)),
    "y": Argument("float64", ("n",)),
    "v": Argument("float64", ("m",)),
    "a": Argument("float64", ("n", "m")),
    "b": Argument("float64", ("m", "n")),
    "square": Argument("float64", ("n", "n")),
    "cube": Argument("float64", ("n", "m", "3")),
    "single": Argument("float32", ("n",)),
    "k": Argument("int64", ("n",)),
    "q": Argument("int64", ("n",)),
    "index": Argument("int32", ("n",), "index"),
    "mask": Argument("bool", ("n",)),
    "z": Argument("complex128", ("n",)),
    "w": Argument("complex64", ("n",)),
} | {name: Argument(name, ("n", "m"), "extreme") for name in TYPES}


def table(file):
    source = (Path(__file__).parent / "tables" / file).read_text()
    for it in ast.parse(source).body:
        if isinstance(it, ast.FunctionDef) and not it.name.startswith("_"):
            parameters = {each.arg: PARAMETERS[each.arg] for each in it.args.args}
            yield Program(it.name, source, it.name, parameters)


def compare(folder, optimization):
    program = pickle.loads((folder / "program").read_bytes())
    wrong = failure(program, folder, optimization)
    return wrong and f"=== {program.name}: {wrong}\n{program.excerpt()}\n"


def main(folder, command, *arguments):
    with ProcessPoolExecutor(min(4, os.cpu_count())) as pool:
        if command == "compare":
            folders = sorted(Path(folder).iterdir())
            failures = list(filter(None, pool.map(compare, folders, repeat(*arguments))))
            print(*failures, f"{len(failures)} of {len(folders)} programs fail.", sep="\n")
            return bool(failures)
        if command == "table":
            programs = list(table(*arguments))
        else:
            seed, count = map(int, arguments)
            programs = list(pool.map(generate, range(seed, seed + count)))
    for program in programs:
        Path(folder, program.name).mkdir()
        Path(folder, program.name, "program").write_bytes(pickle.dumps(program))
        Path(folder, program.name, "source.py").write_text(program.source)
    json.dump([program.describe() for program in programs], sys.stdout)
    return False


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
