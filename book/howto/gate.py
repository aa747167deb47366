# %% [markdown]
# (howto-gate)=
# # Stop a worse model in CI, and watch it every week
#
# A **gate** is a test in continuous integration (CI) that lets a new model through only if it is
# shown to be about as good as the current one, or better. Run on a schedule, the same test tells you
# when a live model has gone wrong. Run the code in a notebook. You need only
# {ref}`the package <install>`.
#
# ## Save the forecasts
#
# We simulate 52 weeks of sales in 20 shops. Both models give **quantiles**: `q0.9` is a value that the
# sales should stay below 90% of the time. The candidate knows about promotions, and the current model
# does not. From week 41, a broken data feed makes the candidate forecast 15 too many.
#
# Save each forecast's **origin**, the date on which it was made, as `cutoff`. It shows that these are 52
# separate forecasts of the next week. One forecast of a whole year would be far weaker evidence.

# %%
import subprocess
import sys

import numpy as np
import pandas as pd
from scipy.stats import norm

from propercast import tables

rng = np.random.default_rng(0)
weeks = pd.date_range("2025-01-05", periods=52, freq="W")
table = pd.DataFrame({"shop": np.tile(range(20), 52), "date": weeks.repeat(20)})
table["cutoff"] = table["date"] - pd.Timedelta(weeks=1)
promotions = rng.normal(0, 10, len(table))
table["observed"] = rng.normal(200 + promotions, 10)

broken = 15 * (table["date"] >= weeks[40])
for level in [0.1, 0.5, 0.9]:
    table[f"current_q{level}"] = norm.ppf(level, 200, 14)
    table[f"candidate_q{level}"] = norm.ppf(level, 200 + promotions + broken, 10)

backtest = table[table["date"] < weeks[26]]
backtest.to_csv("backtest.csv", index=False)

# %% [markdown]
# ## The gate
#
# Make this command a step of your CI job, after the step that writes the backtest. `--margin 0.02`
# accepts a candidate that is up to 2% worse. Here we run it from Python, on the first 26 weeks.

# %%
command = """
propercast compare backtest.csv --baseline current --require candidate --margin 0.02
"""
arguments = [sys.executable, "-m", *command.split()]
run = subprocess.run(arguments, capture_output=True, text=True)

print(run.stderr.splitlines()[-1])
print("exit status:", run.returncode)

# %% tags=["check"]
assert run.returncode == 0 and "Gate: pass" in run.stderr

# %% [markdown]
# The ratio compares the models' {ref}`weighted interval scores <pinball-wis>` (WIS), which charge for
# wide forecasts and for misses. Under 1 favours the candidate. CI stops on any exit status but 0.
#
# | exit status | decision | meaning |
# |---|---|---|
# | 0 | `pass` | with 95% confidence, the ratio is at most 1.02 |
# | 3 | `fail` | with 95% confidence it is above 1.02, or the observed ratio is above 3 |
# | 4 | `undecided` | the backtest cannot tell. That is no sign of safety: run a longer one |
#
# ## The same gate as a weekly monitor
#
# After the release, keep the old model running as the baseline. Each week, run the gate on the last
# four weeks, and alert someone on `fail`. Two settings change:
#
# - Four weeks are too few to compare across time. `across="series"` uses the shops as the evidence, and
#   needs ten or more. It tells you about those four weeks only, which suits a monitor but not a release.
# - Every look is another chance of a false alarm, so share the 5% among the 26 looks of half a year.
#   This is the {ref}`Bonferroni correction <testing-multiple>`.

# %%
gate = {"baseline": "current", "require": "candidate", "margin": 0.02, "quiet": True}

log = {}
for week in range(27, 53):
    recent = table[table["date"].isin(weeks[week - 4 : week])]
    result = tables.compare(recent, **gate, across="series", confidence=1 - 0.05 / 26)
    ratio = result.set_index("model").loc["candidate", "relative"]
    log[week] = {"ratio": ratio, "decision": result.attrs["gate"]}

log = pd.DataFrame.from_dict(log, orient="index").rename_axis("week")
log.loc[39:46].round(2)

# %% tags=["check"]
assert log.loc[40:43, "decision"].tolist() == ["pass", "undecided", "undecided", "fail"]
assert "fail" not in set(log.loc[:40, "decision"]) and set(log.loc[43:, "decision"]) == {"fail"}

# %% [markdown]
# The feed breaks in week 41. The candidate stops passing at once, and fails in week 43, when three of
# the four weeks are bad. So look into `undecided` too, if the model used to pass.
#
# {doc}`../command_line` has the gate's options, and {ref}`size-power-gate` how often it is wrong.
# `pc.monitor_scores` is {ref}`a monitor that needs no second model <retail-monitor>`.
#
# ## Check it by hand
#
# The WIS is twice the mean {doc}`pinball loss <../pinball>`, so the ratio is that of the pinball losses.

# %%
levels, losses = np.array([0.1, 0.5, 0.9]), {}
for model in ["candidate", "current"]:
    errors = backtest[["observed"]].to_numpy() - backtest.filter(like=model).to_numpy()
    losses[model] = np.maximum(levels * errors, (levels - 1) * errors).mean()

ours = tables.compare(backtest, **gate).set_index("model").loc["candidate", "relative"]
print(f"Propercast: {ours:.4f}")
print(f"by hand:    {losses['candidate'] / losses['current']:.4f}")

# %% tags=["check"]
assert np.isclose(ours, losses["candidate"] / losses["current"])
assert f"candidate has {ours:.3f} times" in run.stderr
