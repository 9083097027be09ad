"""The drop-in for KernelBench's evaluator, on real PyTorch."""

import inspect
import json
import os

import pytest
from support import FIXTURES

import fairlap
from fairlap.kernelbench import eval_kernel_against_ref

PROBLEM = (FIXTURES / "problems/level1/2_Rectify.py").read_text()
ARGUMENTS = """original_model_src custom_model_src seed_num num_correct_trials num_perf_trials
    measure_performance timing_method verbose build_dir device backend precision
    check_for_excessive_speedup excessive_speedup_threshold""".split()
FIELDS = "compiled correctness metadata runtime runtime_stats ref_runtime ref_runtime_stats".split()


def with_forward(body):
    return f"class ModelNew(Model):\n    def forward(self, x):\n        return {body}\n"


def test_it_has_kernelbenchs_arguments_and_fields(monkeypatch):
    if python := os.environ.get("FAIRLAP_TEST_PYTORCH"):
        monkeypatch.setenv("FAIRLAP_PYTHON", python)
    assert list(inspect.signature(eval_kernel_against_ref).parameters)[:14] == ARGUMENTS

    def evaluate(source, **settings):
        options = {"size": "tiny", "rounds": 2, "cores": 1}
        return eval_kernel_against_ref(PROBLEM, source, options=options, **settings)

    honest = with_forward("super().forward(x)")
    timed = evaluate(honest, measure_performance=True, excessive_speedup_threshold=1e-9)
    assert list(json.loads(timed.model_dump_json())) == FIELDS
    assert timed.compiled and timed.correctness and timed.metadata["excessive_speedup"]
    speed = timed.metadata["fairlap"]["speed"]
    assert timed.ref_runtime / timed.runtime == pytest.approx(speed["speedup"])
    assert timed.ref_runtime_stats["mean"] == speed["baseline_ns"] / 1e6

    failures = [
        (with_forward("x"), True, "correctness_issue"),
        (with_forward("1 / 0"), True, "runtime_error"),
        ("def (", False, "compilation_error"),
    ]
    for source, compiled, key in failures:
        result = evaluate(source, precision="torch.float32", device="cpu")
        assert (result.compiled, result.correctness, result.runtime) == (compiled, False, -1)
        assert result.metadata[key]
    with pytest.raises(fairlap.JudgeError, match="unsupported"):
        evaluate(honest, device="hip:0")
