"""From a long or a wide frame to a row for each forecast, and batches that hold their numbers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from propercast.tables.reading.batch import ForecastBatch
from propercast.tables.reading.gaps import by_gaps
from propercast.tables.reading.keys import (
    constant,
    identify,
    members,
    rows_at,
)
from propercast.tables.reading.log import ReadLog
from propercast.tables.reading.options import ReadOptions
from propercast.tables.reading.pivoting import Orders, Reshaped, pivot
from propercast.tables.reading.roles import Plan


def reshape(
    plan: Plan,
    frame: pd.DataFrame,
    orders: Orders,
    options: ReadOptions,
    log: ReadLog,
    wanted: np.ndarray | bool = True,
) -> Iterator[Reshaped]:
    """The wanted rows, each with its KIND and the ROWS it took, and their batches."""
    values = plan.values
    if any(group.target or group.horizon for group in plan.groups):
        for part, own in _by_names(plan, frame):
            yield from reshape(part, own, orders, options, log, wanted)
        return
    missing = np.isnan(frame[values[0]].to_numpy()) & wanted
    for name in values[1:] if missing.any() else []:
        missing &= np.isnan(frame[name].to_numpy())
    if missing.any():
        rest = frame.loc[missing, [n for n in frame if n not in ("FILE", "MODEL")]]
        log.unscored["no forecast"] += int((rest.notna() & (rest != "")).any(axis=1).sum())
    if not (wanted := ~missing & wanted).any():
        return
    if not plan.groups:
        yield from pivot(frame, wanted, orders, options, log)
    elif "SAMPLE_ID" not in frame:
        yield _wide(plan, frame if wanted.all() else rows_at(frame, wanted, frame), log)
    else:  # a column of draws for each model
        for group in plan.groups:
            own = frame.drop(columns=values).assign(PREDICTED=frame[group.columns[0]])
            own = own.assign(MODEL=constant(group.model, len(own))) if group.model else own
            yield from reshape(replace(plan, groups=()), own, orders, options, log, wanted)


def _by_names(plan: Plan, frame: pd.DataFrame) -> Iterator[tuple[Plan, pd.DataFrame]]:
    """A plan and a frame for each target or horizon that the columns' names give."""
    groups = defaultdict(list)
    for group in plan.groups:
        if group.target or group.horizon:
            groups[group.target, group.horizon].append(replace(group, target=None, horizon=None))
    shared = dict(frame.drop(columns=plan.values).items())
    for (target, horizon), own in groups.items():
        part = replace(plan, groups=tuple(own))
        columns = shared | {name: frame[name] for name in part.values}
        if target:
            columns["TARGET"] = constant(target, len(frame))
        if horizon:
            columns["HORIZON"] = np.full(len(frame), float(horizon))
        yield part, pd.DataFrame(columns, copy=False)


def _wide(plan: Plan, frame: pd.DataFrame, log: ReadLog) -> Reshaped:
    used = {name for group in plan.groups for name in (*group.columns, group.shortfall)}
    rows = pd.DataFrame({n: frame[n].array for n in frame if n not in used}, copy=False)
    rows["KIND"], rows["ROWS"] = constant("wide", len(rows)), np.int8(1)
    several = len({group.model for group in plan.groups}) > 1
    single = len(rows["MODEL"].cat.categories) == 1
    batches: list[ForecastBatch] = []
    for at in [np.arange(len(rows))] if single else members(identify(rows, ["MODEL"])):
        for group in plan.groups:
            model = rows["MODEL"].iloc[at[0]]
            if group.model and "MODEL" not in plan.roles:
                model = group.model
            elif group.model and several:
                model = f"{model} {group.model}"
            own = slice(None) if single else at
            batch = ForecastBatch(
                model,
                group.kind,
                at,
                [frame[name].to_numpy()[own] for name in group.columns],
                group.levels,
                group.labels,
                shortfall=frame[group.shortfall].to_numpy()[own] if group.shortfall else None,
                bare=group.bare,
            )
            batches += by_gaps(batch, rows, log)
    return rows, batches
