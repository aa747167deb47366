# %% [markdown]
# (size_power)=
# # Size and power of the tests
#
# How far can you trust a p-value from this package? A test's **size** is how often it rejects a null
# hypothesis that is true: its rate of false alarms. Its **power** is how often it rejects one that is
# false. This page measures both at a significance level of 5%, for the package's tests and for the
# textbook tests that you might use in their place. It also checks whether the `chance` of a comparison
# {ref}`comes true on real forecasts <size-power-chance>`. Rates are in percent unless they say
# otherwise. The score monitor's false alarms are measured in {ref}`retail-monitor`.
#
# Our tests are built from published parts ({doc}`methods`), but we chose their combination and their
# constants by simulation. No theorem backs them, so we keep several sets of simulated processes. We
# tuned on the *first* set. The *second* was written down beforehand and run once the tests were fixed.
# `coverage_test`, `uniformity_test` and the comparisons failed it and were changed, so for them a *third*
# set is the check. Where the second set influenced another test, the text says so.
#
# A **cell** is one process with one sample size. The aim is a size of at most 7%. We call a cell
# **over** when it is above 7% by more than two Monte Carlo standard errors, computed at the
# cell's own rate. With 400 runs, that takes a rate of about 10%. A run that gives no p-value
# counts as not rejected. `make size-power` reruns everything. It writes `size_power*.csv` and
# `short_panels.csv` in `data/`, which have every cell.

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import propercast as pc
from propercast import book, datasets
from propercast.book import say
from propercast.palette import COLOURS

book.setup()


def read(name, rate):
    """A file of results, with each cell's rate and its standard error in percent."""
    cells = pd.read_csv(datasets.results_path(name))
    share = cells.eval(rate)
    error = 100 * np.sqrt(share * (1 - share) / cells["runs"])
    return cells.assign(rate=100 * share, error=error, over=100 * share > 7 + 2 * error)


def grid(part, rows, columns):
    """The largest rate of the cells that each entry stands for."""
    return part.pivot_table("rate", rows, columns, "max", sort=False).round(1)


long = read("size_power.csv", "rejected")
short = read("short_panels.csv", "count / runs")
short["set"] = short["part"].map({"tuning": "first", "held_out": "second", "third": "third"})
short = short.sort_values("set", kind="stable")
compared = read("size_power_comparison.csv", "rate")
compared["process"] = compared["process"].str.replace("^a (gap|lead)", "an advantage", regex=True)

# %% [markdown]
# (size-power-panels)=
# ## Calibration on few origins
#
# These samples have 4 to 40 origins, 1 to 4 steps of overlap and 1 to 500 series. Two more shapes
# test `across="series"`, on 10 and 30 independent series. The forecaster is ideal.
#
# | set | processes |
# |---|---|
# | first | random walks whose shocks have correlation 0, 0.5 or 0.9; errors that share their size; those with unequal weights, and missing values that follow large errors; seasonal skewed counts, as a distribution, mostly zeros, or 23 or 3 quantiles |
# | second | regional shocks of either sign; skewed surges; rare shared crashes; spells in which all series are one; news that comes in batches; a growing panel with Pareto weights; rain from 11 members; rare sales; quantiles that tie at both ends |
# | third | stations along a line; shocks that a random share of series catch, also as counts with missing values; series that fall together; rare shared gales; rare shared lulls; rare jumps of one sector; two camps that move against each other |

# %% tags=["hide-input"] mystnb={"figure": {"name": "fig-size-power-panels", "caption": "Size in every cell with few origins. The dashed line is at 7%, and the axis is logarithmic above 10%. The pooled Kupiec test takes every outcome as independent, and is shown only for continuous outcomes."}, "image": {"alt": "Rows of dots on an axis from 0 to 100 percent, stretched at its low end. For the package's tests nearly all dots lie left of the line at 7 percent, in all three sets. Most dots of the pooled Kupiec test lie far to its right."}}
ideal = short.query("fault == 'none' and set.notna()")
discrete = ideal["process"].str.contains("count|zeros|rain|sales|quantiles")
ideal = ideal[~(discrete & (ideal["test"] == "Kupiec, pooled"))]
tests = ideal["test"].unique().tolist()

