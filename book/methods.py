# %% [markdown]
# (methods)=
# # The package's own methods
#
# The chapters teach the standard methods. Many of these were designed for long samples, and give too
# many false alarms on the short, overlapping samples that forecasters usually have. So the package
# adds some corrections of its own. This page lists them, with their constants and their reasons.
#
# You do not need this page to use the package. Read it when a result differs from a textbook or
# another library, or when you must describe your method to someone else. It assumes {doc}`testing`.
#
# The corrections to the tests are built from published parts, but the way that they are combined is
# ours, and most constants were chosen by simulation. **No theorem guarantees them.**
# {doc}`size_power` measures how often each test gives a false alarm (its size) and how often it finds
# a real error (its power). It also says which simulations were used to choose the constants, and
# where the tests fail.

# %%
import numpy as np
from scipy import linalg, stats

import propercast as pc

rng = np.random.default_rng(0)

# %% [markdown]
# (methods-calibration)=
# ## Tests of calibration
#
# | Function | Published method | What is ours | Measured in |
# |---|---|---|---|
# | `pc.uniformity_test` | Anderson–Darling, or Knüppel's test of moments | {ref}`its variance and choice of moments <methods-uniformity>` | {ref}`short <size-power-panels>` and {ref}`long <size-power-horizon>` samples |
# | `pc.coverage_test` | a score test, with Wilson's interval | {ref}`its variance <methods-coverage>` | {ref}`short <size-power-panels>` and {ref}`long <size-power-horizon>` samples |
# | `pc.diagnose` | the non-randomised PIT | {ref}`the two tests, and how a problem is named <methods-diagnose>` | {ref}`size <size-power-panels>` and {ref}`power <size-power-faults>` |
# | `pc.kupiec_test`, `pc.christoffersen_test`, `pc.dynamic_quantile_test` | as named, with exact or simulated p-values | only {ref}`the minimum data <methods-least-data>` | {ref}`one-step forecasts <size-power-one-step>` |
# | `pc.shortfall_test` | the total depth of the misses | {ref}`its p-value <methods-shortfall>` | {ref}`one-step forecasts <size-power-one-step>` |
# | `pc.monitor_scores` | a moving average of ranks | {ref}`its threshold <methods-monitor>` | {ref}`the retail study <retail-monitor>` |
#
# Below, $n$ is the number of origins and $h$ is the horizon, counted in origins.
#
# (methods-least-data)=
# ### The minimum amount of data
#
# A test on very little data passes nearly every forecast, and a reader may take that as good news. So
# below these limits the package reports too little data.
#
# - A test over time needs **4 origins for each step of the horizon**. That is four stretches that do
#   not overlap, from which to estimate a variance.
# - A test across series needs **10 series** or rows.
# - Kupiec's and Christoffersen's tests need **10 forecasts**. The dynamic quantile test needs 10 for
#   each regression coefficient.
# - These three and `pc.coverage_test` give a pass only if **2 independent misses** were expected. With
#   fewer, they can still reject an interval that misses far too often.
#
# {ref}`The table of limits <size-power-short>` covers the comparison tests too.
#
# (methods-few-origins)=
# ### A variance from few origins
#
# `pc.diagnose` and `pc.uniformity_test` average some function of the PIT over the series at each
# origin. They then ask whether the mean over the origins is zero. With 26 origins, a HAC estimate of
# that mean's variance is very noisy, and is often too small.
#
# The null hypothesis helps, because it gives an **upper bound** for the variance. If the PIT is
# uniform, we know the variance $v$ of one term. An average over series varies most when all the
# series move together, and overlap multiplies the variance by at most about $h$. So the mean's
# variance is at most about $v\,h / n$. The package uses this bound in four steps.
#
# 1. Estimate the variance with Newey–West weights that fall to zero at lag $2h - 1$. Correct it for
#    the variance that the weights and the subtraction of the mean remove, in the manner of
#    {cite:t}`bell2002bias`. The estimate has $d$ degrees of freedom, roughly $n / h$ or a little
#    fewer.
# 2. Move the estimate towards the bound. It gets the weight $d$, and the bound gets the weight
#    **0.5**. This protects a very short sample, and hardly affects a long one. The result may not
#    exceed the bound.
# 3. Compare the mean, divided by its standard error, with a Student-t distribution that has $d + 0.5$
#    degrees of freedom.
# 4. Also compare the mean with a normal distribution whose variance is **1.3** times the bound, and
#    keep the stronger of the two results. The bound is known exactly, so this finds a very large
#    error even when $d$ is tiny. The factor 1.3 compensates for taking the stronger of two results.
#
# (methods-unseen)=
# ### Rare events that the sample lacks
#
# Suppose that a crash hits all your series together, once in 50 weeks, and that your forecasts
# correctly allow for it. Most samples of 26 weeks contain no crash. They look like many independent
# series whose forecasts are too wide, and an ordinary test rejects them.
#
# So `pc.coverage_test` and `pc.uniformity_test` ask how common such shared events would have to be to
# explain the error that they see. They compute the variance that these events would add, and use it
# as a lower limit for the variance.
#
# - The events are assumed to affect at most **a tenth** of the origins. More common ones would
#   probably be in the sample.
# - The limit fades out between **150 and 250 origins**. A longer sample is trusted to contain them.
# - It does not apply to a single series, or with `across="series"`.
#
# The price is power: a short sample can seldom show that an interval with a high nominal coverage is
# too wide. See {ref}`the measurements <size-power-unseen>`. `pc.diagnose` has a similar lower limit,
# but only for rare outcomes that hit one series at a time.
#
# (methods-uniformity)=
# ### The uniformity test
#
# For independent PIT values of equal weight, `pc.uniformity_test` is the Anderson–Darling test,
# unchanged. Otherwise it starts from {ref}`Knüppel's test <pit-overlap>`, which checks the moments of
# the PIT {cite:p}`knuppel2015evaluating`. Its HAC variance weights the lags by a smooth curve, the
# quadratic-spectral kernel. The **bandwidth** sets how slowly these weights fall.
#
# | Our choice | Reason |
# |---|---|
# | The bandwidth is $0.8\,h\,(n/h)^{1/5}$. | It grows at the rate of {cite:t}`andrews1991heteroskedasticity`, but the horizon sets its scale. His automatic rule misses the weak, lasting correlation that changing volatility causes. |
# | The variance is capped at 1.5 times {ref}`the upper bound <methods-few-origins>`. | Knüppel measures variance around zero, not around the sample mean. Without a cap, a large error inflates its own standard error and passes. |
# | Each moment is also tested with {ref}`the variance for few origins <methods-few-origins>`. That statistic is multiplied by 0.85, and the larger of the two is kept. | In a short sample, Knüppel's statistic stops growing however large the error is. The factor compensates for taking the larger of two. |
# | The total is divided by $1 + 0.44\,r^2$, where $r^2$ is the squared correlation of the first two moments, minus $3/d$ for chance, and at least zero. | The test assumes that they are uncorrelated, which fails with skewed shocks. If they were identical, the 1% critical value would be 44% higher. |
# | Two moments are used up to $n = 80h$. The third and fourth are added gradually, and count fully from $120h$. | They detect skew and wrong tails, but need more data. A sudden switch would let one more row change the result. |
#
# Here is the test with two moments and our bandwidth, and no other correction. We compare it with the
# package on 1,000 simulations of an ideal forecaster, each with 500 origins at horizon 12. In this
# setting the other corrections seldom change the statistic much.


