# %% [markdown]
# (comparing)=
# # Comparing two models: the Diebold–Mariano test
#
# In your backtest, the new model has a lower mean score than the old one. Is it better, or was it
# lucky? And should you switch to it?
#
# These are two different questions. The **Diebold–Mariano test** answers the first. It is often unable
# to name a winner, because a backtest holds less evidence than it seems to. You must still choose a
# model, so this chapter also shows how to decide when the test cannot.
#
# We use standard errors, p-values and confidence intervals throughout. {doc}`testing` explains them.

# %%
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

import propercast as pc
from propercast import book, datasets, plots

rng = np.random.default_rng(0)

# %% tags=["hide-input"]
import altair as alt

from propercast.book import say
from propercast.palette import COLOURS

book.setup()

# %% [markdown]
# (comparing-pairs)=
# ## An example by hand
#
# A new model, A, and an old model, B, each forecast a shop's sales for six weeks. The table gives their
# CRPS. Any other proper score would do, as long as lower is better. Such a score is also called a **loss**.
#
# | Week | 1 | 2 | 3 | 4 | 5 | 6 | Mean |
# |---|--:|--:|--:|--:|--:|--:|--:|
# | A | 12 | 18 | 29 | 15 | 23 | 20 | 19.5 |
# | B | 14 | 21 | 28 | 19 | 24 | 23 | 21.5 |
# | A minus B | −2 | −3 | 1 | −4 | −1 | −3 | −2 |
#
# The losses vary a lot, but a hard week is hard for both models. Subtracting removes what they share
# ({numref}`fig-comparing-hand`). The last row is the **loss differential**. It is negative when A did
# better.

# %% tags=["hide-input"] mystnb={"figure": {"name": "fig-comparing-hand", "caption": "The two models' losses rise and fall together (left). Their difference varies much less, and is below zero in five weeks of six (right)."}, "image": {"alt": "Left: two zigzag lines over six weeks, with A slightly below B in all but week 3. Right: six bars between minus 4 and 1, and a dashed line at their mean of minus 2."}}
weeks, hand = np.arange(1, 7), np.array([[12, 18, 29, 15, 23, 20], [14, 21, 28, 19, 24, 23]])
fig, (left, right) = plt.subplots(1, 2, figsize=(7, 2.6))
left.plot(weeks, hand[0], "o-", color=COLOURS["blue"], label="A")
left.plot(weeks, hand[1], "o-", color=COLOURS["orange"], label="B")
left.set(xlabel="Week", ylabel="CRPS (units sold)", xticks=weeks)
left.legend()
right.bar(weeks, hand[0] - hand[1], color=COLOURS["grey"])
right.axhline(-2, color=COLOURS["black"], ls="--", lw=1)
right.set(xlabel="Week", ylabel="A minus B (units sold)", xticks=weeks, ylim=(-10, 10))
plt.show()

# %% [markdown]
# The null hypothesis is that the models are equally good, so that the expected loss differential is
# zero. The six differentials have mean −2 and standard deviation 1.79. If the weeks are independent,
# the standard error of their mean is $1.79 / \sqrt 6 = 0.73$. The test statistic is
# $-2 / 0.73 = -2.74$.
#
# This is the **paired t-test**. `pc.diebold_mariano` gives the same result here if you pass
# `persistence=0`, which says that the weeks are independent.

# %%
new = np.array([12, 18, 29, 15, 23, 20])
old = np.array([14, 21, 28, 19, 24, 23])

independent = pc.diebold_mariano(new, old, persistence=0)
print(f"statistic: {independent.statistic:.2f}")
print(f"p-value:   {independent.p_value:.2f}")

# %% tags=["check"]
assert np.array_equal(hand, [new, old]) and round(np.std(new - old, ddof=1), 2) == 1.79
assert np.isclose(independent.p_value, stats.ttest_rel(new, old).pvalue)
assert round(independent.statistic, 2) == -2.74 and independent.p_value < 0.05

# %% [markdown]
# The p-value is below 0.05, so A's win is significant. But the weeks of a real backtest are seldom
# independent. A model that suits this week's conditions, such as a holiday season, probably suits next
# week's too. We call this **persistence**, and by default the package assumes that it may last a few
# steps (`persistence=2`).

# %%
six_weeks = pc.diebold_mariano(new, old)
six_weeks

# %% tags=["check"]
assert six_weeks.gap == -2 and six_weeks.p_value > 0.2 and 0.7 < six_weeks.chance < 0.8
assert six_weeks.interval[0] < 0 < six_weeks.interval[1]

# %% [markdown]
# Read the result in three steps.
#
# 1. **Who was ahead, and by how much?** The mean loss differential, `.gap`, is still −2.
# 2. **Could that be luck?** Yes. The confidence interval, `.interval`, contains zero, and `.p_value` is
#    large. This does not show that the models are equal, only that six weeks are few.
# 3. **Who will win next time?** Probably A. `.chance` is the probability that A has the lower mean loss
#    in the next six weeks. We {ref}`return to it below <comparing-chance>`.
#
# ## Real data: two forecasts of stock returns
#
# We take ten years of daily returns on 20 large American stocks, and two models from
# {ref}`the CRPS chapter <crps-returns>`. Both estimate the variance by a weighted mean of past squared
# returns. Each step back in time multiplies the weight by `decay`, so a larger `decay` gives the model a
# longer **memory**. A uses a Student-t
# distribution with 5 degrees of freedom, whose scale we multiply by $\sqrt{3/5}$ to give it that
# variance. B uses a normal distribution.

# %%
returns = 100 * np.log(datasets.sp500_stocks()).diff().dropna()
outcomes = returns.loc["2013":]


def volatility(decay):
    """Each day's standard deviation, estimated from the days before it."""
    variance = (returns**2).ewm(alpha=1 - decay).mean().shift()
    return np.sqrt(variance).loc["2013":]


sd = volatility(0.94)
loss_a = pc.crps(outcomes, pc.StudentT(5, 0, sd * np.sqrt(3 / 5)))
loss_b = pc.crps(outcomes, pc.Normal(0, sd))
print(f"(days, stocks): {loss_a.shape}")

# %% [markdown]
# Before you test, plot the running total of the loss differential, as in {numref}`fig-comparing-gap`. A
# steady slope means that one model wins regularly. A single jump means that the result depends on one
# event.

