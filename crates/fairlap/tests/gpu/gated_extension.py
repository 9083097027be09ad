"""As most of KernelBench's candidates are written: with `torch/extension.h`."""

import torch
from torch.utils.cpp_extension import load_inline

DECLARATION = "torch::Tensor launch(torch::Tensor x, torch::Tensor gate)"
SOURCE = f"""
#include <torch/extension.h>
__global__ void gated(const float *x, const float *gate, float *y, int64_t count) {{
    const int64_t at = blockIdx.x * (int64_t)blockDim.x + threadIdx.x;
    if (at < count) y[at] = x[at] / (1 + expf(-gate[at])) + x[at];
}}
{DECLARATION} {{
    auto y = torch::empty_like(x);
    gated<<<x.numel() / 256 + 1, 256>>>(
        x.data_ptr<float>(), gate.data_ptr<float>(), y.data_ptr<float>(), x.numel());
    return y;
}}
"""
extension = load_inline("gated", f"{DECLARATION};", SOURCE, functions=["launch"])


class ModelNew(torch.nn.Module):
    def forward(self, x, gate):
        return extension.launch(x, gate)
