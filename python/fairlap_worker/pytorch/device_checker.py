"""Draws, hands over and compares a round's tensors on the GPU, in a process without candidate code.

The judge knows what is kept here by a number, and gets a tensor only where one looks wrong.
"""

import ctypes
import socket
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..loading import Json
from . import drawing, wire
from .comparing import agrees, have_same_bytes
from .device_arena import DESCRIPTOR, DeviceArena, aligned, tensor_at
from .gpu import Gpu
from .models import Builder
from .response import Responder

#: Gives a draw's description and its tensors.
Draw = Callable[[Json], tuple[Json, list[Tensor]]]
TRIAL_CALLS = 4
#: In nanoseconds. It spans several of the time slices that a GPU gives each process.
LEAST_WATCH = 6_000_000
#: Far slower than a copy on any GPU, so that a watch outlasts it.
BYTES_IN_NANOSECOND = 100
#: Getting an idle GPU takes less than this, even after another process has used it.
USUAL_WAIT = 300_000
#: A kernel that shows in this many further watches was left running.
FURTHER_WATCHES = 2


class DeviceChecker:
    def __init__(self, gpu: Gpu, builder: Builder, model: Any, draw: Draw) -> None:
        self.gpu, self.builder, self.model, self.draw_one = gpu, builder, model, draw
        self.responder: Responder | None = None
        #: Each batch's bytes, as they lie in the arena, and its calls.
        self.inputs: dict[int, tuple[Tensor, list[Json]]] = {}
        #: The bytes of each output of each call.
        self.outputs: dict[int, list[list[Tensor]]] = {}

    def try_calls(self, request: Json) -> Json:
        """What it takes to choose the length of a batch."""
        drawn, tensors = self.draw_one(request)
        arguments, times = wire.unpack(drawn["arguments"], tensors), []
        for _ in range(TRIAL_CALLS):
            torch.cuda.synchronize()
            started = time.perf_counter_ns()
            self.call(arguments)
            torch.cuda.synchronize()
            times.append(time.perf_counter_ns() - started)
        described = drawn | {"tensors": list(map(wire.describe, tensors))}
        return {"nanoseconds": min(times), "text_bytes": len(repr(described))}

    def make_arena(self, request: Json) -> None:
        self.arena = DeviceArena(request["library"], request["layout"], is_new=True)
        with socket.socket(fileno=DESCRIPTOR) as judge:
            socket.send_fds(judge, [b"\n"], [self.arena.descriptor])
        # A kernel that is loaded on first use would wait for the watch to end.
        self.gpu.flush_cache()
        self.is_disturbed(request)

    def draw(self, request: Json) -> list[Json]:
        flat, calls, end = torch.zeros_like(self.arena.bytes[: self.arena.layout["inputs"]]), [], 0
        for index in range(request["calls"]):
            # A draw's cotangents take the next seed.
            drawn, tensors = self.draw_one(request | {"seed": request["seed"] + 2 * index})
            forms, start, digested = [], end, end
            for place, tensor in enumerate(tensors):
                forms.append(wire.describe(tensor) | {"place": end})
                if end + tensor.nbytes > len(flat):
                    raise wire.UnsupportedError(
                        "get_inputs() gives tensors whose sizes change from call to call"
                    )
                tensor_at(flat.data_ptr() + end, forms[-1], flat.device).copy_(tensor)
                end += aligned(tensor.nbytes)
                if place < len(tensors) - drawn.get("cotangents", 0):
                    digested = end
            digest = self.gpu.digest(flat[start:digested], [0, 0])
            calls.append(drawn | {"tensors": forms, "digest": digest})
        self.inputs[request["id"]] = flat, calls
        return calls

    def forget(self, numbers: list[int]) -> None:
        for number in numbers:
            self.inputs.pop(number, None)
            self.outputs.pop(number, None)

    def wipe(self, _: Json) -> None:
        """A new worker must not find the last one's outputs. All bits set read as NaN."""
        self.arena.bytes.fill_(0xFF)
        torch.cuda.synchronize()

    def fill(self, request: Json) -> Json:
        flat, _ = self.inputs[request["inputs"]]
        # Finding memory takes long enough for a kernel to hide in, so that is done ahead.
        self.spare = flat.new_empty(self.arena.layout["outputs"])
        self.begin_watch(len(flat))
        self.arena.bytes[: len(flat)].copy_(flat)
        self.gpu.flush_cache()
        return self.report(self.end_watch())

    def collect(self, request: Json) -> Json:
        # A kernel that is still running keeps the GPU until its time slice is over.
        started = time.perf_counter_ns()
        self.arena.run("fairlap_reach_gpu")
        late = max(time.perf_counter_ns() - started - USUAL_WAIT, 0)
        needed = sum(aligned(length) for call in request["spans"] for _, length in call)
        self.begin_watch(needed)
        free = self.spare if needed <= len(self.spare) else self.spare.new_empty(needed)
        del self.spare
        calls: list[list[Tensor]] = [[] for _ in request["spans"]]
        for outputs, spans in zip(calls, request["spans"], strict=True):
            for place, length in spans:
                outputs.append(free[:length].copy_(self.arena.bytes[place:][:length]))
                free = free[aligned(length) :]
        self.outputs[request["id"]] = calls
        report = self.report(late + self.end_watch())
        return report | {"changed_inputs": self.changed_inputs(request["inputs"])}

    def changed_inputs(self, number: int) -> list[list[int]]:
        flat, calls = self.inputs[number]
        if have_same_bytes(flat, self.arena.bytes[: len(flat)]):
            return [[] for _ in calls]

        def is_changed(form: Json) -> bool:
            before = tensor_at(flat.data_ptr() + form["place"], form, flat.device)
            return not have_same_bytes(before, self.arena.tensor(form, form["place"]))

        return [[at for at, it in enumerate(call["tensors"]) if is_changed(it)] for call in calls]

    def begin_watch(self, copied_bytes: int) -> None:
        self.arena.run("fairlap_begin_watch", LEAST_WATCH + copied_bytes // BYTES_IN_NANOSECOND)

    def end_watch(self) -> int:
        """Gives the nanoseconds for which another process had the GPU."""
        lost = ctypes.c_uint64()
        self.arena.run("fairlap_end_watch", ctypes.addressof(lost))
        return lost.value

    def is_disturbed(self, _: Json) -> bool:
        def shows_a_gap() -> bool:
            self.begin_watch(0)
            return self.end_watch() > 0

        return all(shows_a_gap() for _ in range(FURTHER_WATCHES))

    def report(self, lost: int) -> Json:
        return {"lost_nanoseconds": lost, "goes_on": lost > 0 and self.is_disturbed({})}

    def doubts(self, request: Json) -> int | None:
        """The first of these calls whose outputs are not plainly right."""
        return next((it["call"] for it in request["pairs"] if not self.accepts(it, request)), None)

    def accepts(self, pair: Json, request: Json) -> bool:
        def outputs(side: str) -> list[Tensor]:
            kept = zip(self.outputs[request[side]][pair["call"]], pair[side], strict=True)
            return [tensor_at(flat.data_ptr(), form, flat.device) for flat, form in kept]

        expected, actual, terms = outputs("expected"), outputs("actual"), request["terms"]
        if all(map(agrees, expected, actual, terms)):
            return True
        if not request["is_eager"] and not request["keeps_state"]:
            drawing.seed_model(request["seed"])
            expected = self.call(self.arguments(request["inputs"], pair["call"]))
            if [(it.dtype, it.shape) for it in expected] != [(it.dtype, it.shape) for it in actual]:
                return False
            expected = [it.to(self.arena.device) for it in expected]
        self.responder = self.responder or Responder(self.builder)
        responses = self.responder.respond(self.arguments(request["inputs"], pair["call"]), request)
        return all(
            agrees(one, other, own_terms, response.to(one.device), request["is_random"])
            for one, other, own_terms, response in zip(
                expected, actual, terms, responses, strict=True
            )
        )

    def tensors_of(self, number: int, call: int) -> list[Tensor]:
        flat, calls = self.inputs[number]
        forms = calls[call]["tensors"]
        return [tensor_at(flat.data_ptr() + it["place"], it, flat.device) for it in forms]

    def arguments(self, number: int, call: int) -> Any:
        """Copies, to which a model may write."""
        tensors = [it.clone() for it in self.tensors_of(number, call)]
        return wire.unpack(self.inputs[number][1][call]["arguments"], tensors)

    def call(self, arguments: Any) -> list[Tensor]:
        return wire.results(self.model, arguments, self.builder.setup["updated"])

    def kept(self, number: int, call: int) -> list[Tensor]:
        """One call's inputs, or the bytes of its outputs."""
        is_input = number in self.inputs
        return self.tensors_of(number, call) if is_input else self.outputs[number][call]