# %%
def knueppel_statistic(pit, h):
    """Knüppel's statistic for the first two moments of the PIT."""
    n = len(pit)
    bandwidth = 0.8 * h * (n / h) ** 0.2
    a = 1.2 * np.pi * np.arange(1, n) / bandwidth
    weights = 3 * (np.sin(a) / a - np.cos(a)) / a**2  # the quadratic-spectral kernel

    w = np.sqrt(12) * (pit - 0.5)
    statistic = 0
    for x in (w, w**2 - 1):
        covariances = np.correlate(x, x, "full")[n - 1 :] / n  # around zero
        long_run_variance = covariances[0] + 2 * weights @ covariances[1:]
        statistic += n * x.mean() ** 2 / long_run_variance
    return statistic


n, h = 500, 12
walks = rng.standard_normal((1000, n + h)).cumsum(axis=1)
errors = (walks[:, h:] - walks[:, :-h]) / np.sqrt(h)  # each is standard normal
pits = pc.pit(errors, pc.Normal(0, 1))

plain = np.array([knueppel_statistic(pit, h) for pit in pits])
package = np.array([pc.uniformity_test(pit, horizon=h).statistic for pit in pits])
difference = np.abs(package / plain - 1)

print(f"median difference: {np.median(difference):.1%}")
print(f"within 10%: {np.mean(difference < 0.1):.0%} of simulations")

