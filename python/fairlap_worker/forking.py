"""The fork server: makes copies of this process, each of which confines itself as it is told.

This process is not confined. It imports libraries, and never sees a task, a candidate or an input.
"""

import contextlib
import ctypes
import fcntl
import gc
import importlib
import json
import os
import resource
import socket
import struct
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from .loading import CHANNEL, Json, report

MOST_DESCRIPTORS = 16
FILTER_INSTRUCTION_BYTES = 8
THREAD_RECORD_WORDS = 256

# Keeps the interpreter's lock during a call, as a fork must.
libc = ctypes.PyDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long
libc.pthread_self.restype = ctypes.c_void_p


def serve(work: Callable[[str], None]) -> None:
    """An order's first argument goes to `work` in the copy. The rest are modules to import here."""
    control = socket.socket(fileno=CHANNEL)
    thread_id = find_thread_id()
    tried: set[str] = set()
    while True:
        header, descriptors, _, _ = socket.recv_fds(control, 4, MOST_DESCRIPTORS)
        if not header:
            return
        order = json.loads(control.recv(struct.unpack("I", header)[0], socket.MSG_WAITALL))
        argument, *modules = order["arguments"]
        if not tried.issuperset(modules):
            tried.update(modules)
            preload(modules)
        pid = fork(order, thread_id)
        if pid == 0:
            control.detach()
            live(order, descriptors, work, argument)
        for descriptor in descriptors:
            os.close(descriptor)
        control.sendall(struct.pack("i", pid))


def preload(modules: list[str]) -> None:
    # Imports make many objects and little garbage.
    gc.disable()
    for name in modules:
        # A copy that needs it will fail in the same way, and say so.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    if " rw-s " in Path("/proc/self/maps").read_text(errors="replace"):
        raise RuntimeError("a library has mapped shared memory, through which copies could talk")
    end_library_threads()
    # A collection in a copy would touch, and so copy, every page of objects.
    gc.freeze()
    gc.enable()


def end_library_threads() -> None:
    """A copy would wait for threads that it lacks. OpenBLAS ends its own before a plain fork."""
    if len(os.listdir("/proc/self/task")) > 1:
        if (pid := os.fork()) == 0:
            os._exit(0)
        os.waitpid(pid, 0)


def find_thread_id() -> ctypes.c_int | None:
    """Where the C library keeps this thread's id, which only its own `fork` brings up to date."""
    places = (libc.pthread_self() + 4 * index for index in range(THREAD_RECORD_WORDS))
    words = (ctypes.c_int.from_address(place) for place in places)
    return next((word for word in words if word.value == threading.get_native_id()), None)


def fork(order: Json, thread_id: ctypes.c_int | None) -> int:
    """As `os.fork`, with the order's flags. A failure gives the negated error number."""
    ctypes.pythonapi.PyOS_BeforeFork()
    pid = system_call(order["clone_call"], [ctypes.c_long(order["clone_flags"])])
    if pid != 0:
        ctypes.pythonapi.PyOS_AfterFork_Parent()
        return pid
    if thread_id is not None:
        thread_id.value = threading.get_native_id()
    ctypes.pythonapi.PyOS_AfterFork_Child()
    return 0


def system_call(number: int, arguments: list[object]) -> int:
    unused = [ctypes.c_long(0)] * (6 - len(arguments))
    result: int = libc.syscall(ctypes.c_long(number), *arguments, *unused)
    return result if result >= 0 else -ctypes.get_errno()


def live(
    order: Json, descriptors: list[int], work: Callable[[str], None], argument: str
) -> NoReturn:
    try:
        confine(order, descriptors)
        os.environ.clear()
        os.environ.update(order["environment"])
        tempfile.tempdir = None
        work(argument)
    except BaseException as error:
        report(error)
    finally:
        os._exit(1)


def confine(order: Json, descriptors: list[int]) -> None:
    count = order["descriptors"]
    own = [fcntl.fcntl(it, fcntl.F_DUPFD, count) for it in descriptors[:count]]
    reports = socket.socket(fileno=os.dup2(descriptors[count], order["handover"]))
    try:
        opened = follow(order["script"], ruleset=descriptors[-1])
    except OSError as error:
        reports.sendmsg([str(error).encode(errors="replace")])
        raise
    for number, descriptor in enumerate(own):
        os.dup2(descriptor, number)
    for limit, most in order["limits"]:
        hard = resource.getrlimit(limit)[1]
        most = min(most, 2**63 - 1 if hard == resource.RLIM_INFINITY else hard)
        resource.setrlimit(limit, (most, most))
    socket.send_fds(reports, [b"confined"], [opened] if order["supervised"] else [])
    # The listener above all: with it, a copy could approve its own system calls.
    os.closerange(count, reports.detach() + 1)


def follow(script: list[Json], ruleset: int) -> int:
    """Makes the script's system calls, and gives the descriptor that was opened last."""
    opened, has_failed = -1, False
    for step in script:
        if step["need"] == "fallback" and not has_failed:
            continue
        arguments = [encode(it, opened, ruleset) for it in step["arguments"]]
        result = system_call(step["call"], arguments)
        has_failed = result < 0
        if has_failed and step["need"] != "optional":
            raise OSError(f"cannot {step['action']}: {os.strerror(-result)}")
        if step["opens"]:
            opened = result
    return opened


class Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def encode(argument: Json, opened: int, ruleset: int) -> object:
    value = argument.get("value", 0)
    match argument["kind"]:
        case "bytes":
            return bytes(value)
        case "beneath":
            return struct.pack("=Qi", value, opened)
        case "filter":
            return ctypes.byref(Filter(len(value) // FILTER_INSTRUCTION_BYTES, bytes(value)))
        case kind:
            return ctypes.c_long({"number": value, "opened": opened, "ruleset": ruleset}[kind])
