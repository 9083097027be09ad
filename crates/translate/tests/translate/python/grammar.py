"""The forms of generated programs, one to a line.

`a;b` in backticks is one of `a` and `b`. `$p` and `$q` are extents: those of the value that is
wanted, and otherwise any. `$T` is a type, `$C` a small number and `$I` an input that is never
written. Braces hold an expression: `{p q}` of that shape, `{}` a scalar, `{=}` of the wanted shape,
`{~}` one that broadcasts to it, `{?}` a condition, `{#}` a Python integer, `{@p}` an index and
`{&p q}` a view to write to. A capital letter after the brace names it, and `$A` repeats it. For the
rest see `guards`.
"""


def forms(text):
    return [line.strip() for line in text.strip().splitlines()]


ELEMENTWISE = forms("""
    {=} `+;-;*` {~}
    {~} `+;-;*` {=}
    {=} `+;-;*` $C
    ordered({=}) `/;//;%` ordered(nonzero({~}))
    ordered({=}) `/;//;%` `2;4;-2;3;-0.5;0`
    ordered({=}) `/;//;%` ordered($I)
    whole({=}) `//;%;&;|;^;<<;>>` {~}
    whole({=}) `<<;>>;&` `1;3;7;8;31;33;64`
    whole({=}) ** `0;2;3;5;(whole({~}) & 3)`
    {=} ** 2
    `-;~;+`{=}
    ordered({=}) `<;<=;>;>=` ordered({~})
    {=} `==;!=` {~}
    ordered({=}) `<;>=;==` `0;1;-1;300;0.5`
    np.`minimum;maximum`(ordered({=}), ordered({~}))
    np.clip(ordered({=}), `0;1`, `2;5;2.5`)
    np.where(ordered({~}) `> 0;!= 0;< 1`, {=}, {~})
    np.where(ordered({=}) > ordered({~}), {~}, $C)
    np.logical_`and;or;xor`({=}, {~})
    `abs;np.abs;np.sign;np.floor;np.ceil;np.rint;np.sqrt;np.isnan;np.isfinite`(ordered({=}))
    np.`square;negative;conj;real;imag;logical_not`({=})
    {=}.`real;imag;copy()`
    fits({=}, $T).astype($T)
    {=} `+;*` `1j;(0.5 - 2j)`
    same({A=}, {B=}) if {?} else same($B, $A)
""")

SCALARS = forms("""
    {p}[{@p}]
    {p q}[{@p}, {@q}]
    {p q}[{@p}][{@q}]
    `exact({p});exact({p q})`.sum()
    np.sum(exact({p}[`1:;:-1;::2;::-2;2:100;-100:2;3:1;-2::-1;100:0:-3`]))
    np.sum(exact({p}[1:] `*;-` {p}[:-1]))
    np.sum(exact({p}[{@p}:{@p}`;:2;:-1`]))
    np.sum(exact({p}[`{#};`:`{#};``;:2;:-1;:{#}`]))
    whole({p}[{#}:{#}]).cumsum()[::-2].sum()
    np.concatenate((whole({p})[{#}:], whole({q})[:{#}]))[1::2].sum()
    {#}
    np.sum(exact({p}[ordered({p}) > 0]))
    np.`max;min;argmax;argmin`(ordered(`{p};{p q}`))
    np.`any;all;count_nonzero`(`{p};{p q}`)
    np.prod(whole({p}))
    short({p}) @ short({p})
    whole({p}) @ whole({p})
    `min;max`(ordered(same({A}, {B})), $B)
    `int(signed(fits({}, np.int8)));float(ordered({}));bool({})`
    $T(fits({}, $T))
    bool({?})
    {p q}.`shape[0];shape[-1];size;ndim`
    len({p}[`1:;::2;::-3;2:4`])
    first_above(ordered({p}), ordered({}))
    steps_to_zero(whole({}))
""")

# What the translator reasons about, to leave out clamps and tests.
INTEGERS = forms("""
    {#} `+;-;-;*` {#}
    {#} `//;%` `2;3;-2;n;m;{#}`
    `min;max`({#}, {#})
    `abs;-`({#})
    {#} `>>;<<;&` `1;2`
    {#} if {#} `<;>=;==` {#} else {#}
    len({p}[{#}:{#}`;:2;:-1;:-2`])
    len(range({#}, {#}, `1;2;-1;-3`))
    int(signed(whole({}))) % 5 - 1
""")

VECTORS = forms("""
    {p}[`::-1;:;...;-100:100`]
    {p q}[:, {@q}]
    {q p}[{@q}]
    {p}[whole({p}).astype(np.int64) % $p `;- $p`]
    {q}[np.arange($p) % $q]
    np.sum(exact({p q}), axis=`1;-1`)
    exact({q p}).sum(`0;axis=0;axis=-2`)
    np.`max;min;argmax;argmin;any;all`(ordered({p q}), axis=1)
    ordered({q p}).`max;min;argmax`(axis=0)
    np.cumsum(exact({p}))
    short({p q}) @ short({q})
    np.dot(short({q}), short({q p}))
    np.arange(`$p;$p, 0, -1;1, 2 * $p, 2`)
    np.full($p, {})
    np.`zeros;ones`($p, dtype=$T)
    np.concatenate(({p}[1:], {p}[:1]))
    np.roll({p}, `1;-2;$q`)
    np.diag({p p})
    {p q}.`ravel();reshape(-1)`[`::$q;:$p`]
    folded({p}, {?})
""")