fig, ax = plt.subplots(figsize=(7, 3.4))
jitter = np.random.default_rng(0)
sets = ("first", -0.25, "blue"), ("second", 0, "orange"), ("third", 0.25, "green")
for name, shift, hue in sets:
    part = ideal[ideal["set"] == name]
    height = part["test"].map(tests.index) + shift + jitter.uniform(-0.08, 0.08, len(part))
    ax.plot(part["rate"], height, ".", color=COLOURS[hue], markersize=3, label=f"{name} set")
ax.axvline(7, color=COLOURS["grey"], linestyle="--", linewidth=0.8)
ax.set_xscale("symlog", linthresh=10, linscale=1.5)
ax.set_xticks([0, 5, 7, 10, 20, 50, 100], [0, 5, 7, 10, 20, 50, 100])
ax.set_yticks(range(len(tests)), tests)
ax.set(xlabel="Ideal forecasters rejected (%)", xlim=(-0.3, 105), ylim=(len(tests) - 0.5, -0.5))
ax.legend(loc="upper right", markerscale=3)
plt.show()

# %% [markdown]
# {numref}`fig-size-power-panels` has every cell. Here is the **largest** size over shapes for each
# process. A cell has 400 runs, so a true 5% has a standard error of 1.1 points, and the largest of ten
# overstates by more than that. A dash marks a prediction interval that the forecast cannot give.

# %% tags=["hide-input"]
ours = ideal.query("test != 'Kupiec, pooled'")
grid(ours, ["set", "process"], "test")

# %% tags=["remove-input"]
diagnosed, others = ours.query("test == 'diagnose'"), ours.query("test != 'diagnose'")
highest = others.groupby("set")["rate"].max()
say(f"""
    None of the {len(ours):,} cells is over. For `coverage_test` and `uniformity_test` the highest is
    {highest["first"]:.1f}% in the first set, {highest["second"]:.1f}% in the second and
    {highest["third"]:.1f}% in the third. For `diagnose` it is {diagnosed["rate"].max():.1f}%, under
    the rare crashes. The median cell is at {ours["rate"].median():.1f}%, so the tests are often far
    more conservative than their significance level says.
""")

# %% tags=["check"]
assert not ours["over"].any()
assert diagnosed.loc[diagnosed["rate"].idxmax(), "process"] == "crashes"

# %% [markdown]
# (size-power-unseen)=
# ### The crash that the sample lacks
#
# Suppose that all series sometimes crash together, and that the forecasts rightly allow for it. A
# sample with no crash then looks like many independent series whose forecasts are too wide. A test that
# believes this rejects most ideal forecasters, as these two did on the second set. So they now put a
# lower limit on their variance. It is the variance that the sample would have if it also held a few
# origins at which every series errs the other way, just enough of them to make the null hypothesis
# true. The limit allows for a tenth of the origins at most, and fades out between 150 and 250 origins.
# It does not apply to one series, or to a test across series.
#
# The third set was written before this rule, and run twice. The first run had no cell over, and its
# highest was 9.8%. We then fixed one cell of the second set, where series that missed together were
# tied and so counted as independent, and ran all three sets again.
#
# Here is the power that is left on 40 random walks, in 200 runs. The 26 origins have 3 steps of
# overlap, and the others one. The last three kinds of miscalibration are those of the next section.

# %% tags=["hide-input"]
left = grid(short.query("part == 'power'"), ["test", "process", "n"], "fault")
left.round().astype(int).rename_axis(columns="forecast")

# %% tags=["check"]
assert (left.drop(columns="25% too narrow") > 80).all(axis=None)

# %% [markdown]
# Gross miscalibration is found, and mild miscalibration often is not. The lower limit costs most where a
# prediction interval claims a high coverage. To show that a 95% interval is too wide one step ahead,
# any number of series needs about 75 origins, as one series does.

# %% [markdown]
# (size-power-faults)=
# ### What the diagnosis names
#
# Now the forecast is wrong, in one season of 26 origins, 3 steps and 40 series. Its spread is halved
# or doubled, or it is biased by 1.2 standard deviations. For counts, these changes are made to the
# normal variables behind the outcomes. The table gives how often `diagnose` names the right problem, in
# 200 runs. Its last column is the highest rate at which it names a problem that is not there.

