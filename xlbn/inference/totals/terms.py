"""The terms of a total, which are independent given the variables in their scopes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from xlbn.inference.elimination.kernels import CASES, aligned
from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.numeric.discretised import Table
from xlbn.inference.totals.amounts import Amount, Listed, Shaped, over, times, union
from xlbn.inference.totals.lattice import Grid, Spectrum, common_step, grid_by, weights_below
from xlbn.model.errors import TooLargeError
from xlbn.model.node import Array

_MOST_CELLS = 2**24
_NARROW = 0.1  # sums of claims with a smaller coefficient of variation have a peak for each count


class Placed(NamedTuple):
    """A term on a grid. Each function gives some frequencies of a transform, on its last axis."""

    mean: Array
    masses: Callable[[slice], Spectrum]
    atoms: Callable[[slice], Spectrum]
    weighted: Callable[[slice], Spectrum]  # of x p(x)


class Term(ABC):
    name: str
    scope: Scope
    shape: tuple[int, ...]
    low: float
    high: float
    marks: list[float]
    is_atomic: bool
    atomic_mass: Array  # or more
    finest: float = math.inf  # the width of peaks that a grid must resolve
    is_closed_form = True  # whether its moments and floor need no grid

    @abstractmethod
    def on(self, grid: Grid) -> Placed: ...

    @abstractmethod
    def moments(self, points: int) -> tuple[Array, Array]:
        """The mean and variance, from about so many points where there is no closed form."""

    @abstractmethod
    def floor(self, points: int) -> Array:
        """The chance of just `low`."""

    @abstractmethod
    def log_noise(self, u: Array) -> Array:
        """Hoeffding's bound on log E[exp(u N)], for the noise N, in steps, that a grid adds."""

    def check_size(self, shape: Sequence[int], grid: Grid) -> None:
        if math.prod(shape) * grid.size > _MOST_CELLS:
            raise TooLargeError(
                f"{self.name} depends on {math.prod(shape):,} combinations of states, too many "
                f"for the {grid.size:,} points that it needs; observe some of its causes, or give "
                "it fewer."
            )


def _placed(grid: Grid, first: int, mean: Array, masses: Callable[[bool], Array]) -> Placed:
    values = (first + np.arange(grid.size)) * grid.step
    whole = cache(lambda: grid.transform(masses(False)))
    atoms = cache(lambda: grid.transform(masses(True)))
    weighted = cache(lambda: grid.transform(masses(False) * values))
    return Placed(
        mean, lambda f: whole()[..., f], lambda f: atoms()[..., f], lambda f: weighted()[..., f]
    )


class Single(Term):
    def __init__(self, name: str, amount: Amount) -> None:
        self.name, self.amount, self.scope, self.shape = name, amount, amount.scope, amount.shape
        self.low, self.high = float(amount.ends[0].min()), float(amount.ends[1].max())
        self.marks, self.is_atomic = amount.marks, amount.is_atomic
        self.atomic_mass = amount.atomic_mass

    def on(self, grid: Grid) -> Placed:
        self.check_size(self.shape, grid)
        first, amount = grid.first(self.low), self.amount
        return _placed(grid, first, amount.moments[0], lambda a: amount.masses(grid, first, a))

    def moments(self, points: int) -> tuple[Array, Array]:
        return self.amount.moments

    def floor(self, points: int) -> Array:
        return self.amount.chance_of(self.low)

    def log_noise(self, u: Array) -> Array:
        return u**2 / 8


