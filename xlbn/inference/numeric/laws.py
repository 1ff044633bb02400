"""The posterior distribution of one numeric node."""

import math
from abc import ABC, abstractmethod

import numpy as np

from xlbn.inference.derivatives import Question
from xlbn.inference.exact import posterior
from xlbn.inference.numeric.discretise import steepest
from xlbn.inference.numeric.discretised import Discretised
from xlbn.inference.numeric.panels import share_up_to
from xlbn.model.evidence import Event
from xlbn.model.node import Array

_NOISE = 1e-12


class Law(ABC):
    mean: float
    variance: float
    has_atoms = False

    @abstractmethod
    def mass(self, x: float, above: bool) -> float:
        """P(X > x), or else P(X <= x)."""

    @abstractmethod
    def excess(self, x: float) -> float:
        """E[max(X - x, 0)]."""

    @abstractmethod
    def bracket(self, level: float) -> tuple[float, float]: ...

    def quantile(self, level: float) -> float:
        """The least x with P(X <= x) >= level, from whichever tail is the smaller."""
        is_upper, slack = level > 0.5, _NOISE * self.has_atoms
        goal = (
            (1 - level) * (1 + slack) + 2e-16 * self.has_atoms if is_upper else level * (1 - slack)
        )

        def gap(x: float) -> float:
            ratio = math.log(max(self.mass(x, is_upper), 1e-300) / goal)
            return -ratio if is_upper else ratio

        low, high = self.bracket(level)
        if low >= high or (at_low := gap(low)) >= 0:
            return low
        at_high, side = gap(high), 0
        for step in range(2200):  # the Illinois method, with bisection for steps and long tails
            if high - low <= 1e-13 * max(abs(low), abs(high)) + 1e-300:
                break
            x = (low + high) / 2
            if step % 4 < 3 and not self.has_atoms and at_high > at_low:
                x = low - at_low * (high - low) / (at_high - at_low)
            if not low < x < high:
                x = (low + high) / 2
            if abs(found := gap(x)) < 1e-13 and not self.has_atoms:
                return x
            if found >= 0:
                high, at_high, at_low, side = x, found, at_low / (1 + (side > 0)), 1
            else:
                low, at_low, at_high, side = x, found, at_high / (1 + (side < 0)), -1
        return float(f"{high:.12g}") * (abs(high) > 1e-290) if self.has_atoms else high

    def tail_mean(self, level: float) -> float:
        quantile = self.quantile(level)
        return quantile + self.excess(quantile) / (1 - level)


class Mixture(Law):
    """Of the rows' distributions, each cut to each piece. This is exact."""

    def __init__(self, model: Discretised, node: int) -> None:
        self.laws, axis = model.laws(node), model.axes[node]
        self.low, self.high = axis.low, axis.high
        self.weights = posterior(model.graph, (*self.laws.scope, node), model.evidence)
        self.used = self.weights > 0
        self.has_atoms = any(law.has_atoms for _, law in self.laws.groups)
        self.logs = self.laws.each(lambda law: law.log_mass(self.low, self.high))[self.used]
        means, variances = self._moments(self.low)
        weights = self.weights[self.used]
        self.mean = float(weights @ means)
        is_finite = math.isfinite(self.mean)
        self.variance = (
            float(weights @ (variances + (means - self.mean) ** 2)) if is_finite else math.inf
        )

    def _moments(self, low: Array) -> tuple[Array, Array]:
        def both(law):  # type: ignore[no-untyped-def]
            return np.concatenate(np.broadcast_arrays(*law.moments_within(low, self.high)), axis=-1)

        means, variances = np.split(self.laws.each(both), 2, axis=-1)
        return means[self.used], variances[self.used]

    def _shares(self, low: Array, high: Array) -> Array:
        logs = self.laws.each(lambda law: law.log_mass(low, high))[self.used]
        shares: Array = self.weights[self.used] * np.exp(logs - self.logs)
        return shares

    def mass(self, x: float, above: bool) -> float:
        cut = np.clip(x, self.low, self.high)
        return float(self._shares(*((cut, self.high) if above else (self.low, cut))).sum())

    def excess(self, x: float) -> float:
        cut = np.clip(x, self.low, self.high)
        shares = self._shares(cut, self.high)
        return float(shares[shares > 0] @ (self._moments(cut)[0][shares > 0] - x))

    def bracket(self, level: float) -> tuple[float, float]:
        usual = self.laws.each(lambda law: law.quantile(np.array([level])))
        inside = np.clip(usual, self.low, self.high)[self.used]
        low, high = float(inside.min()), float(inside.max())
        if len(self.low) == 1 and np.isinf([self.low, self.high]).all():
            return low, high
        step = max(high - low, abs(high) * 1e-3, 1e-9)
        while self.mass(low, False) >= level * (1 - _NOISE) and math.isfinite(low):
            low, step = low - step, 2 * step
        while self.mass(high, True) > 1 - level and math.isfinite(high):
            high, step = high + step, 2 * step
        return low, high