# %% tags=["hide-input"]
faulty = short.query("fault != 'none' and set.notna()")
named = grid(faulty.query("test == 'named'"), ["set", "process"], "fault")
named = named.rename(columns={"too narrow, biased high": "narrow and high"})
wrong = faulty.query("test == 'wrong fault'").groupby(["set", "process"])["rate"].max()
named = named.assign(misdiagnosed=wrong).round().astype(int)
named.rename_axis(columns="forecast")

# %% tags=["remove-input"]
say(f"""
    With continuous outcomes and shared shocks, these problems are nearly always named. Series that
    are nearly one, or very unequal in weight, give less evidence. Counts give less again: a few
    quantiles of small counts seldom show a wrong spread, and where nearly every outcome is zero, one
    season shows at most that the forecast is too low. With over a tenth of the outcomes at zero,
    `diagnose` names only one problem. The worst rate of a wrong diagnosis is
    {named["misdiagnosed"].max()}%, under the rare crashes.
""")

# %% tags=["check"]
assert (named.loc["first", "shared shocks"].iloc[:5] >= 80).all()
assert named.loc[("first", "shared shocks"), "misdiagnosed"] <= 10
sparse = named.droplevel("set").loc[["mostly zeros", "rare sales"]]
assert (sparse[["too narrow", "too wide", "biased high"]] < 5).all(axis=None)
assert named["misdiagnosed"].idxmax() == ("second", "crashes")

# %% [markdown]
# In this table the second set is not held out. As first run, `diagnose` never named the bias in rain,
# because a few forecasts with almost no width drowned the check on the mean. We fixed that, changed how
# it words a problem among many zeros, and ran the table again. That changed no p-value, and no other
# row of the second set.

# %% [markdown]
# (size-power-horizon)=
# ## Calibration on long samples
#
# | | what is simulated |
# |---|---|
# | targets | a random walk; an AR(1) with coefficient 0.7; the return $h$ steps ahead of a GARCH(1, 1) with $a = 0.1$ and $b = 0.85$; and its price, the sum of the next $h$ returns |
# | shocks | normal, or Student-t with 5 degrees of freedom (the price has only these) |
# | series | one, or 20 whose shocks have correlation 0.5; their t shocks also share a random size |
# | length | 250, 500 or 2,000 origins, at horizons 1, 6, 12 and 24 |
#
# We tuned on these too. The table has the largest size over targets and lengths, with coverage that
# of the 90% prediction interval. The textbook tests take every value as independent.

# %% tags=["hide-input"]
size = long.query("fault == 'none' and n >= 250")
power = long.query("fault != 'none' and n >= 250")
defaults, textbook = ["uniformity_test", "coverage_test"], ["Kolmogorov-Smirnov", "Kupiec, pooled"]
worst = grid(size, ["test", "series"], "horizon").loc[defaults + textbook]
worst

# %% tags=["check"]
assert not long.query("fault == 'none' and test in @defaults")["over"].any()
assert (worst.loc[textbook, 24] > 50).all()

# %% tags=["remove-input"]
mine = size.query("test in @defaults")
say(f"""
    Of our {len(mine)} cells, {(mine["rate"] > 7).sum()} come out above 7%, and none is over. A cell
    has {mine["runs"].min()} to {mine["runs"].max():,} runs.
""")

# %% [markdown]
# (size-power-power)=
# This is the power against a spread 25% too small, on a random walk with normal shocks, where overlap
# costs most. It falls with the number of horizons in the sample, $n / h$. The textbook tests reject
# more often, but that is no use when they also reject ideal forecasts. Power has a quarter as many runs.

# %% tags=["hide-input"]
walk = power.query("target == 'random walk' and shocks == 'normal' and test in @defaults")
grid(walk, ["test", "series", "n"], "horizon").round().astype(int)

# %% [markdown]
# (size-power-one-step)=
# ## Backtests of one-step forecasts
#
# These take one series at horizon 1. We test a 1% value at risk, where misses are rare enough to
# upset the $\chi^2$ references, and a 2.5% expected shortfall. The dynamic quantile test has four
# lags and the quantile as regressors, and 99 simulations. The table gives the largest size over
# targets, then the power on GARCH returns with t shocks against two wrong forecasts: one whose spread
# is 25% too small, and a constant one that has the right rate of misses. A run with no p-value counts as not
# rejected.

