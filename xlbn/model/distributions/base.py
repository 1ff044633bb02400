"""What every family gives. Its parameters are arrays, which broadcast against every argument."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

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
