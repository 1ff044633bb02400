"""Quantiles, probabilities and shares of a total, on grids that are refined until they hold."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from xlbn.inference.totals.lattice import (
    LEVEL_NOISE,
    MOST_POINTS,
    Grid,
    Lattice,
    grid_by,
    grid_over,
    weights_below,
)
from xlbn.inference.totals.total import Total
from xlbn.model.bands import Band
from xlbn.model.errors import InputError, TooLargeError
from xlbn.model.node import Array

HIGHEST_LEVEL = 0.999999
TOLERANCE = 1e-4
_TRIAL_POINTS = 256
_MARGIN = 1.25
_EXACT_POINTS = 2**15  # up to here, listed amounts go straight to their common step
_FINE = 2e-5  # a step this small, beside the answer, needs to resolve nothing


class Tail(NamedTuple):
    """VaR and TVaR, with their estimated errors. A VaR at the least value needs no lattice."""

    level: float
    values: Array
    errors: Array
    lattice: Lattice | None


class UnsettledError(TooLargeError):
    """Lists of all nodes leave such a figure blank."""


def unsettled(total: Total) -> UnsettledError:
    return UnsettledError(
        f"{total.name} has not settled to 0.01% on {MOST_POINTS:,} points, as its amounts are of "
        "very different sizes or its claims very many; round the listed amounts and limits, or "
        "put the small, frequent claims in one Normal or Gamma node."
    )


def _holds(move: Array, before: Array, allowed: Array | float) -> bool:
    """Errors fall fourfold with each halving at best, and by a third at worst."""
    is_small = (move <= 0.35 * allowed) | ((move <= allowed) & (2.5 * move <= before))
    return bool(np.all(is_small & (before <= 8 * allowed)))


class _Moves:
    """How far some figures moved at the last two refinements."""

    def __init__(self) -> None:
        self.values: Array | None = None
        self.last = self.before = np.array(math.inf)

    def hold(self, values: Array, allowed: Array | float) -> bool:
        values = np.where(np.isinf(values), 0.0, values)
        if self.values is not None:
            self.before, self.last = self.last, np.abs(values - self.values)
        self.values = values
        return _holds(self.last, self.before, np.where(np.isinf(allowed), 1.0, allowed))


def _refined(total: Total, f: Callable[[int], Array], allowed: Callable[[Array], Array]) -> Array:
    """What has a closed form unless there is an aggregate layer."""
    if total.is_closed_form:
        return f(0)
    moves, points = _Moves(), 1024
    while points <= MOST_POINTS:
        if moves.hold(values := f(points), allowed(values)):
            return values
        points *= 2
    raise unsettled(total)


def moments(total: Total, count: int = 2) -> Array:
    """The mean, and then the standard deviation."""
    noise = 1e-12 * max((m for t in total.terms for m in t.marks if m < math.inf), default=0.0)
    return _refined(
        total,
        lambda points: total.moments(points)[:count],
        lambda v: TOLERANCE / 4 * abs(v) + noise,
    )


def _grids(total: Total, span: float, points: int = _TRIAL_POINTS) -> Iterator[Grid]:
    """Ever finer. Each term's first point may lie a step below its least value."""
    step = grid_over(span, points, total.unit).step
    if total.is_atomic and span / total.unit <= _EXACT_POINTS:
        step = total.unit
    while (grid := grid_by(step, span + step * len(total.terms))).size <= 1.5 * MOST_POINTS:
        yield grid
        step /= 2
    raise unsettled(total)


def _is_exact(total: Total, grid: Grid) -> bool:
    return total.is_atomic and grid.step <= total.unit


def _has_stray_atoms(total: Total, lattice: Lattice, x: float, allowed: float) -> bool:
    """Whether atoms near x, of more than this chance, are not where the lattice has them."""
    if total.is_rough and lattice.atoms[int(0.75 * lattice.near(x).start) :].sum() > allowed:
        raise InputError(
            f"{total.name} adds a numeric node that is also in a formula, with nothing that always "
            "varies beside it; use that node through bands, or ask for it alone."
        )
    return lattice.grid.step > total.unit and lattice.atoms[lattice.near(x)].sum() > allowed


def _resolves_peaks(total: Total, grid: Grid) -> bool:
    return all(grid.step <= term.finest for term in total.terms)


