"""A node whose value is a number, with a distribution in each row."""

from dataclasses import dataclass

from xlbn.model.distributions.fitting import check_names, fitted
from xlbn.model.errors import InputError
from xlbn.model.kinds.parametric import ParametricNode, Part

COUNT_FAMILIES = ("Poisson", "NegBin", "Binomial", "Exact")


@dataclass(frozen=True, eq=False, kw_only=True)
class NumericNode(ParametricNode):
    """Each row is one part. It has no states."""

    kind = "numeric"
    is_numeric = True

    @property
    def takes_single_values(self) -> bool:
        return all(part.family in COUNT_FAMILIES for (part,) in self.rows)

    def check_row(self, row: tuple[Part, ...]) -> None:
        if len(row) != 1:
            raise InputError("a row holds one distribution; give it one.")
        check_part(row[0])


def check_part(part: Part) -> None:
    check_names(part.family, [name for name, _ in part.parameters])
    if not part.inputs:
        fitted(part.family, part.values(()))