# %% tags=["hide-input"]
pairs = {
    "kupiec_test": "Kupiec, chi-squared",
    "christoffersen_test, independence": "independence, chi-squared",
    "christoffersen_test": "Christoffersen, chi-squared",
    "dynamic_quantile_test": "dynamic quantile, chi-squared",
    "shortfall_test": "t-test of depths",
}
garch = power.query("target == 'GARCH return' and shocks == 't'")
parts = {"size": size} | {fault: garch[garch["fault"] == fault] for fault in ["narrow", "constant"]}
table = pd.concat({name: grid(part, "test", "n") for name, part in parts.items()}, axis=1)
table.loc[[test for pair in pairs.items() for test in pair]]

# %% tags=["check"]
assert not long.query("fault == 'none' and test in @pairs")["over"].any()
clusters = table["constant"].loc[["christoffersen_test, independence", "dynamic_quantile_test"]]
assert clusters[250].max() < 20 and clusters[2000].iloc[0] < 33 < 50 < clusters[2000].iloc[1] < 67

# %% [markdown]
# Clustering is hard to see in so few misses. In 250 days both the independence test and the dynamic
# quantile test usually overlook it. In 2,000 days the first finds it in under a third of records,
# and the second in over half. The independence test is not meant to notice a wrong spread. Kupiec's
# test is not meant to notice clustering, but clusters make the count vary more than it assumes, so
# it rejects the constant forecast too often for the wrong reason. The t-test of depths asks only
# how deep the misses go, and not how many there are.
#
# (size-power-two)=
# ## Comparing two models
#
# The null hypothesis of `diebold_mariano` and `skill` is about the expected loss *over the period
# observed*. So a run is wrong when the 95% confidence interval misses that value. Between equal
# models, that means naming a **false winner**. The samples have 3 to 2,000 origins, up to 24 steps of
# overlap, and 1 to 500 series with shared shocks. The table has the largest rate over those shapes,
# beside that of the classical test of Harvey, Leybourne and Newbold (HLN). The last column is how often
# our interval misses the *long-run* value, which it does not claim to hold.

# %% tags=["hide-input"]
two = compared.query("part == 'two models'")
names = {"Harvey-Leybourne-Newbold": "HLN"}
table = grid(two.query("measure == 'wrong'").replace(names), ["set", "process"], "method")
table = table[["diebold_mariano", "skill", "HLN"]]
lasting = two.query("measure == 'long run' and method == 'diebold_mariano'")
table["long run"] = lasting.groupby(["set", "process"])["rate"].max().round(1)
table

# %% tags=["remove-input"]
mine = two.query("measure == 'wrong' and method in ['diebold_mariano', 'skill']")
moving = ["1% quantiles, volatile", "2.5% quantiles, heavy tails"]
rare, usual = mine.query("process in @moving and over"), mine.query("process not in @moving")
tuned, fresh = usual.query("set != 'third'"), usual.query("set == 'third'")
worst = fresh.query("over").groupby("process")["rate"].max()
slow = table.droplevel("set").loc[
    ["an advantage that follows volatility", "an advantage that jumps"]
]
say(f"""
    Two processes fail badly: their cells that are over run from
    **{rare["rate"].min():.0f}% to {rare["rate"].max():.0f}%**. They score a rare quantile that moves from
    day to day, and need a test that is told the level, as in the next section.

    On the other {tuned["process"].nunique()} processes of the first two sets the mean rate is
    {tuned["rate"].mean():.1f}%, and none of {len(tuned)} cells is over. The highest rate is
    {tuned["rate"].max():.1f}%, which is within its Monte Carlo error. But those sets shaped the rule, and
    **the third set is less kind**. Its mean rate is {fresh["rate"].mean():.1f}%, and {fresh["over"].sum()} of
    {len(fresh)} cells are over. They reach {worst["75% quantiles, skewed"]:.0f}% for the 75% quantile of a
    skewed outcome, and {worst["percentage errors"]:.0f}% for percentage errors. Each has one series, and at
    most six origins for each step of overlap. So distrust a winner from a handful of outcomes, if its rival
    is the one that guards against large errors.

    Where the better model changes only a few times, the statement about the period holds. Read as a
    statement about the long run, it would be wrong {slow["long run"].min():.0f}% to
    {slow["long run"].max():.0f}% of the time.
""")