def _reach(total: Total, level: float) -> float:
    """Roughly how far the quantile lies above the least value."""
    means = total.means([term.moments(_TRIAL_POINTS)[0] for term in total.terms])
    guess = float(means[np.isfinite(means)].sum()) - total.low
    span = 4.0 ** math.ceil(math.log(4 * guess, 4)) if guess > 0 else 1.0
    least = max(1e-9 * abs(total.low), total.unit * total.is_atomic, 1e-200)
    has_grown = False
    while span < 1e200:
        grid = grid_over(span, _TRIAL_POINTS, total.unit)
        grid = grid_by(grid.step, span + grid.step * len(total.terms))
        lattice = total.lattice(grid)
        point = lattice.point_at(level)
        reach = lattice.value(point + 1) - total.low
        if point >= grid.size:
            span, has_grown = span * 4, True
        elif reach > span / 8 or has_grown or span < least:
            return max(reach, grid.step)
        else:
            span = 4.0 ** math.ceil(math.log(max(reach, grid.step) * 1.5, 4))
    raise unsettled(total)


def _floor(total: Total, level: float) -> float:
    def allowed(chance: Array) -> Array:
        return np.maximum(abs(chance - level) / 8, 1e-9)

    return float(_refined(total, lambda points: np.array(total.floor(points)), allowed))


def tail(total: Total, level: float) -> Tail:
    if level > HIGHEST_LEVEL:
        raise InputError(
            f"The level is {level:.12g}, too high for {total.name} to be worked out to 0.01%; "
            f"give {HIGHEST_LEVEL} or less."
        )
    # A trial grid would take part of every small claim for 0.
    if total.low == total.high or _floor(total, level) >= level * (1 - 1e-14):
        excess = max(float(moments(total, 1)[0]) - total.low, 0.0) / (1 - level)
        error = 0.0 if total.is_closed_form else excess * TOLERANCE / 4
        return Tail(level, np.array([total.low, total.low + excess]), np.array([0, error]), None)
    if level < 1 - HIGHEST_LEVEL - 1e-15:
        raise InputError(
            f"The level is {level:g}, too low for {total.name}; give 0.000001 or more."
        )
    reach = _reach(total, level)
    for _ in range(40):
        found = _settled_tail(total, level, reach)
        if isinstance(found, Tail):
            return found
        reach = found
    raise unsettled(total)


def _settled_tail(total: Total, level: float, reach: float) -> Tail | float:
    """Or else a better reach, where the trials had it wrong."""
    moves = _Moves()
    for grid in _grids(total, _MARGIN * reach):
        lattice = total.lattice(grid)
        if lattice.point_at(level) >= grid.size - 1:
            return 2 * reach
        value, is_on_atom = lattice.quantile(level)
        value = min(max(value, total.low), total.high)
        values = np.array([value, min(max(lattice.tail_mean(level), value), total.high)])
        # Near 0, a total that can be negative has no relative accuracy.
        scale = np.maximum(np.abs(values), 1e-2 * reach * (total.low < 0))
        is_stray = _has_stray_atoms(total, lattice, value, 1e-7 * min(level, 1 - level))
        if _is_exact(total, grid):
            return Tail(level, values, np.zeros(2), lattice)
        if value - total.low + 2 * grid.step < reach / 8 and reach > 1e-7 * abs(total.low):
            return value - total.low + 2 * grid.step
        is_resolved = not is_stray and (
            is_on_atom or (lattice.is_smooth_at(value) and _resolves_peaks(total, grid))
        )
        allowed = TOLERANCE * scale
        if moves.hold(values, allowed) and (is_resolved or grid.step <= _FINE * scale[0]):
            errors = np.maximum(moves.last, moves.before / 4) + 2 * grid.step * (not is_resolved)
            return Tail(level, values, errors, lattice)
    raise unsettled(total)