class Points(Law):
    """A node that is known, or a count with a state for each number."""

    has_atoms = True

    def __init__(self, values: Array, weights: Array) -> None:
        self.values, self.weights = values, weights
        self.mean = float((weights * values).sum())
        self.variance = max(float((weights * (values - self.mean) ** 2).sum()), 0.0)

    def mass(self, x: float, above: bool) -> float:
        return float(self.weights[(self.values > x) == above].sum())

    def excess(self, x: float) -> float:
        return float((self.weights * np.maximum(self.values - x, 0)).sum())

    def bracket(self, level: float) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())


class Smooth(Points):
    """A smooth function of points on panels: a hidden parent, or a formula of some.

    `weights` has a last axis over the pieces between `cuts`, and leaves out each piece's share.
    """

    has_atoms = False

    def __init__(self, values: Array, weights: Array, axis: int, cuts: Array) -> None:
        self.by_piece, self.axis, self.cuts = weights, axis, cuts
        self.below = np.stack([share_up_to(values, axis, cut) for cut in cuts], axis=-1)
        super().__init__(values, (weights * np.diff(self.below)).sum(-1))

    def _above(self, x: float) -> Array:
        share = share_up_to(self.values, self.axis, x)[..., None]
        above: Array = (self.by_piece * np.diff(np.where(self.cuts < x, share, self.below))).sum(-1)
        return above

    def mass(self, x: float, above: bool) -> float:
        return float((self._above(x) if above else self.weights - self._above(x)).sum())

    def excess(self, x: float) -> float:
        return float((self._above(x) * (self.values - x)).sum())

    def bracket(self, level: float) -> tuple[float, float]:
        order = np.argsort(self.values, axis=None)
        so_far = np.maximum.accumulate(self.weights.ravel()[order].cumsum())
        near = np.searchsorted(so_far, [level - 0.2, level + 0.2]).clip(0, len(order) - 1)
        low, high = self.values.ravel()[order[near]].tolist()
        least, most = super().bracket(level)
        return (
            low if self.mass(low, False) < level else least - (most - least) / 50,
            high if self.mass(high, False) > level else most + (most - least) / 50,
        )


def law_in(model: Discretised, node: int) -> Law:
    graph, evidence, axis = model.graph, model.evidence, model.axes[node]
    if axis.points is not None:
        weights = posterior(graph, (node,), evidence)
        if axis.is_smooth:
            return Smooth(axis.points, weights[:, None], 0, np.array([-np.inf, np.inf]))
        return Points(axis.points, weights)
    laws = model.laws(node)
    if not (smooth := model.formula_axes(laws)):
        return Mixture(model, node)
    values, ones = laws.each(lambda law: law.mean)[..., 0], np.ones(len(axis.low))
    weights = Question(graph, Event(node, ones, evidence)).derivatives(ones)[node]
    return Smooth(values, weights, steepest(values, smooth), np.append(axis.low, axis.high[-1]))
