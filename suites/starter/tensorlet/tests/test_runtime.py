import numpy as np
import pytest

from tensorlet.errors import CompileError
from tensorlet.ir import Accumulate, Kernel, Param, Type, Var
from tensorlet.runtime import Runtime

BUMP = Kernel(
    (Param("at", Type.INT), Param("by", Type.FLOAT), Param("out", Type.OUTPUT_ARRAY)),
    (Accumulate("out", Var("at"), Var("by")),),
)


def test_a_kernel_is_compiled_once_and_runs():
    runtime = Runtime()
    out = np.zeros(3)
    runtime.load(BUMP)({"at": 1, "by": 2.5, "out": out})
    runtime.load(BUMP)({"at": 2, "by": -1.0, "out": out})
    assert out.tolist() == [0.0, 2.5, -1.0]
    assert runtime.compile_count == 1


def test_a_missing_compiler_is_reported(tmp_path):
    with pytest.raises(CompileError, match="cannot run"):
        Runtime(cc=str(tmp_path / "missing")).load(BUMP)


def test_a_failing_compiler_is_reported():
    with pytest.raises(CompileError, match="failed"):
        Runtime(cc="false").load(BUMP)
