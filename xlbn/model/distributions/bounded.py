"""The families that lie between a min and a max."""

from dataclasses import dataclass

import numpy as np

from xlbn.model.distributions import special
from xlbn.model.distributions.base import Distribution
from xlbn.model.distributions.continuous import Continuous, from_raw
from xlbn.model.distributions.special import quiet, spread
from xlbn.model.node import Array


@dataclass(frozen=True, eq=False)
class Beta(Continuous):
    alpha: Array
    beta: Array
    min: Array
    max: Array

    family = "Beta"

    @property
    def support(self) -> tuple[Array, Array]:
        least, most, *_ = spread(self.min, self.max, self.alpha, self.beta)
        return least, most

    @property
    def mean(self) -> Array:
        return self.min + (self.max - self.min) * self.alpha / (self.alpha + self.beta)

    def _shares(self, x: Array) -> tuple[Array, Array]:
        x, width = np.clip(x, self.min, self.max), self.max - self.min
        return (x - self.min) / width, (self.max - x) / width

    @quiet
    def log_density(self, x: Array) -> Array:
        a, b, (u, v) = self.alpha, self.beta, self._shares(x)
        density = special.log_beta_kernel(a, b, u, v) - np.log(u * v)
        for share, own, other in ((u, a, b), (v, b, a)):
            at_end = np.where(own == 1, np.log(other), (1 - own) * np.inf)
            density = np.where(share == 0, at_end, density)
        is_inside = (x >= self.min) & (x <= self.max)
        return np.where(is_inside, density - np.log(self.max - self.min), -np.inf)

    def log_tails(self, x: Array) -> tuple[Array, Array]:
        return special.log_beta_tails(self.alpha, self.beta, *self._shares(x))

    def _moments(self, low: Array, high: Array, log_mass: Array) -> tuple[Array, Array, Array]:
        # Measured from the nearer end, they cancel least.
        a, b, width = self.alpha, self.beta, self.max - self.min
        from_min = np.less(*self._shares(np.clip(self.mean, low, high)))
        own, raw = np.where(from_min, a, b), []
        whole = np.array(1.0)
        for k in (1, 2):
            biased = Beta(a + k * from_min, b + k * ~from_min, self.min, self.max)
            whole = whole * width * (own + (k - 1)) / (a + b + (k - 1))
            raw.append(whole * np.exp(biased.log_mass(low, high) - log_mass))
        mean, variance, size = from_raw(*raw)
        return np.where(from_min, self.min + mean, self.max - mean), variance, size

    def quantile(self, p: Array, upper: bool = False) -> Array:
        u, v = special.beta_quantile(self.alpha, self.beta, p, upper)
        width = self.max - self.min
        return np.where(u < v, self.min + width * u, self.max - width * v)

    @quiet
    def limited_mean(self, x: Array) -> Array:
        a, b, (u, v) = self.alpha, self.beta, self._shares(x)
        tail = np.exp(np.where(x < self.mean, *special.log_beta_tails(a, b, u, v)))
        gap = np.abs(np.clip(x, self.min, self.max) - self.mean)
        kernel = np.exp(special.log_beta_kernel(a, b, u, v)) * (self.max - self.min) / (a + b)
        return np.asarray(np.minimum(x, self.mean) - (kernel - gap * tail))


class PERT(Beta):
    """Its mean is (min + 4 mode + max)/6, and alpha + beta is 6."""

    family = "PERT"


