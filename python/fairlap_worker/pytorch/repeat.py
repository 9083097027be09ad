"""Repeats a model's call from the folder that `--save-failure` wrote."""

import json
import os
from pathlib import Path

import numpy as np
import torch

from ..repeat import difference
from . import gpu, wire
from .drawing import seed_model
from .models import Builder
from .recording import as_array
from .without_gpu import pretend_gpu
from .worker import start_interpreter


def main(folder: Path) -> None:
    setup = json.loads((folder / "setup.json").read_bytes()) | {"folder": str(folder)}
    request = json.loads((folder / "request.json").read_bytes())
    torch.set_grad_enabled(False)
    if setup["is_interpreted"]:
        os.environ["TRITON_INTERPRET"] = "1"
        start_interpreter()
    if setup["is_interpreted"] or setup["is_moved_to_cpu"]:
        pretend_gpu(str(folder / "candidate.py"))
    device = gpu.DEVICE if setup["masks"] else "cpu"
    tensors = []
    for index, form in enumerate(request["tensors"]):
        dtype = getattr(torch, form["dtype"])
        tensor = torch.empty_strided(form["shape"], form["strides"], dtype=dtype, device=device)
        tensors.append(tensor.copy_(torch.from_numpy(np.load(folder / f"inputs/{index}.npy"))))
    model = Builder(setup).build()
    seed_model(request["seed"])
    outputs = wire.results(model, wire.unpack(request["arguments"], tensors), setup["updated"])
    for index, output in enumerate(outputs):
        expected = np.load(folder / f"expected/{index}.npy")
        print("output", index, difference(as_array(output), expected))
