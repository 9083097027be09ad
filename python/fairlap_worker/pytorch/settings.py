"""PyTorch's process-wide settings, which are the same for both sides in every call."""

import torch

from .. import settings


def apply_precision_policy(allows_tf32: bool) -> None:
    """As in stock PyTorch, whatever a program has asked for: only cuDNN may use TF32."""
    torch.set_float32_matmul_precision("highest")
    torch.backends.cudnn.allow_tf32 = allows_tf32
    mkldnn = torch.backends.mkldnn
    for operation in (mkldnn.matmul, mkldnn.conv, mkldnn.rnn):
        operation.fp32_precision = "ieee"


class Settings(settings.Settings):
    def __init__(self, allows_tf32: bool = False) -> None:
        super().__init__()
        self.allows_tf32 = allows_tf32
        self.torch_threads = torch.get_num_threads()
        self.uses_mkldnn = torch.backends.mkldnn.enabled
        self.tries_algorithms = torch.backends.cudnn.benchmark

    def restore_libraries(self) -> None:
        """NumPy's are left alone, since PyTorch may share its BLAS."""
        if torch.get_num_threads() != self.torch_threads:
            torch.set_num_threads(self.torch_threads)
        torch.backends.mkldnn.enabled = self.uses_mkldnn
        torch.backends.cudnn.benchmark = self.tries_algorithms
        apply_precision_policy(self.allows_tf32)
