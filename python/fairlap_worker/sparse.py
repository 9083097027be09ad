"""Turns a SciPy matrix into the buffers that native code gets, and back."""

from typing import Any

import numpy as np

from .loading import Json


def assemble(matrix: Json, shape: tuple[int, ...], values: Json) -> Any:
    import scipy.sparse

    part = {role: values[name] for role, name in matrix["buffers"].items()}
    if "data" not in part:
        part["data"] = np.ones(len(part["row" if matrix["format"] == "coo" else "indices"]))
    if matrix["format"] == "coo":
        return scipy.sparse.coo_matrix((part["data"], (part["row"], part["col"])), shape)
    make = getattr(scipy.sparse, f"{matrix['format']}_matrix")
    return make((part["data"], part["indices"], part["indptr"]), shape)


def arguments_of(matrix: Json, made: Any) -> Json:
    """Its buffers, and those of the format that a candidate gets. Some may be no arguments."""
    own = made.asformat(matrix["format"])
    own.sum_duplicates()
    values = {name: getattr(own, role) for role, name in matrix["buffers"].items()}
    if wanted := matrix["converted_to"]:
        rows = own.tocsr(copy=True)
        if "data" not in matrix["buffers"]:
            rows.data = np.ones(rows.nnz, np.uint8)
        parts = convert(rows, wanted["name"], wanted["block"])
        parts["mask"] = parts["data"]
        values |= {f"{matrix['name']}_{role}": part for role, part in parts.items()}
    return values


def convert(rows: Any, name: str, block: int | None) -> Json:
    """By role, from a CSR matrix whose entries are sorted and distinct."""
    lengths = np.diff(rows.indptr)
    row = np.repeat(np.arange(rows.shape[0]), lengths)
    if name == "coo":
        return {"row": row, "col": rows.indices, "data": rows.data}
    if name == "dia":
        offsets, diagonal = np.unique(rows.indices - row, return_inverse=True)
        data = np.zeros((len(offsets), rows.shape[1]), rows.dtype)
        data[diagonal, rows.indices] = rows.data
        return {"data": data, "offsets": offsets, "ndiag": len(offsets)}
    if name == "ell":
        shape = (rows.shape[0], int(lengths.max(initial=0)))
        slots = (row, np.arange(rows.nnz) - rows.indptr[row])
        indices, data = np.full(shape, -1), np.zeros(shape, rows.dtype)
        indices[slots], data[slots] = rows.indices, rows.data
        return {"indices": indices, "data": data, "width": shape[1]}
    packed = rows.tobsr((block, block)) if name == "bsr" else rows.asformat(name)
    packed.sort_indices()
    counts = {"bs": block, "mb": len(packed.indptr) - 1, "nnzb": len(packed.indices)}
    return {"indptr": packed.indptr, "indices": packed.indices, "data": packed.data} | counts
