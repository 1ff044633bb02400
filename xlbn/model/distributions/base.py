"""What every family gives. Its parameters are arrays, which broadcast against every argument."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from xlbn.model.distributions.special import log_complement, quiet
from xlbn.model.node import Array


@dataclass(frozen=True, eq=False)
class Distribution(ABC):
    """Any number may be an argument, also an infinite one or one outside the support."""

    family: ClassVar[str]
    has_atoms: ClassVar[bool] = False  # a count, or an exact value; the others have a density

    @property
    @abstractmethod
    def support(self) -> tuple[Array, Array]:
        """The least and the greatest value, which may be infinite."""

    @property
    @abstractmethod
    def mean(self) -> Array:
        """Infinite where the tail is too heavy."""

    @property
    def variance(self) -> Array:
        return self.moments_within(np.array(-np.inf), np.array(np.inf))[1]

    @abstractmethod
    def log_tails(self, x: Array) -> tuple[Array, Array]:
        """Of X <= x and of X > x."""

    @abstractmethod
    def log_density(self, x: Array) -> Array:
        """With atoms, the log probability of just x."""

    @abstractmethod
    def log_mass(self, low: Array, high: Array) -> Array:
        """Of low < X <= high, to full relative accuracy however far out in either tail."""

    @abstractmethod
    def moments_within(self, low: Array, high: Array) -> tuple[Array, Array]:
        """The mean and the variance given low < X <= high, which may be infinite. 0 for no mass."""

    @abstractmethod
    def quantile(self, p: Array, upper: bool = False) -> Array:
        """The least x with P(X <= x) >= p or, with `upper`, with P(X > x) <= p."""

    @abstractmethod
    def limited_mean(self, x: Array) -> Array:
        """E[min(X, x)]."""

    def log_pgf(self, z: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """For a count: the logarithm of E[z^X]."""
        raise NotImplementedError

    def pgf_slope(self, z: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """For a count: the derivative of E[z^X]."""
        raise NotImplementedError

    def chosen(self, mask: NDArray[np.bool_]) -> Self:
        """The members where a mask holds, with their parameters in a column."""
        return type(self)(*(column(getattr(self, each.name), mask) for each in fields(self)))


def column(values: Any, mask: NDArray[np.bool_]) -> Array:
    return np.broadcast_to(np.asarray(values, float), mask.shape)[mask][:, None]


@quiet
def log_between(low: tuple[Array, Array], high: tuple[Array, Array]) -> tuple[Array, Any]:
    """The log mass between two points from their tails, and where subtraction cost it digits."""
    is_lower = high[0] < low[1]
    outer, inner = np.where(is_lower, high[0], low[1]), np.where(is_lower, low[0], high[1])
    mass = np.where(outer > -np.inf, outer + log_complement(inner - outer), -np.inf)
    return mass, np.asarray(outer - inner < 0.01)


@quiet
def weighted_moments(offsets: Array, log_weights: Array) -> tuple[Array, Array, Array]:
    """The log mass, mean and variance of each row."""
    top = log_weights.max(axis=1, keepdims=True)
    weights = np.exp(log_weights - top)
    total = weights.sum(axis=1)
    mean = (weights * offsets).sum(axis=1) / total
    variance = (weights * (offsets - mean[:, None]) ** 2).sum(axis=1) / total
    return np.where(total > 0, top[:, 0] + np.log(total), -np.inf), mean, variance