# %% tags=["hide-input"] mystnb={"figure": {"name": "fig-comparing-gap", "caption": "The two models' scores, averaged over the stocks, cannot be told apart by eye (top). The running total of the loss differential falls while A is better (bottom). A gains for eight years, and then hardly at all for two."}, "image": {"alt": "Top: monthly mean CRPS of A and B from 2013 to 2022, lying on top of each other, with a spike in March 2020. Bottom: the cumulative difference drifts down, jumps up briefly in early 2020, and is nearly flat from 2021."}}
daily_a, daily_b = loss_a.mean(axis=1), loss_b.mean(axis=1)
daily_differential = daily_a - daily_b
fig, (top, bottom) = plt.subplots(2, 1, figsize=(7, 4.2), sharex=True)
top.plot(daily_b.resample("MS").mean(), color=COLOURS["normal"], lw=3, label="B: normal")
top.plot(daily_a.resample("MS").mean(), color=COLOURS["Student-t"], lw=1, label="A: Student-t")
top.set(ylabel="Monthly mean CRPS\n(% points)", ylim=(0, None))
top.legend()
bottom.axhline(0, color=COLOURS["grey"], lw=1)
bottom.plot(daily_differential.cumsum(), color=COLOURS["black"], lw=1)
bottom.set(xlabel="Year", ylabel="Running total of\nA minus B (% points)")
plt.show()

# %% [markdown]
# Give the test one row for each time, in order, and one column for each series.

# %%
shapes = pc.diebold_mariano(loss_a, loss_b)
shapes

# %% tags=["remove-input"]
say(f"""
A's advantage over these ten years is very unlikely to be luck. Yet the means are very close: {daily_a.mean():.4f} and
{daily_b.mean():.4f}. Each model's daily loss has a standard deviation of about {daily_b.std():.2f}, so
separate error bars on the two means would overlap almost completely. The loss differential has a
standard deviation of only {daily_differential.std():.3f}. This is why you should **subtract first, and
never compare two separate error bars**.
""")

# %% [markdown]
# Is the advantage large enough to matter? `pc.skill` states it as a share of B's loss.

# %%
stock_skill = pc.skill(loss_a, loss_b)
stock_skill

# %% tags=["check"]
assert daily_b.std() > 10 * daily_differential.std() and daily_differential.mean() < 0
assert shapes.p_value < 0.01 and 0 < stock_skill.interval[0] < stock_skill.interval[1] < 0.01
assert abs(daily_differential["2021":].mean()) < abs(daily_differential[:"2020"].mean()) / 2

# %% [markdown]
# The gain is significant, but it is less than 1%. Always report the size along with the test.
#
# (comparing-overlap)=
# ## How the Diebold–Mariano test works
#
# Write $d_t$ for the loss differential at time $t$, and $\bar d$ for its mean over $n$ times. The test
# of {cite:t}`diebold1995comparing` divides this mean by a {ref}`HAC standard error <testing-hac>`,
# which is one that allows for correlation over time:
#
# $$
# T = \frac{\bar d}{\sqrt{\Omega / n}}, \qquad
# \Omega = \gamma_0 + 2 \sum_{k \ge 1} \gamma_k .
# $$ (eq-comparing-statistic)
#
# Here $\gamma_k$ is the covariance of two differentials that are $k$ steps apart, and $\Omega$ is the
# **long-run variance**, which must be estimated. The paired t-test keeps only $\gamma_0$, the ordinary
# variance. If the other terms are positive, its standard error is too small.
#
# Persistence is one reason for them to be positive. The other is {ref}`overlap <testing-overlap>`. If
# you forecast $h$ steps ahead at every step, neighbouring forecasts are surprised by the same events.
# For a random walk, this makes $\Omega$ up to $h$ times $\gamma_0$, and $n$ forecasts are then worth
# only $n / h$ independent ones. So **always pass the `horizon`**, counted in rows. Weekly forecasts of
# four weeks ahead have `horizon=4`.
#
# ### How often does a test name a false winner?
#
# We simulate two equally good forecasters of a random walk. One is too high, and the other is too low
# by the same amount. A test at the 5% level should name a winner in at most 5% of the simulations. This
# rate is its **size**.


# %%
def overlapping_errors(repeats, n, h):
    """Rows of n standard normal errors. Neighbours share h - 1 of their h shocks."""
    shocks = rng.normal(size=(repeats, n + h - 1))
    return sliding_window_view(shocks, h, axis=1).sum(axis=-1) / np.sqrt(h)


def p_values(differentials, **options):
    """The Diebold-Mariano p-value for each row of loss differentials."""
    zero = np.zeros(differentials.shape[1])  # the test uses only A minus B
    tests = [pc.diebold_mariano(row, zero, **options) for row in differentials]
    return np.array([test.p_value for test in tests])


# %% [markdown]
# We try three tests on 100 forecasts. The first is the paired t-test. The second is the usual version of
# Diebold–Mariano, by {cite:t}`harvey1997testing`, called **HLN** after its authors.
# It adds up estimates of $\gamma_k$ as far as lag $h - 1$. The third is the package's default, which
# estimates $\Omega$ from {ref}`the slow movements of the series <comparing-cosines>`.

# %%
p = {}
for h in [1, 5, 9, 13, 17, 21, 25]:
    errors = overlapping_errors(2000, n=100, h=h)
    too_high = pc.crps(errors, pc.Normal(0.3, 1))
    too_low = pc.crps(errors, pc.Normal(-0.3, 1))

    p["paired t", h] = stats.ttest_rel(too_high, too_low, axis=1).pvalue
    p["HLN", h] = p_values(too_high - too_low, horizon=h, method="hln")
    p["default", h] = p_values(too_high - too_low, horizon=h)

size = 100 * (pd.DataFrame(p) <= 0.05).mean().unstack()
size.round(1).rename_axis(index="false winners (%)", columns="horizon")

# %% tags=["remove-input"]
say(f"""
At horizon 25, the paired t-test names a winner {size.at["paired t", 25]:.0f}% of the time, although
there is none. HLN does so {size.at["HLN", 25]:.0f}% of the time, because its estimate of $\\Omega$ is
very noisy with so much overlap. The highest rate for the default is {size.loc["default"].max():.1f}%.
""")

# %% tags=["check"]
assert size.loc["default"].max() < 7 < size.at["HLN", 25] < size.at["paired t", 5]

# %% [markdown]
# Move the horizon yourself. A test with the right size stays on or below the dashed line.

