"""From a long or a wide frame to a row for each forecast, and pieces that hold their numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from propercast.reading import levels
from propercast.reading.cells import MISSING
from propercast.reading.keys import (
    adds,
    agree,
    constant,
    firsts,
    identify,
    members,
    number,
    relabel,
    rows_at,
)
from propercast.reading.options import Reading, key_columns
from propercast.reading.roles import ROLES, Group, Plan

_SCORED = ("quantile", "sample", "median", "mean", "point", "pmf", "ordinal", "cdf")
_SLOT = {"quantile": "QUANTILE_LEVEL", "sample": "SAMPLE_ID", "pmf": "PREDICTED_LABEL"}


class Piece(NamedTuple):
    """One model's forecasts of one form, for some rows."""

    form: Group
    rows: np.ndarray
    columns: Sequence[np.ndarray] | np.ndarray  # an expected shortfall comes last

    def take(self, chosen: np.ndarray) -> "Piece":
        """Those where ``chosen`` is true."""
        if chosen.all():
            return self
        return Piece(self.form, self.rows[chosen], [column[chosen] for column in self.columns])


Batch = tuple[pd.DataFrame, list[Piece]]


def reshape(
    plan: Plan, frame: pd.DataFrame, reading: Reading, wanted: np.ndarray | bool = True
) -> Iterator[Batch]:
    """Batches of the wanted rows, each with its KIND and the ROWS it took, and their pieces."""
    values = plan.values
    missing = np.isnan(frame[values[0]].to_numpy()) & wanted
    for name in values[1:] if missing.any() else []:
        missing &= np.isnan(frame[name].to_numpy())
    if missing.any():
        rest = frame.loc[missing, [n for n in frame if n not in ("FILE", "MODEL")]]
        reading.unscored["no forecast"] += int((rest.notna() & (rest != "")).any(axis=1).sum())
    if not (wanted := ~missing & wanted).any():
        return
    if not plan.groups:
        yield from _long(frame, wanted, reading)
    elif "SAMPLE_ID" not in frame:
        yield _wide(plan, frame if wanted.all() else rows_at(frame, wanted, frame), reading)
    else:  # a column of draws for each model
        for group in plan.groups:
            own = frame.drop(columns=values).assign(PREDICTED=frame[group.columns[0]])
            own = own.assign(MODEL=constant(group.model, len(own))) if group.model else own
            yield from reshape(replace(plan, groups=()), own, reading, wanted)


def _wide(plan: Plan, frame: pd.DataFrame, reading: Reading) -> Batch:
    used = {name for group in plan.groups for name in (*group.columns, group.shortfall)}
    rows = pd.DataFrame({n: frame[n].array for n in frame if n not in used}, copy=False)
    rows["KIND"], rows["ROWS"] = constant("wide", len(rows)), np.int8(1)
    named = reading.columns([*reading.by, reading.weights, reading.cluster], rows)
    if all(name in named and name not in ROLES for name in key_columns(rows)):
        rows["LINE"] = rows.groupby("MODEL", observed=True).cumcount() + 1.0  # its only key
    several = len({group.model for group in plan.groups}) > 1
    single = len(rows["MODEL"].cat.categories) == 1
    pieces: list[Piece] = []
    for at in [np.arange(len(rows))] if single else members(identify(rows, ["MODEL"])):
        for group in plan.groups:
            model = rows["MODEL"].iloc[at[0]]
            if group.model and "MODEL" not in plan.roles:
                model = group.model
            elif group.model and several:
                model = f"{model} {group.model}"
            names = [*group.columns, *filter(None, [group.shortfall])]
            columns = [frame[name].to_numpy()[slice(None) if single else at] for name in names]
            form = replace(group, model=model, columns=(), shortfall=group.shortfall and "last")
            pieces += _filled(Piece(form, at, columns), rows, reading)
    return rows, pieces


def _filled(piece: Piece, rows: pd.DataFrame, reading: Reading) -> Iterator[Piece]:
    """Split forecasts by which of their cells are filled."""
    form, width = piece.form, len(piece.columns) - bool(piece.form.shortfall)
    if not any(np.isnan(column.min()) for column in piece.columns[:width]):
        yield piece
        return
    columns = np.array(piece.columns)
    if form.kind == "sample":
        columns.sort(axis=0)  # which puts the gaps last
    filled = ~np.isnan(columns[:width])
    patterns = pd.DataFrame(np.packbits(filled, axis=0).T)
    for at in members(identify(patterns, patterns.columns)):
        there = np.flatnonzero(filled[:, at[0]])
        if 0 < len(there) < width and form.kind == "family":
            raise reading.fault(rows, piece.rows[at[0]], "a parameter is missing")
        if len(there):
            own = replace(form, levels=form.levels and tuple(form.levels[i] for i in there))
            wanted = [*there, *range(width, len(columns))]
            yield Piece(own, piece.rows[at], columns[np.ix_(wanted, at)])


