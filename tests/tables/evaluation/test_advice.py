"""Following a message's advice gives the right result, and no advice goes untried."""

import ast
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from propercast import tables
from propercast.tables import backtest, compare, score
from propercast.tables.reading import advice

ROOT = Path(tables.__file__).parent
SOURCES = {
    str(path): ast.parse(path.read_text(encoding="utf-8"))
    for path in [*ROOT.glob("*.py"), *ROOT.glob("evaluation/*.py")]
}


class Advice(NamedTuple):
    """A call, the options that its message names, and the result once the call is changed.

    The ``change`` is by default what the message ``says``. None leaves an option out.
    ``right`` is each row's mean score or its misses, rising, or else the gate's decision.
    """

    run: Callable
    table: pd.DataFrame
    given: dict
    says: dict
    right: list | str
    change: dict | None = None


def without(run, table, given, option, right, said=None):
    says = {option: said or given[option]}
    return Advice(run, table, given, says, right, {option: None})


DAYS = pd.date_range("2024-01-01", periods=40)
SALES = pd.DataFrame({"date": DAYS, "y": [11.0, 9.0] * 20})
POINT = SALES.assign(A=10.0)  # wrong by 1
RIVALS = POINT.assign(B=12.0)  # wrong by 1 and 3
AHEAD = POINT.assign(horizon=2)
DRIFT = SALES.assign(y=np.arange(40.0), A=0.0, B=39.0)  # with the same RMSE
WOBBLE = np.random.default_rng(0).permutation([1, -1] * 20) * (SALES["y"] - 10) / 1024
TIED = SALES.assign(A=10 + WOBBLE, B=10 - WOBBLE)
MOVING = SALES.assign(A=SALES["y"] + np.random.default_rng(0).choice([1, -1], 40))  # wrong by 1
PAST = pd.DataFrame({"date": pd.date_range("2023-12-28", periods=4), "y": [0.0, 1, 2, 3]})
EVENTS = SALES.assign(y=[1.0, 0.0] * 20, A=0.5)
RISK = pd.DataFrame({"date": DAYS, "pnl": [-3.0, 4, 4, *[0.0] * 37], "A": -2.0})
LOSSES = RISK.assign(A=2.0)
LEVELS = RISK.drop(columns="A").assign(**{"q0.01": 4.0, "q0.05": 2.0})
ZEROS = pd.DataFrame({"id": ["a", "b"], "y": [0.0, 3.0], "median": 1.0})
BELOW = ZEROS.assign(y=4.0, median=-1.0)
SHOPS = pd.concat([RIVALS[:2].assign(id=f"shop {n}", B=12 + n / 100) for n in range(12)])
GATE = {"require": "A", "baseline": "B"}
ONE_STEP = RIVALS.assign(horizon=1)
RMSE = (np.arange(40) ** 2).mean() ** 0.5
ADVICE = [
    Advice(score, POINT, {"costs": (0, 1)}, {"costs": (4, 1)}, [2.5]),
    Advice(score, POINT, {"costs": (4,)}, {"costs": (4, 1)}, [2.5]),
    Advice(score, POINT, {"season": 2}, {"history": ...}, [0.5], {"history": PAST}),
    Advice(score, AHEAD, {"season": 2}, {"naive": True}, [0, 1]),
    Advice(score, POINT, {"horizon": 1}, {"naive": True}, [1, 2]),
    Advice(score, POINT, {"naive": True}, {"horizon": 1}, [1, 2]),
    Advice(
        score, POINT[:1], {"naive": True, "horizon": 1}, {"history": ...}, [1, 8], {"history": PAST}
    ),
    without(score, AHEAD, {"naive": True, "horizon": 2}, "horizon", [0, 1]),
    without(score, POINT, {"costs": (4, 1), "transform": "log"}, "transform", [2.5]),
    without(score, POINT, {"costs": (4, 1), "history": PAST}, "history", [2.5], ...),
    without(score, POINT[:1], {"rows": True, "baseline": "A"}, "baseline", [1], ...),
    without(score, EVENTS, {"floor": 0.1}, "floor", [0.25]),
    without(score, POINT, {"pool_targets": True}, "pool_targets", [1]),
    without(compare, AHEAD, {"horizon": 1}, "horizon", [1]),
    Advice(score, POINT, {"transform": "log"}, {"kind": "median"}, [np.log(11 / 9) / 2]),
    Advice(
        score,
        POINT.assign(A_q50=10.0),
        {"transform": "log"},
        {"kind": "median"},
        [np.log(11 / 9) / 2] * 2,
    ),
    Advice(score, ZEROS, {"transform": "log"}, {"transform": "log1p"}, [np.log(2)]),
    Advice(score, BELOW, {"transform": "log"}, {"floor": 0.5}, [np.log(8)]),
    Advice(score, BELOW, {"transform": "sqrt"}, {"floor": 0}, [2]),
    Advice(
        score,
        ZEROS.assign(y=[-1, 9]),
        {"transform": "sqrt"},
        {"where": ...},
        [2],
        {"where": "id=b"},
    ),
    Advice(score, LOSSES, {"losses": True}, {"level": ...}, [0.0925], {"level": 0.01}),
    Advice(score, LEVELS, {}, {"level": 0.01, "losses": True}, [0.0825]),
    Advice(compare, MOVING, {}, {"horizon": 10}, [1]),
    Advice(compare, RIVALS, GATE, {"horizon": 1}, "pass"),
    Advice(
        compare, POINT.rename(columns={"date": "ds"}).assign(unique_id="a"), {}, {"horizon": 1}, [1]
    ),
    Advice(compare, DRIFT, {}, {"horizon": 10}, [RMSE] * 2),
    Advice(compare, DRIFT, {}, {"horizon": 1}, [RMSE] * 2),
    Advice(compare, ONE_STEP, {"require": "A"}, {"baseline": ...}, "pass", {"baseline": "B"}),
    Advice(compare, ONE_STEP, {"margin": 0.1}, {"require": ...}, "pass", GATE),
    Advice(compare, ONE_STEP, GATE | {"margin": 3.0}, {"ceiling": 4.0}, "pass"),
    Advice(compare, TIED, GATE, {"margin": 0.02}, "pass"),
    Advice(compare, SHOPS, GATE, {"across": "series"}, "pass"),
    Advice(
        backtest,
        RISK.assign(date=[f"day {n:02}" for n in range(40)]).rename(columns={"date": "id"}),
        {},
        {"rename": {"COLUMN": "time"}},
        [1],
        {"forecasts": RISK.rename(columns={"date": "when"}), "rename": {"when": "time"}},
    ),
    Advice(backtest, RISK, {}, {"horizon": 10}, [1]),
    Advice(backtest, RISK, {"level": 0.99}, {"level": 0.01}, [1]),
    Advice(
        backtest, LOSSES, {"level": 0.99}, {"losses": True}, [1], {"level": 0.01, "losses": True}
    ),
    Advice(backtest, LOSSES, {"level": 0.99}, {"rename": {"pnl": "observed"}}, [2]),
    Advice(backtest, LOSSES, {}, {"losses": True}, [1]),
    Advice(
        backtest,
        LOSSES.rename(columns={"pnl": "y"}),
        {"level": 0.99},
        {"level": 0.01},
        [1],
        {"level": 0.01, "losses": True},
    ),
    Advice(backtest, RISK.assign(ES=3.0), {}, {"ignore": ...}, [1], {"ignore": "ES"}),
    without(backtest, LEVELS.assign(**{"q0.01": -2.0}), {"losses": True}, "losses", [1]),
]


