"""Finds a function's type hints in the `.pyi` file beside its module."""

import __future__

import ast
import contextlib
from pathlib import Path
from typing import Any


def stub_of(module_file: Path, name: str, space: dict[str, Any]) -> Any:
    """The stub of the function, or of its first overload."""
    file = module_file.with_suffix(".pyi")
    if not file.exists():
        return None
    space, lazily = dict(space), __future__.annotations.compiler_flag
    for statement in ast.parse(file.read_bytes()).body:
        is_wanted = isinstance(statement, ast.FunctionDef) and statement.name == name
        if isinstance(statement, ast.FunctionDef):
            statement.decorator_list = []
        # A stub is written for type checkers, so some of its lines cannot run.
        with contextlib.suppress(Exception):
            exec(compile(ast.Module([statement], []), file.name, "exec", lazily), space)
            if is_wanted:
                return space[name]
    return None
