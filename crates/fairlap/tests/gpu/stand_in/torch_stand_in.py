"""Has a PyTorch for the CPU take the worker's path for a GPU, over the stand-in driver."""

import ctypes
import sys
from importlib.machinery import PathFinder
from types import SimpleNamespace


def start_driver():
    if error := ctypes.CDLL("libcuda.so.1").cuInit(0):
        raise RuntimeError(f"cuInit gave error {error}")


def note_release():
    with open("/dev/nvidia0", "a") as log:
        log.write("released\n")


def patch(gpu):
    gpu.DEVICE = "cpu"
    cuda = gpu.torch.cuda
    cuda.init, cuda.empty_cache, cuda.synchronize = start_driver, note_release, lambda: None
    cuda.get_device_properties = lambda _: SimpleNamespace(L2_cache_size=4096)


class Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        if name != "fairlap_worker.pytorch.gpu":
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (execute(module), patch(module))
        return spec


sys.meta_path.insert(0, Finder)
