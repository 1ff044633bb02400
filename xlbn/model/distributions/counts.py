"""The families with atoms: counts, and an exact value."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from xlbn.model.distributions import special
from xlbn.model.distributions.base import Distribution, column, log_between, weighted_moments
from xlbn.model.distributions.special import quiet, spread
from xlbn.model.errors import InputError
from xlbn.model.node import Array

Complex: TypeAlias = NDArray[np.complex128]

_BEYOND = 1e100  # stands for an infinite count


@dataclass(frozen=True, eq=False)
class Count(Distribution):
    """Panjer's (a, b, 0) class, in which E[X - mean; X > k] is P(X = k) times a line in k."""

    has_atoms = True

    @property
    @abstractmethod
    def _line(self) -> tuple[Array, Array]:
        """That line's value at 0, and its slope."""

    @abstractmethod
    def _log_probability(self, k: Array) -> Array: ...

    @abstractmethod
    def _log_tails(self, k: Array) -> tuple[Array, Array]: ...

    @property
    def support(self) -> tuple[Array, Array]:
        return np.zeros(np.shape(self.mean)), np.where(self.mean > 0, np.inf, 0)

    @property
    def variance(self) -> Array:
        return self._line[0] + self._line[1] * self.mean

    @quiet
    def log_density(self, x: Array) -> Array:
        least, most = self.support
        is_possible = (x == np.floor(x)) & (x >= least) & (x <= most) & (x < _BEYOND)
        inside = self._log_probability(np.clip(x, 0, _BEYOND))
        return np.where(is_possible, np.where(least == most, 0, inside), -np.inf)

    @quiet
    def log_tails(self, x: Array) -> tuple[Array, Array]:
        k, (least, most) = np.floor(x), self.support
        is_under, is_over = k < least, k >= np.minimum(most, _BEYOND)
        below, above = self._log_tails(np.where(is_under | is_over, 0.0, k))
        below = np.where(is_under, -np.inf, np.where(is_over, 0, below))
        return below, np.where(is_under, 0, np.where(is_over, -np.inf, above))

    @quiet
    def log_mass(self, low: Array, high: Array) -> Array:
        low, high = np.floor(low), np.floor(np.maximum(low, high))
        mass, _ = log_between(self.log_tails(low), self.log_tails(high))
        return np.where(high - low == 1, self.log_density(high), mass)

    @quiet
    def moments_within(self, low: Array, high: Array) -> tuple[Array, Array]:
        low, high = (np.floor(np.clip(x, -1, _BEYOND)) for x in (low, high))
        mass, (start, slope), mu = self.log_mass(low, high), self._line, self.mean
        at_low, at_high = (
            (start + slope * k) * np.exp(self.log_density(k) - mass) for k in (low, high)
        )
        shift = at_low - at_high
        square = at_low * (low + 1 - mu) - at_high * (high + 1 - mu) + self.variance
        square = square + slope * shift
        mean, variance = np.array(mu + shift), np.array(square - shift * shift)
        anchor, has_mass = np.clip(np.floor(mu), low + 1, high), mass > -np.inf
        size = self.variance + (anchor - mu) ** 2
        cancels = np.asarray(has_mass & ((~(variance > 1e-3 * size)) | (mass < -200)))
        for reach in (1, 32, 512, 8192):  # add up the terms, where they are few enough
            if not cancels.any():
                break
            offsets = np.arange(-reach, reach + 1.0)
            k = column(anchor, cancels) + offsets
            is_inside = (k > column(low, cancels)) & (k <= column(high, cancels))
            terms = np.where(is_inside, self.chosen(cancels).log_density(k), -np.inf)
            total, offset, spread_about = weighted_moments(offsets, terms)
            is_whole = terms[:, [0, -1]].max(axis=1) < total - 36
            done = cancels.copy()
            done[cancels] = is_whole
            mean[done], variance[done] = (k[:, reach] + offset)[is_whole], spread_about[is_whole]
            cancels[done] = False
        return np.where(has_mass, mean, 0), np.where(has_mass, np.maximum(variance, 0), 0)

    @quiet
    def quantile(self, p: Array, upper: bool = False) -> Array:
        log_p, is_upper = special.smaller_tail(p, upper)
        is_end = log_p == -np.inf

        def is_reached(k: Array) -> Any:
            below, above = self.log_tails(k)  # the slack keeps an exact tie from rounding away
            return is_end | np.where(is_upper, above <= log_p + 1e-13, below >= log_p - 1e-13)

        high, low, _ = spread(np.ceil(self.mean + 4 * np.sqrt(self.variance)), -1, log_p)
        while not (reached := is_reached(high)).all():
            low, high = np.where(reached, low, high), np.where(reached, high, 2 * high + 1)
        while (is_open := ((middle := (low + high) // 2) > low) & (middle < high)).any():
            reached = is_reached(middle)
            low, high = np.where(reached, low, middle), np.where(reached & is_open, middle, high)
        return np.where(is_end, np.where(is_upper, *self.support[::-1]), high)

    @quiet
    def limited_mean(self, x: Array) -> Array:
        inside = np.clip(x, -1, _BEYOND)
        k, (start, slope) = np.floor(inside), self._line
        tail = np.exp(np.where(x < self.mean, *self.log_tails(k)))
        excess = (start + slope * k) * np.exp(self.log_density(k))
        limited = np.minimum(x, self.mean) - (excess - np.abs(inside - self.mean) * tail)
        return np.where(x > self.support[0], limited, x)


@quiet
def _log_power(power: Array, w: Complex) -> Complex:
    """ln((1 + w)^power). numpy's complex log1p loses the digits of a small w."""
    is_small = np.abs(w) < 0.5
    near = np.log1p(w.real * (2 + w.real) + w.imag**2) / 2
    size = np.where(power == 0, 0, power * np.where(is_small, near, np.log(np.abs(1 + w))))
    result: Complex = size + 1j * (power * np.arctan2(w.imag, 1 + w.real))
    return result


@dataclass(frozen=True, eq=False)
class Poisson(Count):
    rate: Array

    family = "Poisson"

    @property
    def mean(self) -> Array:
        return self.rate

    @property
    def _line(self) -> tuple[Array, Array]:
        return self.rate, np.array(0.0)

    def _log_probability(self, k: Array) -> Array:
        return np.where(k == 0, -self.rate, special.log_gamma_kernel(k, self.rate) - np.log(k))

    def _log_tails(self, k: Array) -> tuple[Array, Array]:
        return special.log_gamma_tails(k + 1, self.rate)[::-1]

    def log_pgf(self, z: Complex) -> Complex:
        return self.rate * (z - 1)

    def pgf_slope(self, z: Complex) -> Complex:
        return np.asarray(self.rate * np.exp(self.log_pgf(z)))


@dataclass(frozen=True, eq=False)
class NegBin(Count):
    """A Poisson count whose mean is Gamma, with this size as its shape, and this scale."""

    size: Array
    scale: Array

    family = "NegBin"

    @property
    def mean(self) -> Array:
        return self.size * self.scale

    @property
    def _line(self) -> tuple[Array, Array]:
        return self.mean, self.scale

    @property
    def _shares(self) -> tuple[Array, Array]:
        return 1 / (1 + self.scale), self.scale / (1 + self.scale)

    def _log_probability(self, k: Array) -> Array:
        kernel = special.log_beta_kernel(self.size, k, *self._shares)
        return np.where(k == 0, -self.size * np.log1p(self.scale), kernel - np.log(k))

    def _log_tails(self, k: Array) -> tuple[Array, Array]:
        return special.log_beta_tails(self.size, k + 1, *self._shares)

    def log_pgf(self, z: Complex) -> Complex:
        w = self.scale * (1 - z)
        return np.where(w.real > -1, _log_power(-self.size, w), np.inf)  # else the sum diverges

    def pgf_slope(self, z: Complex) -> Complex:
        return np.asarray(self.mean * np.exp(NegBin(self.size + 1, self.scale).log_pgf(z)))


@dataclass(frozen=True, eq=False)
class Binomial(Count):
    n: Array
    p: Array

    family = "Binomial"

    @property
    def support(self) -> tuple[Array, Array]:
        return np.where(self.p < 1, 0, self.n), np.where(self.p > 0, self.n, 0)

    @property
    def mean(self) -> Array:
        return self.n * self.p

    @property
    def _line(self) -> tuple[Array, Array]:
        return self.mean, -self.p

    def _log_probability(self, k: Array) -> Array:
        n, p = self.n, self.p
        rest = np.maximum(n - k, 1)
        inside = special.log_beta_kernel(k, rest, p, 1 - p) + np.log(n / (k * rest))
        return np.where(k == 0, n * np.log1p(-p), np.where(k == n, n * np.log(p), inside))

    def _log_tails(self, k: Array) -> tuple[Array, Array]:
        return special.log_beta_tails(np.maximum(self.n - k, 1), k + 1, 1 - self.p, self.p)

    def log_pgf(self, z: Complex) -> Complex:
        return _log_power(self.n, self.p * (z - 1))

    def pgf_slope(self, z: Complex) -> Complex:
        return np.asarray(
            self.mean * np.exp(Binomial(np.maximum(self.n - 1, 0), self.p).log_pgf(z))
        )


def _log_truth(holds: Any) -> Array:
    return np.where(holds, 0.0, -np.inf)


@dataclass(frozen=True, eq=False)
class Exact(Distribution):
    value: Array

    family = "Exact"
    has_atoms = True

    @property
    def support(self) -> tuple[Array, Array]:
        return self.value, self.value

    @property
    def mean(self) -> Array:
        return self.value

    def log_density(self, x: Array) -> Array:
        # To the 15 digits that a cell keeps, so that 3*0.1 is 0.3.
        return _log_truth(np.abs(x - self.value) <= 5e-15 * np.abs(self.value))

    def log_tails(self, x: Array) -> tuple[Array, Array]:
        return _log_truth(self.value <= x), _log_truth(self.value > x)

    def log_mass(self, low: Array, high: Array) -> Array:
        return _log_truth((low < self.value) & (self.value <= high))

    def moments_within(self, low: Array, high: Array) -> tuple[Array, Array]:
        mean = np.where(self.log_mass(low, high) == 0, self.value, 0.0)
        return mean, np.zeros_like(mean)

    def quantile(self, p: Array, upper: bool = False) -> Array:
        return self.value + np.zeros(np.shape(p))

    def limited_mean(self, x: Array) -> Array:
        return np.minimum(self.value, x)

    def _as_count(self) -> Binomial:
        is_count = (self.value >= 0) & (self.value == np.floor(self.value))
        if not np.all(is_count):
            value = np.asarray(self.value)[~is_count][0]
            raise InputError(f"An Exact count of {value:g} is not possible; give a whole number.")
        return Binomial(self.value, np.array(1.0))

    def log_pgf(self, z: Complex) -> Complex:
        return self._as_count().log_pgf(z)

    def pgf_slope(self, z: Complex) -> Complex:
        return self._as_count().pgf_slope(z)