class Compound(Term):
    low = 0.0

    def __init__(
        self, name: str, count: Listed | Shaped, claim: Amount, sizes: Mapping[int, int]
    ) -> None:
        self.name, self.count, self.claim = name, count, claim
        self.scope = union(count.scope, claim.scope)
        self.shape = tuple(sizes[variable] for variable in self.scope)
        most = float(count.ends[1].max()), float(claim.ends[1].max())
        self.high = math.prod(most) if all(most) else 0.0
        self.marks, self.is_atomic = claim.marks, claim.is_atomic
        self.atomic_mass = self._real_pgf(claim.atomic_mass)
        mean, variance = claim.moments
        narrow = variance[(variance**0.5 < _NARROW * mean) & (claim.atomic_mass < 1 - 1e-9)]
        self.finest = float(narrow.min(initial=math.inf)) ** 0.5

    def _pgf(self, z: Any, slope: bool = False) -> Spectrum:
        return self.count.pgf(aligned(z, (*self.claim.scope, CASES), (*self.scope, CASES)), slope)

    def _real_pgf(self, z: Array) -> Array:
        return np.asarray(self._pgf(np.asarray(z, complex)[..., None])[..., 0].real)

    def on(self, grid: Grid) -> Placed:
        self.check_size(self.claim.shape, grid)
        claim = _placed(grid, 0, self._moments[0], lambda a: self.claim.masses(grid, 0, a))
        axes = (*self.claim.scope, CASES), (*self.scope, CASES)
        return Placed(
            claim.mean,
            lambda f: self._pgf(claim.masses(f)),
            lambda f: self._pgf(claim.atoms(f)),
            lambda f: self._pgf(claim.masses(f), slope=True) * aligned(claim.weighted(f), *axes),
        )

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        count, spread = (aligned(m, self.count.scope, self.scope) for m in self.count.moments)
        claim, variance = (aligned(m, self.claim.scope, self.scope) for m in self.claim.moments)
        return times(count, claim), times(count, variance) + times(spread, claim**2)

    def moments(self, points: int) -> tuple[Array, Array]:
        return self._moments

    def floor(self, points: int) -> Array:
        return self._real_pgf(self.claim.chance_of(0.0))

    def log_noise(self, u: Array) -> Array:
        z = np.exp(u**2 / 8).reshape(*[1] * len(self.count.scope), -1).astype(complex)
        with np.errstate(all="ignore"):
            logs = self.count.log_pgf(z)
        is_sound = (logs.real >= 0) & (logs.imag == 0)  # a negative binomial's series diverges
        return np.asarray(np.where(is_sound, logs.real, math.inf).reshape(-1, len(u)).max(0))