@dataclass(frozen=True, eq=False)
class _Linear(Distribution):
    """A density made of straight lines, for which all is exact piece by piece."""

    def _pieces(self, low: Array, high: Array) -> list[tuple[Array, Array, Array, Array]]:
        """Of the lines cut to a band: the start, the width and the density at both ends."""
        raise NotImplementedError

    @quiet
    def log_mass(self, low: Array, high: Array) -> Array:
        return np.asarray(
            np.log(np.asarray(sum(w * (f + g) / 2 for _, w, f, g in self._pieces(low, high))))
        )

    def log_tails(self, x: Array) -> tuple[Array, Array]:
        below, above = self.log_mass(self.support[0], x), self.log_mass(x, self.support[1])
        return special.both_tails(np.minimum(below, above), below < above)

    @quiet
    def moments_within(self, low: Array, high: Array) -> tuple[Array, Array]:
        origin = np.clip(low, *self.support)
        mass = first = second = np.array(0.0)
        for start, width, f, g in self._pieces(low, high):
            for t in special.gauss_legendre(2)[0]:
                weight, y = width * (f + (g - f) * t) / 2, start - origin + width * t
                mass, first, second = mass + weight, first + weight * y, second + weight * y * y
        mean, variance, _ = from_raw(first / mass, second / mass)
        return np.where(mass > 0, origin + mean, 0), np.where(mass > 0, variance, 0)

    @quiet
    def limited_mean(self, x: Array) -> Array:
        x = np.minimum(x, self.support[1])
        limited = x
        for start, width, f, g in self._pieces(self.support[0], x):
            limited = limited - width * ((x - start) * (f + g) / 2 - width * (f + 2 * g) / 6)
        return np.where(x > self.support[0], limited, x)


@dataclass(frozen=True, eq=False)
class Uniform(_Linear):
    min: Array
    max: Array

    family = "Uniform"

    @property
    def support(self) -> tuple[Array, Array]:
        least, most = spread(self.min, self.max)
        return least, most

    @property
    def mean(self) -> Array:
        return (self.min + self.max) / 2

    def log_density(self, x: Array) -> Array:
        return np.where((x >= self.min) & (x <= self.max), -np.log(self.max - self.min), -np.inf)

    def _pieces(self, low: Array, high: Array) -> list[tuple[Array, Array, Array, Array]]:
        start, height = np.clip(low, self.min, self.max), 1 / (self.max - self.min)
        return [(start, np.clip(high, start, self.max) - start, height, height)]

    def quantile(self, p: Array, upper: bool = False) -> Array:
        part = np.clip(p, 0, 1) * (self.max - self.min)
        return self.max - part if upper else self.min + part


@dataclass(frozen=True, eq=False)
class Triangular(_Linear):
    min: Array
    mode: Array
    max: Array

    family = "Triangular"

    @property
    def support(self) -> tuple[Array, Array]:
        least, most, _ = spread(self.min, self.max, self.mode)
        return least, most

    @property
    def mean(self) -> Array:
        return (self.min + self.mode + self.max) / 3

    def _density(self, x: Array) -> Array:
        rising = (x - self.min) / (self.mode - self.min)
        falling = (self.max - x) / (self.max - self.mode)
        share = np.where(x == self.mode, 1, np.where(x < self.mode, rising, falling))
        return np.asarray(2 * np.maximum(share, 0) / (self.max - self.min))

    @quiet
    def log_density(self, x: Array) -> Array:
        return np.where((x >= self.min) & (x <= self.max), np.log(self._density(x)), -np.inf)

    def _pieces(self, low: Array, high: Array) -> list[tuple[Array, Array, Array, Array]]:
        pieces = []
        for least, most in ((self.min, self.mode), (self.mode, self.max)):
            start = np.clip(low, least, most)
            end = np.clip(high, start, most)
            pieces.append((start, end - start, self._density(start), self._density(end)))
        return pieces

    @quiet
    def quantile(self, p: Array, upper: bool = False) -> Array:
        if upper:
            return -Triangular(-self.max, -self.mode, -self.min).quantile(p)
        p, width = np.clip(p, 0, 1), self.max - self.min
        left, right = self.mode - self.min, self.max - self.mode
        falling = width * (left + p * right) / (width + np.sqrt((1 - p) * width * right))
        return self.min + np.where(p * width <= left, np.sqrt(p * width * left), falling)
