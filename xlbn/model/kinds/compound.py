"""Totals: the compound of a count and its claims, and the sum of several nodes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from xlbn.model.errors import InputError
from xlbn.model.kinds.numeric import COUNT_FAMILIES, check_part
from xlbn.model.kinds.parametric import ParametricNode, Part
from xlbn.model.labels import label_key

NAMED = Part("", ())  # stands for a count or a claim that is a node of its own


class Layer(NamedTuple):
    """A claim X pays min(max(X - deductible, 0), limit), and their sum likewise by the others."""

    deductible: float = 0.0
    limit: float = math.inf
    retention: float = 0.0
    cover: float = math.inf


def _check_layer(part: Part, terms: tuple[str, ...]) -> None:
    for name, amount in part.parameters:
        if name not in terms or not isinstance(amount, float) or not 0 <= amount < math.inf:
            raise InputError(
                f"its {name} must be a number, 0 or more; type one, or clear the cell."
            )


@dataclass(frozen=True, eq=False, kw_only=True)
class CompoundNode(ParametricNode):
    """Each row is a frequency, a severity and a layer.

    Where the first two are NAMED, the count and the claim are its last parents, in that order.
    """

    kind = "compound"
    is_numeric = is_total = True

    @property
    def count(self) -> str | None:
        is_named = [part == NAMED for part in self.rows[0][:2]]
        return self.parents[-sum(is_named)] if is_named[0] else None

    @property
    def claim(self) -> str | None:
        return self.parents[-1] if self.rows[0][1] == NAMED else None

    def roles(self) -> object:
        return super().roles(), label_key(self.count), label_key(self.claim)

    def check_row(self, row: tuple[Part, ...]) -> None:
        frequency, severity, layer = row
        for part, first in zip((frequency, severity), self.rows[0]):
            if (part == NAMED) != (first == NAMED):
                raise InputError("every row must name the same count and claim; make them agree.")
            if part != NAMED:
                check_part(part)
        if frequency != NAMED and frequency.family not in COUNT_FAMILIES:
            raise InputError(
                f"{frequency.family} is not a count; use Poisson, NegBin, Binomial or Exact."
            )
        _check_layer(layer, Layer._fields)


@dataclass(frozen=True, eq=False, kw_only=True)
class SumNode(ParametricNode):
    """The sum of its `members`. Each row is a layer, with a retention and a cover."""

    kind = "sum"
    is_numeric = is_total = adds_totals = True

    @property
    def members(self) -> tuple[str, ...]:
        return self.parents[len(self.shape) :]

    def check_row(self, row: tuple[Part, ...]) -> None:
        (layer,) = row
        _check_layer(layer, ("retention", "cover"))
