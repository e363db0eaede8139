"""Records field by field, for snapshots. Thousands of small arrays are slow to pickle."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def as_columns(records: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Each field's values as a list, or if they are arrays, joined into one."""
    columns: dict[str, Any] = {}
    for name in records[0] if records else ():
        columns[name] = values = [record[name] for record in records]
        if isinstance(values[0], np.ndarray):
            columns[name] = {"joined": np.concatenate(values), "lengths": [*map(len, values)]}
    return columns


def as_records(columns: dict[str, Any]) -> list[dict[str, Any]]:
    values = (
        np.split(it["joined"], np.cumsum(it["lengths"])[:-1]) if isinstance(it, dict) else it
        for it in columns.values()
    )
    return [dict(zip(columns, row, strict=True)) for row in zip(*values, strict=True)]