class Layered(Term):
    """min(max(S - retention, 0), cover), where the sum S is worked out on a grid of its own."""

    low = 0.0
    is_closed_form = False

    def __init__(
        self, name: str, terms: list[Term], layer: tuple[Table, Table], sizes: Mapping[int, int]
    ) -> None:
        self.name, self.terms = name, terms
        self.scope = union(*(term.scope for term in terms), *(table.scope for table in layer))
        self.shape = tuple(sizes[variable] for variable in self.scope)
        self.retention, self.cover = (
            np.broadcast_to(over(t, self.scope), self.shape) for t in layer
        )
        self.least = sum(term.low for term in terms)
        most = sum(term.high for term in terms)
        self.high = float(np.clip(most - self.retention, 0, self.cover).max())
        self.marks = [mark for term in terms for mark in term.marks]
        self.marks += [*self.retention.ravel().tolist(), *self.cover.ravel().tolist()]
        self.unit = common_step(self.marks)
        self.is_atomic = all(term.is_atomic for term in terms)
        self.atomic_mass = np.ones(self.shape)
        self.finest = min(term.finest for term in terms)

    def _step(self, span: float, points: int) -> float:
        step = self.unit * 2.0 ** math.floor(math.log2(span / points / self.unit))
        return max(step, self.unit) if self.is_atomic else step

    def _sum(self, grid: Grid) -> tuple[int, Array, Callable[[bool], Array]]:
        """The first point and the mean of S, and its masses or its atoms."""
        self.check_size(self.shape, grid)
        placed = [term.on(grid) for term in self.terms]

        @cache
        def masses(only_atoms: bool) -> Array:
            product = np.ones((*self.shape, grid.size + 1), complex)
            for term, own in zip(self.terms, placed):
                spectrum = (own.atoms if only_atoms else own.masses)(slice(None))
                product *= aligned(spectrum, (*term.scope, CASES), (*self.scope, CASES))
            return grid.inverse(product)

        mean = sum(aligned(own.mean, t.scope, self.scope) for t, own in zip(self.terms, placed))
        return sum(grid.first(term.low) for term in self.terms), np.asarray(mean), masses

    def _grid_to(self, x: float, step: float) -> Grid:
        return grid_by(step, 1.25 * max(x - self.least, 0.0) + step * len(self.terms))

    def _limited(self, x: Array, points: int) -> tuple[Array, Array]:
        """The first two moments of min(S, x)."""
        each = [[aligned(m, t.scope, self.scope) for m in t.moments(points)] for t in self.terms]
        mean, variance = (np.broadcast_to(sum(own), self.shape) for own in zip(*each))
        found = np.array([mean, variance + mean**2])
        for edge in np.unique(x[x < math.inf]).tolist():  # each on a grid of its own scale
            own = np.array([edge, edge**2]).reshape(2, *[1] * len(self.shape))
            if edge > self.least:
                grid = self._grid_to(edge, self._step(edge - self.least, points))
                first, _, masses = self._sum(grid)
                capped = np.minimum((first + np.arange(grid.size)) * grid.step, edge)
                own = own - np.array([masses(False) @ (edge**k - capped**k) for k in (1, 2)])
            found = np.where(x == edge, own, found)
        return found[0], found[1]

    def moments(self, points: int) -> tuple[Array, Array]:
        low, low_square = self._limited(self.retention, points)
        high, high_square = self._limited(self.retention + self.cover, points)
        mean = np.maximum(high - low, 0.0)
        finite = np.where(mean < math.inf, mean, 0.0)
        square = high_square - low_square - 2 * self.retention * finite
        return mean, np.maximum(square - finite**2, 0.0)

    def _below(self, grid: Grid, x: float, closed: bool) -> Array:
        first, _, masses = self._sum(grid)
        smooth, steps = weights_below(grid, first, x, closed)
        return np.asarray((masses(False) * smooth + masses(True) * steps).sum(-1))

    def _least_chance(self, points: int) -> Array:
        floors = (aligned(term.floor(points), term.scope, self.scope) for term in self.terms)
        return np.broadcast_to(math.prod(floors), self.shape)

    def floor(self, points: int) -> Array:
        chance = np.where(self.retention == self.least, self._least_chance(points), 0.0)
        for edge in np.unique(self.retention[self.retention > self.least]).tolist():
            grid = self._grid_to(edge, self._step(edge - self.least, points))
            chance = np.where(self.retention == edge, self._below(grid, edge, True), chance)
        return np.where(self.cover == 0, 1.0, chance)

    def on(self, grid: Grid) -> Placed:
        retention, cover = self.retention[..., None], self.cover[..., None]
        top = self.retention + np.minimum(self.cover, grid.step * grid.size)
        span = max(float(top.max()) - self.least, grid.step)
        # The sum needs a finer step where its retention is small beside the outer grid.
        kept = self.retention[self.retention > self.least] - self.least
        wanted = max(min(span, 8 * float(kept.min(initial=span))), span / 16)
        inner = self._grid_to(float(top.max()), min(grid.step, self._step(wanted, grid.size)))
        first, whole, masses = self._sum(inner)
        values = (first + np.arange(inner.size)) * inner.step
        paid = np.clip(values - retention, 0, cover)

        def limited(x: Array) -> Array:
            return np.asarray(x - (np.maximum(x[..., None] - values, 0) * masses(False)).sum(-1))

        # The mean comes from the same points, as TVaR is a small difference of the two.
        is_whole = top >= self.retention + self.cover
        upper = np.where(is_whole, limited(top), whole)
        if (is_far := ~is_whole & (self.cover < math.inf)).any():
            far = np.where(is_far, self.retention + self.cover, math.inf)
            upper = np.where(is_far, self._limited(far, grid.size)[0], upper)

        def layer(only_atoms: bool) -> Array:
            own = masses(only_atoms)
            full = 1 - masses(False).sum(-1, keepdims=True)
            if not only_atoms or self.is_atomic:
                return grid.spread(paid, own) + grid.spread(cover, full)

            def below(x: Array, closed: bool) -> Array:
                smooth, steps = weights_below(inner, first, x, closed)
                return np.asarray((masses(False) * smooth + own * steps).sum(-1))

            none = below(self.retention, True)
            none = np.where(self.retention == self.least, self._least_chance(grid.size), none)
            ends = np.stack(
                [none, np.where(cover[..., 0] > 0, 1 - below(top, False), 1 - none)], -1
            )
            margin = inner.step * 1e-8
            between = own * ((paid > margin) & (paid < cover - margin))
            at = np.stack([np.zeros(self.shape), self.cover], -1)
            return grid.spread(paid, between) + grid.spread(at, ends)

        return _placed(grid, 0, np.maximum(upper - limited(self.retention), 0.0), layer)

    def log_noise(self, u: Array) -> Array:
        return np.full(len(u), math.inf)  # a layer bends the noise, whose mean is then not 0