# %% tags=["check"]
assert not tuned["over"].any() and set(rare["process"]) == set(moving) and len(worst) == 2
assert fresh.query("over").eval("series == 1 and n <= 6 * horizon").all()
assert slow["diebold_mariano"].max() < 7 < slow["long run"].min()

# %% [markdown]
# We changed the rule twice in answer to the second set. We widened the intervals of samples with only 4
# origins for each step of overlap, and of those with 3 to 5 origins in all ({ref}`methods-hac`). We changed
# nothing in answer to the third.
#
# Caution costs power. The next table shows how often a test finds a mean loss differential of three
# true standard errors. A test that knew the variance would find it 85% of the time. These losses have
# no autocorrelation beyond their overlap, so our allowance for it is pure cost. If you know that of
# your own losses, pass `persistence=0`.

# %% tags=["hide-input"]
found = grid(compared.query("part == 'power'").replace(names), ["n", "horizon"], "method")
found.sort_index().round().astype(int)

# %% tags=["check"]
assert (found["diebold_mariano"].loc[[27, 250, 2000]] >= [48, 70, 70, 75, 75]).all()

# %% [markdown]
# (size-power-level)=
# ## Rare quantiles, when the table states the level
#
# Until a 1% quantile is missed, its pinball loss is a hundredth of its absolute error. The same two
# columns of losses could therefore come from two point forecasts, of which the bolder really is better. No
# test that sees only the losses can be right about both.
#
# `propercast compare` also sees the level, and {ref}`waits until enough misses are expected <methods-tables>`.
# Here it gets the two processes that failed above, and three from the third set, as tables. They have 6 to
# 2,000 origins and 1 to 500 series with shared shocks.

# %% tags=["hide-input"]
stated = compared.query("part == 'stated level'")
by_process = stated.groupby(["set", "process"])
told = {"largest rate": by_process["rate"].max(), "no test": 100 * by_process["no_answer"].mean()}
pd.DataFrame(told).round(1)

# %% tags=["check"]
assert not stated["over"].any() and set(moving) < set(stated["process"])
assert stated.query("n == 2000")["no_answer"].max() < 0.01 and stated["no_answer"].mean() > 0.5

# %% [markdown]
# No cell is over. The price is in the second column: most of these samples get no test at all. With 2,000
# origins they do get one. If you call `diebold_mariano` or `skill` yourself, count the expected misses first
# ({ref}`comparing-rare`).
#
# (size-power-real)=
# ## Real losses, beside the paired t-test
#
# Simulations hold only the difficulties that we thought of. So we also cut short periods out of long
# records of real losses. None of these records was used to tune the standard error.
#
# | source | forecasts | loss at one origin |
# |---|---|---|
# | flu hub, COVID hub | the teams' own, for the first week: FluSight 2025–26, and the COVID-19 Forecast Hub 2024–26 | WIS of log(1 + admissions), summed over states |
# | tourism, M3 | six simple rules, one month ahead | scaled absolute error, summed over ten series |
# | stocks, bitcoin | five estimates of volatility, one day or hour ahead | CRPS of one asset's return |
#
# Nobody knows the expected loss of a real forecast, so we take the whole record as the truth. To count
# false winners, we rescale one model until the two tie over the whole record. To count right winners,
# we leave the losses alone. Each row has 1,500 periods of `n` origins, which overlap one another.

# %% tags=["hide-input"]
real = pd.read_csv(datasets.results_path("size_power_real.csv"))
real = real.replace({"diebold_mariano": "ours", "paired t-test": "t-test"})
real = real.rename(columns={"false_winner": "false winner", "right_winner": "right winner"})
measures = ["false winner", "right winner"]
winners = 100 * real.pivot_table(measures, ["source", "n"], "method", sort=False)
winners.round().astype(int)

