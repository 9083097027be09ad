"""The worker for PyTorch problems."""

import torch

# The real question starts the driver, and no copy of a process that has done so can use it.
torch.cuda.is_available = lambda: False
