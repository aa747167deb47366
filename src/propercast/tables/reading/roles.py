"""What each column is for.

Inside this package a column with a role is called by the role, in capitals. The rest keep their
names in lower case, so the two never collide.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import pandas as pd

import propercast as pc
from propercast.tables.reading import levels
from propercast.tables.reading.errors import advice

ROLES = {
    "MODEL": "model model_id model_name method forecaster algorithm .model",
    "TARGET": "target target_type target_variable target_name variable",
    "TIME": "target_end_date target_date target_time valid_time truth_date ds timestamp datetime"
    " date time",
    "ORIGIN": "reference_date origin_date origin cutoff forecast_date issue_time init_time"
    " nowcast_date",
    "HORIZON": "horizon lead_time leadtime lead step prediction_timedelta",
    "OBSERVED": "observed observation oracle_value true_value y y_true actual actuals truth"
    " outcome obs realised realized return returns ret pnl p&l",
    "CATEGORY": "observed_category",
    "PREDICTED": "predicted probability proba y_prob y_proba .fitted .mean .sim prediction"
    " predictions value forecast point_forecast point.forecast yhat y_pred pred .pred fcst",
    "QUANTILE_LEVEL": "quantile_level quantile tau level",
    "SAMPLE_ID": "sample_id sample member draw .rep",
    "PREDICTED_LABEL": "predicted_label",
    "OUTPUT_TYPE": "output_type",
    "OUTPUT_TYPE_ID": "output_type_id",
    "AS_OF": "as_of",
}
KNOWN = frozenset(" ".join(ROLES.values()).split())
CLOCKS = ("ORIGIN", "TIME", "HORIZON")
SLOTS = ("OUTPUT_TYPE", "OUTPUT_TYPE_ID", "QUANTILE_LEVEL", "SAMPLE_ID", "PREDICTED_LABEL")
SERIES = ("location", "unique_id", "item_id", "series", "series_id", "ticker", "id")
CALENDAR = ("day", "week", "month", "quarter", "period")
PROFITS = ("return", "returns", "ret", "pnl", "p&l")


# Beside its keys and outcome, a row has its source and kind, how many rows it was there, and
# whether it is asked for.
_NOT_KEYS = {"FILE", "KIND", "ROWS", "WANTED", *ROLES} - {"TARGET", *CLOCKS}


def key_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that could say what is forecast."""
    return [name for name in frame if name not in _NOT_KEYS]


@lru_cache(2**12)
def tidy(name: str) -> str:
    """A column's name without its case, or its choice of space, hyphen and underscore."""
    return re.sub(r"[\s_-]+", "_", name.lower()).strip("_")


def resolve(name: str, among: Iterable[str], spelt: Mapping[str, str]) -> str | None:
    """Our name for the column that the user calls ``name``, or for the role of that name."""
    wanted, among = tidy(name), list(among)
    own = [n for n in among if tidy(spelt.get(n, n)) == wanted]
    return next(iter(own + [n for n in among if wanted in ROLES.get(n, "").split()]), None)


@dataclass(frozen=True)
class ColumnGroup:
    """Columns that together hold one forecast a row; ``model`` is None if they do not name it."""

    model: str | None
    kind: str  # the output type of a ForecastBatch
    columns: tuple[str, ...]
    levels: tuple[float, ...] = ()
    labels: tuple[str, ...] = ()
    shortfall: str | None = None
    bare: bool = False  # taken for a model only because it is a column of numbers
    target: str | None = None  # if the columns' names say what they forecast
    horizon: int | None = None  # or how far ahead


@dataclass(frozen=True)
class Plan:
    """How to read a table. One that is long has no groups, and PREDICTED and SLOTS instead."""

    roles: dict[str, str]  # a role: the column that has it
    groups: tuple[ColumnGroup, ...] = ()
    sure: tuple[str, ...] = ()  # the roles and the series keys that the layout itself names
    finish: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame
    replaced: str = ""  # why finish leaves rows out
    windows: Literal["never", "always", "if several"] = "never"  # each frame is from one origin
    unused: tuple[str, ...] = ()  # columns that the layout knows to be neither forecast nor key

    @property
    def values(self) -> list[str]:
        """The columns that hold the forecasts' numbers."""
        return [name for group in self.groups for name in group.columns] or ["PREDICTED"]


@dataclass(frozen=True)
class Header:
    """A table's columns, by their tidy names, and what the user has said about them."""

    spelt: dict[str, str]
    holds: dict[str, str]
    renamed: frozenset[str] = frozenset()
    reserved: frozenset[str] = frozenset()  # named by an option, so not forecasts
    truth: frozenset[str] = frozenset()  # the columns of the truth, if there is one
    target: str = "target"  # the column that a hub says its targets are in
    layout: str | None = None
    level: float | None = None
    interval: float | None = None
    family: type[pc.Forecast] | None = None
    categories: tuple[str, ...] = ()

    def has(self, names: str) -> bool:
        return all(name in self.spelt for name in names.split())

    def spare(self, used: Iterable[str]) -> list[str]:
        """The columns of numbers that have no other use."""
        taken = {*used, *self.reserved, *SERIES}
        return [n for n, sort in self.holds.items() if sort == "number" and n not in taken]

    def candidates(self, role: str) -> list[str]:
        """The columns that could take a role, by their names and by what they hold."""
        numeric = {name for name, sort in self.holds.items() if sort == "number"}
        dated = {name for name, sort in self.holds.items() if sort == "date"}
        found = [name for name in ROLES[role].split() if name in self.spelt]
        if role == "TIME":
            return found + [n for n in CALENDAR if n in dated] or [*dated & {"index", "index_1"}]
        if role == "TARGET":
            return [name for name in found if name not in numeric]
        if role == "HORIZON":
            return [name for name in found if self.holds[name] in ("number", "digits", "span")]
        if role == "PREDICTED":  # beside .mean, fable's value is text such as N(7948, 81724)
            return [name for name in found if self.holds[name] not in ("text", "date")] or found
        if role != "OBSERVED":
            return found
        # y may be a coordinate, and returns may be goods, if the outcome could be elsewhere.
        unsure = [*(["y"] if self.has("x") else []), *(() if self.level else PROFITS)]
        rivals = [n for n in self.spare([*KNOWN, "x"]) if not levels.NAME.fullmatch(self.spelt[n])]
        found = [name for name in found if name not in unsure or not (rivals or self.truth)]
        return found + [*numeric & {"target"}]

    def assign(self, *more: str, **named: str) -> dict[str, str]:
        """The column for each usual role, for ``more``, and for those that a layout has named."""
        roles: dict[str, str] = {}
        for role in dict.fromkeys([*named, "OBSERVED", "MODEL", "TARGET", *CLOCKS, *more]):
            chosen = [name for name in ROLES[role].split() if name in self.renamed]
            given = [name for name in named.get(role, "").split() if name in self.spelt]
            found = [n for n in chosen or given or self.candidates(role) if n not in roles.values()]
            if len(found) > 1:
                one, other = (self.spelt[name] for name in found[:2])
                raise ValueError(
                    f"both {one!r} and {other!r} could be the {role.lower()} column; say which, "
                    f"as in {advice(rename={one: role.lower()})}, or leave one out, as in "
                    f"{advice(ignore=other)}"
                )
            if found:
                roles[role] = found[0]
        return roles