# %% tags=["remove-input"]
markets = ["stocks", "bitcoin"]
elsewhere = winners.drop(markets).mean()
say(f"""
    Outside the markets, `diebold_mariano` names a false winner in
    {elsewhere["false winner", "ours"]:.0f}% of periods on average, and the paired t-test in
    {elsewhere["false winner", "t-test"]:.0f}%. The price is power: it names the right winner in
    {elsewhere["right winner", "ours"]:.0f}% of periods, against
    {elsewhere["right winner", "t-test"]:.0f}%. On M3 its false winners are above 7% from 8 origins on.

    On stocks and bitcoin neither test is safe as a guide to the whole record. Ours names a false winner
    up to **{winners.loc[markets, ("false winner", "ours")].max():.0f}%** of the time. A likely cause is
    that one estimate of volatility is the better one for a long spell and then stops being so. A sample
    from within that spell cannot show it.
""")

# %% tags=["check"]
assert (winners.xs("ours", axis=1, level=1) < winners.xs("t-test", axis=1, level=1)).all(axis=None)
assert (winners.loc["M3", ("false winner", "ours")] > 7).to_dict() == {4: False, 8: True, 24: True}

# %% [markdown]
# (size-power-chance)=
# ## Does the chance come true?
#
# A comparison's `chance` is a forecast of its own: the probability that a model wins a next period of
# the same length. So we check its calibration, on the same records. For each period we note the chance
# stated for the favourite, and whether the favourite won the period that followed. One more source goes
# from a hub's whole 2024–25 season, with its overlapping forecasts, to 2025–26. (For flu, the first of
# those seasons was used in tuning, but not the second.) The aim is to be within 10 points in each band of
# stated chance.
#
# {numref}`fig-size-power-chance` and the table show the chance from the ratio of losses, which
# `skill`, `leaderboard` and `propercast compare` report.

# %% tags=["hide-input"] mystnb={"figure": {"name": "fig-size-power-chance", "caption": "How often the favourite won the next period, against the chance stated for it. The grey band is within 10 points of the diagonal."}, "image": {"alt": "Seven lines of five points each. Those for the hubs, tourism and M3 climb along the diagonal, in or just above the grey band. Those for stocks and bitcoin fall below the band, and reach only about 70 percent where 94 percent was stated."}}
bands = pd.read_csv(datasets.results_path("size_power_chance.csv"))
bands["band"] = [f"{100 * low:.0f}–{min(100 * low + 10, 95):.0f}" for low in bands["band"]]


def pooled(keys):
    """The mean stated chance and the share of wins, in percent, over the periods of each group."""
    totals = bands[["stated", "won"]].mul(100 * bands["runs"], axis=0)
    groups = [bands[key] for key in keys]
    runs = bands["runs"].groupby(groups, sort=False).sum()
    return totals.groupby(groups, sort=False).sum().div(runs, axis=0).eval("off = won - stated")


chances = pooled(["method", "source", "band"])
ratios = chances.xs("skill")

fig, ax = plt.subplots(figsize=(6, 4))
ax.fill_between([50, 100], [40, 90], [60, 110], color=COLOURS["grey"], alpha=0.15, linewidth=0)
ax.plot([50, 100], [50, 100], color=COLOURS["grey"], linewidth=0.8)
hues = ["black", "blue", "sky", "green", "yellow", "red", "purple"]
for hue, (source, line) in zip(hues, ratios.groupby("source", sort=False), strict=True):
    ax.plot(line["stated"], line["won"], "o-", color=COLOURS[hue], markersize=4, label=source)
ax.set(xlabel="Stated chance (%)", ylabel="Won the next period (%)", xlim=(50, 100), ylim=(45, 100))
ax.legend(loc="upper left")
plt.show()

# %% tags=["hide-input"]
won = ratios.pivot_table("won", "source", "band", sort=False)
won.round().astype(int).rename_axis(columns="stated")

# %% tags=["remove-input"]
overall = pooled(["method", "band"])["off"].abs()
calm = chances.drop(markets, level="source")
by_length = pooled(["source", "method", "n", "band"]).drop(markets, level="source")
top = chances.query("source in @markets and band == '90–95'")
say(f"""
    Over all sources together, every band is within {np.ceil(overall.max()):.0f} points, also for
    `diebold_mariano`, whose chance comes from the difference of losses. That average hides two failures.

    **On stocks and bitcoin the chance is too high by more than 10 points in every band above 70%.** A
    stated {top["stated"].mean():.0f}% came true only {top["won"].min():.0f}% to
    {top["won"].max():.0f}% of the time. Do not rely on it for models of market volatility, or wherever
    the better model changes with conditions that last about as long as your backtest.

    On the COVID hub the band of 70–80% is too cautious, by {calm["off"].max():.0f} points. Every other
    band of the hubs, tourism and M3 is within 10. Split by the length of the period, the worst
    overconfidence among those is {-by_length["off"].min():.0f} points, for `diebold_mariano` in the top
    band on 4 months of tourism.
""")