# %% tags=["check"]
assert np.median(difference) < 0.02 and np.mean(difference < 0.1) > 0.9
assert round(2 * stats.chi2.isf(0.01, 1) / stats.chi2.isf(0.01, 2), 2) == 1.44

# %% [markdown]
# The grey bands of `plots.pit_histogram` and `plots.pit_ecdf` use a simpler rule. For one series, they
# are drawn for $n / h$ independent values. For several, the effective sample size is estimated from how
# much the bars vary between origins, and is reduced to allow for the error of that estimate.
#
# (methods-coverage)=
# ### The coverage test
#
# `pc.coverage_test` needs the variance of the miss rate, {eq}`eq-christoffersen-variance`. It takes
# the factor $\alpha(1 - \alpha)$ from the null hypothesis. It must estimate the correlations between
# misses, and the misses themselves are a poor guide: a sample with too few misses also seems to have
# no clusters. So it makes two estimates that do not depend on how many misses there were.
#
# 1. **From the most extreme outcomes.** Mark the share $\alpha$ of the outcomes that lie furthest out
#    in their forecasts. The marks have the nominal rate by construction. Measure their correlation at
#    each lag below $h$. This sees clusters of any cause, but it is noisy.
# 2. **From all the outcomes.** Rank the outcomes by their position in their forecasts, and replace
#    the ranks by normal quantiles. Measure the correlation of these, and compute how often two normal
#    variables with that correlation would miss together. This is a Gaussian copula. It is precise,
#    but does not see clusters that changing volatility causes.
#
# The test uses the larger variance, kept between that of independent misses and the upper bound.
# Correlation between series is estimated in the same two ways. Here is the first estimate for a 90%
# interval, averaged over the simulations above, and expressed as an effective sample size.

# %%
alpha = 0.1
miss_variance = alpha * (1 - alpha)

distance = np.abs(errors)
marked = distance > np.quantile(distance, 1 - alpha, axis=1, keepdims=True)
centred = marked - alpha
covariances = [np.mean(centred[:, k:] * centred[:, :-k]) for k in range(1, h)]
estimated_n = n / (1 + 2 * sum(covariances) / miss_variance)

# The truth comes from how much the miss rate varies between the simulations.
miss_rates = np.mean(distance > stats.norm.ppf(1 - alpha / 2), axis=1)
true_n = miss_variance / miss_rates.var()

print(f"effective sample size from the marks: {estimated_n:.0f}")
print(f"true effective sample size:           {true_n:.0f}")

# %% tags=["check"]
assert 1 < estimated_n / true_n < 1.4