def bracket(total: Total, found: Tail) -> Array:
    """Proven bounds on VaR and on TVaR, in two rows; NaN where there are none.

    The grid adds noise of mean 0 and of range one step to each claim, so Hoeffding's bound holds.
    """
    level, lattice = found.level, found.lattice
    if not found.errors.any() and (lattice is None or _is_exact(total, lattice.grid)):
        return np.repeat(found.values[:, None], 2, 1)
    u = np.geomspace(1e-5, 30, 200)
    log_noise = sum(term.log_noise(u) for term in total.terms)
    if lattice is None or not np.isfinite(log_noise).any():
        return np.full((2, 2), math.nan)

    def shift(chance: float) -> float:
        return lattice.grid.step * float(np.min((log_noise - math.log(chance)) / u))

    lows, highs = [total.low], [total.high]
    for chance in (min(level, 1 - level) * np.geomspace(1e-5, 0.9, 40)).tolist():
        lows.append(lattice.value(lattice.point_at(level - chance)) - shift(chance))
        if (point := lattice.point_at(level + chance + 2 * LEVEL_NOISE)) < lattice.grid.size:
            highs.append(lattice.value(point) + shift(chance))
    mean = float(found.values[1])
    return np.array([[max(lows), min(highs)], [max(mean - shift(1 - level), *lows), mean]])


def shares(total: Total, found: Tail) -> Array:
    """Each term's mean in the tail, its co-TVaR. They add up to TVaR."""
    level, whole = found.level, float(found.values[1])
    if len(total.terms) == 1:
        return np.array([whole])
    if found.lattice is None:
        lows = np.array([term.low for term in total.terms])

        def means(points: int) -> Array:
            return total.means([term.moments(points)[0] for term in total.terms])

        each = _refined(total, means, lambda v: TOLERANCE / 4 * (abs(v) + 1e-3 * abs(v).sum()))
        each = (each - level * lows) / (1 - level)
    else:
        each = _settled_shares(total, level, found.lattice.grid)
    return adding_up(each, whole)


def adding_up(each: Array, whole: float) -> Array:
    """Spreads the small gap that two grids leave."""
    return np.asarray(each + (whole - each.sum()) * abs(each) / (abs(each).sum() or 1.0))