# %% tags=["check"]
assert overall.max() < 10 and top["won"].max() < 80
assert (chances.query("source in @markets and stated > 70")["off"] < -10).all()
assert (chances.query("source in @markets and stated < 70")["off"].abs() < 10).all()
assert {key[1:] for key in calm.index[calm["off"].abs() > 10]} == {("COVID hub", "70–80")}
assert by_length["off"].idxmin() == ("tourism", "diebold_mariano", 4, "90–95")

# %% [markdown]
# No chance is stated above 95%. We set that limit after seeing such overconfidence on stocks, so stocks
# are not a fresh check of it.
#
# (size-power-gate)=
# ## One-sided bounds on five windows
#
# A gate asks a one-sided question: is the new model better than the baseline? Here a backtest has five
# separate windows of four steps, and either one series or 200 whose shocks have a correlation of 0.04.
# Each model errs a little in each case, and a little in each whole window. The table shows how often the
# confidence bound shows the new model to be better (pass) or worse (fail), in 2,000 runs.

# %% tags=["hide-input"]
bounds = compared.query("part == 'one-sided'").rename(columns={"process": "new model"})
decided = grid(bounds, ["series", "new model"], ["method", "measure"]).sort_index()
decided

# %% tags=["check"]
assert (decided.xs("equal", level="new model")["bound at 0.95"] <= 5).all(axis=None)
assert decided.loc[(200, "5% better"), ("bound at 0.95", "pass")] > 50
assert decided.loc[(200, "5% better"), ("bound at 0.8", "pass")] > 85
assert decided.loc[(1, "5% better")].max() < 20

# %% [markdown]
# With 200 series, five windows usually find a gain of 5%. With one series they seldom do. An equal model
# passes less often than the confidence level allows, because these windows are independent and the bound
# allows for an advantage that persists.
#
# (size-power-many)=
# ## Across series, many models and many looks
#
# `compare_series` is tried on 10 to 500 series or rows. `leaderboard` is tried on 40 models that start
# late, drop out or skip the hard weeks, over 8 to 40 origins. `sequential_comparison` is looked at after
# every block of 1,000 origins, on the first two sets of processes above, and is wrong if its confidence interval
# ever misses. Its rival is `diebold_mariano`, repeated ten times as the data arrive. Here we leave out
# the two moving rare quantiles, and give the largest rate in each set.

# %% tags=["hide-input"]
rest = compared.query("part in ['across series', 'many models', 'sequential']")
rest = rest.query("measure != 'long run'")
rest.loc[rest["measure"] == "dropped", "method"] = "leaderboard, a best model ruled out"
kept = rest.query("process not in @moving")
grid(kept, "method", "set")

# %% tags=["remove-input"]
looks = rest.query("method == 'sequential_comparison' and over")
say(f"""
    Only the two rivals have cells that are over. The leaderboard is well under 5%, so its confidence
    intervals are wider than they need be, and a short sample rules out few models. On the moving rare
    quantiles with overlap, the sequential interval fails too, {looks["rate"].min():.0f}% to
    {looks["rate"].max():.0f}% of the time.
""")

# %% tags=["check"]
assert set(kept.query("over")["method"]) == {"paired t-test", "diebold_mariano, repeated"}
assert set(looks["process"]) == set(moving) and (looks["horizon"] > 1).all()
assert kept.loc[kept["method"].str.startswith("leaderboard"), "rate"].max() < 4

# %% [markdown]
# (size-power-stable)=
# ## Five more rows
#
# A result should not hang on where the sample happens to end. We add five rows to 250, and count how
# often the p-value crosses both 0.01 and 0.05. The aim was under 2 runs in 10,000.