# %% [markdown]
# The marks alone are somewhat too optimistic, because their number cannot vary. That is one reason
# for the second estimate. Three smaller choices complete the test.
#
# - The statistic is compared with a Student-t distribution that has about $2n / (3h)$ degrees of
#   freedom, because the variance is estimated.
# - The number of misses is moved **half a miss** towards its expected value. This is the usual
#   continuity correction for a count.
# - The confidence interval is Wilson's interval for the effective sample size. It is widened where
#   the test allows for {ref}`rare events <methods-unseen>`.
#
# (methods-diagnose)=
# ### The diagnosis
#
# `pc.diagnose` uses the 19 levels 0.05, 0.10, …, 0.95, or a quantile forecast's own levels. At each
# level $\tau$, it takes the share of outcomes below the forecast's quantile, and subtracts $\tau$. It
# handles jumps in the CDF with the {ref}`non-randomised PIT <pit-non-randomised>`, so it needs no
# seed.
#
# - The **bias statistic** adds these differences over all levels. It is positive if the forecast is
#   too high.
# - The **spread statistic** adds them over the levels below the median, and subtracts those above. It
#   is positive if the forecast is too narrow.
#
# Each is tested at 2.5%, which is the Bonferroni correction for two tests, with
# {ref}`the variance for few origins <methods-few-origins>`. The p-value comes from this step alone.
#
# One problem can look like the other. A biased interval misses too often, and a skewed forecast with
# the wrong spread has the wrong median. So when the bias test rejects, further rules choose the name.
# In this table, $z$ is a statistic on the standard normal scale.
#
# | Rule | Reason |
# |---|---|
# | Bias is named only if the forecast's *mean* is wrong in the same direction. Its $z$ must reach a third of the bias statistic's, or 2 if that is less. | Otherwise the cause may be a wrong spread or shape. |
# | If the mean is not clearly wrong, a wrong spread is named only if neither outermost quantile contradicts it. One that gives no evidence is accepted only if the mean's $z$ is below 1. | In a skewed forecast, the outermost quantiles show the direction of the error best. |
# | A wrong spread is named beside a bias only if it is significant at 1% after the median error is removed. The PIT values, on the normal scale, must also spread a quarter more or a fifth less than they should, both before and after. | A pure bias should not be called overconfidence too. |
# | If the outcomes are never negative and over a tenth are zero, only one problem is named. It is the spread if its $z$ is at least 1.5 times that of the bias. | The low quantiles are all zero, so the two problems look alike. |
# | With that many zeros, the mean's $z$ must reach 2.58 for "biased high", and 1.65 for "biased low". | A sample that lacks the rare large outcomes makes a correct mean look too high, but never too low. |
#
# {ref}`The simulations <size-power-faults>` show how often the right problem is named, and how often
# a wrong one.
#
# (methods-ties)=
# ### Outcomes that equal a quantile
#
# A few quantiles of a count do not say how large the jumps of its CDF are. If the 10% and 50%
# quantiles are both zero, the probability of zero could be 0.5 or 0.7. The package resolves this
# doubt in the forecast's favour. A problem that it still finds is not caused by the ties, but a small
# one can be hidden.
#
# - `pc.pit` spreads the tied outcomes over the levels that they could belong to, so that the
#   histogram is as flat as possible. It finds the shares by **300 rounds** of iterative proportional
#   fitting. The PIT of a tied outcome therefore depends on the other outcomes.
# - `pc.coverage_test` reports an outcome on an end of the interval as covered. But it rejects only if
#   no way of counting these outcomes, as hits or as misses, would pass.
# - `pc.diagnose` uses only what must hold for a true quantile $q$ at level $\tau$, which is
#   $\mathbb{P}(Y < q) \le \tau \le \mathbb{P}(Y \le q)$.
#
# The simulations with {ref}`few origins <size-power-panels>` include such forecasts.
#
# (methods-shortfall)=
# ### The expected shortfall test
#
# `pc.shortfall_test` adds up how far the losses went beyond the {ref}`value at risk <risk-measures>`.
# Each depth is divided by the depth that the forecast expected. A t-test on a handful of such values
# has the wrong size, because a few misses understate their own variance.
#
# So the p-value assumes a binomial number of misses, whose depths follow a gamma distribution with
# mean 1. The gamma's variance is estimated from the depths, but is at least **1.5**. That is about
# what a Student-t with 5 degrees of freedom gives. The test needs **2.5 expected misses**. Its size
# and power are measured with {ref}`the other one-step tests <size-power-one-step>`.
#
# (methods-monitor)=
# ### The threshold of the score monitor
#
# `pc.monitor_scores` ranks each new score among those of a reference period, and turns the rank into
# a normal quantile. It raises an alarm when the moving average of these is too high. No formula gives
# the false alarm rate for autocorrelated scores, so the threshold is simulated.
#
# 1. Estimate the reference's long-run standard deviation with the cosine method of
#    {cite:t}`lazarus2018har`. It uses $0.4\,n^{2/3}$ cosines, or fewer for a long window or horizon,
#    and at least 3.
# 2. Raise that estimate if needed, so that the reference's own highest window is at most **2.5**
#    standard errors high, which is usual for a stable year. A short, difficult season hardly affects
#    the cosines, but it will come again.
# 3. Choose the stable process whose autocorrelation is most like the reference's. The candidates are
#    autoregressions with coefficients 0, 0.5, 0.7, 0.8, 0.9 and 0.97, with and without overlap. Each
#    is used as it is, as an absolute value, and with added noise.
# 4. Simulate that process until about **200** runs exceed the threshold. This fixes its false alarm
#    rate to within about 7% of the rate that you asked for.
#
# The reference must hold at least 100 scores, 6 windows, 20 horizons and one whole season.
# {ref}`The retail study <retail-monitor>` measures the false alarms, and the delay before a true
# alarm.
#
# (methods-comparison)=
# ## Comparing models
#
# | Function | Published method | What is ours | Measured in |
# |---|---|---|---|
# | `pc.diebold_mariano`, `pc.skill` | Diebold–Mariano, with a cosine HAC estimate | {ref}`its corrections <methods-hac>`, and {ref}`the chance <methods-chance>` | {ref}`simulations <size-power-two>` and {ref}`real losses <size-power-real>` |
# | `pc.compare_series` | the jackknife | {ref}`its degrees of freedom <methods-series>` | {ref}`simulations <size-power-many>` |
# | `pc.leaderboard` | pairwise relative skill | {ref}`its intervals and decisions <methods-many>` | {ref}`simulations <size-power-many>` |
# | `pc.sequential_comparison` | Lai's confidence sequence | {ref}`its blocks <methods-sequential>` | {ref}`simulations <size-power-many>` |
# | `tables.compare` | a non-inferiority test | {ref}`its safeguards <methods-tables>` | {ref}`five windows <size-power-gate>` |
#
# (methods-hac)=
# ### The HAC standard error
#
# We start from {ref}`the cosine estimate <comparing-cosines>` of {cite:t}`lazarus2018har`, which
# the WeatherBench-X library also offers, as `LazarusHACEWC`. The losses are first summed over the series
# at each origin, on the cases that both models have. An origin with no shared
# case keeps its place in time, except at either end.
#
# 1. **Split the error among the origins.** Origin $t$ has a share $s_t$ of the evidence, and contributes
#    $u_t$ to the error of the estimate.
#    - For a mean loss differential, $s_t$ is the origin's share of the weight, usually $1/n$, and
#      $u_t = s_t\,(d_t - \bar d)$.
#    - `pc.skill` and `pc.leaderboard` estimate the logarithm of a ratio. Let $a_t$ and $b_t$ be the
#      origin's shares of the two models' total losses. Then $u_t = a_t - b_t$ and $s_t = (a_t + b_t)/2$.
# 2. **Correct for large shares.** An origin with much of the loss pulls the estimate towards itself, and so
#    hides its own error. As in the jackknife, multiply $u_t$ by $(1 - 1/n)/(1 - s_t)$. This factor is 1 for
#    equal shares.
# 3. **Take the $q$ slowest cosine sums** of the $u_t$. Here $q$ is the smallest of $n - 1$, $3\,n^{1/3}$
#    and $1.5\,n/h$. If it is not a whole number, the last cosine gets a fractional weight, so that one more
#    row causes no jump.
# 4. **Rescale them for a short sample.** Suppose that values $j$ origins apart have correlation $\rho^j$,
#    with $\rho = (k - 1)/(k + 1)$, where $k$ is $h$ plus `persistence`. Then $k$ origins are worth one
#    independent origin. Rescale each squared cosine sum so that it would be an unbiased estimate of the
#    variance, and average them. This assumed correlation is not fitted to the data.
# 5. **Add a margin for heavy overlap.** Multiply the variance by $8\,(h - 1)/n$, if that is above 1.
# 6. **Use a Student-t distribution** with $q\,m/n$ degrees of freedom, where $m = 1/\sum_t s_t^2$ is the
#    number of equal shares that the origins are worth. For equal shares, this is $q$. Here $n$ counts as at
#    most 250, and the result is kept between 1 and $q$. A sample with $n < 2k$ gets three quarters as many.
#
# With $h = 1$, `persistence=0` and at most six equally weighted origins, the result is exactly the paired
# t-test. Here is the whole rule for a mean loss differential with equal weights.