# %% tags=["hide-input"]
nominal = np.arange(21) / 100
rows = [
    {"horizon": h, "test": test, "nominal": x, "actual": round(np.mean(values <= x), 3)}
    for (test, h), values in p.items()
    for x in nominal
]
slider = alt.param("horizon", 13, alt.binding_range(min=1, max=25, step=4, name="Horizon h "))
hues = {"paired t": COLOURS["red"], "HLN": COLOURS["orange"], "default": COLOURS["blue"]}
colour = alt.Color("test:N", title=None, legend=alt.Legend(orient="top"))
colour = colour.scale(domain=list(hues), range=list(hues.values()))
x = alt.X("nominal:Q", title="Significance level").axis(format="%")
y = alt.Y("actual:Q", title="False winners").axis(format="%").scale(domain=[0, 0.9])
chosen = alt.Chart(pd.DataFrame(rows)).transform_filter("datum.horizon == horizon").encode(x, y)
diagonal = alt.Chart(pd.DataFrame({"nominal": [0, 0.2], "actual": [0, 0.2]})).encode(x, y)
at_five = chosen.transform_filter("datum.nominal == 0.05").encode(colour)
chart = alt.layer(
    diagonal.mark_line(color=COLOURS["black"], strokeDash=[3, 3], strokeWidth=1),
    chosen.mark_line().encode(colour),
    at_five.mark_point(filled=True, size=50, opacity=1),
)
book.show(
    chart.add_params(slider).properties(width="container", height=280),
    alt="The share of false winners against the significance level, for three tests. At horizon 1"
    " all are near the diagonal. As the horizon grows, the paired t-test rises far above it, HLN"
    " rises less, and the default stays near it or below.",
)

# %% [markdown]
# (comparing-short)=
# ### The price of allowing for persistence
#
# A cautious test also misses more real winners. To measure this, we simulate independent differentials,
# and make A truly better by three standard errors. The share of simulations in which the test rejects
# is its **power**. Each **origin** is one time at which forecasts were made, and so one row.

# %%
power = pd.DataFrame(index=pd.Index([6, 26, 250], name="origins"))
for n in power.index:
    differentials = rng.normal(loc=-3 / np.sqrt(n), size=(1000, n))
    for label, steps in {"default": 2, "persistence=0": 0}.items():
        found = p_values(differentials, persistence=steps) <= 0.05
        power.loc[n, label] = 100 * found.mean()

power.round().astype(int).rename_axis(columns="power (%)")

# %% tags=["check"]
assert power["default"].is_monotonic_increasing and power.at[6, "default"] < 25
assert power.at[6, "persistence=0"] > 60 and np.ptp(power.loc[250]) < 3

# %% [markdown]
# With six origins, the default misses most of the winners that the paired t-test finds. The cause is our
# allowance for persistence, which these data do not need. With 250 origins it costs almost nothing.
#
# Pass `persistence=0` only if you have a reason to believe that the origins are independent, and decide
# before you see the result. {ref}`On real losses <size-power-real>`, the paired t-test names false
# winners much more often than the default does.
#
# The package gives no p-value at all with fewer than 3 origins. For overlapping forecasts the number of
# origins must be at least 4 times the horizon, so `horizon=4` needs 16.
#
# (comparing-cosines)=
# ### Optional: a HAC standard error from cosines
#
# We want to know how much $\bar d$ would vary between samples, but we have only one sample. The idea is
# to build other weighted sums of the $d_t$ that vary as much as the mean does, but are centred on zero.
# Slow cosine waves make good weights. The $j$th sum uses a wave with $j$ half-periods:
#
# $$
# \Lambda_j = \sqrt{\frac 2n} \sum_{t=1}^n d_t \cos\frac{\pi j (t - \frac12)}{n} .
# $$
#
# The weights add up to zero, so the true mean cancels. They change slowly, so neighbouring values get
# nearly the same weight, as they do in the mean. Each $\Lambda_j$ therefore has a variance close to
# $\Omega$, and in a long sample they are nearly independent.
#
# So estimate $\Omega$ by the mean of the first $q$ values of $\Lambda_j^2$. The statistic $T$ then
# follows a Student-t distribution with $q$ degrees of freedom, which allows for the noise in that
# estimate. {cite:t}`lazarus2018har` recommend $q = 0.4\,n^{2/3}$.


# %%
def cosine_standard_error(d, q):
    """The HAC standard error of the mean of d, from its q slowest cosines."""
    n = len(d)
    times = (np.arange(n) + 0.5) / n
    waves = np.sqrt(2 / n) * np.cos(np.pi * np.outer(np.arange(1, q + 1), times))
    long_run_variance = np.mean((waves @ d) ** 2)
    return np.sqrt(long_run_variance / n)


by_day = (loss_a - loss_b).mean(axis=1).to_numpy()
by_cosines = cosine_standard_error(by_day, q=round(shapes.df))

print(f"by the cosines: {by_cosines:.5f}")
print(f"by the package: {shapes.standard_error:.5f}")

# %% tags=["check"]
assert np.isclose(by_cosines, shapes.standard_error, rtol=0.02)

# %% [markdown]
# In this long sample the two agree. In a short one, even the slowest waves change too quickly, and the
# plain estimate is too small. The package corrects for this, and has its own choice of $q$. See
# {ref}`the methods page <methods-comparison>`.
#
# (comparing-chance)=
# ## The chance to win again
#
# A p-value says how surprising your result would be if the models were equal. To choose a model, it is
# more useful to know how likely A is to win **the next period of the same length**.
#
# Your best guess for the next period's mean differential is this period's, $\bar d$. That guess has two
# errors: the luck in this period, and the luck in the next. They are equally large, so the variance
# doubles, and the standard error grows by $\sqrt 2$. A wins if the next mean is below zero, so
#
# $$
# \text{chance} = F\bigl(-T / \sqrt 2\bigr) .
# $$ (eq-comparing-chance)
#
# $T$ is the test statistic, and $F$ is the CDF of the Student-t distribution that the test uses. Its
# degrees of freedom, `.df`, grow with the length of the backtest, and $F$ then comes close to the
# standard normal CDF. Here are the shop's six weeks again.

# %%
by_formula = stats.t.cdf(-six_weeks.statistic / np.sqrt(2), six_weeks.df)

print(f"by the formula: {by_formula:.0%}")
print(f"by the package: {six_weeks.chance:.0%}")

# %% tags=["check"]
assert np.isclose(by_formula, six_weeks.chance)
assert round(stats.norm.cdf(1.96 / np.sqrt(2)), 2) == 0.92

# %% [markdown]
# The printed result rounded this to "about 75%". So a result that is far from significant can still
# make A the clear favourite. And a result that is just significant, with $T = -1.96$ in a long sample,
# gives a chance of only 92%.
#
# The formula assumes that the next period will be like this one, and that you knew nothing about the
# two models beforehand. We {ref}`checked it on real forecasts <size-power-chance>`. It was about right
# for epidemics, tourism and the business series of M3, a large forecasting competition. **For models of
# market volatility it was much too high**, so do not trust it for our stocks. The package never states
# a chance above 95% or below 5%.
#
# (comparing-deciding)=
# ## How to decide when the test cannot
#
# It is tempting to keep the old model unless the new one wins significantly. Let us see what that rule
# costs. We simulate 2,000 new models, of which half are truly better than the old one and half are
# worse. Each gets a backtest of six weeks. The *possible gain* is the loss that you would save if you
# switched to all the better models and to none of the worse ones.

