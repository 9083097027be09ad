"""PyTorch's process-wide settings, which are the same for both sides in every call."""

import torch

from .. import settings


def apply_precision_policy() -> None:
    """Single precision is single precision for both sides, whatever a program has asked for."""
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.allow_tf32 = False
    mkldnn = torch.backends.mkldnn
    for operation in (mkldnn.matmul, mkldnn.conv, mkldnn.rnn):
        operation.fp32_precision = "ieee"


class Settings(settings.Settings):
    def __init__(self) -> None:
        super().__init__()
        self.torch_threads = torch.get_num_threads()
        self.uses_mkldnn = torch.backends.mkldnn.enabled
        self.tries_algorithms = torch.backends.cudnn.benchmark

    def restore_libraries(self) -> None:
        """NumPy's are left alone, since PyTorch may share its BLAS."""
        if torch.get_num_threads() != self.torch_threads:
            torch.set_num_threads(self.torch_threads)
        torch.backends.mkldnn.enabled = self.uses_mkldnn
        torch.backends.cudnn.benchmark = self.tries_algorithms
        apply_precision_policy()
