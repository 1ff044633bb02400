"""Exact inference as sums of products of cells, which any spreadsheet can calculate and trace."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple, TypeAlias

from xlbn.inference.elimination.backward_pass import BackwardPass
from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.elimination.plan import Step
from xlbn.model.errors import TooLargeError


class Source(NamedTuple):
    """A reference to another sheet, and its present value."""

    text: str
    value: float


# A product of cells, where a number counts into the working cells.
Term: TypeAlias = tuple[int | Source, ...]
Entries: TypeAlias = dict[tuple[int, ...], Term]  # by the states of a table's axes; absent is 0

MAX_FORMULAS = 150_000
_MOST_TERMS, _MOST_FACTORS = 12, 4


class Working(NamedTuple):
    step: int
    kept: tuple[tuple[int, int], ...]  # variables and their states
    summed: Scope
    terms: Sequence[Term]
    is_part: bool = False  # of a sum that is too long for one cell


def too_many(count: str) -> TooLargeError:
    return TooLargeError(
        f"The workbook would need {count} formulas, and the cap is {MAX_FORMULAS:,}; keep fewer "
        "nodes with --target and --finding."
    )


class Circuit:
    """Runs a sweep on addresses in the place of numbers."""

    def __init__(self, sweep: BackwardPass, tables: Sequence[Entries]) -> None:
        self.sweep, self.cells = sweep, list[Working]()
        plan, self._step = sweep.plan, 0
        steps = [*plan.steps, *sweep.steps]
        terms = sum(self._count({*sweep.scopes[s.left], *sweep.scopes[s.right]}) for s in steps)
        if terms > 2 * _MOST_TERMS * MAX_FORMULAS:
            raise too_many(f"over {terms // (2 * _MOST_TERMS):,}")
        # The sweep starts from 1, so its outputs are joint probabilities with the evidence.
        one: Entries = {(): ()}
        slots = dict(enumerate(tables)) | {len(tables): one, len(plan.scopes): one}
        for step in steps:
            slots[step.out] = self._run(step, slots[step.left], slots[step.right])
        self.total = slots[plan.result].get(())
        self.outputs = [slots[slot] for slot in sweep.outputs]

    def values(self) -> list[float]:
        values: list[float] = []
        for cell in self.cells:
            factors = (
                [values[c] if isinstance(c, int) else c.value for c in t] for t in cell.terms
            )
            values.append(sum(map(math.prod, factors)))
        return values

    def _count(self, variables: Sequence[int] | set[int]) -> int:
        return math.prod(self.sweep.plan.sizes[variable] for variable in variables)

    def _states(self, scope: Scope) -> Iterator[tuple[int, ...]]:
        return product(*(range(self.sweep.plan.sizes[variable]) for variable in scope))

    def _run(self, step: Step, left: Entries, right: Entries) -> Entries:
        a, b, kept = (self.sweep.scopes[slot] for slot in step[:3])
        summed = tuple(variable for variable in dict.fromkeys(a + b) if variable not in kept)
        in_a, in_b = (list(map((kept + summed).index, scope)) for scope in (a, b))
        entries, before = {}, len(self.cells)
        for states in self._states(kept):
            terms = []
            for case in (states + others for others in self._states(summed)):
                first = left.get(tuple([case[axis] for axis in in_a]))
                second = right.get(tuple([case[axis] for axis in in_b]))
                if first is not None and second is not None:
                    terms.append(first + second)
            if terms:
                entries[states] = self._sum(
                    Working(self._step + 1, (*zip(kept, states),), summed, terms)
                )
        self._step += len(self.cells) > before
        return entries

    def _sum(self, working: Working) -> Term:
        """A short product needs no cell of its own: it goes into the sums that use it."""
        terms = working.terms
        if len(terms) == 1 and len(terms[0]) <= _MOST_FACTORS // 2:
            return terms[0]
        while len(terms) > _MOST_TERMS:
            parts = (terms[at : at + _MOST_TERMS] for at in range(0, len(terms), _MOST_TERMS))
            terms = [self._sum(working._replace(terms=part, is_part=True)) for part in parts]
        self.cells.append(working._replace(terms=terms))
        if len(self.cells) > MAX_FORMULAS:
            raise too_many(f"over {len(self.cells) - 1:,}")
        return (len(self.cells) - 1,)