# %%
true_differential = rng.normal(0, 0.5, size=2000)  # negative: the new model is better
backtests = true_differential[:, None] + rng.normal(size=(2000, 6))

ahead = backtests.mean(axis=1) < 0
significant = p_values(backtests, persistence=0) <= 0.05  # these weeks are independent
rules = {"if ahead": ahead, "if significantly ahead": ahead & significant}

possible_gain = -true_differential[true_differential < 0].sum()
decisions = pd.DataFrame(index=pd.Index(list(rules), name="switch"))
for rule, switch in rules.items():
    gain = -true_differential[switch].sum()
    mistakes = switch & (true_differential > 0)
    decisions.loc[rule, "possible gain obtained (%)"] = 100 * gain / possible_gain
    decisions.loc[rule, "switches to a worse model (%)"] = 100 * mistakes.mean()

decisions.round(1)

# %% tags=["check"]
assert decisions.iloc[0, 0] > 2 * decisions.iloc[1, 0]
assert decisions.iloc[1, 1] < 1 < 5 < decisions.iloc[0, 1]

# %% [markdown]
# Waiting for significance almost never puts a worse model in place, but it gives up most of the gain.
# Taking the model that is ahead makes more mistakes, and gains much more even after paying for them. The
# mistakes are cheap, because they happen mostly when the two models are close. So the right rule depends
# on what a switch costs you.
#
# | Your situation | What to do |
# |---|---|
# | Switching is cheap, and easy to undo. | Use the model with the lower mean loss. Report the chance, and keep scoring both. |
# | Switching is expensive, or hard to undo. | Work out how large a gain would repay the cost. Switch if the whole confidence interval shows a larger gain. |
# | The new model is simpler or cheaper to run. | Switch if you can show that it is not much worse, as below. |
# | You want to claim in public that A is better. | Require a significant result, from a test that you planned beforehand. |
# | The chance is near 50%. | Choose by cost, or {doc}`combine the two <combining>`. |
#
# The third row is a **non-inferiority test**. First choose a **margin**, the largest increase in loss
# that you would accept. Then check that the confidence interval rules out anything worse. A 90%
# interval is wrong 5% of the time at each end. Only one end matters here, so it gives you 95%
# confidence. Suppose that you prefer the normal model for the stocks, because it is simpler, and would
# accept a loss that is 1% higher.

# %%
margin = 0.01
lowest_skill, _ = pc.skill(loss_b, loss_a, confidence=0.9).interval

print(f"B is worse by at most {-lowest_skill:.1%}")
print(f"within the margin: {lowest_skill > -margin}")

# %% tags=["check"]
assert -margin < lowest_skill < 0

# %% [markdown]
# B is significantly worse than A, and it is also good enough. {doc}`your_forecasts` turns this rule into
# an automatic check.
#
# (comparing-series)=
# ## Many series that share shocks
#
# `pc.diebold_mariano` averaged the 20 stocks on each day before testing. Why not **pool** them, that is,
# put all 2,516 × 20 losses in one long list, and have 20 times the data?
# Because stocks crash together, so their loss differentials are
# {ref}`correlated <testing-shared>`. To see the effect, we compare B with a normal model that has a
# longer memory, and so reacts more slowly.

# %%
loss_slow = pc.crps(outcomes, pc.Normal(0, volatility(0.99)))
slow_minus_b = (loss_slow - loss_b).to_numpy()

pooled = stats.ttest_1samp(slow_minus_b.ravel(), 0)
averaged = stats.ttest_1samp(slow_minus_b.mean(axis=1), 0)
memories = pc.diebold_mariano(loss_slow, loss_b)

print(f"t-test, all stocks pooled: {pooled.statistic:4.1f}")
print(f"t-test, daily averages:    {averaged.statistic:4.1f}")
print(f"Diebold-Mariano:           {memories.statistic:4.1f}")

# %% tags=["remove-input"]
worth = slow_minus_b.var() / slow_minus_b.mean(axis=1).var()
crisis = (loss_slow - loss_b).loc["2020"].to_numpy().sum() / slow_minus_b.sum()
say(f"""
Pooling makes the evidence look far stronger than it is. The 20 stocks are worth only {worth:.1f}
independent ones, and allowing for persistence reduces the statistic further. It is still above 2, so
the shorter memory was better over this decade. But one year, 2020, supplies {crisis:.0%} of the total
difference. What looked like {slow_minus_b.size:,} pieces of evidence depends heavily on one crisis.
""")

# %% tags=["check"]
trimmed = [pc.diebold_mariano(loss_slow[k], loss_b[k]).p_value for k in np.s_[500:, :-250]]
assert pooled.statistic > 2 * averaged.statistic > 2 * memories.statistic > 4
assert 0.001 < min(*trimmed, memories.p_value) <= max(*trimmed, memories.p_value) < 0.05
assert crisis > 0.5

# %% [markdown]
# If your series differ in size, the largest will dominate the average.
# {doc}`Scale the losses <choosing_scores>` first, or pass `weights`. A loss that is missing for either model is left out for
# both.
#
# (comparing-questions)=
# ## Two questions: across time and across series
#
# A forecasting competition may have hundreds of series but only one origin, so there is no test over
# time. You can still run a test, but it answers a different question.
#
# | Across | The question | The evidence | The call |
# |---|---|---|---|
# | time | Was A's expected loss lower over this period? | origins | `pc.diebold_mariano` |
# | series | In this same period, would A win on other series like these? | series | `pc.compare_series` |
#
# `pc.compare_series` divides A's total loss by B's, so a ratio below 1 favours A. For its confidence
# interval, it leaves out each series in turn and sees how far the ratio moves. It needs at least ten
# series. If some are related, such as the items of one shop, give them the same label in `groups`, and
# they count as one. Use it also for rows that have no order in time, such as houses or patients.
#
# We forecast 366 monthly tourism series for a year ahead. Model B repeats last year. Model A also
# assumes that last year's growth will continue. Each loss is a mean absolute error, divided by the
# series' usual yearly change, which is the {doc}`MASE <points>`.

# %%
visits = datasets.tourism_monthly()