# %%
def hac_standard_error(d, h, persistence=2):
    """The package's standard error for the mean of the loss differentials d."""
    n = len(d)
    q = min(n - 1, 3 * n ** (1 / 3), 1.5 * n / h)
    orders = np.arange(1, np.ceil(q) + 1)
    waves = np.cos(np.pi * np.outer(orders, np.arange(n) + 0.5) / n)

    k = h + persistence
    correlations = linalg.toeplitz(((k - 1) / (k + 1)) ** np.arange(n))
    wave_variances = np.diag(waves @ correlations @ waves.T)
    estimates = (waves @ d) ** 2 * correlations.mean() / wave_variances

    variance = np.average(estimates, weights=np.minimum(q - orders + 1, 1))
    return np.sqrt(variance * max(1, 8 * (h - 1) / n))


d = rng.standard_normal(22)
result = pc.diebold_mariano(d, np.zeros(22), horizon=4)

print(f"by the rule:    {hac_standard_error(d, h=4):.4f}")
print(f"by the package: {result.standard_error:.4f}")

# %% tags=["check"]
assert np.isclose(hac_standard_error(d, h=4), result.standard_error)
assert np.isclose(result.df, 1.5 * 22 / 4)
assert np.isclose(hac_standard_error(d[:6], 1, persistence=0), stats.sem(d[:6]))

