"""Makes a random program from a seed. NumPy itself decides which forms are well typed."""

import ast
import random
import re
import warnings
from copy import deepcopy
from dataclasses import dataclass

import grammar
import numpy as np
from guards import GUARDS
from program import SIZES, Argument, Program

TYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()
TYPES += ["complex64", "complex128", "float64", "int64"]
EXTENTS = ["n", "n", "m", "m", "3"]
NUMBERS = ["0", "1", "2", "3", "-1", "-3", "100", "0.5", "-1.5", "2.0", "True"]
TRIES = 12
# How NumPy and the guards reject a form.
REJECTIONS = (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError)
REJECTIONS += (Warning,)


@dataclass
class Name:
    shape: tuple[str, ...]
    # "constant", "writable" (in place), or "carried" (assigned again, and without views).
    role: str
    # Of a loop's counter: the extent that it stays within.
    counts: str | None = None


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.choice = self.random.choice
        self.types = self.random.sample(TYPES, 3)
        self.unused = self.random.sample(grammar.NAMES, len(grammar.NAMES))
        self.in_helper = False
        self.module = {"np": np} | GUARDS
        exec(grammar.HELPERS, self.module)

        self.names = {"n": Name((), "constant"), "m": Name((), "constant")}
        parameters = {"n": None, "m": None}
        shapes = ["n", "n", "m", "m", "3", "n m", "n m", "m n", "n n", ""]
        for shape in (tuple(it.split()) for it in shapes):
            name, role = self.new_name(), self.choice(["constant", "writable", "writable"])
            values = self.choice(["small", "small", "extreme"]) if shape else "small"
            dtype = self.choice(self.types if shape else ["int64", "float64", "bool"])
            parameters[name] = Argument(dtype, shape or None, values)
            self.names[name] = Name(shape, role if shape else "constant")
        self.program = Program(f"seed{seed}", "", "generated", parameters)
        # The values of all names after the statements so far, at each size.
        self.states = [self.module | self.program.inputs(sizes) for sizes in SIZES]
        self.sample = copied(self.states[0])

    def new_name(self):
        return self.unused.pop() if self.unused else f"v{self.random.getrandbits(24)}"

    def shape(self):
        return tuple(self.choice(EXTENTS) for _ in range(self.choice([0, 1, 1, 2])))

    def having(self, shape=None, roles=("constant", "writable", "carried")):
        names = self.names.items()
        return [name for name, it in names if shape in (None, it.shape) and it.role in roles]

    def expand(self, form, shape, depth):
        extents = {letter: self.choice(EXTENTS) for letter in "pqr"}
        extents |= dict(zip("pq", shape, strict=False))
        fixed = extents | {"T": f"np.{self.choice([*self.types, self.choice(TYPES)])}"}

        def fill(match):
            hole, letter = match[2], match[3]
            if hole is not None:
                fixed[match[1]] = f"({self.hole(hole, extents, shape, depth)})"
                return fixed[match[1]]
            if letter == "I":
                inputs = self.having(shape, ["constant"])
                return self.choice([it for it in inputs if it in self.program.parameters])
            choices = {"C": NUMBERS, "=": ["=", "=", "+=", "-=", "*="]}
            return self.choice(choices[letter]) if letter in choices else fixed[letter]

        form = re.sub("`(.*?)`", lambda it: self.choice(it[1].split(";")), form)
        return re.sub(r"\{([A-Z]?)(.*?)\}|\$(.)", fill, form)

    def hole(self, hole, extents, wanted, depth):
        shape = tuple(extents[letter] for letter in re.findall("[pqr]", hole))
        if hole == "?":
            return self.pick(grammar.CONDITIONS if depth >= 0 else ["n > m"], (), depth)
        if hole == "#":
            return self.integer(depth + 1)
        if hole.startswith("@"):
            return self.index(*shape)
        if hole.startswith("&"):
            return self.view(shape)
        if hole in ("=", "~"):
            shape = wanted[self.choice([0, 0, 1, 2]) :] if hole == "~" else wanted
        return self.expression(shape, depth)

    def pick(self, forms, shape, depth):
        for _ in range(TRIES):
            try:
                text = f"ok({self.expand(self.choice(forms), shape, depth - 1)})"
                eval(text, self.sample)
                return text
            except REJECTIONS:
                continue
        raise ValueError("no form fits")

    def expression(self, shape, depth):
        names = self.having(shape)
        if depth > 0 and self.random.random() < 0.8:
            shaped = [grammar.SCALARS, grammar.VECTORS, grammar.MATRICES][len(shape)]
            return self.pick(self.choice([grammar.ELEMENTWISE, shaped]), shape, depth)
        if not shape:
            element = self.expand("{p}[{@p}]", (), 0)
            return self.choice([self.choice(NUMBERS), self.choice(names[-3:]), element, element])
        # Later names are the more interesting ones.
        if names:
            return self.choice(names + names[-1:] * 3)
        return self.expand("{p}[:, None] * {q}", shape, 0)

    def integer(self, depth):
        if depth > 0 and self.random.random() < 0.45:
            return self.pick(grammar.INTEGERS, (), depth - 1)
        names = [name for name in self.having(()) if type(self.sample.get(name)) is int]
        return self.choice([*names, *names[-2:], str(self.random.randint(-3, 4))])

    def index(self, extent):
        if self.random.random() < 0.2:
            return f"{self.integer(1)} % {extent}" + self.choice(["", f" - {extent}"])
        counters = [name for name, it in self.names.items() if it.counts == extent]
        if counters and self.random.random() < 0.8:
            forms = ["{}", "{}", "{} - 1", "-1 - {}", "{} // 2", "({} + 2) % " + extent]
            return self.choice(forms).format(self.choice(counters))
        return self.choice(["0", "-1", f"{extent} - 1", f"{extent} // 2", f"(n - m) % {extent}"])

    def view(self, shape):
        names = self.having(shape, ["writable"])
        if names and self.random.random() < 0.7:
            return self.choice(names)
        if not self.having(roles=["writable"]) or self.random.random() < 0.1:
            raise ValueError("nothing to write to")
        return self.expand(self.choice(grammar.VIEWS[len(shape)]), shape, 0)

    def define(self, depth, in_loop, role=None):
        shape = self.shape()
        role = role or self.choice(["constant", "carried", "writable" if shape else "carried"])
        if role == "writable" and self.random.random() < 0.5:
            value = self.view(shape)
        else:
            value = f"fresh({self.expression(shape, 3)}, globals() | locals())"
        name = self.new_name()
        self.names[name] = Name(shape, role)
        return [f"{name} = {value}"]

    def carry(self, depth, in_loop):
        """Two names of one type, which can be swapped."""
        lines = self.define(depth, in_loop, "carried")
        *_, first = self.names
        second = self.new_name()
        self.names[second] = self.names[first]
        return [*lines, f"{second} = same(ok({first} * {first}), {first})"]

    def count(self, depth, in_loop):
        """Gives a Python integer a name, or a new value."""
        names = [it for it in self.having((), ["carried"]) if type(self.sample[it]) is int]
        value, name = self.integer(2), self.choice(names * 3 or [self.new_name()])
        self.names[name] = Name((), "carried")
        return [f"{name} = {value}"]

    def reassign(self, depth, in_loop):
        name = self.choice(self.having(roles=["carried"]))
        shape = self.names[name].shape
        other = self.choice(self.having(shape, ["carried"]))
        value = self.expand(f"`{name} + {{~}};{name} * {{~}};{{=}} - {name};{{=}}`", shape, 2)
        value = f"fresh(same(ok({value}), {name}), globals() | locals())"
        if other != name and self.random.random() < 0.5:
            return [f"{name}, {other} = same({other}, {name}), {self.choice([name, value])}"]
        if self.random.random() < 0.3:
            operator, operand = self.choice("+-*"), self.expand("{~}", shape, 2)
            guard = f"same(ok({name} {operator} ({operand})), {name})"
            return [guard, f"{name} {operator}= {operand}"]
        return [f"{name} = {value}"]

    def store(self, depth, in_loop):
        return [self.expand(self.choice(grammar.STORES), (), 2)]

    def branch(self, depth, in_loop):
        lines = []
        for head in ["if {?}:", *self.choice([[], ["else:"], ["elif {?}:", "else:"]])]:
            lines += [self.expand(head, (), 2), *self.block(depth, in_loop, {})]
        return lines

    def jump(self, depth, in_loop):
        jumps = ["break", "continue"] * in_loop + ["return"] * self.in_helper
        return [self.expand(f"if {{?}}: {self.choice(jumps)}", (), 2)]

    def helper(self, depth, in_loop):
        """A nested function, which may change arrays but not the names around it."""
        assert not self.in_helper
        carried = self.having(roles=["carried"])
        fixed = {name: Name(self.names[name].shape, "constant") for name in carried}
        name, self.in_helper = self.new_name(), True
        body = self.block(depth, False, fixed)
        self.in_helper = False
        return [f"def {name}():", *body, f"{name}()"]

    def loop(self, depth, in_loop):
        counter, extent = self.new_name(), self.choice(EXTENTS)
        self.sample[counter] = 1
        if self.random.random() < 0.25:
            condition = self.expand(f"{counter} < {extent} - 1`; and {{?}}`", (), 1)
            head = [f"{counter} = -1", f"while {condition}:", f"    {counter} += 1"]
        else:
            bounds = self.expand(self.choice(grammar.RANGES), (extent,), 0)
            head = [f"for {counter} in range({bounds}):"]
        return head + self.block(depth, True, {counter: Name((), "constant", extent)})

    def block(self, depth, in_loop, names):
        outer, self.names = self.names, self.names | names
        lines = self.statement([self.define], depth - 1, in_loop) if self.choice([0, 1]) else []
        for _ in range(self.random.randint(1, 3)):
            lines += self.statement(self.effects(depth - 1), depth - 1, in_loop)
        self.names = outer
        return [f"    {line}" for line in lines or ["pass"]]

    def effects(self, depth):
        kinds = [self.reassign] * 4 + [self.store] * 3 + [self.jump, self.count]
        kinds += [self.branch, self.loop, self.loop] * (depth > 0)
        return kinds + [self.helper] * (depth == 2)

    def statement(self, kinds, depth, in_loop=False):
        for _ in range(TRIES):
            names, sample = dict(self.names), copied(self.sample)
            try:
                lines = self.choice(kinds)(depth, in_loop)
                if depth == 2:
                    self.advance(lines)
                elif not any(line.startswith(("if ", "for ", "while ")) for line in lines):
                    exec("\n".join(lines), self.sample)
                return lines
            except REJECTIONS:
                self.names, self.sample = names, sample
        return []

    def advance(self, lines):
        """Runs statements of the outermost block at every size."""
        code, states = compile("\n".join(lines), "", "exec"), [copied(it) for it in self.states]
        for state in states:
            exec(code, state)
            for name in self.names:
                GUARDS["ok"](state[name])
        self.states, self.sample = states, copied(states[0])

    def finish(self):
        lines = self.statement([self.carry], 2) + self.statement([self.count], 2)
        for _ in range(self.random.randint(3, 7)):
            lines += self.statement([self.define] * 6 + self.effects(2), 2)
        results = [name for name in self.names if name not in self.program.parameters]
        for name in results:
            if hasattr(self.sample[name], "dtype"):
                lines.append(f"assert {name}.dtype == np.{self.sample[name].dtype}")
        try:
            rounded = self.expand(self.choice(grammar.INEXACT), self.shape(), 1)
            self.advance([f"assert ({rounded}).dtype != np.float16"])
            results.append(rounded)
        except REJECTIONS:
            pass
        lines.append(f"return ({', '.join(results)})" if results else "return")

        body = "".join(f"\n    {line}" for line in lines)
        helpers = [it for it in ast.parse(grammar.HELPERS).body if f"{it.name}(" in body]
        head = f"def generated({', '.join(self.program.parameters)}):"
        tree = Unguarded().visit(ast.parse(f"import numpy as np\n{head}{body}"))
        tree.body += helpers
        self.program.source = ast.unparse(tree) + "\n"
        return self.program


class Unguarded(ast.NodeTransformer):
    def visit_Expr(self, node):
        return None if is_guard(node.value) else self.generic_visit(node)

    def visit_Call(self, node):
        return self.visit(node.args[0]) if is_guard(node) else self.generic_visit(node)


def is_guard(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) in GUARDS


def copied(state):
    """Views still share their memory in the copy."""
    owners, state = {}, dict(state)
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            owner = value if value.base is None else value.base
            copy = owners.setdefault(id(owner), (owner, deepcopy(owner)))[1]
            offset = value.ctypes.data - owner.ctypes.data
            state[name] = np.ndarray(
                value.shape, value.dtype, copy.ravel("K"), offset, value.strides
            )
    return state


def generate(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "(overflow|invalid value|divide by zero)(?!.*cast)")
        return Generator(seed).finish()