MATRICES = forms("""
    {q p}.T
    np.transpose({q p}`;, (1, 0)`)
    {p q}[`::-1;:, ::-1;::-1, ::-1;..., :`]
    {q p}.reshape(`$p, $q;-1, $q;($p, -1)`)
    {p}[:, None] `+;*;-` {q}`;[None, :];[np.newaxis]`
    np.outer({p}, {q})
    short({p r}) @ short({r q})
    whole({p r}) @ whole({q r}).T
    np.cumsum(exact({p q}), axis=`0;1`)
    {p q} - `exact({p q}).sum;ordered({p q}).max`(axis=`0;1;None;(0, 1)`, keepdims=True)
    np.sum(exact({p r}[:, :, None] * {r q}[None]), axis=1)
    {r q}[whole({p}).astype(np.int64) % $r]
    {r r}[np.arange($p)[:, None] % $r, np.arange($q) % $r]
    np.`zeros_like;ones_like;triu;tril`({p q})
""")

CONDITIONS = forms("""
    ordered({}) `<;<=;>;>=` ordered({})
    {} `==;!=` {}
    ordered({}) > 0
    `n;m` `>;==;<` `1;2;4;m`
    {#} `<;<=;>;>=;==;!=` {#}
    {#} `<;<=;>;>=;==;!=` {#}
    {?} `and;or` {?}
    not {?}
    -1 < ordered({}) <= 2
    $p > 2 and ordered({p}[2]) > 0
    (ordered({p}) > 1).`any;all`()
""")

VIEWS = {
    1: forms("""
        {&p}[`::-1;:`]
        {&p q}[:, {@q}]
        {&q p}[{@q}]
    """),
    2: forms("""
        {&q p}.T
        {&p q}[`::-1;:, ::-1`]
    """),
}

# `$=` is an assignment, plain or augmented.
STORES = forms("""
    {A&p}[`:;...`] $= fits(`{p};{p};{}`, $A)
    {A&p q}[`:;...;:, :`] $= fits(`{p q};{q};{p}[:, None]`, $A)
    {A&p}[{@p}] $= fits({}, $A)
    {A&p q}[{@p}, {@q}] $= fits({}, $A)
    {A&p}[1:] $= $A[:-1]
    {A&p}[:-1] $= fits($A[1:] `+;*` {p}[:-1], $A)
    {A&p}[:] $= $A[`::-1;0;-1`]
    {A&p}[::2] $= fits(`$A;{p}`[::-2], $A)
    {A&p}[1:-1] $= $A[2:] + $A[:-2]
    {A&p q}[1:, :-1] $= $A[:-1, 1:]
    {A&p q}[:] $= $A[`0;-1;:, :1`]
    {A&p p}[:] $= $A.T
    {A&p}[{@p}:`100;-1;{@p}`] $= fits({}, $A)
    {A&p}[`{#};`:`{#};``;:2;:-1`] $= fits({}, $A)
    {A&p}[{B#}:{D#}] $= fits(`{p};$A[::-1]`[$B:$D], $A)
    {A&p q}[{B@p}, {D#}:] $= $A[{@p}, $D:]
    {A&p}[ordered({p}) > 0] $= fits({}, $A)
    {A&p q}[ordered({p q}) < 1] $= fits({}, $A)
    {A&p}[{Bp} != 0] $= fits({p}[$B != 0], $A)
    {A&p}[whole({q}).astype(np.int64) % $p] $= fits(`{q};{}`, $A)
    {A&p}[{B@p}], $A[{D@p}] = $A[$D], $A[$B]
    whole({&p})[:] `//=;%=;&=;^=;>>=` {p}
    add_until({A&p}, same({}, $A[0]))
""")

RANGES = forms("""
    `$p;1, $p;$p - 1, -1, -1;0, $p, 2;$p - 1, 0, -2;0, $p, m;$p // 2, $p`
    max({#}, 0), min({#}, $p)
    `;{@p} % $p, `$p
    {@p} % $p, `-1, -1;$p;0, -m`
""")

# Rounded results, which nothing else may use.
INEXACT = forms("""
    np.`exp;tanh;sin;cos;arctan;expm1`(ordered(tame({=})))
    np.`log;log2;log1p;cbrt`(abs(tame({=})) + 1)
    np.`exp;abs`(tame({=}) * (0.25 + 0.5j))
    tame({=}) / nonzero(tame({~}))
    np.hypot(tame({=}), tame({~}))
    (abs(tame({=})) + 1) ** `0.5;-1.5;2.5`
    np.mean(tame({p q}), axis=`0;1;None`)
""")

HELPERS = """
def first_above(values, limit):
    for at, value in enumerate(values):
        if value > limit:
            return at
    return -1

def steps_to_zero(value):
    steps = 0
    while True:
        if value <= 0 or steps > 5:
            return steps
        if steps == 3:
            break
        steps += 1
    return -steps

def folded(values, twice):
    if twice:
        return values + values[::-1]
    return values * values

def add_until(values, amount):
    for i in range(len(values)):
        if values[i] == amount:
            return
        values[i] += amount
"""

# Keywords, macros and functions of C and Fortran, and names that differ only to Python.
NAMES = (
    "a A b B x X y t T u I i j _ _x __y double long register const NAN NULL M_PI exp sqrt free "
    "floor_div maximum wrap allocate merge real kind size end do then cycle iand shiftl modulo "
    "kernel c_double int64_t errno y1 signgam α Δt é t_2 done chosen holds unix isnan cmplx r "
    "a_name_that_is_longer_than_the_sixty_three_characters_that_fortran_allows"
).split()