def tourism_losses(start):
    """Each series' loss under A and under B, in the year from month `start`."""
    this_year = visits.loc[start : start + 11].to_numpy()
    last_year = visits.loc[start - 12 : start - 1].to_numpy()
    year_before = visits.loc[start - 24 : start - 13].to_numpy()
    scale = visits.loc[: start - 1].diff(12).abs().mean().to_numpy()

    growth = last_year.sum(axis=0) / year_before.sum(axis=0)
    error_a = np.abs(this_year - last_year * growth).mean(axis=0)
    error_b = np.abs(this_year - last_year).mean(axis=0)
    return error_a / scale, error_b / scale


# %% [markdown]
# We run six such competitions, one for each of the last six years. In `visits`, the last two years
# are months 0 to 23, and earlier months have negative numbers.

# %%
with_growth, repeated = [], []
years = pd.DataFrame(columns=["ratio", "low", "high"], dtype=float)
for year, start in enumerate(range(-48, 13, 12), start=1):
    a, b = tourism_losses(start)
    result = pc.compare_series(a, b)
    years.loc[year] = [result.ratio, *result.interval]
    with_growth.append(a)
    repeated.append(b)

years.round(2).rename_axis("year")

# %% tags=["remove-input"]
say(f"""
In every year the whole confidence interval is above 1, so assuming growth made the forecasts worse. But
the intervals of years {years["low"].idxmax()} and {years["high"].idxmin()} do not even overlap. Something
that affects all the series in one year, such as the end of a boom, moves that year's ratio without
widening its interval. **A confidence interval across series does not apply to another year.**

To allow for the differences between years, compare across time, with the six years as six origins.
""")

# %%
across_years = pc.skill(np.array(with_growth), np.array(repeated))
low, high = across_years.interval

print(f"ratio: {1 - across_years.skill:.2f}")
print(f"confidence interval: {1 - high:.2f} to {1 - low:.2f}")

# %% tags=["check"]
unguarded = pc.skill(np.array(with_growth), np.array(repeated), persistence=0)
assert (years["low"] > 1).all() and years["low"].max() > years["high"].min()
assert -0.03 < high < 0 and high - low > (years["high"] - years["low"]).max()
assert 0.45 < np.ptp(unguarded.interval) / (high - low) < 0.6

# %% [markdown]
# We printed one minus the skill, which is the same kind of ratio as in the table. Its interval uses six
# times the data, yet it is wider than any in the table. About half of its width is the allowance for
# persistence. Six origins are just enough to show that A is worse, but not to say by how much.
#
# (comparing-length)=
# ## How long must a test set be?
#
# Suppose that the true mean differential is $\delta$. By {eq}`eq-comparing-statistic`, $T$ is then
# centred on $\delta \sqrt{n / \Omega}$, with a standard deviation of about 1. The test rejects beyond
# 1.96. For that to happen 80% of the time, the centre must be another 0.84 further out, because 0.84 is
# the 80% quantile of the standard normal. Solving for $n$ gives
#
# $$
# n \approx (1.96 + 0.84)^2\, \frac{\Omega}{\delta^2} \approx \frac{8\,\Omega}{\delta^2} .
# $$ (eq-comparing-length)
#
# **To detect half the difference, you need four times the data.** You can get $\Omega$ from an earlier
# comparison of the same models: it is $n$ times the squared standard error. Here are the trading days
# that our two pairs of stock models need, to detect gains of three sizes.

# %%
mean_loss = loss_b.to_numpy().mean()
earlier = {"Student-t or normal": shapes, "long or short memory": memories}

needed = pd.DataFrame(index=list(earlier))
for pair, result in earlier.items():
    long_run_variance = result.n * result.standard_error**2
    for share in [0.02, 0.01, 0.005]:
        delta = share * mean_loss
        needed.loc[pair, f"{share:.1%}"] = 8 * long_run_variance / delta**2

needed.round(-1).astype(int).rename_axis(columns="days for a gain of")

# %% tags=["remove-input"]
times_more = needed.iloc[1, 0] / needed.iloc[0, 0]
say(f"""
The second pair needs {times_more:.0f} times as much data as the first, because its loss differential is
more variable and comes in bursts. So there is no general answer, and you must do the calculation
for your own pair. Treat the result as a minimum, since the formula takes $\\Omega$ as known.
""")

# %% tags=["check"]
assert times_more > 3

# %% [markdown]
# (comparing-persistence)=
# ## One period is not the long run
#
# The test asks which model had the lower expected loss *over the period that you tested*. The better
# model can change with the conditions. A narrow forecast wins while markets are calm, and a wide one
# wins in a crisis. If your backtest holds only calm months, it looks exactly as if the narrow forecast
# were always better. No test can tell the difference.
#
# So make the backtest cover the conditions that you expect to meet: every season, and bad times as well
# as good ones.
#
# ### Optional: how often a period misleads
#
# We simulate returns whose variance moves slowly between calm and wild, by a
# {ref}`GARCH process <christoffersen-sp500>`. One forecast is always narrow, and one is always wide.

# %%
y = rng.normal(size=(2300, 600))  # days, independent simulations
variance = np.ones((2301, 600))
for t in range(2300):
    y[t] *= np.sqrt(variance[t])
    variance[t + 1] = 0.02 + 0.08 * y[t] ** 2 + 0.90 * variance[t]

# Drop the first 300 days, which depend on the starting value.
y, variance = y[300:].T, variance[300:-1].T
observed = pc.crps(y, pc.Normal(0, 0.6)) - pc.crps(y, pc.Normal(0, 1.5))

# %% [markdown]
# In a simulation we know each day's true variance, and so its expected loss differential. We can count
# how often the 95% confidence interval misses the mean of these over the period, and how often it misses
# their mean in the long run. An interval misses a value if the test rejects after we subtract that value.


# %%
def expected_crps(sd, variance):
    """The expected CRPS of Normal(0, sd), for a normal outcome of this variance."""
    return np.sqrt(2 / np.pi * (sd**2 + variance)) - sd / np.sqrt(np.pi)


expected = expected_crps(0.6, variance) - expected_crps(1.5, variance)

missed = pd.DataFrame(index=pd.Index([60, 250, 2000], name="days"))
for n in missed.index:
    period_mean = expected[:, :n].mean(axis=1, keepdims=True)
    truths = {"this period": period_mean, "long run": expected.mean()}
    for name, truth in truths.items():
        missed.loc[n, name] = 100 * np.mean(p_values(observed[:, :n] - truth) <= 0.05)

missed.round().astype(int).rename_axis(columns="missed (%)")