# %% [markdown]
# | Constant | Value | Reason |
# |---|---|---|
# | `persistence` | 2 | One model's advantage tends to last. Chosen on FluSight 2023–25, retail sales and bike hires. With 0, only the overlap is allowed for. |
# | number of cosines | $3\,n^{1/3}$ and $1.5\,n/h$ | More cosines give more degrees of freedom, but faster ones say less about a mean. Chosen empirically. |
# | margin for overlap | $8\,(h - 1)/n$ | Without it, `pc.skill` named too many false winners at 4 origins for each step. It was added after both sets of simulations had shown this, and chosen on the first. |
# | degrees of freedom if $n < 2k$ | three quarters | By default, this is 3 to 5 origins. So few often hold none of a skewed loss's large values, and the log score then gave false winners in up to 10% of runs. Chosen on the second set of simulations, and checked on a third. |
# | minimum data | 3 origins if $h = 1$, and otherwise $4h$ | Three origins for each step gave too many false winners under overlap. |
# | {ref}`rare misses <comparing-rare>` | 10 separate spells | With fewer, there is no test if the differential nearly always has one sign and hardly responds to the outcomes. |
# | widest interval for a ratio | a factor of 10 | A wider one says nothing about the size of the difference, and the result says so in words. |
#
# (methods-uneven)=
# ### Losses that fall on few origins
#
# Step 6 reduces the degrees of freedom in proportion to how uneven the shares are. If $n$ had no limit
# there, a rare event would be left with about one degree of freedom, however long its record. The limit of
# 250 is the length up to which the rule was first measured, so it changes nothing for shorter samples.
# Here an event happens on about 2% of 3,000 days, and those days
# hold nearly all of the Brier score. We compare the true probabilities with the base rate.

# %%
probability = rng.beta(1, 49, size=3000)
happened = rng.binomial(1, probability)
model = pc.brier_score(happened, probability)
base_rate = pc.brier_score(happened, 0.02)

by_ratio = np.array(pc.skill(model, base_rate).interval)
by_difference = pc.diebold_mariano(base_rate, model).interval / base_rate.mean()

print("confidence interval for the skill (%)")
print(f"from pc.skill:           {np.round(100 * by_ratio, 1)}")
print(f"from pc.diebold_mariano: {np.round(100 * by_difference, 1)}")

# %% tags=["check"]
assert 0.8 < np.ptp(by_ratio) / np.ptp(by_difference) < 1.5

