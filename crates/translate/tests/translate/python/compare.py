"""Builds a program's translations, and compares what they compute with NumPy."""

import ctypes
import multiprocessing
import subprocess

import numpy as np
from program import SIZES

COMPILERS = {
    "plain.c": "gcc -std=gnu2x -fno-math-errno -Werror=implicit-function-declaration",
    "checked.c": "gcc -std=gnu2x -Werror=implicit-function-declaration",
    "fortran.f90": "gfortran -cpp -ffree-line-length-none",
}
# Elements on either side of an array, which show a write outside it.
MARGIN = 8
PATIENCE_SECONDS = 60


def failure(program, folder, optimization):
    """The first thing that is wrong with the translations in `folder`, if any."""
    if (folder / "refusal").exists():
        return "refused: " + (folder / "refusal").read_text()
    for file, compiler in COMPILERS.items():
        # Checks keep the optimizer busy, and add little to what the plain C shows.
        level = "-O0" if file == "checked.c" else optimization
        flags = f"{level} -ffp-contract=off -shared -fPIC -o {file}.so {file} -lm"
        command = f"{compiler} {flags}".split()
        built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if built.returncode:
            return f"{file} does not build:\n{built.stderr[:2000]}"

    # A translation may crash, so it runs in a process of its own.
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=report, args=(program, folder, sender))
    process.start()
    process.join(PATIENCE_SECONDS)
    process.kill()
    last = None
    while receiver.poll():
        last = receiver.recv()
    return last


def report(program, folder, sender):
    """Whatever is sent last holds."""
    for sizes in SIZES:
        sender.send(f"NumPy fails at {sizes}")
        expected = program.run(sizes)
        for file in COMPILERS:
            sender.send(f"{file} crashes or hangs at {sizes}")
            library = ctypes.CDLL(str(folder / f"{file}.so"))
            if wrong := difference(library.kernel, sizes | program.inputs(sizes), expected):
                return sender.send(f"{file} is wrong at {sizes}: {wrong}"[:4000])
    sender.send(None)


def difference(kernel, inputs, expected):
    scalars = {bool: ctypes.c_bool, int: ctypes.c_int64, float: ctypes.c_double}
    arguments, padded = [], {}
    for name, value in expected.items():
        if not isinstance(value, np.ndarray):
            arguments.append(scalars[type(value)](value))
            continue
        padded[name] = np.full(value.size + 2 * MARGIN, 77).astype(value.dtype)
        if name in inputs:
            padded[name][MARGIN:-MARGIN] = inputs[name].ravel()
        arguments.append(ctypes.c_void_p(padded[name][MARGIN:].ctypes.data))
    kernel(*arguments)
    for name, memory in padded.items():
        wanted, got = expected[name].ravel(), memory[MARGIN:-MARGIN]
        if not matches(got, wanted):
            return f"{name} is\n{got.tolist()} and not\n{wanted.tolist()}"
        if (np.r_[memory[:MARGIN], memory[-MARGIN:]] != memory.dtype.type(77)).any():
            return f"it writes outside {name}"
    return None


def matches(got, wanted):
    if got.dtype.kind not in "fc":
        return got.tobytes() == wanted.tobytes()
    tolerance = 200 * np.finfo(got.dtype).eps
    with np.errstate(all="ignore"):
        return np.allclose(got, wanted, rtol=tolerance, atol=tolerance, equal_nan=True)
