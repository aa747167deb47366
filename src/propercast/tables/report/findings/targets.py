"""Gather the findings for each target."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from propercast.comparison.ranking import Ranking
from propercast.tables.evaluation.adjusting import adjust
from propercast.tables.evaluation.broken import implausible_outcomes
from propercast.tables.evaluation.calibration import calibration
from propercast.tables.evaluation.compare_table import ranking_rows
from propercast.tables.evaluation.dependence import UnknownHorizon, gives_horizon
from propercast.tables.evaluation.matrix import LossMatrix
from propercast.tables.evaluation.ranking import rank_with_intervals
from propercast.tables.evaluation.targets import Evaluation
from propercast.tables.reading import ForecastBatch, Table
from propercast.tables.reading.batch import PROBABILITIES, within
from propercast.tables.reading.keys import text
from propercast.tables.report.findings import naming
from propercast.tables.report.findings.calibration import CalibrationSummary, observe, with_totals
from propercast.tables.report.findings.charts import SeriesCharts, choose
from propercast.tables.report.findings.selection import (
    GroupSelection,
    Selection,
    against_runner_up,
    burden,
    group_selections,
    select,
)
from propercast.tables.report.findings.sensitivity import Alternative, rerank
from propercast.tables.report.findings.skipped import Skipped, skipped
from propercast.tables.report.findings.slices import COLUMNS, Slices, cut

_TARGETS, _MODELS = 12, 500  # after so many in all, a target gets a summary and nothing more
_FAR_BEHIND = 2  # times the best score; only erratic results keep a test from ruling that out


@dataclass(frozen=True)
class Extent:
    """How much was forecast."""

    period: tuple[str, ...]  # the first and last date, if there are any
    cases: int
    series: int
    origins: int
    overlap: int
    assumed: bool  # nothing gives the horizon, so the overlap is taken to be 1
    only_dates: bool  # the dates may be the steps of one forecast, and not origins
    noun: str  # what to call a series
    unit: str  # and a piece of the evidence across series


@dataclass(frozen=True, eq=False)
class RankingSection:
    """A ranking, which is None if no model has a score, and what the report says beside it."""

    score: str
    extent: Extent
    ranking: Ranking | None
    selection: Selection

    @cached_property
    def rows(self) -> pd.DataFrame:
        """The ranking as `compare` gives it, and which intervals are too wide to state."""
        if self.ranking is None:
            return pd.DataFrame()
        order = self.ranking.order
        return ranking_rows(self.ranking).assign(
            too_wide=self.ranking.across("time").too_wide[order],
            series_too_wide=self.ranking.across("series").too_wide[order],
        )

    @cached_property
    def contenders(self) -> list[str]:
        """The models that could be the best, down to the first that a test rules out."""
        if self.ranking is None or self.rows["low"].isna().all():
            return []
        rows = self.rows
        near = rows["relative"] <= _FAR_BEHIND * rows["relative"].min()
        return [*rows.index[(rows["best"].cummin() & near) | rows["recommended"]]]

    @property
    def erratic(self) -> list[str]:
        """The models that no test rules out, though they are far behind or a better one is out."""
        undecided = self.rows.index[self.rows["best"]] if self.contenders else []
        return [model for model in undecided if model not in self.contenders]


@dataclass(frozen=True, eq=False)
class Details:
    """What an analyst explores."""

    slices: Slices | None
    skipped: Skipped | None
    charts: SeriesCharts


@dataclass(frozen=True, eq=False)
class Target(RankingSection):
    """One target, on the kind of forecast that `compare` takes for it."""

    name: str
    option: str  # keeps this target alone
    models: list[str]  # best first
    adjustments: list[str]  # what was done to the scores
    against_runner_up: Selection | None
    groups: list[GroupSelection]
    group_count: int  # with those that are not listed
    absent: list[str]  # the models that lack this kind
    choices: tuple[Alternative, ...]
    calibration: dict[str, CalibrationSummary]
    details: Details | None


def targets(evaluation: Evaluation) -> list[Target]:
    """The findings for each target, over all of its cases."""
    matrices = evaluation.richest()
    models = np.cumsum([len(matrix.models) for matrix in matrices])
    detailed = int(np.clip(np.count_nonzero(models <= _MODELS), 1, _TARGETS))
    return [_target(evaluation, matrix, i < detailed) for i, matrix in enumerate(matrices)]


def _extent(matrix: LossMatrix) -> Extent:
    table, cases, timing = matrix.table, matrix.cases, matrix.timing
    schema, schedule, noun = table.schema, timing.schedule(cases), naming.series_noun(matrix)
    clock = schema.time or schema.origin
    dates = table.cases[clock].iloc[cases] if clock else None
    return Extent(
        period=() if dates is None else (text(dates.min()), text(dates.max())),
        cases=len(cases),
        series=len(pd.unique(table.series[cases])),
        origins=int(schedule.origin.max()) + 1 if schedule else 0,
        overlap=schedule.overlap if schedule else 1,
        assumed=not (gives_horizon(table) or timing.horizon or timing.obstacle),
        only_dates=not schema.origin and isinstance(timing.obstacle, UnknownHorizon),
        noun=noun,
        unit="cluster" if table.cluster else noun if schema.series or clock else "row",
    )


def ranking_section(matrix: LossMatrix, ranking: Ranking | None) -> RankingSection:
    return RankingSection(matrix.score, _extent(matrix), ranking, select(matrix, ranking))


def _target(evaluation: Evaluation, matrix: LossMatrix, detailed: bool) -> Target:
    table, cases = matrix.table, matrix.cases
    ranking = rank_with_intervals(matrix) if matrix.counts.any() else None
    section = ranking_section(matrix, ranking)
    selection, models = (
        section.selection,
        list(dict.fromkeys([*section.rows.index, *matrix.models])),
    )
    given = _as_given(evaluation, matrix)
    # People read forecasts in their own units, and coverage is the same in any.
    plain = adjust(given, replace(matrix.options, transform=None))
    scored = np.zeros(len(table.cases), bool)
    scored[cases] = True
    plain = replace(plain, batches=within(plain.batches, scored))
    # Intervals often come with a point forecast and no median, and the point then stands in.
    points = [batch for batch in evaluation.table.batches if batch.kind == "point"]
    stand_in = matrix.kind == "quantile" and not matrix.options.costs
    points = list(within(points, scored)) if stand_in else []

    details = None
    if detailed:
        slices = cut(matrix, selection, list(ranking.places) if ranking else [])
        worst = [row.series for row in slices.worst] if slices else []
        charts = choose(plain, models, cases, burden(matrix), worst, points=points)
        if section.extent.noun == "question" and section.extent.series == len(cases):
            charts = replace(charts, kept=[])  # one probability and one outcome make no chart
        details = Details(slices, skipped(matrix, models), charts)
    has_rival = len(selection.models) == 1 and selection.runner_up is not None
    groups, group_count = group_selections(matrix)
    described = models if detailed else list(selection.models[:1])
    trimmed = implausible_outcomes(evaluation.table) is not None
    return Target(
        score=section.score,
        extent=section.extent,
        ranking=ranking,
        selection=selection,
        name=", ".join(map(text, matrix.labels.values())),
        option=naming.where(table, list(matrix.labels), cases[0], "="),
        models=models,
        adjustments=_adjustments(matrix),
        against_runner_up=against_runner_up(matrix, selection),
        groups=groups,
        group_count=group_count,
        absent=evaluation.of_other_kinds(matrix),
        choices=rerank(given, matrix, selection.model) if has_rival else (),
        calibration=_calibration(matrix, plain, points, described, trimmed),
        details=details,
    )


def _as_given(evaluation: Evaluation, matrix: LossMatrix) -> Table:
    """The table with the matrix's target, kind and models alone, before any adjustment."""
    table = evaluation.table
    wanted = np.ones(len(table.cases), bool)
    for key, value in matrix.labels.items():
        wanted &= (table.cases[key] == value).to_numpy()
    batches = [p for p in table.batches if p.kind == matrix.kind or matrix.options.costs]
    batches = [p for p in batches if p.model in matrix.models]
    return replace(table, batches=within(batches, wanted))


