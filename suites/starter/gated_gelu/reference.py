import math

import numpy as np


def kernel(gate, x, y):
    inner = math.sqrt(2.0 / math.pi) * (gate + 0.044715 * gate * gate * gate)
    y[:] = x * 0.5 * gate * (1.0 + np.tanh(inner))
