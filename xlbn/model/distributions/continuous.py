"""What families with a density share: closed forms, and quadrature where those would cancel."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from xlbn.model.distributions.base import Distribution, column, log_between, weighted_moments
from xlbn.model.distributions.special import gauss_legendre, quiet, spread
from xlbn.model.node import Array

_LADDER = 2.0 ** np.arange(-52, 8)
_NEGLIGIBLE = 42  # a fall in log density past which nothing counts


@dataclass(frozen=True, eq=False)
class Continuous(Distribution):
    @abstractmethod
    def _moments(self, low: Array, high: Array, log_mass: Array) -> tuple[Array, Array, Array]:
        """In closed form: the mean, the variance, and the size of what cancelled to give it."""

    def _inside(self, low: Array, high: Array) -> tuple[Array, Array]:
        low = np.clip(low, *self.support)
        return low, np.clip(high, low, self.support[1])

    def _mass(self, low: Array, high: Array) -> tuple[Array, Any]:
        mass, is_narrow = log_between(self.log_tails(low), self.log_tails(high))
        least, most = self.support
        # A density may be infinite at an end, which quadrature must keep away from.
        is_narrow &= (low < high) & (2 * (high - low) < np.minimum(low - least, most - high))
        if is_narrow.any():
            mass[is_narrow] = self._across(low, high, is_narrow)[0]
        return mass, is_narrow

    def _across(self, low: Array, high: Array, mask: Any) -> tuple[Array, Array, Array]:
        start, width = column(low, mask), column(high - low, mask)
        points, weights = gauss_legendre(8)
        density = self.chosen(mask).log_density(start + width * points)
        mass, mean, variance = weighted_moments(width * points, density + np.log(width * weights))
        return mass, start[:, 0] + mean, variance

    def _around_peak(self, low: Array, high: Array, size: Array) -> tuple[Array, Array]:
        """For a band whose mass is close together. All is in columns."""
        anchor = np.clip(self.mean, low, high)
        floor = self.log_density(anchor) - _NEGLIGIBLE
        points, weights = gauss_legendre(48)
        offsets, log_weights = [], []
        for side, room in ((-1, anchor - low), (1, high - anchor)):
            steps = np.minimum(size * _LADDER, room)
            has_fallen = self.log_density(anchor + side * steps) < floor
            reach = np.where(has_fallen, steps, steps[:, -1:]).min(axis=1, keepdims=True)
            offsets.append(side * reach * points)
            log_weights.append(self.log_density(anchor + offsets[-1]) + np.log(reach * weights))
        _, mean, variance = weighted_moments(np.hstack(offsets), np.hstack(log_weights))
        return anchor[:, 0] + mean, variance

    @quiet
    def log_mass(self, low: Array, high: Array) -> Array:
        return self._mass(*self._inside(low, high))[0]

    @quiet
    def moments_within(self, low: Array, high: Array) -> tuple[Array, Array]:
        low, high = self._inside(low, high)
        mass, is_narrow = self._mass(low, high)
        mean, variance, size = map(np.array, spread(*self._moments(low, high, mass), mass)[:3])
        has_mass = mass > -np.inf
        is_tight = np.asarray((variance < 1e-3 * size) & has_mass & ~is_narrow)
        if is_tight.any():
            band = (column(each, is_tight) for each in (low, high, np.sqrt(size)))
            mean[is_tight], variance[is_tight] = self.chosen(is_tight)._around_peak(*band)
        if is_narrow.any():
            _, mean[is_narrow], variance[is_narrow] = self._across(low, high, is_narrow)
        return np.where(has_mass, np.clip(mean, low, high), 0), np.where(has_mass, variance, 0)


def from_raw(first: Array, second: Array) -> tuple[Array, Array, Array]:
    return first, np.where(second < np.inf, second - first * first, np.inf), second