# %% [markdown]
# The two intervals are similar. With only ten or twenty events in the record, that of `pc.skill` is still
# much the wider, and so are those of `pc.leaderboard`.
#
# (methods-chance)=
# ### The chance to win again
#
# The chance is {eq}`eq-comparing-chance`. In Bayesian terms, it is a predictive probability under a flat
# prior. So it is not pulled towards a tie, and it does not correct for picking the leader of many models.
#
# It is kept between **5% and 95%**, because higher stated chances did not come true on stocks. See
# {ref}`the check on real forecasts <size-power-chance>`. On European COVID-19 forecasts and electricity
# prices, it was {ref}`about ten points too high <published-chance>`. Across series, it is the chance of
# winning on as many new series in the same period. That version has not been checked on real data.
#
# (methods-series)=
# ### Across series
#
# The standard error comes from the jackknife, which leaves out one group of series at a time. If group $g$
# has the share $s_g$ of the loss, the effective number of groups is $1 / \sum_g s_g^2$. The degrees of
# freedom are **0.75** times one less than that, and at least 1. We give up a quarter because loss
# differentials are often skewed. For a ratio, the shares lean towards the model whose loss is more
# concentrated. The test needs 10 groups.
#
# (methods-many)=
# ### Many models
#
# Relative skill is {eq}`eq-leaderboards-relative`, unchanged {cite:p}`cramer2022evaluation`. When forecasts
# are missing, a third model can distort it. So every decision is made **head to head**, on the cases that
# two models share. With nothing missing, the two approaches agree exactly.
#
# | Result | Rule |
# |---|---|
# | `low`, `high` | Use the larger of two standard errors, that of relative skill and the head-to-head one, and the smaller degrees of freedom. Stretch the interval to contain the head-to-head ratio. If no baseline was named, apply the Bonferroni correction for $M - 1$ comparisons, where $M$ is the number of models. |
# | `p_value` | It uses the same standard error. It is 1 if relative skill and the head-to-head ratio disagree about who is ahead. |
# | `chance` | It is head to head with the baseline. |
# | `best` | No opponent beats the model in a one-sided test at $5\% / (M - 1)$. This does not follow the order of the ranks. A near copy of the leader is easy to rule out, while a noisy model behind it may be as good as the leader. |
# | the recommended model | Among the models with enough forecasts, take the one that the fewest others beat. Rank breaks a tie, and then the baseline wins. This model is always in `best`. |
#
# (methods-sequential)=
# ### The confidence sequence
#
# `pc.sequential_comparison` averages the loss differential in blocks of **8 origins, or $2h$** if that is
# more. It applies the Student-t mixture of {cite:t}`lai1976confidence` to the block means, from the **fifth**
# block on. That result assumes independent normal values, but neighbouring blocks are a little correlated.
# So the variance is raised by the factor that would be right for sums of $h$ shocks, passed through an
# autoregression with coefficient **0.6**.
#
# (methods-tables)=
# ### Rules for tables
#
# **A table that gives no horizon** is assumed to hold one-step forecasts, unless its data contradict that.
# The errors of a random walk $h$ steps ahead have a lag-1 autocorrelation of about $1 - 1/h$, and one-step
# errors have none. If every model's errors are above a limit, the package runs no test across time, and asks
# for the horizon.
#
# The limit is **$0.7 - 6/n$, and at least 0.5**, where $n$ is the mean length of a series. It is lower for a
# short series because the estimate is then too small, by up to about $6/n$. It stops at 0.5 so that
# independent errors seldom exceed it. Short overlaps, such as $h = 2$, can pass unnoticed, so state the
# horizon when you know it. A backtest of intervals applies the same limit to the outcomes, after clipping them
# to their 10% and 90% quantiles so that one long crash is not taken for overlap.
#
# Noise in the outcomes can hide that autocorrelation. So in a table with dates alone, the package also looks
# at the forecasts. Those one step ahead respond to each new outcome. Those from one origin mostly run along a
# **fixed path**: a flat line, a trend or a repeated season. A path counts as fixed if over three quarters of its
# steps equal the step one season before, to within a tenth of the mean step. The seasons tried are 1, 4, 5, 6,
# 7, 12, 24 and 52. With 6 to 60 dates a series, one fixed path is enough to withhold the test. With more, a
# fixed path is an ordinary baseline, so every model must have one, and not all may be flat. Probabilities and
# forecasts of zero are passed over.
#
# **A quantile that is seldom missed** gets no test until {ref}`enough misses are expected <comparing-rare>`.
# The expected number is the share of outcomes that should miss, times the number of cases. Across time it is
# divided by the overlap.
#
# | Levels that are compared | Expected misses needed |
# |---|---|
# | all below 0.1 or above 0.9 | 10 |
# | others that under 20% of outcomes should miss, such as 0.9 alone | 4 |
#
# Series that move together are also missed together. So across time, that number must still be **2** after
# it is divided by the design effect. This is how many forecasts from one origin are worth one independent
# forecast, and is estimated from the ranks of the errors within each series. Events count by the same rules if
# all turned out the same way, with the largest mean probability that a model gave to the other outcome.
#
# **The gate** of {doc}`the command line <command_line>` passes a model if a one-sided upper confidence bound
# on its ratio to the baseline is within the margin. It fails the model if the lower bound is beyond the
# margin. Otherwise it is undecided. It adds three rules.
#
# - **The ceiling.** A model fails if its observed loss is more than **3** times the baseline's, whatever the
#   bounds say. One broken window can make a confidence interval so wide that no test would ever fail it. A
#   lower ceiling would fail equally good models in small samples. So would a rule that counted lost windows:
#   with a skewed loss, an equal model often loses all of five.
# - **Groups.** One group is enough to fail, so the lower bounds get the Bonferroni correction. A pass needs
#   every group, and so needs no correction.
# - **The origins still needed.** An undecided gate reports the number at which a bound would decide, if the
#   estimate stayed the same and its standard error fell as $1/\sqrt n$. That many origins decide only about
#   half of the time.
#
# (methods-recalibration)=
# ## Recalibration and combination
#
# The default methods of `tables.recalibrate` and `tables.combine` are our own. {doc}`postprocessing` has
# their measured results.
#
# ### Recalibration on a budget
#
# Each model, target and horizon has a shift $b$, a log stretch $s$ and an account. All three start at zero,
# and all the series share them. The quantiles are first sorted, and raised to the floor if you gave one. We
# call the result the original forecast.
#
# **1. Propose.** An original quantile $q$, in a forecast with median $m$, becomes
#
# $$
# p = q + b\,\sigma + (e^s - 1)(q - m) .
# $$
#
# Here $\sigma$ is the distance between the outermost quantiles, divided by that distance for a standard
# normal. A point forecast or a single quantile gets only the shift, and its $\sigma$ is its series' mean
# absolute error so far. With a floor, a negative change $c$ becomes $r\,(e^{c/r} - 1)$, where $r$ is the
# distance to the floor. So no quantile is pushed on to the floor.
#
# **2. Learn** when an outcome $y$ is reported. At level $\tau$, let $g$ be $\tau$ if $y > p$, $\tau - 1$ if
# $y < p$, and 0 for a tie. Let $z$ be the standard normal quantile at that level, and $\varphi$ the normal
# density there. (If 0.5 is not a level, $z$ is measured from the interpolated median.)
# If the forecast were normal, Newton's method for the pinball loss would take these steps,
# with sums over the levels:
#
# $$
# \text{for } b: \ \frac{\sum g}{\sum \varphi}, \qquad
# \text{for } s: \ \frac{\sum g\,z}{\sum \varphi\,z^2} .
# $$
#
# For a forecast of the mean, the step is $(y - p)/\sigma$. Each outcome changes $b$ or $s$ by 0.2 times the
# step, minus 0.02 times the current value, all divided by $w\,(n + 5)$. Here $n$ outcomes are reported at that
# origin, and the forecast spans $w$ origins.
#
# **3. Issue** $q + f\,(p - q)$. The fraction $f$ is the largest, up to 1, whose worst case the account can
# pay for. That amount is set aside.
#
# **4. Settle** when the outcome is reported. Return what was set aside, add 1.02 times the original's loss,
# and subtract the issued forecast's loss. If the outcome is missing, only return the amount. A revised outcome
# replaces the earlier settlement.
#
# {ref}`The recalibration chapter <recalibration-budget>` proves that the total loss is then at most 1.02 times
# the original's. The proof does not use steps 1 and 2, so only the first constant below affects it. For a mean
# that changes by $c$, the amount set aside is $51\,c^2$. That is the largest value of
# $(e - c)^2 - 1.02\,e^2$ over all errors $e$.
#
# The bound does not cover outcomes that are revised later, one series alone, a subset of the levels, or scores
# that are scaled, weighted or transformed.
#
# | Constant | Value | Reason |
# |---|---|---|
# | allowance | 2% | This is a choice: the price of finding out whether a change helps. |
# | learning rate | 0.2 | We tried 0.125, 0.2, 0.25 and 0.35, on a simulated 90% interval that covered half of the outcomes. This is the lowest that raised its coverage above 75% over 50 origins. Higher rates cost an ideal forecaster more. |
# | forgetting rate | 0.02 | A correction fades when it is no longer needed. A lasting error is corrected by about $0.2 / 0.22$, or 91%. We tried 0.01 to 0.03. |
# | the 5 in $n + 5$ | 5 | Many outcomes are more evidence than one, but series share shocks, so their total weight levels off. Not tuned. |
# | smallest $\varphi$ | 0.1 | This is about the density at the 5% level. It stops one miss at the 1% level from causing a jump. Not tuned. |