# %% tags=["remove-input"]
five = short.query("part == 'five_more_rows'")
say(f"""
    For `diagnose`, `uniformity_test` and `coverage_test`, on a random walk at horizons 1, 3 and 12,
    with calibrated and miscalibrated forecasts, it happens in {five["count"].sum()} of
    {five["runs"].sum():,} runs. For `diebold_mariano` it depends on the losses. These are the runs in
    10,000, at the worse of horizons 1 and 4. The models are equal, or three standard errors apart.
""")

# %% tags=["hide-input"]
flips = compared.query("part == 'stability'").eval("rate = 100 * rate")
flips = grid(flips, ["set", "process"], "method").set_axis(["equal", "apart"], axis=1)
flips

# %% tags=["check"]
assert five["count"].sum() / five["runs"].sum() < 2e-4
assert flips["apart"].idxmax() == ("second", "growth and a weekly peak")
missed = flips.index[flips.max(axis=1) >= 2].get_level_values("process")
assert set(missed) == {
    *moving,
    "an advantage that follows volatility",
    "an event, one time in six",
    "growth and a weekly peak",
    "heavy tails, squared error",
    "log score",
    "skewed outcomes, squared error",
}

# %% [markdown]
# The aim is missed where one new row can be huge: with a rare quantile, a very skewed loss, or losses
# that grow. There the new rows really do change the evidence. Two other processes are just at the limit.
#
# (size-power-short)=
# ## The least data
#
# Below these limits the result is `"too little data"`.
#
# | test | needs at least |
# |---|---|
# | comparisons across time: `diebold_mariano`, `skill`, `leaderboard` | 3 origins at horizon 1, or 4 for each step of a longer horizon |
# | `tables.compare` on a rare quantile | also {ref}`4 or 10 expected misses <methods-tables>` |
# | calibration across time: `diagnose`, `uniformity_test`, `coverage_test` | 4 origins for each step of the horizon |
# | across series: `compare_series`, and the others with `across="series"` | 10 series, rows or groups |
# | `kupiec_test`, `christoffersen_test` | 10 forecasts; independence also needs two misses and two hits |
# | `dynamic_quantile_test` | 10 forecasts for each coefficient |
# | `coverage_test` and those three, for a pass | 2 expected independent misses; fewer can still reject |
# | `shortfall_test` | 2.5 expected misses |
#
# At a limit a test finds only gross errors.
#
# (size-power-check)=
# ## Two cells, rerun now
#
# The tables come from files. To check that they still describe the package, this page reruns two cells
# with fresh random numbers: a forecast that is too narrow for one random walk over 500 origins, and an
# ideal one for a season of 40 series that share shocks. The unit tests do the same for the comparisons.

# %%
rng, normal = np.random.default_rng(0), pc.Normal(0, 1)
walks = rng.standard_normal((1000, 512)).cumsum(axis=1)
errors = (walks[:, 12:] - walks[:, :-12]) / np.sqrt(12)
shocks = rng.standard_normal((400, 28, 40)) + rng.standard_normal((400, 28, 1))
seasons = (shocks[:, 2:] + shocks[:, 1:-1] + shocks[:, :-2]) / np.sqrt(6)
narrow = pc.Normal(0, 0.75)

reruns = {
    "uniformity_test": [pc.uniformity_test(pc.pit(y, narrow), 12) for y in errors],
    "coverage_test": [pc.coverage_test(y, narrow, 0.9, 12) for y in errors],
    "diagnose": [pc.diagnose(y, normal, 3) for y in seasons],
}
now = [100 * np.mean([r.p_value <= 0.05 for r in each]) for each in reruns.values()]

one = walk.query("series == 1 and n == 500 and horizon == 12")
season = ours.query("process == 'shared shocks' and n == 26 and test == 'diagnose'")
stored = pd.concat([one, season]).set_index("test").loc[list(reruns)]
stored[["rate", "error"]].assign(now=now).round(1)

# %% tags=["check"]
assert (np.abs(stored["rate"] - now) < 3 * np.sqrt(2) * stored["error"]).all()

# %% [markdown]
# (size-power-limits)=
# ## What this does not show
#
# Your data may be harder than any of these sets. No test here can see a failure too rare to be in the
# sample, and from 250 origins the calibration tests take it that the sample holds every shared event.
# The calibration tests take as their null a forecaster that is calibrated given its past, and may reject
# one that is right only on average ({ref}`pit-kinds`). And a test across series takes them as
# independent: it describes this period, with whatever shock they all shared.
