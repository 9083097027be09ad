"""Generates the package's reference page from its docstrings, and checks that it is current."""

import dataclasses
import inspect
import os

from support import REPOSITORY

import fairlap

PAGE = REPOSITORY / "docs/reference/python.md"


def signature(function):
    """Without annotations, which name types that are private."""
    parameters = inspect.signature(function).parameters.values()
    bare = [it.replace(annotation=it.empty) for it in parameters if it.name != "self"]
    return str(inspect.Signature(bare))


def entry(level, name, thing):
    is_called = inspect.isfunction(thing) or thing in (fairlap.Client, fairlap.Scorer)
    parts = [f"{level} `{name}{signature(thing) if is_called else ''}`", inspect.getdoc(thing)]
    assert parts[1], f"{name} needs a docstring"
    if dataclasses.is_dataclass(thing):
        parts.append("Fields: " + ", ".join(f"`{it.name}`" for it in dataclasses.fields(thing)))
    if inspect.isclass(thing):
        for member, value in vars(thing).items():
            is_public = not member.startswith("_")
            if is_public and (inspect.isfunction(value) or isinstance(value, property)):
                parts += entry("####", f"{name}.{member}", value)
    return parts


def page():
    public = [getattr(fairlap, name) for name in fairlap.__all__]
    classes = ["Client", "Scorer", "Score", "Verdict", "Statement", "Task"]
    sections = {
        "Functions": filter(inspect.isfunction, public),
        "Classes": [getattr(fairlap, name) for name in classes],
        "Errors": [it for it in public if inspect.isclass(it) and issubclass(it, Exception)],
    }
    parts = ["<!-- Generated from the code. Do not edit. -->", "# The Python package"]
    for title, things in sections.items():
        parts.append(f"## {title}")
        for thing in things:
            parts += entry("###", thing.__name__, thing)
    return "\n\n".join(parts) + "\n"


def test_the_reference_page_is_current():
    if "FAIRLAP_UPDATE_REFERENCE" in os.environ:
        PAGE.write_text(page())
    assert PAGE.read_text() == page(), "run this test with FAIRLAP_UPDATE_REFERENCE=1"
