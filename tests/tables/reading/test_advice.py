"""Following a refusal's advice gives the right result, and no advice goes untried."""

import ast
import functools
import inspect
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from propercast import tables
from propercast.cli import main
from propercast.tables import reading
from propercast.tables.reading import advice, command_line

SOURCES = {
    str(path): ast.parse(path.read_text(encoding="utf-8"))
    for path in Path(reading.__file__).parent.rglob("*.py")
    if path.name != "errors.py"
}


class Advice(NamedTuple):
    """A table, an option that its message suggests, and each row's n and score with that option.

    A file's lines are separated by spaces. ``column`` is what the user puts for COLUMN.
    """

    table: str
    follow: dict
    right: list
    truth: str = ""
    given: dict = {}  # noqa: RUF012
    column: str = ""


def rename(old, new):
    return {"rename": {old: new}}


TWO_OUTCOMES = "id,y,obs,forecast a,3,7,1"
BOUNDS = "id,y,yhat,lower,upper a,5,4,0,10"
STEPS = "id,y,q0.1,yhat1 a,5,0,10"
SHOPS = "date,store,actual,arima 2024-01-01,1,3,5 2024-01-01,2,4,8"
NIXTLA = "unique_id,ds,y,SES_0.1,SES_0.9 a,1,5,0,10"
TEAMS = "id,team,y,forecast a,{0},2,3 a,{1},2,5 b,{0},4,5 b,{1},4,7"
METHODS = "id,method,y,forecast a,card,2,3 b,cash,4,7"
DRAWS = "id,run,sample_id,y,predicted a,p,1,2,0 a,p,2,2,4 a,q,3,2,0 a,q,4,2,4 a,q,5,2,4"
PATHS = "unique_id,sample_id,observed,predicted,A a,1,2,0,3 a,2,2,4,5"
TOTAL = "item,y,forecast a,2,3 b,4,7 Total,6,10"
SPANS = "date,ahead,y,forecast 2024-01-01,6h,2,3 2024-01-01,12h,2,5"
PRICES = "date,price,y,forecast 2024-01-01,1.5,2,3 2024-01-01,2.5,4,7"
CHANCES = "id,y,forecast,p10,p90 a,5,3,0.5,1"
TWO_SHOPS = "date,shop,forecast 2024-01-01,a,3 2024-01-01,b,7"
ONE_DAY, ONE_TRUTH = "date,forecast 2024-02-03,3", "date,y 2024-02-03,2"
UNCLEAR = "date,forecast 03/02/2024,3"
NUMBERED = "id,y,0,1 a,1,0.25,0.75"
LEADS, DAYS = "time,step,forecast 2024-01-01,24h,3", "time,y 2024-01-01,9 2024-01-02,2"
OF_MEAN = "id,y,mean,mean_ci_lower,mean_ci_upper a,5,4,0,10"
AS_BOUNDS = {"mean_ci_lower": "lower", "mean_ci_upper": "upper"}
LABELS = "y,y_pred,y_score" + " 1,1,0.75 1,0,0.25 0,0,0.5" * 4
FEATURE = "y,arima,age" + " 100,103,4 200,201,6" * 5
MONTHS = ",forecast 2024-01-01,3 2024-02-01,3 2024-03-01,3"
DAILY = "date,y " + " ".join(f"{day},2" for day in np.arange("2024-01", "2024-04", dtype="M8[D]"))
ADVICE = [
    Advice(OF_MEAN, {"ignore": ["mean_ci_lower", "mean_ci_upper"]}, [(1, 1)]),
    Advice(OF_MEAN, {"rename": AS_BOUNDS, "interval": 0.8}, [(1, 1), (1, 1)]),
    Advice(LABELS, rename("y_score", "predicted"), [(12, 0.875 / 3)]),
    Advice(LABELS, {"ignore": "y_score"}, [(12, 1 / 3)]),
    Advice("y,no,yes" + " 1,0.25,0.75 0,0.5,0.5" * 5, rename("yes", "predicted"), [(10, 0.15625)]),
    Advice("y,forecast" + " 1,0.5 -1,0.25" * 5, {"kind": "mean"}, [(10, 0.875)]),
    Advice("y,forecast" + " 1,2 0,-2" * 5, {"kind": "mean"}, [(10, 1.5)]),
    Advice(FEATURE, {"ignore": ["age"]}, [(10, 2)]),
    Advice(FEATURE, rename("age", "age_model"), [(10, 2), (10, 145)]),
    Advice(MONTHS, rename("index", "valid_time"), [(3, 1)], DAILY),
    Advice(
        "id,sample,oxygen,forecast a,1,6,1 a,2,8,1",
        rename("oxygen", "predicted"),
        [(1, 1)],
        "id,oxygen a,5",
    ),
    Advice(NUMBERED, {"layout": "draws"}, [(1, 0.25)]),
    Advice(NUMBERED, {"layout": "classes"}, [(1, 0.125)]),
    Advice("id,y,mean,hdi_3%,hdi_97% a,2,3,0,5", {"ignore": ["hdi_3%", "hdi_97%"]}, [(1, 1)]),
    Advice("id,y,forecast a,0,20 b,1,71", {"kind": "mean"}, [(2, 45)]),
    Advice("id,number,y,t2m a,0,5,6 a,1,5,8", rename("number", "sample_id"), [(1, 1)]),
    Advice("id,member,y,t2m a,0,5,6 a,1,5,8", rename("member", "sample_id"), [(1, 1)]),
    Advice("id,run,forecast a,0,6 a,1,8", rename("run", "sample_id"), [(1, 1)], "id,y a,5"),
    Advice("id,y,h.1,h.2 a,5,6,9", rename("h.1", "predicted"), [(1, 1)]),
    Advice("id,y,win,loss a,win,0.75,0.25", {"layout": "classes"}, [(1, 0.125)]),
    Advice(LEADS, rename("time", "origin"), [(1, 1)], DAYS),
    Advice(LEADS, rename("time", "valid_time"), [(1, 6)], DAYS),
    Advice(TWO_OUTCOMES, rename("y", "observed"), [(1, 2)]),
    Advice(TWO_OUTCOMES, {"ignore": "obs"}, [(1, 2)]),
    Advice("id,y,q5 a,10,0", rename("q5", "q0.05"), [(1, 1)]),
    Advice("id,y,lower_5 a,10,0", rename("lower_5", "q0.05"), [(1, 1)]),
    Advice(BOUNDS, {"interval": 0.8}, [(1, 1), (1, 1)]),
    Advice(BOUNDS, {"ignore": ["lower", "upper"]}, [(1, 1)]),
    Advice(STEPS, rename("yhat1", "q0.9"), [(1, 1)]),
    Advice(STEPS, rename("yhat1", "predicted"), [(1, 1), (1, 5)]),
    Advice("id,y,wet a,1,True b,0,True", rename("wet", "predicted"), [(2, 0.5)], column="wet"),
    Advice("id,sales,arima a,3,5", rename("sales", "observed"), [(1, 2)], column="sales"),
    Advice("date,pnl,garch 2024-01-01,1,-4", {"level": 0.01}, [(1, 0.1)]),
    Advice(SHOPS, rename("store", "series"), [(2, 3)]),
    Advice("id,y,A,fold a,3,5,0", {"ignore": "fold"}, [(1, 2)]),
    Advice("id,y,scale a,3,5", rename("scale", "scale_model"), [(1, 2)]),
    Advice("id,y,model,baseline a,3,4,6", rename("model", "my_model"), [(1, 1), (1, 3)]),
    Advice("id,y,model,sales a,3,1,4 a,3,2,6", rename("model", "model"), [(1, 1), (1, 3)]),
    Advice(NIXTLA, {"layout": "nixtla"}, [(1, 5), (1, 5)]),
    Advice(NIXTLA, {"layout": "wide"}, [(1, 1)]),
    Advice(PATHS, {"layout": "nixtla"}, [(1, 0), (1, 1)]),
    Advice(
        "id,y,loc,sd a,0,0,1",
        rename("sd", "scale"),
        [(1, 0.233695)],
        "",
        {"family": "normal"},
        "sd",
    ),
    Advice(
        "id,y,loc,scale,df a,0,0,1,3", {"ignore": "df"}, [(1, 0.233695)], "", {"family": "normal"}
    ),
    Advice(UNCLEAR, {"dates": "day-first"}, [(1, 1)], f"{ONE_TRUTH} 2024-03-02,9"),
    Advice(UNCLEAR, {"dates": "month-first"}, [(1, 6)], f"{ONE_TRUTH} 2024-03-02,9"),
    Advice("id,y,forecast café,2,3", {"encoding": "cp1252"}, [(1, 1)]),
    Advice(METHODS, rename("method", "model"), [(1, 1), (1, 3)]),
    Advice(METHODS, {"ignore": "method"}, [(2, 2)]),
    Advice(TEAMS.format(*"pq"), rename("team", "model"), [(2, 1), (2, 3)]),
    Advice(TEAMS.format(1, 2), rename("team", "origin"), [(4, 2)]),
    Advice(TEAMS.format(1, 2), rename("team", "sample_id"), [(2, 1)]),
    Advice(TEAMS.format(0.25, 0.75), rename("team", "quantile_level"), [(2, 1.5)]),
    Advice(TEAMS.format(*"pq"), {"by": "team"}, [(2, 1), (2, 3)]),
    Advice(DRAWS, {"ignore": "run"}, [(1, 0.8)]),
    Advice(DRAWS, {"by": "run"}, [(1, 0), (1, 2 / 3)]),
    Advice(TOTAL, {"where": "item!=Total"}, [(2, 2)]),
    Advice(TOTAL, {"layout": "wide"}, [(3, 8 / 3)]),
    Advice(SPANS, rename("ahead", "horizon"), [(2, 2)]),
    Advice(PRICES, rename("price", "series"), [(2, 2)]),
    Advice(CHANCES, {"ignore": ["p10", "p90"]}, [(1, 2)]),
    Advice(CHANCES, {"rename": {"p10": "q10", "p90": "q90"}}, [(1, 2), (1, 4.05)]),
    Advice("id,y,q10,q90 a,5,0,", {"ignore": ["q90"]}, [(1, 1)]),
    Advice("id,y,A,copy a,2,3,2 b,4,7,4", {"ignore": "copy"}, [(2, 2)]),
    Advice("id,y,A,price a,2,3,9", {"ignore": "price"}, [(1, 1)]),
    Advice("id,sales,forecast a,2,3", rename("sales", "observed"), [(1, 1)], column="sales"),
    Advice("id,forecast a,3", {"truth": ...}, [(1, 1)], "id,y a,2"),
    Advice(
        ONE_DAY,
        rename("sales", "observed"),
        [(1, 1)],
        "date,sales,price 2024-02-03,2,9",
        column="sales",
    ),
    Advice(ONE_DAY, rename("when", "time"), [(1, 1)], "when,y 2024-02-03,2", column="when"),
    Advice(ONE_DAY, {"where": "unit=kg"}, [(1, 1)], "date,unit,y 2024-02-03,kg,2 2024-02-03,lb,4"),
    Advice(TWO_SHOPS, {"where": "shop=a"}, [(1, 1)], "date,y 2024-01-01,2"),
    Advice(TWO_SHOPS, {"by": "shop"}, [(1, 1), (1, 5)], "date,y 2024-01-01,2"),
    Advice(TWO_SHOPS, rename("id", "shop"), [(2, 2)], "date,id,y 2024-01-01,a,2 2024-01-01,b,4"),
]


