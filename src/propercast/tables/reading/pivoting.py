"""From a long frame, with a row for each quantile, draw or category, to whole forecasts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from propercast.tables.reading import levels
from propercast.tables.reading.batch import FAMILIES, ForecastBatch
from propercast.tables.reading.cells import MISSING
from propercast.tables.reading.errors import TableError, advice
from propercast.tables.reading.gaps import by_gaps
from propercast.tables.reading.keys import (
    adds,
    agree,
    as_thresholds,
    constant,
    firsts,
    identify,
    members,
    number,
    relabel,
    rows_at,
)
from propercast.tables.reading.log import ReadLog
from propercast.tables.reading.options import ReadOptions
from propercast.tables.reading.roles import ROLES, key_columns

#: A row for each forecast, and the batches that hold their numbers.
Reshaped = tuple[pd.DataFrame, list[ForecastBatch]]
Orders = Mapping[str, list[list[str]]]  # a target's categories, in each round

_SCORED = ("quantile", "sample", "ensemble", "median", "mean", "point", "pmf", "ordinal", "cdf")
_SLOT = {"quantile": "QUANTILE_LEVEL", "sample": "SAMPLE_ID", "pmf": "PREDICTED_LABEL"}


def pivot(
    frame: pd.DataFrame, wanted: np.ndarray, orders: Orders, options: ReadOptions, log: ReadLog
) -> Iterator[Reshaped]:
    """The rows and batches of each model, target and kind among the wanted rows."""
    if "OUTPUT_TYPE" in frame:
        types = frame["OUTPUT_TYPE"].array
        kinds = relabel(types.codes, types.categories.str.lower())
    else:  # the first of these columns that a row fills says what it is
        given = {kind: _given(frame[name]) for kind, name in _SLOT.items() if name in frame}
        first = np.argmax([*given.values(), np.ones(len(frame), bool)], axis=0)
        kinds = relabel(first, [*given, "point"])
    frame = pd.DataFrame({**frame, "KIND": kinds, "WANTED": wanted}, copy=False)
    # The keys are numbered once, so that from here on only their numbers are moved.
    keyed = identify(frame, [*key_columns(frame), "MODEL", "KIND", "WANTED"])
    heads, names = firsts(keyed), {"MODEL", "TARGET", "KIND", "WANTED"} & {*frame}
    groups = identify(rows_at(frame, heads, names), names)
    for at in members(groups.astype(np.int32).take(keyed)):
        if not wanted[at[0]]:
            continue
        if (kind := kinds[at[0]]) in (*_SCORED, *FAMILIES) and (slots := _slots(frame, at, kind)):
            yield _batch(frame, at, number([keyed[at]], len(at)), *slots, orders, options, log)
        else:
            log.unscored[f"output type {kind}"] += len(at)


def _given(column: pd.Series) -> np.ndarray:
    return ~column.cat.categories.str.lower().isin(MISSING)[column.array.codes]


def _slots(frame: pd.DataFrame, at: np.ndarray, kind: str) -> tuple[np.ndarray, list] | None:
    """The place of these rows in their forecasts, and the level, threshold or label of each."""
    if kind in ("median", "mean", "point"):
        return np.zeros(len(at), int), [""]
    column = frame["OUTPUT_TYPE_ID" if "OUTPUT_TYPE_ID" in frame else _SLOT[kind]].array[at]
    used = pd.unique(column.codes)
    meanings = labels = column.categories[used]
    if kind == "quantile":
        meanings = pd.Index([levels.of_cell(label) for label in labels], dtype=float)
        for label in labels[meanings.isna()][:1]:
            file = frame["FILE"].iloc[at[column == label][0]]
            raise TableError(file, f"the level {label!r} is not a number from 0 to 1")
    elif kind == "cdf":
        meanings = pd.Index(as_thresholds(labels))
    place = np.zeros(len(column.categories), int)
    place[used], names = pd.factorize(meanings, sort=kind != "ordinal")
    return None if meanings.hasnans else (place.take(column.codes), names.tolist())


def _batch(
    frame: pd.DataFrame,
    at: np.ndarray,
    ids: np.ndarray,
    slot: np.ndarray,
    names: list,
    orders: Orders,
    options: ReadOptions,
    log: ReadLog,
) -> Reshaped:
    """One model's rows of one kind for one target, with the forecast and the place of each."""
    head, values = frame.iloc[at[0]], frame["PREDICTED"].to_numpy()[at]
    kind, keys = head["KIND"].replace("ensemble", "sample"), key_columns(frame)
    if cutting := names[1:] and _cutting(frame, at, slot, kind, options, log):
        log.unused.update(cutting)
        keys = [name for name in keys if name not in cutting]
        ids = identify(rows_at(frame, at, keys), keys)
    carried = [n for n in ("MODEL", "FILE", "CATEGORY") if n in frame]
    rows = rows_at(frame, at[firsts(ids)], [*keys, *carried])
    if "OBSERVED" in frame:
        rows["OBSERVED"], wrong = agree(ids, frame["OBSERVED"].to_numpy()[at])
        if len(wrong):
            raise log.fault(frame, at[wrong[0]], "conflicting observed values")
    if len(names) * len(rows) > 2 * len(at):  # as when no two forecasts share a draw's name
        if kind == "sample":
            starts = np.arange(len(rows)) * len(names)
            draws = np.sort(own := starts[ids] + slot)
            slot = draws.searchsorted(own) - draws.searchsorted(starts)[ids]
        if (slot.max() + 1) * len(rows) > 2**20 + 50 * len(at):
            raise log.fault(rows, int(np.bincount(ids).argmin()), "missing levels or draws")
    matrix = np.full((slot.max() + 1, len(rows)), np.nan)
    matrix.ravel()[slot * len(rows) + ids] = values
    rows["KIND"], rows["ROWS"] = constant(kind, len(rows)), (~np.isnan(matrix)).sum(axis=0)
    if repeats := len(at) - int(rows["ROWS"].sum()):
        for row in np.flatnonzero(matrix[slot, ids] != values)[:1]:
            cause = f"conflicting duplicates ({values[row]} against {matrix[slot[row], ids[row]]})"
            raise log.fault(frame, at[row], cause)
        log.unscored["an exact repeat of another row"] += repeats

    given = tuple(names) if kind in ("quantile", "cdf") else ()
    batch = ForecastBatch(head["MODEL"], kind, np.arange(len(rows)), matrix, given)
    batches = [replace(batch, ensemble=head["KIND"] == "ensemble")]
    if kind in FAMILIES:
        batches = [replace(batch, output_type="family", labels=(*names,), family=FAMILIES[kind])]
    elif options.categories and kind in ("pmf", "ordinal") and {*names} <= {*options.categories}:
        batches = list(_with_categories(batch, names, [list(options.categories)]))
    elif kind in ("pmf", "ordinal"):
        own = orders.get(head.get("TARGET", ""), []) + log.orders
        batches = list(_with_categories(batch, names, own))
    return rows, [each for batch in batches for each in by_gaps(batch, rows, log)]


