"""A row for each forecast, and a column for each quantile or member, or for each model."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from propercast.tables.reading import levels
from propercast.tables.reading.errors import advice
from propercast.tables.reading.layouts import long
from propercast.tables.reading.roles import (
    CALENDAR,
    CLOCKS,
    KNOWN,
    ROLES,
    ColumnGroup,
    Header,
    Plan,
    tidy,
)

NO_MODEL = ("y", "ci", "pi", "mean_ci", "obs_ci", *ROLES["PREDICTED"].split())  # as in yhat_q10
PARAMETERS = (
    "loc|scale|df|mu|log_mu|sigma|std|sd|shape|rate|lambda|gate|skew|total_count|logits|probs"
)
_OWN_PARAMETER = re.compile(rf".+-({PARAMETERS}|weight)(-\d+)?")
_NIXTLA = re.compile(r".+(-(lo|hi|q)-[\d.]+|-median|_ql?[\d.]+_d[\d.]+|_ql[\d.]+)")
_MEMBERS = ("number", "realization", *ROLES["SAMPLE_ID"].split())  # the first two in GRIB and CF
_KEY_OR_PARAMETER = re.compile(
    rf"{'|'.join([*KNOWN, *CALENDAR, *_MEMBERS, PARAMETERS])}|(.+_)?id|row|fold|split|window|run"
    r"|year|hour|store|shop|item|sku|station|x|lat|lon|latitude|longitude|weights?|se|variance"
    r"|seed|season|round|h|(h|t\+|step|horizon|lead|prob|proba|class)[_.]?\d+|var_?9\d+"
    r"|(.*[_.])?(error|err|residual|resid)s?(_%)?|s?m?ape|mae|r?mse|diff|difference"
    r"|(.+_)?uncertainty|prediction_score"
)


def matches(header: Header) -> bool:
    spelt = [name for name in header.spare([]) if levels.NAME.fullmatch(header.spelt[name])]
    return not long.matches(header) or len(spelt) > 1


def plan(header: Header) -> Plan:
    return with_roles(header, header.assign())


def with_roles(header: Header, roles: dict[str, str], models: Iterable[str] = ()) -> Plan:
    """The forecasts among the columns that have no role. Those in ``models`` are one each."""
    of_mean = _of_mean(header, dated=any(clock in roles for clock in CLOCKS))
    taken = [*roles.values(), *models, *of_mean]
    found = groups(header, [name for name in header.spelt if name not in taken])
    spread = {group.model for group in found if group.kind in ("quantile", "sample")}
    if None in spread:  # temp_mean is then a covariate, and not a model
        found = [group for group in found if group.model in spread]
    named = {tidy(group.model): group.model for group in found if group.model}
    rivals = named or any(map(may_be_model, header.spare([*taken, "mean"])))
    if None not in spread and rivals and header.spelt.get("mean") == "Mean":  # as beside Naive
        found = [group for group in found if group.columns != ("mean",)]
    spare = header.spare([*taken, *(name for group in found for name in group.columns)])
    own = [name for name in spare if name in named]
    found += [ColumnGroup(named[name], "point", (name,)) for name in own]
    point = header.assign("PREDICTED").get("PREDICTED")
    # Beside other forecasts, a column called value or probability could be anything.
    if point and point not in taken and not (spread and re.search("value|prob", point)):
        found.append(ColumnGroup(None, "point", (point,)))

    # Where the columns' names are models, any other column of numbers is one more.
    parameters = [name for name in spare if _OWN_PARAMETER.fullmatch(header.spelt[name])]
    by_model = own or any(map(_NIXTLA.fullmatch, header.spelt.values()))
    nameless = not found and ("OBSERVED" in roles or header.truth or header.has("unique_id"))
    bare = list(models)
    if nameless or (by_model and all(group.model for group in found)):
        rest = [n for n in spare if n not in (*own, *parameters) and not levels.in_forecast(n)]
        if nameless:
            require_models(header, [name for name in rest if name != "sample_id"])
            _require_names(header, roles.get("MODEL"))
        bare += filter(may_be_model, rest)
    for name in (name for name in header.spelt if name in bare):
        model = None if "MODEL" in roles and len(bare) == 1 and not found else header.spelt[name]
        found.append(ColumnGroup(model, "point", (name,), bare=True))
    if header.has("sample_id") and bare and not spread:  # simulated paths
        roles = roles | {"SAMPLE_ID": "sample_id"}
    return Plan(roles, _of_variables(header, found), unused=(*parameters, *of_mean))


def _of_variables(header: Header, found: list[ColumnGroup]) -> tuple[ColumnGroup, ...]:
    """VARMAX's "lower sales" and "lower price" are of the truth's columns, and not of models."""
    ends = {end["of"] for end in map(levels.END.fullmatch, header.spelt) if end}
    if len(ends) > 1 and {tidy(group.model or "") for group in found} <= ends & header.truth:
        return tuple(replace(group, model=None, target=group.model) for group in found)
    return tuple(found)


def _of_mean(header: Header, dated: bool) -> list[str]:
    """The columns in which statsmodels gives a confidence interval for the mean."""
    if header.has("predicted se ci_lower ci_upper"):  # from Logit, Poisson and the like
        return ["ci_lower", "ci_upper"]
    ends = ["mean_ci_lower", "mean_ci_upper"]
    if header.has("obs_ci_lower mean_ci_lower"):
        return ends
    if header.has("mean_ci_lower mean_ci_upper") and not (dated and header.interval):
        ends = [header.spelt[name] for name in ends]
        renamed = {} if dated else {"rename": dict(zip(ends, ["lower", "upper"], strict=True))}
        raise ValueError(
            f"from a GLM, {ends[0]!r} and {ends[1]!r} are a confidence interval for the mean, so "
            f"pass {advice(ignore=ends)}; only from a time-series model such as ARIMA are they a "
            f"prediction interval, so give its coverage, as in {advice(**renamed, interval=0.8)}"
        )
    return []


def may_be_model(name: str) -> bool:
    return not _KEY_OR_PARAMETER.fullmatch(name)


def require_models(header: Header, names: Iterable[str]) -> None:
    """Of columns that are models only because they hold numbers, none may look like a key."""
    # Darts names a likelihood's parameters after the outcome, as in sales_sigma.
    own = {f"{outcome}_{word}" for outcome in header.truth for word in PARAMETERS.split("|")}
    for column in (header.spelt[name] for name in names if name in own or not may_be_model(name)):
        if re.fullmatch(r"h\.\d+", column):
            raise ValueError(
                f"{column!r} is a horizon, and arch dates each row by its origin; forecast with "
                f"align='target', then pick one horizon, as in "
                f"{advice(rename={column: 'predicted'})}"
            )
        if column == "prediction_score":
            raise ValueError(
                f"{column!r} is PyCaret's probability of whichever class it predicts; predict with "
                "raw_score=True, which gives the probability of each class"
            )
        role = "sample_id" if tidy(column) in _MEMBERS else "series"
        raise ValueError(
            f"each column of numbers would be a model, but {column!r} looks like a key, a "
            f"parameter, a horizon or an error; pass {advice(ignore=column)}, or say what it is, "
            f"as in {advice(rename={column: role})} or "
            f"{advice(rename={column: column + '_model'})}"
        )


def _require_names(header: Header, name: str | None) -> None:
    """In date, actual, model, baseline, the column called model holds forecasts and not names."""
    if name and header.holds[name] == "number" and name not in header.renamed:
        column = header.spelt[name]
        raise ValueError(
            f"{column!r} holds numbers; pass {advice(rename={column: 'my_model'})} if they are "
            f"forecasts, and {advice(rename={column: 'model'})} if they name the models"
        )


def groups(header: Header, names: Iterable[str]) -> list[ColumnGroup]:
    """The forecasts in those of these columns whose names spell a level or a member."""
    found: dict[tuple[str, str], dict[str, re.Match[str]]] = defaultdict(dict)
    for name in names:
        if name not in header.reserved and (match := levels.NAME.fullmatch(_spelt(header, name))):
            kind = "sample" if match["member"] else "mean" if match["mean"] else "quantile"
            prefix = tidy(match["model"] or "")
            found["" if prefix in NO_MODEL else prefix, kind][name] = match
    result = []
    for (prefix, kind), columns in found.items():
        model = next(iter(columns.values()))["model"] if prefix else None
        medians = tuple(name for name, match in columns.items() if match["median"])
        if prefix in ("hdi", "hpd"):
            raise ValueError(
                "the ends of a highest-density interval are not quantiles; give quantiles or "
                f"draws, or pass {advice(ignore=[header.spelt[name] for name in columns])}"
            )
        if kind != "quantile":
            result.append(ColumnGroup(model, kind, tuple(columns)))
        elif len(columns) > len(medians):
            at = levels.of_columns(columns)
            # p10 may instead be the chance of 10 or less, which only its numbers can show.
            unsure = tuple(header.spelt[n] for n in at.values() if re.fullmatch(r"p_?[\d.]+", n))
            result.append(ColumnGroup(model, kind, tuple(at.values()), tuple(at), unsure))
        # A median among quantiles is also the model's point forecast, if it gives one.
        if medians and (len(columns) == 1 or prefix in header.spelt or (prefix, "mean") in found):
            result.append(ColumnGroup(model, "median", medians))
    return result


def _spelt(header: Header, name: str) -> str:
    """A column's name, or for the end of an interval of known coverage, one with its level."""
    if end := levels.FABLE_END.fullmatch(name):
        return f"{end['side']}_{end['width']}"
    if not (header.interval and header.holds[name] == "number"):
        return header.spelt[name]
    if not (end := levels.END.fullmatch(name)):
        return header.spelt[name]
    level = (1 - header.interval if end["low"] else 1 + header.interval) / 2
    model = header.spelt[name][: end.end("model") + 1] if end["model"] else ""
    if end["of"] and sum(map(bool, map(levels.END.fullmatch, header.spare([])))) > 2:
        model += f"{header.spelt[name][end.start('of') :]}_"  # lower_ets beside lower_arima
    return f"{model.replace('.', '_')}{level:.10f}"