def score(case, folder, **more):
    paths = {}
    for name, text in {"forecasts": case.table, "truth": case.truth}.items():
        if text and (name not in case.follow or more):
            paths[name] = folder / f"{name}.csv"
            paths[name].write_text(text.replace(" ", "\n") + "\n", encoding="cp1252")
    return tables.score(**more | paths, **case.given, quiet=True)


def message(case, folder):
    try:
        return " ".join(score(case, folder).attrs["notes"])
    except ValueError as error:
        return str(error)


def as_suggested(case):
    return (
        {"rename": {"COLUMN": case.follow["rename"][case.column]}} if case.column else case.follow
    )


@pytest.mark.parametrize("case", ADVICE, ids=lambda case: advice(**case.follow))
def test_following_the_advice_gives_the_right_result(case, tmp_path):
    assert advice(**as_suggested(case)) in message(case, tmp_path)
    result = score(case, tmp_path, **case.follow)
    value = result.reindex(columns=["wis", "crps", "brier"]).bfill(axis=1)["wis"]
    found = sorted(zip(result["n"], value.round(9), strict=True))
    np.testing.assert_allclose(found, case.right, atol=1e-6)


@pytest.mark.parametrize("case", [c for c in ADVICE if not c.given and "truth" not in c.follow])
def test_the_command_takes_the_flags_that_it_suggests(case, tmp_path, capsys):
    expected = score(case, tmp_path, **case.follow)
    command = ["score", str(tmp_path / "forecasts.csv"), "--format", "csv"]
    command += ["--truth", str(tmp_path / "truth.csv")] if case.truth else []
    with command_line():
        suggested, flags = advice(**as_suggested(case)), advice(**case.follow)
    main(command)
    assert suggested in capsys.readouterr().err
    assert main([*command, *shlex.split(flags)]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 1 + len(expected)


def test_every_advice_is_followed_here(tmp_path, monkeypatch):
    """A call of `advice` is known by its file, line and column."""
    calls = {
        (file, node.lineno, node.col_offset): ast.unparse(node)
        for file, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "advice"
    }

    def spy(wanted, **options):
        caller = inspect.getframeinfo(sys._getframe(1))
        if options == wanted:
            calls.pop((caller.filename, caller.positions.lineno, caller.positions.col_offset), None)
        return advice(**options)

    modules = [m for m in sys.modules.values() if getattr(m, "__file__", "") in SOURCES]
    assert len(calls) > 40
    for case in ADVICE:
        for module in (module for module in modules if hasattr(module, "advice")):
            monkeypatch.setattr(module, "advice", functools.partial(spy, as_suggested(case)))
        message(case, tmp_path)
    assert not calls


def test_no_message_spells_a_flag_by_hand():
    for file, tree in SOURCES.items():
        texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        assert not [text for text in texts if re.search(r"--[a-z]", str(text))], file