# %% tags=["remove-input"]
say(f"""
As a statement about the period, the confidence interval is wrong less than 5% of the time. As a statement
about the long run, an interval from 250 days is wrong {missed.at[250, "long run"]:.0f}% of the time. This
improves only when the sample is long enough to hold many calm and wild spells.
""")

# %% tags=["check"]
assert missed["this period"].max() < 5 and missed.at[250, "long run"] > 10
assert missed.at[2000, "long run"] < missed.at[250, "long run"]

# %% [markdown]
# (comparing-seeds)=
# ## Models with random training: compare several seeds
#
# A neural network starts from random weights, which are set by a number called the **seed**. Another
# seed gives other forecasts. The test compares two sets of forecasts, and knows nothing about the seeds
# that you did not try.
#
# We train a small network to forecast hourly bike hires a day ahead, from the hires at earlier hours. We
# compare two designs, with 16 and 24 **hidden units**, the simple functions that a network adds
# together. We train each with eight seeds. The loss is the absolute error.

# %%
hires = datasets.bike_hires()["hires"].loc["2016-12":"2018-06"] / 1000  # thousands

features = pd.DataFrame({k: hires.shift(k) for k in [24, 25, 48, 167, 168, 169, 336]})
features["weekend"] = (features.index.day_of_week > 4).astype(float)
features = features.dropna()
train, test = features.loc["2017"], features.loc["2018-01-02":]

# We stop the training early on purpose, to keep the example quick.
warnings.simplefilter("ignore", ConvergenceWarning)


def network_losses(units, seed):
    """Train one network, and return its absolute error in each test hour."""
    network = MLPRegressor(hidden_layer_sizes=[units], random_state=seed)
    network.set_params(learning_rate_init=0.01, max_iter=15)
    network.fit(train.to_numpy(), hires[train.index])
    return 1000 * np.abs(hires[test.index] - network.predict(test.to_numpy()))


small = pd.DataFrame({seed: network_losses(16, seed) for seed in range(8)})
large = pd.DataFrame({seed: network_losses(24, seed) for seed in range(8)})

# %% tags=["hide-input"] mystnb={"figure": {"name": "fig-comparing-seeds", "caption": "Each dot is one training run, and each bar is the mean of eight. The best and worst runs of one design are further apart than the two means."}, "image": {"alt": "Two rows of eight dots, one for each network size, spread over overlapping ranges of mean absolute error. The two means are closer together than the ends of either row."}}
fig, ax = plt.subplots(figsize=(7, 2))
for row, (runs, colour) in enumerate([(small, "blue"), (large, "orange")]):
    ax.plot(runs.mean(), [row] * runs.shape[1], "o", color=COLOURS[colour], alpha=0.8)
    ax.vlines(runs.mean().mean(), row - 0.3, row + 0.3, color=COLOURS["black"])
ax.set(yticks=[0, 1], yticklabels=["16 units", "24 units"], ylim=(-0.6, 1.6))
ax.set(xlabel="Mean absolute error on the test set (hires an hour)")
plt.show()

# %% tags=["remove-input", "rtol-0.05"]
twins = []
for runs in (small.to_numpy().T, large.to_numpy().T):
    first, second = np.triu_indices(len(runs), 1)
    twins.extend(p_values(runs[first] - runs[second], horizon=24) <= 0.05)
between_designs = abs(small.mean().mean() - large.mean().mean())
between_seeds = np.sqrt((small.mean().var() + large.mean().var()) / 2)
say(f"""
The two designs differ by {between_designs:.1f} hires an hour, and the standard deviation between seeds is
{between_seeds:.1f} ({{numref}}`fig-comparing-seeds`). There are {len(twins)} pairs of runs that differ
*only* in their seed. The test names a winner in {np.mean(twins):.0%} of them.
""")

# %% tags=["check"]
assert np.mean(twins) > 0.2
assert all(between_designs < np.ptp(each.mean()) for each in (small, large))

# %% [markdown]
# Those results need not be wrong: one trained network can really be better than another. But they say
# nothing about the design. To compare designs, average each one's losses over its seeds, and test those.
# Then allow for the seeds. For each design, take the variance of the mean loss between seeds, and divide
# it by the number of seeds. Add both results to the test's squared standard error.

# %% tags=["rtol-0.03"]
designs = pc.diebold_mariano(small.mean(axis=1), large.mean(axis=1), horizon=24)

seed_variance = small.mean().var() / 8 + large.mean().var() / 8
total_error = np.sqrt(designs.standard_error**2 + seed_variance)

print(f"small minus large:          {designs.gap:.2f}")
print(f"standard error:             {designs.standard_error:.2f}")
print(f"standard error, with seeds: {total_error:.2f}")

# %% tags=["check"]
assert 0 < designs.gap < 2 * total_error and total_error > 1.1 * designs.standard_error

# %% [markdown]
# With the seeds counted, the difference is less than two standard errors. The larger network may be
# better, but these runs do not show it. The test's own standard error already includes some noise from
# the seeds, so the total is a little too large.
#
# (comparing-rare)=
# ## Extreme quantiles need a long test
#
# Take two forecasts of a 1% quantile that are equally good. One is too bold, so outcomes fall below it
# too often. The other is too cautious. Call an outcome below the quantile a **miss**. On every day
# without a miss, the bold one has a slightly lower pinball loss. On the rare days with a miss, its loss
# is much higher, which cancels that gain. But a year may contain no such day.
# The loss differential then looks very steady, which a
# test takes for strong evidence.

# %%
y = rng.normal(size=(1000, 250))  # 1,000 simulated years
bold = pc.pinball(y, -2.1, 0.01)  # the true quantile is -2.33
cautious = pc.pinball(y, -2.6, 0.01)

differentials = bold - cautious
means = differentials.mean(axis=1)
margins = 1.97 * stats.sem(differentials, axis=1)  # of the paired t-test

print(f"the bold forecast wins:     {np.mean(means < -margins):.0%}")
print(f"the cautious forecast wins: {np.mean(means > margins):.0%}")

# %% tags=["check"]
assert abs(differentials.mean()) < 0.02 * bold.mean()
assert np.mean(means < -margins) > 0.08 and np.mean(means > margins) < 0.02
assert np.mean(np.isnan(p_values(differentials[:100]))) > 0.8

