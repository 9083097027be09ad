from tensorlet import ir
from tensorlet.codegen import emit_expr, emit_kernel
from tensorlet.ir import Accumulate, Float, For, Int, Kernel, Param, Type, Var


def test_brackets_keep_the_grouping():
    a, b, c = Var("a"), Var("b"), Var("c")
    assert emit_expr(ir.add(ir.mul(a, b), c)) == "a * b + c"
    assert emit_expr(ir.mul(ir.add(a, b), c)) == "(a + b) * c"
    assert emit_expr(ir.mul(a, ir.mul(b, c))) == "a * (b * c)"


def test_kernel_source():
    loop = For("i", Int(0), Var("n"), (Accumulate("out", Var("i"), Float(0.1)),))
    kernel = Kernel((Param("n", Type.INT), Param("out", Type.OUTPUT_ARRAY)), (loop,))
    assert emit_kernel(kernel).splitlines() == [
        "void kernel(long long n, double *restrict out) {",
        "  for (long long i = 0; i < n; i++) {",
        "    out[i] += 0.1;",
        "  }",
        "}",
    ]
