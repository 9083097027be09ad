"""Makes ordinary values of a decoded answer, for `check()`. No code of a candidate's runs."""

import collections
import dataclasses
import enum
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

from .decoding import Record

CONTAINERS: dict[str, Any] = {
    "collections.Counter": collections.Counter,
    "collections.OrderedDict": collections.OrderedDict,
    "collections.deque": collections.deque,
}
#: These are built from their arguments alone.
SIMPLE: dict[str, Any] = {
    "fractions.Fraction": Fraction,
    "decimal.Decimal": Decimal,
    "range": range,
}
SCALARS = {type(None), bool, int, float, complex, str, bytes, bytearray}


def rebuild(value: Any) -> Any:
    kind = type(value)
    if kind in (list, tuple, set, frozenset):
        return value if set(map(type, value)) <= SCALARS else kind(map(rebuild, value))
    if kind is dict:
        return {rebuild(key): rebuild(item) for key, item in value.items()}
    if kind is Record:
        return rebuild_record(value)
    if kind.__name__ == "ndarray":
        # It lies in a file that cannot be written.
        return value.copy(order="K")
    return value


def rebuild_record(record: Record) -> Any:
    name, form = record.type_name, record.form
    if form == "sparse":
        return sparse_matrix(record)
    state, kind = rebuild(record.state), known_class(name)
    if form == "iterator":
        return iter(state)
    if form == "array":
        return state[()] if state.ndim == 0 else state
    if form == "container":
        return CONTAINERS[name](state) if name in CONTAINERS else state
    if form == "defaults":
        return state["items"]
    if form == "table":
        return table(state)
    if form == "enum" and kind and issubclass(kind, enum.Enum):
        return kind(state)
    if form == "fields" and kind and dataclasses.is_dataclass(kind):
        made = object.__new__(known_class(name))
        for field in dataclasses.fields(kind):
            object.__setattr__(made, field.name, state[field.name])
        return made
    if form == "fields" and kind and issubclass(kind, tuple):
        return tuple.__new__(kind, state.values())
    if form == "fields":
        make: Any = collections.namedtuple
        return make("Fields", state, rename=True)(*state.values())
    if form == "object" and name in SIMPLE:
        return SIMPLE[name](*state[0])
    raise TypeError(f"it holds a {name}, which is not plain data")


def known_class(name: str) -> Any:
    """Only from modules that the task has imported."""
    module, _, title = name.rpartition(".")
    kind = vars(sys.modules[module]).get(title) if module in sys.modules else None
    return kind if isinstance(kind, type) else None


def sparse_matrix(record: Record) -> Any:
    from scipy import sparse

    layout, shape, parts = record.state
    data, first, second = (part.copy() for part in parts)
    family = "array" if record.type_name.endswith("_array") else "matrix"
    if layout in ("csr", "csc"):
        matrix = getattr(sparse, f"{layout}_{family}")((data, first, second), shape)
        # SciPy trusts the indices, and would write wherever they point.
        matrix.check_format(full_check=True)
        return matrix
    if layout not in ("coo", "bsr", "dia", "dok", "lil"):
        raise TypeError(f"`{layout}` is no sparse format")
    return getattr(sparse, f"coo_{family}")((data, (first, second)), shape).asformat(layout)


def table(state: dict[str, Any]) -> Any:
    import pandas

    def series(cells: dict[str, Any]) -> Any:
        dtype, values = cells["dtype"], cells["values"]
        if dtype == "category":
            dtype = pandas.CategoricalDtype(cells["categories"], cells["ordered"])
        elif dtype.startswith("datetime64") and "," in dtype:
            return pandas.Series(values).dt.tz_localize("UTC").astype(dtype)
        return pandas.Series(values, dtype=dtype)

    if "columns" in state:
        columns = dict(enumerate(map(series, state["values"])))
        frame = pandas.DataFrame(columns, index=range(len(state["index"])))
        return frame.set_axis(state["index"]).set_axis(state["columns"], axis=1)
    if "index" in state:
        return series(state["cells"]).set_axis(state["index"]).rename(state["name"])
    if len(state["names"]) > 1:
        return pandas.MultiIndex.from_tuples(state["cells"]["values"], names=state["names"])
    return pandas.Index(series(state["cells"]), name=state["names"][0])