def _settled_shares(total: Total, level: float, grid: Grid) -> Array:
    def on(grid: Grid) -> Array:
        lattice = total.lattice(grid)
        point = min(lattice.point_at(level), grid.size - 1)
        weights = (np.arange(grid.size) < point).astype(float)
        weights[point] = 1 - (lattice.cumulative[point] - level) / lattice.masses[point]
        means, within = total.means_within(grid, weights)
        return np.asarray((means - within) / (1 - level))

    if _is_exact(total, grid):
        return on(grid)
    before = on(Grid(grid.step * 2, grid.size // 2 + grid.size // 8))
    while grid.size <= 1.5 * MOST_POINTS:
        each = on(grid)
        if np.all(abs(each - before) <= 5 * TOLERANCE * (abs(each) + 1e-3 * abs(each).sum())):
            return each
        before, grid = each, Grid(grid.step / 2, grid.size * 2)
    raise unsettled(total)


class Edge(NamedTuple):
    """P(S <= x) or P(S < x). Without a grid it is 0, 1, or the chance of the least value."""

    x: float
    closed: bool
    chance: float
    grid: Grid | None = None

    def weights(self, total: Total) -> tuple[Array, Array]:
        assert self.grid
        return _weights(total, self.grid, self.x, self.closed)


def _weights(total: Total, grid: Grid, x: float, closed: bool) -> tuple[Array, Array]:
    smooth, steps = weights_below(grid, total.first(grid), x, closed)
    if x == total.high:  # all but the atom lies below, which interpolation would blur
        return np.ones(grid.size), smooth + steps - 1
    return smooth, steps


def _edge(total: Total, x: float, closed: bool, size: float) -> Edge:
    """It holds to 0.01% of `size`, or of the smaller of its two sides."""

    def allowed(chance: Array) -> Array:
        return TOLERANCE * np.maximum(np.minimum(np.minimum(chance, 1 - chance), size), 1e-6)

    if x < total.low or (x == total.low and not closed):
        return Edge(x, closed, 0.0)
    if x > total.high or (x == total.high and closed) or x == math.inf:
        return Edge(x, closed, 1.0)
    if x == total.low:
        return Edge(x, closed, float(_refined(total, lambda n: np.array(total.floor(n)), allowed)))
    moves = _Moves()
    for grid in _grids(total, _MARGIN * (x - total.low)):
        lattice = total.lattice(grid)
        smooth, steps = _weights(total, grid, x, closed)
        chance = np.clip(lattice.masses @ smooth + lattice.atoms @ steps, 0.0, 1.0)
        is_stray = _has_stray_atoms(total, lattice, x, float(allowed(chance)) / 10)
        is_resolved = _resolves_peaks(total, grid) and (
            x == total.high
            or lattice.is_smooth_at(x)
            or abs(lattice.masses - lattice.atoms)[lattice.near(x)].sum() < 4 * allowed(chance)
            or grid.size >= 2**16
        )
        holds = moves.hold(chance, allowed(chance)) and is_resolved and not is_stray
        if holds or _is_exact(total, grid):
            return Edge(x, closed, float(chance), grid)
    raise unsettled(total)


def edges(total: Total, band: Band) -> tuple[Edge, Edge]:
    """The chances below the band and up to its end, whose difference holds to 0.01%."""
    size = 1.0
    for _ in range(2):
        low = _edge(total, band.low, not band.has_low, size)
        high = _edge(total, band.high, band.has_high, size)
        size = (high.chance - low.chance) / 2
        if not (low.grid and high.grid):
            break
    if (low.grid or high.grid) and 2 * size < 0.99 * (1 - HIGHEST_LEVEL):
        raise InputError(
            f"That range of {total.name} has a probability below one in a million, too small to "
            "work out to 0.01%; give a wider range."
        )
    return low, high


def rounded_chances(total: Total, unit: float, first: int, count: int) -> Array:
    """P(S < x) at the upper edge x of each of so many multiples of `unit`, to 0.00001."""
    x = (first + 0.5 + np.arange(count)) * unit
    moves = _Moves()
    for grid in _grids(total, _MARGIN * max(float(x[-1]) - total.low, unit), max(count, 256)):
        lattice = total.lattice(grid)
        at = x / grid.step - lattice.first
        knots = np.arange(-1, grid.size) + 0.5
        chances = np.interp(at, knots, np.append(0, np.cumsum(lattice.masses - lattice.atoms)))
        atoms = np.append(0, np.cumsum(lattice.atoms))
        chances += atoms[np.clip(np.ceil(at - 1e-8), 0, grid.size).astype(int)]
        chances = np.maximum.accumulate(np.where(x > total.high, 1.0, np.clip(chances, 0, 1)))
        _has_stray_atoms(total, lattice, total.low, 1e-6)
        holds = moves.hold(chances, 2e-5) and _resolves_peaks(total, grid)
        if holds or _is_exact(total, grid):
            return chances
    raise unsettled(total)


def means_in(total: Total, band: Band) -> Array:
    """Each term's mean, given that the total is in the band."""
    low, high = edges(total, band)

    def means(points: int) -> Array:
        return total.means([term.moments(points)[0] for term in total.terms])

    def below(edge: Edge, finer: int) -> Array:
        """E[X; S below the edge]."""
        if edge.grid is None:
            lows = np.array([term.low for term in total.terms])
            return whole if edge.chance == 1 else edge.chance * lows
        grid = Grid(edge.grid.step / finer, edge.grid.size * finer)
        smooth, steps = _weights(total, grid, edge.x, edge.closed)
        lattice = total.lattice(grid)
        atomic = np.clip(lattice.atoms / np.maximum(lattice.masses, 1e-300), 0, 1)
        own, within = total.means_within(grid, smooth + steps * atomic)
        # A layer's mean is taken from the same grid, so that their errors cancel.
        return np.asarray(within if total.is_closed_form else within + _gap(whole, own, high))

    whole = _refined(total, means, lambda v: TOLERANCE / 4 * (abs(v) + 1e-3 * abs(v).sum()))
    finer, before = 1, None
    while finer * max((e.grid.size for e in (low, high) if e.grid), default=1) <= 2 * MOST_POINTS:
        each = (below(high, finer) - below(low, finer)) / (high.chance - low.chance)
        finite = np.where(np.isfinite(each), each, 0.0)
        allowed = 2 * TOLERANCE * (abs(finite) + 1e-3 * abs(finite).sum())
        if before is not None and np.all(abs(finite - before) <= allowed):
            return np.asarray(each)
        finer, before = finer * 2, finite
    raise unsettled(total)


def _gap(whole: Array, own: Array, high: Edge) -> Array:
    is_open = np.isfinite(whole) & (high.grid is None)
    return np.where(is_open, whole, 0.0) - np.where(is_open, own, 0.0)
