"""Walks over the values that a call is made of."""

import copy
import dataclasses
from collections import deque
from collections.abc import Callable
from typing import Any

SEQUENCES = (list, tuple, set, frozenset, deque)


def is_table(value: Any) -> bool:
    kind = type(value)
    return kind.__name__ in ("DataFrame", "Series") and kind.__module__.startswith("pandas")


def is_sparse(value: Any) -> bool:
    return hasattr(value, "tocsr") and value.format in ("csr", "csc", "coo")


def is_graph(value: Any) -> bool:
    return type(value).__module__.startswith("networkx.classes") and hasattr(value, "add_edge")


def is_array(value: Any) -> bool:
    return type(value).__name__ == "ndarray" and value.ndim > 0


def map_leaves(value: Any, change: Callable[[Any], Any], with_keys: bool = False) -> Any:
    """A copy with `change` applied to each scalar, and to each array of numbers as a whole."""

    def below(part: Any) -> Any:
        return map_leaves(part, change, with_keys)

    kind = type(value)
    if kind in (str, int, float):
        return change(value)
    if kind in SEQUENCES:
        return kind(map(below, value))
    if isinstance(value, tuple) and hasattr(kind, "_make"):
        return kind._make(map(below, value))
    if isinstance(value, dict):
        changed = copy.copy(value)
        changed.clear()
        for key, item in value.items():
            changed[below(key) if with_keys else key] = below(item)
        return changed
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        made = copy.copy(value)
        for field in dataclasses.fields(value):
            object.__setattr__(made, field.name, below(getattr(value, field.name)))
        return made
    if is_table(value):
        return map_table(value, change)
    if is_graph(value):
        graph, name = kind(**value.graph), below if with_keys else lambda node: node
        graph.add_nodes_from((name(node), dict(data)) for node, data in value.nodes(data=True))
        edges = value.edges(data=True)
        graph.add_edges_from((name(a), name(b), map_leaves(data, change)) for a, b, data in edges)
        return graph
    if is_sparse(value):
        matrix = value.copy()
        matrix.data = change(matrix.data)
        return matrix
    return change(value)


def map_table(table: Any, change: Callable[[Any], Any]) -> Any:
    def column(series: Any) -> Any:
        name = str(series.dtype)
        if name in ("object", "str", "string"):
            distinct = {it: change(it) for it in set(filter(is_text, series.tolist()))}
            cells = [distinct[it] if is_text(it) else it for it in series.tolist()]
        elif name.startswith(("float", "int", "uint")):
            cells = change(series.to_numpy())
        else:
            return series.copy()
        return type(series)(cells, index=series.index, dtype=series.dtype, name=series.name)

    if table.ndim == 1:
        return column(table)
    changed = table.copy()
    for index in range(table.shape[1]):
        changed.isetitem(index, column(table.iloc[:, index]))
    return changed


def is_text(value: Any) -> bool:
    return type(value) is str


def length_of(value: Any) -> int | None:
    """Where its items can be chosen by `choose`. A short tuple is a record, and not a list."""
    is_list = type(value) in (str, bytes, bytearray, list, set, frozenset, deque, range)
    if is_list or isinstance(value, dict) or is_array(value) or is_table(value) or is_graph(value):
        return len(value)
    is_long_tuple = type(value) is tuple and len(value) > 4 and len(set(map(type, value))) == 1
    return len(value) if is_long_tuple else None


def choose(value: Any, places: list[int]) -> Any:
    """The same kind of value, with the items at these places."""
    kind = type(value)
    if is_table(value):
        chosen = value.iloc[places].copy()
        has_plain_index = type(value.index).__name__ == "RangeIndex"
        return chosen.reset_index(drop=True) if has_plain_index else chosen
    if is_array(value):
        return value[places]
    if is_graph(value):
        chosen, kept = value.copy(), set(places)
        chosen.remove_nodes_from([node for place, node in enumerate(value) if place not in kept])
        return chosen
    if kind is range:
        return value[: len(places)]
    if isinstance(value, dict):
        pairs, chosen = list(value.items()), copy.copy(value)
        chosen.clear()
        for place in places:
            chosen[pairs[place][0]] = pairs[place][1]
        return chosen
    items = value if kind in (str, bytes, list, tuple) else list(value)
    return ("".join if kind is str else kind)(items[place] for place in places)


def children(value: Any) -> list[Any]:
    """The keys under which `with_child` can replace a part."""
    if isinstance(value, (list, tuple)):
        return list(range(len(value)))
    if isinstance(value, dict):
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [field.name for field in dataclasses.fields(value)]
    return []


def child(value: Any, key: Any) -> Any:
    return value[key] if isinstance(value, (list, tuple, dict)) else getattr(value, key)


def with_child(value: Any, key: Any, part: Any) -> Any:
    if isinstance(value, tuple):
        return tuple.__new__(type(value), (*value[:key], part, *value[key + 1 :]))
    changed = copy.copy(value)
    if isinstance(value, (list, dict)):
        changed[key] = part
    else:
        object.__setattr__(changed, key, part)
    return changed
