"""What NeuralProphet predicts: yhat2 is the forecast for a row's date from two steps before."""

import re
from collections import defaultdict

from propercast.tables.reading import levels
from propercast.tables.reading.roles import ColumnGroup, Header, Plan

_NAME = re.compile(r"yhat(?P<step>\d+)(?:_(?P<percent>\d+(?:\.\d+)?)%)?")


def matches(header: Header) -> bool:
    """ds and yhat1, with no other column of horizons or origins"""
    timed = header.candidates("HORIZON") or header.candidates("ORIGIN")
    return header.has("ds yhat1") and not (timed or header.candidates("PREDICTED"))


def plan(header: Header) -> Plan:
    found: dict[int, dict[float, str]] = defaultdict(dict)
    for match in filter(None, map(_NAME.fullmatch, header.spare([]))):
        found[int(match["step"])][levels.exact(float(match["percent"] or 50) / 100)] = match[0]
    # A model with no lags calls its forecast yhat1, however far ahead it is.
    lagged = len(found) > 1 or header.has("ar1")
    groups = []
    for step, columns in found.items():
        at, horizon = tuple(sorted(columns)), step if lagged else None
        if at != (0.5,):
            names = tuple(columns[level] for level in at)
            groups.append(ColumnGroup(None, "quantile", names, at, horizon=horizon))
        if 0.5 in at:
            kind = "median" if at[1:] else "point"
            groups.append(ColumnGroup(None, kind, (columns[0.5],), horizon=horizon))
    return Plan(header.assign(OBSERVED="y", TIME="ds"), tuple(groups), sure=("TIME", "HORIZON"))
