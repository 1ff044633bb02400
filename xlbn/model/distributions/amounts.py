"""The normal distribution, and the families of claim amounts."""

from dataclasses import dataclass

import numpy as np

from xlbn.model.distributions import special
from xlbn.model.distributions.base import column, weighted_moments
from xlbn.model.distributions.continuous import Continuous, from_raw
from xlbn.model.distributions.special import LOG_ROOT_2PI, quiet, spread
from xlbn.model.node import Array

_ZERO, _ONE = np.array(0.0), np.array(1.0)
_LARGEST = np.finfo(float).max


def _positive(like: Array) -> tuple[Array, Array]:
    return np.zeros(np.shape(like)), np.full(np.shape(like), np.inf)


def _density_from_zero(x: Array, inside: Array, shape: Array, scale: Array) -> Array:
    """For a density that starts as x to the power of shape - 1."""
    at_zero = np.where(shape == 1, -np.log(scale), (1 - shape) * np.inf)
    return np.where((x > 0) & (x < np.inf), inside, np.where(x == 0, at_zero, -np.inf))


@dataclass(frozen=True, eq=False)
class Normal(Continuous):
    mu: Array
    sigma: Array

    family = "Normal"

    @property
    def support(self) -> tuple[Array, Array]:
        most = np.full(np.shape(self.mu + self.sigma), np.inf)
        return -most, most

    @property
    def mean(self) -> Array:
        return self.mu + np.zeros_like(self.sigma)

    @quiet
    def log_density(self, x: Array) -> Array:
        return -0.5 * ((x - self.mu) / self.sigma) ** 2 - (np.log(self.sigma) + LOG_ROOT_2PI)

    @quiet
    def log_tails(self, x: Array) -> tuple[Array, Array]:
        return special.log_normal_tails((x - self.mu) / self.sigma)

    def _moments(self, low: Array, high: Array, log_mass: Array) -> tuple[Array, Array, Array]:
        a, b = (np.clip((x - self.mu) / self.sigma, -1e150, 1e150) for x in (low, high))
        at_a, at_b = (np.exp(-z * z / 2 - LOG_ROOT_2PI - log_mass) for z in (a, b))
        shift, square = at_a - at_b, self.sigma**2
        size = 1 + np.clip(0, a, b) ** 2
        variance = np.where(size < 400, 1 + a * at_a - b * at_b - shift**2, 0)
        return self.mu + self.sigma * shift, square * variance, square * size

    def quantile(self, p: Array, upper: bool = False) -> Array:
        return self.mu + self.sigma * special.normal_quantile(p) * (-1 if upper else 1)

    @quiet
    def limited_mean(self, x: Array) -> Array:
        z = np.minimum(np.abs(x - self.mu) / self.sigma, 40)
        excess = np.exp(-z * z / 2 - LOG_ROOT_2PI) - z * special.normal_tail(z)
        return np.asarray(np.minimum(x, self.mu) - self.sigma * excess)


@dataclass(frozen=True, eq=False)
class Lognormal(Continuous):
    mu: Array
    sigma: Array

    family = "Lognormal"

    @property
    def support(self) -> tuple[Array, Array]:
        return _positive(self.mu + self.sigma)

    @property
    @quiet
    def mean(self) -> Array:
        return np.exp(self.mu + self.sigma**2 / 2)

    @quiet
    def log_density(self, x: Array) -> Array:
        log_x = np.log(x)
        return np.where(x > 0, Normal(self.mu, self.sigma).log_density(log_x) - log_x, -np.inf)

    @quiet
    def log_tails(self, x: Array) -> tuple[Array, Array]:
        return Normal(self.mu, self.sigma).log_tails(np.log(np.maximum(x, 0)))

    def _moments(self, low: Array, high: Array, log_mass: Array) -> tuple[Array, Array, Array]:
        def raw(k: int) -> Array:
            biased = Lognormal(self.mu + k * self.sigma**2, self.sigma).log_mass(low, high)
            return np.exp(k * self.mu + (k * self.sigma) ** 2 / 2 + (biased - log_mass))

        return from_raw(raw(1), raw(2))

    @quiet
    def quantile(self, p: Array, upper: bool = False) -> Array:
        return np.exp(Normal(self.mu, self.sigma).quantile(p, upper))

    @quiet
    def limited_mean(self, x: Array) -> Array:
        z = (np.log(np.maximum(x, 0)) - self.mu) / self.sigma
        below = self.mean * special.normal_tail(self.sigma - z)
        return np.asarray(below + np.minimum(x, _LARGEST) * special.normal_tail(z))