def _long(frame: pd.DataFrame, wanted: np.ndarray, reading: Reading) -> Iterator[Batch]:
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
        if (kind := kinds[at[0]]) in _SCORED and (slots := _slots(frame, at, kind)):
            yield _pivot(frame, at, number([keyed[at]], len(at)), *slots, reading)
        else:
            reading.unscored[f"output type {kind}"] += len(at)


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
            raise ValueError(f"{file}: the level {label!r} is not a number from 0 to 1")
    elif kind == "cdf":
        meanings = pd.to_numeric(labels.str.replace(",", "."), errors="coerce").astype(float)
    place = np.zeros(len(column.categories), int)
    place[used], names = pd.factorize(meanings, sort=kind != "ordinal")
    return None if meanings.hasnans else (place.take(column.codes), names.tolist())


def _pivot(
    frame: pd.DataFrame,
    at: np.ndarray,
    ids: np.ndarray,
    slot: np.ndarray,
    names: list,
    reading: Reading,
) -> Batch:
    """One model's rows of one kind for one target, with the forecast and the place of each."""
    head, values = frame.iloc[at[0]], frame["PREDICTED"].to_numpy()[at]
    kind, keys = head["KIND"], key_columns(frame)
    if cutting := names[1:] and _cutting(frame, at, slot, kind, reading):
        reading.unused.update(cutting)
        keys = [name for name in keys if name not in cutting]
        ids = identify(rows_at(frame, at, keys), keys)
    carried = [n for n in ("MODEL", "FILE", "CATEGORY") if n in frame]
    rows = rows_at(frame, at[firsts(ids)], [*keys, *carried])
    if "OBSERVED" in frame:
        rows["OBSERVED"], wrong = agree(ids, frame["OBSERVED"].to_numpy()[at])
        if len(wrong):
            raise reading.fault(frame, at[wrong[0]], "conflicting observed values")
    if len(names) * len(rows) > 2 * len(at):  # as when no two forecasts share a draw's name
        if kind == "sample":
            starts = np.arange(len(rows)) * len(names)
            draws = np.sort(own := starts[ids] + slot)
            slot = draws.searchsorted(own) - draws.searchsorted(starts)[ids]
        if (slot.max() + 1) * len(rows) > 2**20 + 50 * len(at):
            raise reading.fault(rows, int(np.bincount(ids).argmin()), "missing levels or draws")
    matrix = np.full((slot.max() + 1, len(rows)), np.nan)
    matrix.put(slot * len(rows) + ids, values)
    rows["KIND"], rows["ROWS"] = constant(kind, len(rows)), (~np.isnan(matrix)).sum(axis=0)
    if repeats := len(at) - int(rows["ROWS"].sum()):
        for row in np.flatnonzero(matrix[slot, ids] != values)[:1]:
            cause = f"conflicting duplicates ({values[row]} against {matrix[slot[row], ids[row]]})"
            raise reading.fault(frame, at[row], cause)
        reading.unscored["an exact repeat of another row"] += repeats

    form = Group(head["MODEL"], kind, (), tuple(names) if kind in ("quantile", "cdf") else ())
    if kind in ("pmf", "ordinal"):  # a category that is left out has no chance
        order = reading.orders.get(head.get("TARGET", ""), [])
        labels = order if {*names} <= {*order} else names
        matrix = pd.DataFrame(matrix, names).reindex(labels).fillna(0.0).to_numpy()
        form = replace(form, kind="ordinal" if labels is order else kind, labels=tuple(labels))
    return rows, list(_filled(Piece(form, np.arange(len(rows)), matrix), rows, reading))


def _cutting(
    frame: pd.DataFrame, at: np.ndarray, slot: np.ndarray, kind: str, reading: Reading
) -> list[str]:
    """The columns, such as remarks or row numbers, that would cut these forecasts in pieces."""
    keys = key_columns(frame)
    kept = {*reading.sure, *reading.shared, *reading.columns(reading.by, frame)}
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
            if pieces.max() > 1 or name in ROLES:
                raise ValueError(
                    f"{frame['FILE'].iloc[0]}: the draws of one forecast may differ in "
                    f"{reading.name(name)!r}; if so pass it to --ignore, and if not to --by"
                )
        needed = others
    return [name for name in keys if name not in needed and adds(frame, name, needed)]