# %% [markdown]
# We counted the significant wins of the paired t-test. With a correct test, each forecast would win in
# 2.5% of the years. `pc.diebold_mariano` is safer: in most of these years it finds too few misses, and
# gives no p-value. But it is not told the quantile's level, and it can be fooled when the quantiles
# move from day to day. So count for yourself. **You need about ten expected misses**, which at the 1%
# level means 1,000 forecasts that do not overlap. `propercast compare` reads the level from your
# table, and does this count for you.
#
# With rare events, `pc.skill` and `pc.leaderboard` have the opposite problem: they can hide a real
# difference. Suppose that most of the loss comes from only ten or twenty origins. The confidence
# intervals of these two functions are then much too wide.
# The cause is {ref}`a cautious rule of ours <methods-uneven>`. Use
# `pc.diebold_mariano` for such losses.
#
# (comparing-nested)=
# ## Optional: when one model contains the other
#
# Two models are **nested** if the larger one is the smaller one plus extra predictors. You might expect
# the test to say whether those predictors matter. It does not. It compares *forecasts*, including the
# errors in their estimated parameters. This is the view of {cite:t}`giacomini2006tests`. They show that
# the test is valid for nested models if each is fitted on a sliding window of fixed length.
#
# Let the outcomes be normal with mean $\beta$ and variance 1. The small model always forecasts 0, so its
# expected squared error is $1 + \beta^2$. The large model forecasts the mean of the last 25 outcomes, so
# its expected squared error is $1 + 1/25$. The large model has the right form for any $\beta$, but it
# forecasts better only if $|\beta| > 0.2$.

# %%
wins = pd.DataFrame(index=pd.Index([0.1, 0.2, 0.4], name="β"))
for beta in wins.index:
    history = beta + rng.normal(size=(1000, 1025))
    recent_mean = sliding_window_view(history[:, :-1], 25, axis=1).mean(axis=-1)
    y = history[:, 25:]  # 1,000 outcomes in each simulation

    large_minus_small = (y - recent_mean) ** 2 - y**2
    rejected = p_values(large_minus_small) <= 0.05
    large_ahead = large_minus_small.mean(axis=1) < 0
    wins.loc[beta, "small wins (%)"] = 100 * np.mean(rejected & ~large_ahead)
    wins.loc[beta, "large wins (%)"] = 100 * np.mean(rejected & large_ahead)

wins.round().astype(int)

# %% tags=["check"]
assert wins.at[0.1, "small wins (%)"] > 50 and wins.at[0.4, "large wins (%)"] > 50
assert wins.loc[0.2].sum() < 7

# %% [markdown]
# At $\beta = 0.1$ the test usually picks the small model, although its assumption of a zero mean is
# false. For a forecaster that is the right answer. If the window expands instead, the cost of estimating
# $\beta$ shrinks over time, and a backtest understates how well the large model will do next.
#
# Two related tests ask other questions. Neither is in the package.
#
# - The **Clark–West test** {cite:p}`clark2007approximately` asks whether the extra predictors matter at
#   all. It subtracts the squared difference between the two forecasts from the large model's squared
#   error, which removes the cost of estimation. Then it runs a one-sided test.
# - The **conditional Giacomini–White test** asks whether you can predict *when* each model will win. It
#   tests whether the loss differential is related to things known at the origin, such as the previous
#   differential. If it is, switching between the models may beat both.
#
# (comparing-murphy)=
# ## Optional: Murphy diagrams show who benefits
#
# A model with a better mean score need not be better for every user. Think of a user who acts whenever
# your quantile $q$, at level $\tau$, is above a threshold $\theta$ of their own. For example, they close
# a road if the forecast river level is above its height. A false alarm costs them $1 - \tau$, and a
# missed event costs $\tau$. Their loss, called the **elementary score** or regret, is
#
# $$
# S_\theta(q, y) =
# \begin{cases}
# 1 - \tau & \text{if } y \le \theta < q, \\
# \tau & \text{if } q \le \theta < y, \\
# 0 & \text{otherwise.}
# \end{cases}
# $$
#
# Only users whose threshold lies between $q$ and $y$ lose anything. So the integral over all thresholds
# is $(1 - \tau)(q - y)$ if $q$ is too high, and $\tau\,(y - q)$ if it is too low. That is the pinball
# loss. A **Murphy diagram** plots the mean elementary score against $\theta$, so the area under it is the
# mean pinball loss. We check this on the ideal forecaster of {doc}`distributions`.

# %%
y, forecasters = book.toy_forecasters(20_000, rng)
thresholds = np.linspace(-8, 8, 801)


def murphy_curve(q, level):
    """The mean elementary score of the quantiles q, at each threshold."""
    false_alarms = np.array([np.mean((y <= t) & (t < q)) for t in thresholds])
    missed_events = np.array([np.mean((q <= t) & (t < y)) for t in thresholds])
    return (1 - level) * false_alarms + level * missed_events


ideal = forecasters["ideal"].quantile(0.9)
area = np.trapezoid(murphy_curve(ideal, 0.9), thresholds)

print(f"area under the curve: {area:.3f}")
print(f"mean pinball loss:    {pc.pinball(y, ideal, 0.9).mean():.3f}")

# %% [markdown]
# `plots.murphy_diagram(y, quantiles, level)` draws the curves of several forecasters. We draw it for the four toy
# forecasters, and for two medians that are wrong by the same amount in opposite directions.

# %% tags=["hide-input"] mystnb={"figure": {"name": "fig-comparing-murphy", "caption": "Murphy diagrams. Left: the ideal forecaster's 90% quantile is best at every threshold. Right: two biased medians have the same expected score, but suit different users."}, "image": {"alt": "Left: four humps of regret against threshold, with the ideal forecaster's lowest throughout and the sign-flipped one's highest. Right: two humps of equal area, mirror images that cross at a threshold of zero."}}
quantiles = {name: f.quantile(0.9) for name, f in forecasters.items()}
median = forecasters["ideal"].quantile(0.5)
biased = {"too high": median + 1, "too low": median - 1}

fig, (left, right) = plt.subplots(1, 2, figsize=(7, 3.2))
right.set_prop_cycle(color=[COLOURS["red"], COLOURS["sky"]])
plots.murphy_diagram(y, quantiles, 0.9, left)
plots.murphy_diagram(y, biased, 0.5, right)
for ax, title in [(left, "90% quantiles"), (right, "Medians")]:
    ax.set(title=title, xlim=(-5, 5), xlabel="Threshold θ (units of y)")
    ax.set_ylim(0, 1.3 * ax.get_ylim()[1])
    ax.legend(loc="upper left")
plt.show()

# %% tags=["check"]
assert np.isclose(area, pc.pinball(y, ideal, 0.9).mean(), rtol=1e-3)
lowest_curve = murphy_curve(ideal, 0.9)
assert all((lowest_curve <= murphy_curve(q, 0.9) + 1e-3).all() for q in quantiles.values())
crossing = murphy_curve(biased["too high"], 0.5) - murphy_curve(biased["too low"], 0.5)
assert crossing[thresholds < -1].mean() < 0 < crossing[thresholds > 1].mean()

