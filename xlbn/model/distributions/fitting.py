"""From a family's name and its parameters by name to a distribution."""

from collections.abc import Mapping, Sequence

from xlbn.model.distributions.base import Distribution
from xlbn.model.node import Array


def check_names(family: str, names: Sequence[str]) -> None:
    raise NotImplementedError


def fitted(family: str, parameters: Mapping[str, Array]) -> Distribution:
    raise NotImplementedError