def _adjustments(matrix: LossMatrix) -> list[str]:
    table, options, units = matrix.table, matrix.options, matrix.kind not in PROBABILITIES
    made = {
        f"with a floor at {text(options.floor)}": units and options.floor is not None,
        f"on the {options.transform} scale": units and options.transform,
        "scaled by each series' history": units and table.history is not None,
        f"weighted by {table.weights}": table.weights,
    }
    return [words for words, done in made.items() if done]


def _calibration(
    matrix: LossMatrix, plain: Table, points: list[ForecastBatch], models: list[str], trimmed: bool
) -> dict[str, CalibrationSummary]:
    weight, step = np.zeros(len(plain.cases)), np.zeros(len(plain.cases), int)
    weight[matrix.cases] = matrix.weights
    steps = naming.Bins("", step, [""], False)
    if horizon := plain.schema.horizon:
        steps = naming.bins(plain, horizon, matrix.cases, 2 * COLUMNS, spans=True)
        step[matrix.cases] = steps.numbers
        steps = steps._replace(numbers=step)
    diagnoses, found = calibration(matrix, models), {}
    for model in models:
        batches = [batch for batch in plain.batches if batch.model == model]
        test = diagnoses.get(model)
        tested = test is not None and not np.isnan(test.p_value)
        known = CalibrationSummary(
            sum(map(len, batches)), test.faults if test else (), tested, trimmed=trimmed
        )
        found[model] = observe(known, batches, weight, steps)
        own = [batch for batch in points if batch.model == model]
        if own and not found[model].middle:
            found[model] = with_totals(found[model], own, weight)
    return found
