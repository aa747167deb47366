"""What to call series, dates and groups of them, for a reader."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from propercast.tables.evaluation.dependence import RepeatedOutcome
from propercast.tables.evaluation.matrix import LossMatrix
from propercast.tables.reading import Table
from propercast.tables.reading.batch import PROBABILITIES
from propercast.tables.reading.keys import text


class Bins(NamedTuple):
    """Some cases, dealt into consecutive values or runs of values of one key."""

    key: str
    numbers: np.ndarray  # each case's bin
    labels: list[str]
    pooled: bool  # some bin holds several values


def inputs(table: Table) -> list[str]:
    """Name the files that were read, but not the folders above them: a report is passed on."""
    paths = [Path(os.path.abspath(path)) for path in table.paths]
    in_memory = not paths or re.search(r" frame \d+( and \d+ more)?$", table.source)
    folders = []
    # The forecasts come first, and at most a truth and a history after them.
    if len(paths) > 4 and len({path.anchor for path in paths}) == 1:
        folder = Path(os.path.commonpath(paths[:-2]))
        folder = folder.parent if folder.name == "model-output" else folder
        outside = [path for path in paths if not path.is_relative_to(folder)]
        folders, paths = (
            [f"{len(paths) - len(outside):,} files in {folder.name or folder}"],
            outside,
        )
    return ["data in memory"] * bool(in_memory) + folders + [path.name for path in paths]


def series_noun(matrix: LossMatrix) -> str:
    """A series with one outcome, to which probabilities were given, is a question."""
    series = matrix.table.series[matrix.cases]
    once = matrix.kind in PROBABILITIES and 1 < len(series) == len(pd.unique(series))
    return "question" if once or isinstance(matrix.timing.obstacle, RepeatedOutcome) else "series"


def series_keys(table: Table, cases: np.ndarray) -> list[str]:
    """The keys that tell these cases' series apart, or all of them if there is one series."""
    schema = table.schema
    keys = [key for key in (schema.target, *schema.series) if key]
    return [key for key in keys if table.cases[key].iloc[cases].nunique() > 1] or [*schema.series]


def names(table: Table, keys: Sequence[str], cases: np.ndarray) -> list[str]:
    """Name each case by these keys, with the truth's names for codes: "Alabama (01)"."""
    rows, columns = table.cases.iloc[cases], []
    for key in keys:
        codes = [text(code) for code in rows[key]]
        spelt = rows[table.schema.names.get(key, key)]
        columns.append([_name(key, *pair) for pair in zip(codes, spelt, strict=True)])
    return [", ".join(row) for row in zip(*columns, strict=True)] or ["the only series"] * len(rows)


def _name(key: str, code: str, spelt: object) -> str:
    if pd.notna(spelt) and text(spelt) != code:
        return f"{spelt} ({code})"
    # A code such as 15036 or 15056BL does not say what it is.
    return f"{key} {code}" if re.match(r"[-.]?\d|[-.]*$", code) else code


def origin_key(table: Table) -> str | None:
    """The column that orders the forecasts in time."""
    return table.schema.origin or table.schema.time


def bins(table: Table, key: str, cases: np.ndarray, most: int, spans: bool = False) -> Bins:
    """At most ``most`` bins, each named for its first value, or with ``spans`` for its range."""
    numbers, values = pd.factorize(table.cases[key].iloc[cases], sort=True, use_na_sentinel=False)
    size = -(-len(values) // most)
    labels = []
    for start in range(0, len(values), size):
        first, last = text(values[start]), text(values[start : start + size][-1])
        labels.append(f"{first} to {last}" if spans and first != last else first)
    return Bins(key, numbers // size, labels, size > 1)


def where(table: Table, keys: Sequence[str], case: int, relation: str) -> str:
    """The option that keeps or drops one value of one key, or nothing if there can be none."""
    value = text(table.cases[keys[0]].iloc[case]) if len(keys) == 1 else ""
    if not value or "," in value:
        return ""
    condition = f"{keys[0]}{relation}{value}"
    plain = re.fullmatch(r"[\w .:/+-]+", keys[0] + value)
    return f'--where "{condition}"' if plain else f"--where {shlex.quote(condition)}"