def _with_categories(
    batch: ForecastBatch, names: list[str], orders: list[list[str]]
) -> Iterator[ForecastBatch]:
    """Each forecast in the shortest order that has its categories. One left out has no chance."""
    chances, left = pd.DataFrame(batch.columns, names), np.ones(len(batch), bool)
    for labels in [*sorted(orders, key=len), names]:
        fits = left & chances.drop(labels, errors="ignore").isna().all().to_numpy()
        if fits.any():
            yield replace(
                batch,
                output_type=batch.output_type if labels is names else "ordinal",
                cases=batch.cases[fits],
                columns=chances.loc[:, fits].reindex(labels).fillna(0.0).to_numpy(),
                labels=tuple(labels),
            )
        left &= ~fits


def _cutting(
    frame: pd.DataFrame,
    at: np.ndarray,
    slot: np.ndarray,
    kind: str,
    options: ReadOptions,
    log: ReadLog,
) -> list[str]:
    """The columns, such as remarks or row numbers, that would cut these forecasts in pieces."""
    keys = key_columns(frame)
    kept = {*log.sure, *log.shared, *log.columns(options.by, frame)}
    doubtful = [n for n in keys if n not in kept and (n not in ROLES or kind == "sample")]
    if not doubtful:
        return []
    frame, needed = rows_at(frame, at, [*keys, "FILE"]), keys
    frame["SLOT"] = slot
    # Row numbers go first, or they would make every other column look needless.
    for name in sorted(doubtful, key=lambda name: -frame[name].nunique()):
        others = [n for n in needed if n != name]
        if adds(frame, name, [*others, "SLOT"]):
            continue
        pieces, wholes = (np.bincount(identify(frame, each)) for each in (needed, others))
        if len(pieces) > len(wholes) and kind == "sample":
            if pieces.min() > 1 and not np.ptp(pieces):
                continue  # draws may be numbered on from one series or scenario to the next
            # If all forecasts have the same draws, a scenario would keep to the same ones.
            remark = not np.ptp(np.bincount(slot)) and adds(frame, name, ["SLOT"])
            if (pieces.max() > 1 and not remark) or name in ROLES:
                raise TableError(
                    frame["FILE"].iloc[0],
                    f"the draws of one forecast may differ in "
                    f"{log.name(name)!r}; if so pass {advice(ignore=log.name(name))}, and if not "
                    f"{advice(by=log.name(name))}",
                )
        needed = others
    return [name for name in keys if name not in needed and adds(frame, name, needed)]
