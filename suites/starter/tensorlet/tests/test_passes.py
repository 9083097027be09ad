from tensorlet import ir, passes
from tensorlet.ir import Accumulate, Float, For, Int, Kernel, Let, Load, Type, Var


def test_folding_cleans_up_offsets_and_coefficients():
    offset = ir.add(ir.mul(Int(0), Var("n")), Var("i"))
    kernel = Kernel((), (Accumulate("out", offset, ir.mul(Float(1.0), Load("x", offset))),))
    expected = Accumulate("out", Var("i"), Load("x", Var("i")))
    assert passes.fold_constants(kernel).body == (expected,)


def test_folding_works_out_constants():
    store = Accumulate("out", ir.add(Int(2), Int(3)), ir.mul(Float(1.5), Float(4.0)))
    expected = Accumulate("out", Int(5), Float(6.0))
    assert passes.fold_constants(Kernel((), (store,))).body == (expected,)


def test_unused_lets_go_with_what_only_they_read():
    used = Let("c", Type.INT, Var("i"))
    store = Accumulate("out", Var("c"), Float(1.0))
    body = (Let("a", Type.INT, Var("i")), Let("b", Type.INT, Var("a")), used, store)
    kernel = passes.remove_unused_lets(Kernel((), (For("i", Int(0), Int(4), body),)))
    assert kernel.body == (For("i", Int(0), Int(4), (used, store)),)
