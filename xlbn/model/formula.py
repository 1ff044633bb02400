"""A parameter that depends on parents, such as 40*Rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xlbn.model.node import Array

_OPERATORS: dict[str, Any] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_OPERATORS |= {"^": np.power, "MIN": np.minimum, "MAX": np.maximum, "NEGATE": np.negative}
_OPERATORS |= {"EXP": np.exp, "LN": np.log, "SQRT": np.sqrt, "ABS": np.abs}


@dataclass(frozen=True)
class Formula:
    """In postfix order: a float is a constant, an int counts through the node's `inputs`."""

    steps: tuple[float | int | str, ...]

    @property
    def inputs(self) -> set[int]:
        return {step for step in self.steps if type(step) is int}

    def __call__(self, values: Sequence[Any]) -> Array:
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for step in self.steps:
                if isinstance(step, str):
                    count = _OPERATORS[step].nin
                    stack[-count:] = [_OPERATORS[step](*stack[-count:])]
                else:
                    stack.append(values[step] if type(step) is int else step)
        (result,) = stack
        return np.asarray(result, float)