@dataclass(frozen=True, eq=False)
class Gamma(Continuous):
    shape: Array
    scale: Array

    family = "Gamma"

    @property
    def support(self) -> tuple[Array, Array]:
        return _positive(self.mean)

    @property
    def mean(self) -> Array:
        return self.shape * self.scale

    @quiet
    def log_density(self, x: Array) -> Array:
        inside = special.log_gamma_kernel(self.shape, x / self.scale) - np.log(x)
        return _density_from_zero(x, inside, self.shape, self.scale)

    @quiet
    def log_tails(self, x: Array) -> tuple[Array, Array]:
        return special.log_gamma_tails(self.shape, np.maximum(x, 0) / self.scale)

    def _moments(self, low: Array, high: Array, log_mass: Array) -> tuple[Array, Array, Array]:
        first, second = (
            np.exp(Gamma(self.shape + k, self.scale).log_mass(low, high) - log_mass) for k in (1, 2)
        )
        return from_raw(self.mean * first, self.mean * (self.mean + self.scale) * second)

    def quantile(self, p: Array, upper: bool = False) -> Array:
        return self.scale * special.gamma_quantile(self.shape, p, upper)

    @quiet
    def limited_mean(self, x: Array) -> Array:
        y = np.maximum(x, 0) / self.scale
        limited = np.array(np.minimum(x, self.mean))
        reach = np.sqrt(90 * self.shape)  # beyond it either tail is under exp(-45)
        matters = (y > np.maximum(self.shape - reach, 0)) & (y < self.shape + reach + 45)
        kernel = np.exp(special.log_gamma_kernel(self.shape, y)[matters])
        a, y, scale = (each[matters] for each in spread(self.shape, y, self.scale))
        ratio, is_lower = special.gamma_tail_ratio(a, y)
        tail = kernel * ratio
        inside = np.where(is_lower, y + (a - y) * tail, a + (y - a) * tail)
        limited[matters] = scale * (inside - kernel)
        return limited


@dataclass(frozen=True, eq=False)
class Weibull(Continuous):
    shape: Array
    scale: Array

    family = "Weibull"

    @property
    def support(self) -> tuple[Array, Array]:
        return _positive(self.shape + self.scale)

    @property
    @quiet
    def mean(self) -> Array:
        return self.scale * np.exp(special.log_gamma(1 + 1 / self.shape))

    def _log_hazard(self, x: Array) -> Array:
        """Of the cumulative hazard."""
        return self.shape * np.log(np.maximum(x, 0) / self.scale)

    @quiet
    def log_density(self, x: Array) -> Array:
        u = self._log_hazard(x)
        return _density_from_zero(x, np.log(self.shape / x) + u - np.exp(u), self.shape, self.scale)

    @quiet
    def log_tails(self, x: Array) -> tuple[Array, Array]:
        u = self._log_hazard(x)
        return np.where(u < -40, u, special.log_complement(-np.exp(u))), -np.exp(u)

    def _moments(self, low: Array, high: Array, log_mass: Array) -> tuple[Array, Array, Array]:
        u, v = self._log_hazard(low), self._log_hazard(high)

        def raw(k: int) -> Array:
            a = 1 + k / self.shape
            biased = Gamma(a, _ONE).log_mass(np.exp(u), np.exp(v)) - log_mass
            moment = self.scale**k * np.exp(special.log_gamma(a) + biased)
            # Far to the left the hazard underflows, and the density is a power of x.
            return np.where(v < -40, high**k * np.expm1(a * (u - v)) / np.expm1(u - v) / a, moment)

        mean, variance, size = from_raw(raw(1), raw(2))
        is_far = u > np.log(1e3 + 50 / self.shape)
        return mean, np.where(is_far, 0, variance), np.where(is_far, low * low, size)

    @quiet
    def quantile(self, p: Array, upper: bool = False) -> Array:
        return self.scale * _hazard_at(p, upper) ** (1 / self.shape)

    @quiet
    def limited_mean(self, x: Array) -> Array:
        u = self._log_hazard(x)
        below, _ = special.log_gamma_tails(1 / self.shape, np.exp(u))
        return np.where(u < -40, x, self.mean * np.exp(below))


