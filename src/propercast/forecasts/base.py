"""The interface: what every forecast can do, given its CDF and its quantile function."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from propercast._core.apply import Formula, Layout, Operand, apply, uniforms
from propercast._core.arrays import (
    Array,
    Namespace,
    Seed,
    as_array,
    as_levels,
    axes,
    probability,
    whole,
)
from propercast._core.hints import Result
from propercast._core.rows import at_least, detached, finite, like
from propercast.forecasts.parameters import select, shape_of, take_apart
from propercast.forecasts.quadrature import integrate_gap

F = TypeVar("F", bound="Forecast")


class Forecast(ABC):
    """One predictive distribution, or an array of them. Subclass it to add a family.

    Parameters may be numbers or NumPy, pandas, xarray or torch arrays, and results come back in
    kind. ``forecast[index]`` selects forecasts by position.

    A family stores its parameters as attributes, and writes ``cdf`` and ``quantile`` as formulas
    that work element by element. Every score, test, plot and repair then works, and the log score
    does once it has a ``density`` or a ``log_density``. Closed forms may override ``mean``,
    ``expected_deficit``, ``crps`` and ``threshold_crps``. The formulas see a block of the forecasts
    at a time, as plain arrays, so keep whatever differs between forecasts in attributes, and begin
    the name of any other array with an underscore.

    >>> import numpy as np, propercast as pc
    >>> class Exponential(pc.Forecast):
    ...     def __init__(self, scale):
    ...         self.scale = scale
    ...     def cdf(self, x):
    ...         return 1 - np.exp(-np.maximum(x, 0) / self.scale)
    ...     def quantile(self, level):
    ...         return -self.scale * np.log1p(-level)
    >>> forecast = Exponential([1.0, 2.0, 4.0])
    >>> pc.crps(0.0, forecast).round(6)
    array([0.5, 1. , 2. ])
    >>> forecast[1:].quantile([0.1, 0.5, 0.9]).round(1)
    array([[0.2, 1.4, 4.6],
           [0.4, 2.8, 9.2]])
    """

    #: Set this in a family of whole numbers. Its density is then the probability of each.
    discrete: bool = False
    #: The parameters that have a last axis of their own, such as members or components.
    stacked: ClassVar[tuple[str, ...]] = ()
    #: Inside a formula, NumPy or torch. Write ``self.xp.exp`` for a family that trains a network.
    xp: Namespace = None

    _like: Array = None  # inside a formula, an array with the floating type and the device
    _cost: int = 1  # values a forecast in the largest temporary, or as much work: it shrinks blocks
    _divisible: bool = True  # whether it can be cut into blocks

    __iter__ = None  # NumPy would otherwise try to unpack a forecast through __getitem__

    def __init_subclass__(cls) -> None:
        _lift_formulas(cls)
        if "cdf" in vars(cls) and not _is_ours(cls):
            _forget_closed_forms(cls)

    def __repr__(self) -> str:
        return f"{self._title()}(shape={self.shape})"

    def _title(self) -> str:
        return type(self).__name__

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array of forecasts, without the axis of members or levels."""
        return shape_of(self._operands())

    @shape.setter
    def shape(self, value: object) -> None:
        raise AttributeError("shape is that of the array of forecasts: rename the parameter")

    def __getitem__(self, index: Any) -> Self:
        if not self._divisible:
            raise TypeError(f"{self} cannot be indexed: index the parameters that it was made from")
        operands, rebuild = take_apart(self)
        return rebuild(select(operands, index), {})

    @abstractmethod
    def cdf(self, x: Array) -> Result:
        """The forecast probability of an outcome at or below ``x``."""

    @abstractmethod
    def quantile(self, level: Array) -> Result:
        """The quantile at one level, or at a list of levels on a new last axis.

        xarray calls that axis ``level``, or ``forecast_level`` if the field has levels already.
        """

    def density(self, x: Array) -> Result:
        """The density at ``x``, or the probability of ``x`` where the forecast gives it one."""
        if type(self).log_density is Forecast.log_density:
            raise ValueError(f"forecast is {self._title()}, which has no density: use crps or wis")
        return self.xp.exp(self.log_density(x))

    def log_density(self, x: Array) -> Result:
        """The logarithm of ``density``."""
        return self.xp.log(self.density(x))

    def cdf_bracket(self, y: Array) -> tuple[Result, Result]:
        """The two probabilities between which the PIT of ``y`` is drawn."""
        return self._cdf_before(y), self.cdf(y)

    def mean(self) -> Result:
        """The mean of each forecast."""
        centre, endless = detached(self.quantile(self._constant(0.5))), self._constant(np.inf)
        above = integrate_gap(self, centre, centre, endless, power=1)
        return centre + above - self.expected_deficit(centre)

    def expected_deficit(self, x: Array) -> Result:
        """``E max(x - X, 0)``: by how much the outcome falls short of ``x``, on average."""
        return integrate_gap(self, x, self._constant(-np.inf), x, power=1)

    def crps(self, y: Array) -> Result:
        """The formula behind :func:`propercast.crps`, for finite outcomes."""
        return self.threshold_crps(y, self._constant(-np.inf), self._constant(np.inf))

    def threshold_crps(self, y: Array, lower: Array, upper: Array) -> Result:
        """The formula behind :func:`propercast.threshold_crps`, for ``y`` within the bounds."""
        return integrate_gap(self, y, lower, upper, power=2)

    def interval(self, coverage: float) -> tuple[Result, Result]:
        """The central interval ``(lower, upper)`` that holds the outcome with this probability."""
        coverage = probability("coverage", coverage)
        levels = as_levels("coverage", [(1 - coverage) / 2, (1 + coverage) / 2])
        ends = self._evaluate(lambda f: tuple(f._quantiles(levels)), Layout(outputs=2))
        return self._named(ends[0]), self._named(ends[1])

    def sample(self, m: int, rng: Seed = None) -> Result:
        """``m`` independent draws from each forecast, on a new last axis."""

        def draw(block: Forecast, noise: Array) -> Array:
            # Each block seeds itself from its own uniforms, so threads and chunks share no state.
            seed = (np.array(noise.reshape(-1)[:4].tolist()) * 2**53).astype(np.uint64)
            draws = block._draw(np.random.default_rng(seed), (*noise.shape, m))
            return block.xp.moveaxis(draws, 0, -1)

        # So the size of a block is fixed here: tuning must not change the draws.
        widths = (x.shape[-1] for _, x, core in self._operands() if core)
        layout = Layout(
            axis=("draw", range(whole("m", m))), rows=max(1, 2**16 // max(m, 1, *widths))
        )
        return self._named(self._evaluate(draw, layout, rng=np.random.default_rng(rng)))

    # From whole forecasts to blocks.

    def _operands(self) -> list[Operand]:
        return take_apart(self)[0]

    def _evaluate(
        self,
        formula: Formula,
        layout: Layout = Layout(),  # noqa: B008
        rng: np.random.Generator | None = None,
        **arguments: Array,
    ) -> Array:
        """``formula(block, *arguments)`` for each block. With ``rng``, one uniform comes last."""
        given = [
            (name, as_array(name, self._outcomes(name, x)), 0) for name, x in arguments.items()
        ]
        own, rebuild = take_apart(self)
        first, last, foreign = len(given), len(given) + len(own), not _is_ours(type(self))

        def on_block(xp: Namespace, *arrays: Array) -> Array:
            added = {"xp": xp, "_like": arrays[0] if arrays else None}
            block = rebuild(iter(arrays[first:last]), added)
            if foreign:
                _require_visible_parameters(block)
            return formula(block, *arrays[:first], *arrays[last:])

        operands = given + own
        if rng is not None:
            operands.append(uniforms(operands or [("", np.zeros(()), 0)], rng, layout.observed))
        if self._cost > 1 or not self._divisible:
            rows = layout.rows if self._divisible else 2**62
            layout = layout._replace(cost=layout.cost * self._cost, rows=rows)
        return apply(on_block, operands, layout)

    def _changed(self, kind: Any = None, /, **parameters: Array) -> Any:
        """A copy with other parameters, or of another class."""
        made = object.__new__(kind or type(self))
        vars(made).update(vars(self), **parameters)
        return made

    def _own_axis(self) -> tuple[Any, Any]:
        """The name and the labels of the last axis that the stacked parameters share."""
        given = [x for _, x, core in self._operands() if core]
        labels = next((axes(x)[-1] for x in given if axes(x)), None)
        return (None, range(given[0].shape[-1])) if labels is None else (labels.name, labels)

    def _outcomes(self, name: str, x: Any) -> Array:
        """Outcomes as the numbers that the formulas take."""
        return x

    def _named(self, values: Array) -> Array:
        """The reverse of ``_outcomes``."""
        return values

    # The rest is for use inside a formula. A new axis, of levels or draws, comes first.

    def _constant(self, values: Array) -> Array:
        return like(self.xp, values, self._like)

    def _column(self, values: Array) -> Array:
        """A list of constants on a new first axis."""
        return self._constant(np.reshape(values, (-1,) + (1,) * len(self.shape)))

    def _quantiles(self, levels: Array) -> Array:
        return self.quantile(self._column(levels))

    def _block_of(self, kind: type[F], **parameters: Array) -> F:
        """Another forecast, made of arrays from this block."""
        made = object.__new__(kind)
        vars(made).update(parameters, xp=self.xp, _like=self._like)
        return made

    def _noise_first(self, draws: np.ndarray) -> Array:
        """Random numbers, with their last axis moved to the front."""
        return self._constant(np.moveaxis(draws, -1, 0))

    def _probability(self, lower: Array, upper: Array) -> Array:
        """Of an outcome above ``lower`` and at most ``upper``, of which one may be None."""
        if lower is None:
            return self.cdf(upper)
        # Far in a tail, rounding can put the two values of the CDF in the wrong order.
        return at_least(self.xp, (1.0 if upper is None else self.cdf(upper)) - self.cdf(lower), 0)

    def _cdf_before(self, y: Array) -> Array:
        """The probability of an outcome strictly below ``y``."""
        xp, y = self.xp, detached(y)
        return self.cdf(xp.ceil(y) - 1 if self.discrete else xp.nextafter(y, y - xp.inf))

    def _log_mass(self, y: Array) -> Array:
        """The log of the probability of exactly ``y``."""
        return self.log_density(y) if self.discrete else self.xp.full_like(y, -np.inf)

    def _log_at_most(self, x: Array) -> Array:
        return self.xp.log(self.cdf(x))

    def _log_at_least(self, x: Array) -> Array:
        return self.xp.log1p(-self._cdf_before(x))

    def _support(self) -> tuple[Array, Array]:
        """The least and the greatest outcome that is possible."""
        xp, (lowest, highest) = self.xp, detached(self._quantiles([0.0, 1.0]))
        if self.discrete:  # SciPy's habit is to put the quantile at 0 one below the least count
            lowest = xp.where(self.cdf(finite(xp, lowest)) == 0, lowest + 1, lowest)
        return xp.where(xp.isnan(lowest), -xp.inf, lowest), xp.where(
            xp.isnan(highest), xp.inf, highest
        )

    def _knots(self) -> Array:
        """Points that span the bulk of the forecast, among them any where the CDF jumps."""
        return detached(self._quantiles([0.02, 0.25, 0.5, 0.75, 0.98]))

    def _noise(self, lower: Array, upper: Array) -> Array:
        """The variance of the probability of (lower, upper], if draws only estimate it."""
        return 0.0

    def _grain(self) -> Array:
        """``1 / m`` for m draws or members, and 0 for a forecast that needs none."""
        return 0.0

    def _ranked(self, y: Array) -> tuple[Array, Array]:
        """The CDF's limits at an outcome, if that is one more draw among those of the forecast."""
        grain, high = self._grain(), self.cdf(y)
        own, low = grain / (1 + grain), self._cdf_before(y) + 0 * high
        return low * (1 - own), high * (1 - own) + own

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Array:
        """``size`` ends with the number of draws, which comes first in the result."""
        return self.quantile(self._noise_first(rng.random(size)))

    # These are for the repairs, and take the whole forecast.

    def _reach(self) -> tuple[float, float]:
        """The outermost levels whose quantiles the forecast states."""
        return 0.0, 1.0

    def _as_categorical(self) -> "Forecast | None":
        """The probability of each category, if that is what the forecast states."""
        return None

    def _as_ensemble(self) -> "Forecast | None":
        """The same members, taken as issued, if the forecast is nothing but members."""
        return None

    def _stretched(self, factor: float) -> "Forecast | None":
        """The forecast of this family with ``factor`` times the spread, if there is one."""
        return None


class Distribution(Protocol):
    """One of SciPy's or torch's distributions."""

    def cdf(self, x: Any, /) -> Any: ...


#: What goes wherever a forecast goes.
ForecastLike: TypeAlias = Forecast | Distribution

_ELEMENTWISE = {
    "cdf": ("x",),
    "density": ("x",),
    "log_density": ("x",),
    "expected_deficit": ("x",),
    "mean": (),
    "cdf_bracket": ("y",),
    "crps": ("y",),
    "threshold_crps": ("y", "lower", "upper"),
    "quantile": ("level",),
}


def _lift_formulas(family: type) -> None:
    """Make the formulas that a family writes for plain arrays work on arrays of every kind."""
    for name in _ELEMENTWISE.keys() & vars(family).keys():
        setattr(family, name, _lifted(name, vars(family)[name]))


def _lifted(name: str, formula: Callable[..., Array]) -> Callable[..., Array]:
    if not callable(formula):
        raise TypeError(f"{name} is a method of every forecast: give the parameter another name")
    names = _ELEMENTWISE[name]
    layout = Layout(outputs=2 if name == "cdf_bracket" else 1, observed="y" in names)

    @wraps(formula)
    def method(self: Forecast, *args: Array, **named: Array) -> Array:
        if self.xp is not None:
            return formula(self, *args, **named)
        bound = inspect.signature(formula).bind(self, *args, **named).args[1:] if named else args
        given = dict(zip(names, bound, strict=True))
        if name == "quantile":
            return self._named(_quantiles(self, as_levels("level", given["level"])))
        return self._evaluate(lambda f, *x: getattr(f, name)(*x), layout, **given)

    return method


def _quantiles(forecast: Forecast, levels: Array) -> Array:
    if levels.ndim == 0:
        return forecast._evaluate(lambda f: f.quantile(f._constant(levels)))
    layout = Layout(axis=("level", levels), cost=len(levels))
    return forecast._evaluate(lambda f: f.xp.moveaxis(f._quantiles(levels), 0, -1), layout)


def _is_ours(family: type) -> bool:
    return family.__module__.startswith("propercast.")


def _forget_closed_forms(family: type) -> None:
    """A subclass of one of our families that changes the CDF is no longer that family."""
    for name, general in vars(Forecast).items():
        owner = next((kind for kind in family.__mro__ if name in vars(kind)), Forecast)
        if callable(general) and name[:2] != "__" and owner is not Forecast and _is_ours(owner):
            setattr(family, name, general)


def _require_visible_parameters(block: Forecast) -> None:
    """An array that is hidden in another object is not cut with the rest, so pairs would slip."""
    shape = tuple(np.shape(block.quantile(block._constant(0.5))))
    if shape and shape != block.shape:
        raise ValueError(
            f"{type(block).__name__} has quantiles of shape {shape}, but parameters of shape"
            f" {block.shape}: store each parameter as an attribute with no leading underscore"
        )


_lift_formulas(Forecast)
