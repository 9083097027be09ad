"""Builds the Cython, C and Pythran files of a candidate, in the folder that it is started in."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

FLAGS = ["-O3", "-march=native", "-fopenmp"]


def main() -> None:
    files = sorted(it for it in Path().iterdir() if it.is_file())
    python = [sys.executable, "-B"]
    commands = []
    if Path("setup.py").exists():
        commands.append([*python, "setup.py", "--quiet", "build_ext", "--inplace"])
    else:
        for file in (it for it in files if it.suffix == ".pyx"):
            commands.append([*python, "-m", "Cython.Build.Cythonize", "-3", "-q", "-i", file.name])
        for file in (it for it in files if it.suffix in (".c", ".cpp")):
            compiler, library = "cc" if file.suffix == ".c" else "c++", f"{file.stem}.so"
            commands.append(
                [compiler, *FLAGS, *includes(), "-shared", "-fPIC", f"./{file}", "-o", library]
            )
    for file in (
        it for it in files if it.suffix == ".py" and it.stem not in ("solver", "candidate")
    ):
        if b"pythran export" in file.read_bytes():
            commands.append([*python, "-m", "pythran.run", "-O3", "-march=native", f"./{file}"])
    for command in commands:
        # CFLAGS would replace Python's own, which optimize.
        flags = {"CPPFLAGS": " ".join(includes())}
        if status := subprocess.run(command, env=os.environ | flags).returncode:
            sys.exit(status)


def includes() -> list[str]:
    folders = [sysconfig.get_paths()["include"]]
    try:
        import numpy

        folders.append(numpy.get_include())
    except ImportError:
        pass
    return [f"-I{folder}" for folder in folders]