def message(case):
    try:
        return " ".join(case.run(case.table, quiet=True, **case.given).attrs["notes"])
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize("case", ADVICE, ids=lambda case: advice(**case.says))
def test_following_the_advice_gives_the_right_result(case):
    assert advice(**case.says) in message(case)
    options = {"forecasts": case.table} | case.given | (case.change or case.says)
    result = case.run(**{name: x for name, x in options.items() if x is not None}, quiet=True)
    if isinstance(case.right, str):
        assert result.attrs["gate"] == case.right
    else:
        columns = result.reindex(columns=["misses", "score", "cost", "wis", "crps", "brier"])
        np.testing.assert_allclose(sorted(columns.bfill(axis=1)["misses"]), case.right, atol=1e-9)


def test_every_advice_is_followed_here(monkeypatch):
    """A call of `advice` counts if it names an option that a case gives, or goes on to give."""
    calls = {
        (file, node.lineno, node.col_offset): ast.unparse(node)
        for file, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "advice"
    }

    def spy(**options):
        caller = inspect.getframeinfo(sys._getframe(1))
        if options.keys() <= {*case.given, *(case.change or case.says)}:
            calls.pop((caller.filename, caller.positions.lineno, caller.positions.col_offset), None)
        return advice(**options)

    for module in [module for name, module in sys.modules.items() if name.startswith("propercast")]:
        if module.__file__ in SOURCES and hasattr(module, "advice"):
            monkeypatch.setattr(module, "advice", spy)
    assert len(calls) > 40
    for case in ADVICE:
        message(case)
    assert not [f"{Path(file).name}:{line} {call}" for (file, line, _), call in calls.items()]
