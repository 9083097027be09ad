from tensorlet import ir
from tensorlet.ir import Accumulate, BinOp, For, Int, Load, Var

STORE = Accumulate("out", Var("i"), Load("x", ir.add(Var("i"), Var("shift"))))
LOOP = For("i", Int(0), Var("n"), (STORE,))


def test_builders_make_operations():
    assert ir.add(Var("a"), Int(1)) == BinOp("+", Var("a"), Int(1))
    assert ir.mul(Var("a"), Int(2)) == BinOp("*", Var("a"), Int(2))


def test_statements_go_into_loops():
    assert list(ir.statements((LOOP,))) == [LOOP, STORE]


def test_variables_read_covers_bounds_and_indices():
    assert ir.variables_read((LOOP,)) == {"i", "n", "shift"}


def test_rewrite_reaches_every_expression():
    body = ir.rewrite_body((LOOP,), lambda expr: Int(3) if isinstance(expr, Var) else expr)
    store = Accumulate("out", Int(3), Load("x", ir.add(Int(3), Int(3))))
    assert body == (For("i", Int(0), Int(3), (store,)),)