# %% tags=["check"]
some_errors = np.linspace(-100, 100, 2001)
assert np.isclose(np.max((some_errors - 1) ** 2 - 1.02 * some_errors**2), 51)

# %% [markdown]
# ### The weighted combination
#
# `tables.combine` keeps a record for each model, target and horizon.
#
# 1. Divide each reported loss by its series' running mean of the median loss over the models. Every series
#    then counts alike.
# 2. Add up these losses, and multiply the total by **0.99** after each origin. About the last 100 origins count.
# 3. Divide by the same total for the median loss, on the same cases. First add the number of series to both
#    totals, so that a short record counts for little.
# 4. The model's weight is one over the square of this ratio. If the loss is already a square, as the Brier
#    score is, the weight is one over the ratio.
#
# Means and probabilities get the weighted mean. Quantiles and medians get the average of that and a trimmed
# mean, which keeps the middle **fifth** of the weight. That is nearly a weighted median, but has no jumps.
# Neither constant was tuned. The combination has **no guaranteed bound** on its loss.
#
# ### Which data chose these rules
#
# - The learning and forgetting rates were chosen on the simulation, so its results flatter them. The retail,
#   tourism, bike and FluSight data had been run once before, with other rates.
# - The form of the combination was chosen from about 20 variants, on those same four data sets.
# - M3 monthly and visitor nights were held out, and run once at the end.