def _hazard_at(p: Array, upper: bool) -> Array:
    p = np.clip(p, 0.0, 1.0)
    return np.abs(np.log(p) if upper else np.log1p(-p))


def _grown(rate: Array, t: Array) -> Array:
    """The integral of exp(rate u) from 0 to t."""
    return np.where(rate == 0, t, np.expm1(rate * t) / rate)


@dataclass(frozen=True, eq=False)
class GPD(Continuous):
    """P(X > min + y) = (1 + xi y/scale)^(-1/xi)."""

    xi: Array
    scale: Array
    min: Array

    family = "GPD"

    @property
    @quiet
    def support(self) -> tuple[Array, Array]:
        most = self.min + np.where(self.xi < 0, -self.scale / self.xi, np.inf)
        return self.min + np.zeros_like(most), most

    @property
    @quiet
    def mean(self) -> Array:
        return self.min + self.scale / np.maximum(1 - self.xi, 0)

    def _hazard(self, x: Array) -> Array:
        """Cumulative."""
        y = np.maximum(x - self.min, 0) / self.scale
        hazard = np.where(self.xi == 0, y, np.log1p(np.maximum(self.xi * y, -1)) / self.xi)
        return np.where(x < self.support[1], hazard, np.inf)

    @quiet
    def log_density(self, x: Array) -> Array:
        fall = np.where(self.xi == -1, 0, (1 + self.xi) * self._hazard(x))
        is_inside = (x >= self.min) & (x <= self.support[1])
        return np.where(is_inside, -fall - np.log(self.scale), -np.inf)

    @quiet
    def log_tails(self, x: Array) -> tuple[Array, Array]:
        above = -self._hazard(x)
        return special.log_complement(above), above

    def _moments(self, low: Array, high: Array, log_mass: Array) -> tuple[Array, Array, Array]:
        # The excess over `low` is a GPD again, and its cumulative hazard is exponential.
        scale = self.scale + self.xi * (low - self.min)
        t = np.where(high < self.support[1], GPD(self.xi, scale, low)._hazard(high), np.inf)
        xi, t = spread(self.xi, t)
        mass, once, twice = (_grown(k * xi - 1, t) for k in range(3))
        mean = np.array((once / mass - 1) / xi)
        variance = np.where(twice < np.inf, (twice / mass - (once / mass) ** 2) / xi**2, np.inf)
        cancels = np.asarray((np.abs(xi) < 0.2) | (t * (1 + np.abs(xi)) < 4))
        if cancels.any():
            points, weights = special.gauss_legendre(48)
            u = np.minimum(column(t, cancels), 70) * points
            moments = weighted_moments(_grown(column(xi, cancels), u), np.log(weights) - u)
            _, mean[cancels], variance[cancels] = moments
        return low + scale * mean, scale * scale * variance, _ZERO

    @quiet
    def quantile(self, p: Array, upper: bool = False) -> Array:
        return self.min + self.scale * _grown(self.xi, _hazard_at(p, upper))

    @quiet
    def limited_mean(self, x: Array) -> Array:
        return np.minimum(x, self.min) + self.scale * _grown(self.xi - 1, self._hazard(x))


class Exponential(GPD):
    """With xi and min at 0."""

    family = "Exponential"


class Pareto(GPD):
    """P(X > x) = (min/x)^shape, so xi is 1/shape and the scale is min/shape."""

    family = "Pareto"