# %% [markdown]
# {cite:t}`ehm2016quantiles` show that, under mild conditions, every score that favours the true quantile
# is a weighted area under this curve. So if one curve is lowest everywhere, as on the left of
# {numref}`fig-comparing-murphy`, all such scores pick the same winner. If the curves cross, as on the
# right, the better forecast depends on the user's threshold. A small crossing may be luck. To test one
# threshold, pass its elementary scores to `pc.diebold_mariano`.
#
# ## Summary
#
# - Score both models on the same outcomes, and subtract. Plot the running total of this loss
#   differential.
# - The Diebold–Mariano test divides the mean differential by a standard error that allows for overlap
#   and persistence. Pass losses of shape (time, series), and the `horizon` in rows.
# - Report the size of the difference with its confidence interval. "Not significant" does not mean
#   "equal", and "significant" does not mean "important".
# - If switching is cheap, use the model that is ahead, and report its chance to win again. If it is
#   expensive, use the confidence interval.
# - A test across series is about other series in the same period. No test covers conditions that your
#   backtest did not contain.
# - Work out the length of the test beforehand. With random training, run several seeds.
#
# | You want to know | Use |
# |---|---|
# | whether A's win could be luck, and its chance to win again | `pc.diebold_mariano` |
# | how large the gain is, as a percentage | `pc.skill` |
# | who wins with one origin, or on rows with no order | `pc.compare_series` |
# | who wins among many models, or in a trial that may stop early | {doc}`the next chapter <leaderboards>` |
#
# ## Further reading
#
# - {cite:t}`diebold1995comparing` introduce the test. {cite:t}`diebold2015comparing` explains why it
#   compares forecasts and not models.
# - {cite:t}`harvey1997testing` give the usual correction for small samples, and
#   {cite:t}`lazarus2018har` the cosine estimate of the variance.
# - {cite:t}`giacomini2006tests` cover estimated models and conditional tests.
# - {cite:t}`ehm2016quantiles` introduce Murphy diagrams.
#
# ## Exercises
#
# ```{exercise}
# :label: ex-comparing-hand
# In four independent trials, A's losses are 7, 11, 4 and 9, and B's are 10, 10, 7 and 12. Compute the
# mean loss differential, its standard error and the test statistic by hand. Check with
# `pc.diebold_mariano`. Is A significantly better? If switching costs nothing, which model would you use?
# ```
#
# ```{solution-start} ex-comparing-hand
# :class: dropdown
# ```
#
# The differentials are −3, 1, −3 and −3, with mean −2. Their squared distances from the mean add up to
# 12, so the variance is $12 / 3 = 4$ and the standard deviation is 2. The standard error is
# $2 / \sqrt 4 = 1$, and the statistic is −2.
#
# With only four trials that is not significant, because the standard error is itself very uncertain.
# Still, A is the favourite, so use A.

# %%
four_trials = pc.diebold_mariano([7, 11, 4, 9], [10, 10, 7, 12], persistence=0)

print(f"statistic: {four_trials.statistic:.1f}")
print(f"p-value:   {four_trials.p_value:.2f}")
print(f"chance:    {four_trials.chance:.0%}")

# %% tags=["check"]
assert np.isclose(four_trials.statistic, -2)
assert four_trials.p_value > 0.05 and four_trials.chance > 0.8

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise}
# :label: ex-comparing-chance
# A year of daily forecasts gives a mean loss differential of −0.5, with a standard error of 0.5. A
# colleague says that the result is not significant, so it is a coin toss which model wins next year. Use
# {eq}`eq-comparing-chance`, with the normal CDF, to reply. About how many years would give the test a
# power of 80%, if the true differential is −0.5?
# ```
#
# ```{solution-start} ex-comparing-chance
# :class: dropdown
# ```
#
# The statistic is −1, so the chance is the normal CDF at $1 / \sqrt 2$. That is about three to one in
# favour of A. Counting in years, $n = 1$ and $\Omega = 0.5^2$, so {eq}`eq-comparing-length` asks for
# eight years. You will have to decide long before the test can.

# %%
next_year = stats.norm.cdf(1 / np.sqrt(2))
print(f"chance: {next_year:.0%}")

# %% tags=["check"]
assert 2.9 < next_year / (1 - next_year) < 3.3

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise}
# :label: ex-comparing-power
# Loss differentials have mean 0.2 and variance 1, and overlap like the errors of a random walk at horizon
# 6. How many does {eq}`eq-comparing-length` ask for? Use `overlapping_errors` and `p_values` to simulate
# the power at that length.
# ```
#
# ```{solution-start} ex-comparing-power
# :class: dropdown
# ```
#
# Here $\Omega = 6$, so $n \approx 8 \times 6 / 0.2^2 = 1{,}200$. The power falls a little short of 80%.
# The formula treats $\Omega$ as known, while the test must estimate it and allows for persistence too.

# %%
differentials = 0.2 + overlapping_errors(2000, n=1200, h=6)
simulated_power = np.mean(p_values(differentials, horizon=6) <= 0.05)
print(f"power: {simulated_power:.0%}")

# %% tags=["check"]
assert 0.68 < simulated_power < 0.8

# %% [markdown]
# ```{solution-end}
# ```
#
# ```{exercise}
# :label: ex-comparing-rows
# This one is harder. Two models predict the prices of 1,000 houses, 50 in each of 20 districts. Which
# model is better varies from district to district, and over all possible districts neither is. Simulate
# such losses. How often does `pc.compare_series` name a winner, with and without `groups`?
# ```
#
# ```{solution-start} ex-comparing-rows
# :class: dropdown
# ```
#
# Without `groups`, the test treats each house as separate evidence. Its answer is then about more houses
# in *these* 20 districts, where one model does happen to be ahead. For a claim about other districts, you
# have 20 pieces of evidence and not 1,000.

# %%
district = np.repeat(np.arange(20), 50)

by_house, by_district = [], []
for _ in range(400):
    factor = np.exp(0.2 * rng.normal(size=20))[district]  # above 1 where B is better
    a = np.abs(rng.normal(size=1000)) * factor
    b = np.abs(rng.normal(size=1000)) / factor
    by_house.append(pc.compare_series(a, b).p_value <= 0.05)
    by_district.append(pc.compare_series(a, b, groups=district).p_value <= 0.05)

print(f"without groups: {np.mean(by_house):.0%}")
print(f"with groups:    {np.mean(by_district):.0%}")

# %% tags=["check"]
assert np.mean(by_district) < 0.08 and np.mean(by_house) > 0.3

# %% [markdown]
# ```{solution-end}
# ```
