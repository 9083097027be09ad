"""A Python function with its arguments, and what NumPy makes of them."""

import ast
import itertools
import warnings
import zlib
from dataclasses import dataclass

import numpy as np

SIZES = [{"n": n, "m": m} for n, m in [(5, 7), (1, 1), (2, 3), (4, 1), (1, 2), (9, 4)]]


@dataclass(frozen=True)
class Argument:
    """Floating-point values are small multiples of 1/4, so that most arithmetic is exact."""

    dtype: str
    # `None` for a Python number.
    shape: tuple[str, ...] | None
    # "small", "extreme" (with limits, NaN and infinities) or "index" (from -n to n - 1).
    values: str = "small"

    def draw(self, name, sizes):
        random = np.random.default_rng([zlib.crc32(name.encode()), *sizes.values()])
        shape = [eval(extent, dict(sizes)) for extent in self.shape or ()]
        dtype = np.dtype(self.dtype)
        if self.values == "index":
            choices = range(-sizes["n"], sizes["n"])
        elif dtype.kind == "b":
            choices = [False, True]
        elif dtype.kind in "iu":
            least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
            choices = [0, *range(max(least, -6), 8)]
            if self.values == "extreme":
                choices = [*choices[::2], least, least + 1, most, most - 2, most // 2 + 1, 33, 100]
        else:
            choices = [0, 0, 1, -1, 2, *np.arange(-3.5, 4, 0.75)]
            if dtype.kind == "c":
                choices = [complex(*parts) for parts in itertools.product(choices, repeat=2)]
            elif self.values == "extreme":
                choices += [np.nan, np.nan, np.inf, -np.inf]
        drawn = np.asarray(random.choice(np.array(choices, dtype), shape))
        return drawn.item() if self.shape is None else drawn


@dataclass
class Program:
    name: str
    source: str
    entry: str
    # The sizes `n` and `m` have no `Argument`.
    parameters: dict[str, Argument | None]

    def inputs(self, sizes):
        return {
            name: argument.draw(self.name + name, sizes) if argument else sizes[name]
            for name, argument in self.parameters.items()
        }

    def run(self, sizes):
        """All arguments of the native function, in order, as they must be after the call."""
        module, values = {}, self.inputs(sizes)
        exec(self.source, module)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = module[self.entry](*values.values())
        if not isinstance(results, tuple):
            results = () if results is None else (results,)
        return sizes | values | {f"result{at}": np.atleast_1d(it) for at, it in enumerate(results)}

    def describe(self):
        """What the translator is told. Results get the types and shapes that NumPy gives them."""
        outcomes = [self.run(sizes) for sizes in SIZES]
        inputs = [self.inputs(sizes) for sizes in SIZES]
        arguments, returns = [], []
        for name, value in outcomes[0].items():
            declaration = {"name": name, "dtype": np.asarray(value).dtype.name, "is_output": False}
            if name in SIZES[0]:
                declaration["least"] = 1
            elif name not in self.parameters:
                extents = zip(*(outcome[name].shape for outcome in outcomes), strict=True)
                declaration |= {"shape": [formula(it) for it in extents], "is_output": True}
                returns.append(name)
            elif shape := self.parameters[name].shape:
                pairs = zip(inputs, outcomes, strict=True)
                changes = any(old[name].tobytes() != new[name].tobytes() for old, new in pairs)
                declaration |= {"shape": shape, "is_output": changes}
            arguments.append(declaration)
        facts = {"parameters": list(self.parameters), "returns": returns, "arguments": arguments}
        return vars(self) | facts

    def excerpt(self):
        functions = (it for it in ast.parse(self.source).body if isinstance(it, ast.FunctionDef))
        entry = next(it for it in functions if it.name == self.entry)
        types = (f"# {name}: {it}\n" for name, it in self.parameters.items() if it)
        return "".join(types) + ast.unparse(entry)


def formula(extents):
    """An expression in `n` and `m` that has these values at `SIZES`."""
    terms = ["0", "n", "m", "2 * n", "2 * m", "3 * n", "n + m", "n * m", "n * n", "min(n, m)"]
    for term in [*terms, "n // 2", "(n + 1) // 2", "(m + 1) // 2"]:
        rests = {it - eval(term, dict(sizes)) for it, sizes in zip(extents, SIZES, strict=True)}
        if len(rests) == 1:
            return f"{term} + {rests.pop()}".removeprefix("0 + ").removesuffix(" + 0")
    raise ValueError(f"no formula gives the extents {extents}")
