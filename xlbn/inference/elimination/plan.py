"""Variable elimination by buckets, as a list of steps on two tables each, made from shapes alone.

A plan states its cost, and is refused if that is too high, before anything is allocated.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from xlbn.inference.elimination.kernels import Kernel, kernel_for
from xlbn.inference.elimination.ordering import Scope, Sizes, elimination_order, scopes_after
from xlbn.model.errors import TooLargeError

MAX_TABLE_CELLS = 2**26
MAX_HELD_CELLS = 2**28
MAX_WORK = 5 * 10**10


class Step(NamedTuple):
    left: int
    right: int
    out: int
    kernel: Kernel | None  # None takes maxima where a kernel would take sums


class Stage(NamedTuple):
    """Variables that go only after those of earlier stages, and after all that no stage names."""

    variables: frozenset[int]
    maximises: bool = False


@dataclass(frozen=True, eq=False)
class Plan:
    """Slots are numbered: the tables given, then a 1, then the result of each step."""

    scopes: tuple[Scope, ...]
    cells: tuple[int, ...]
    sizes: dict[int, int]
    steps: tuple[Step, ...]
    work: int  # multiplications
    largest: int  # cells in the largest result
    is_large: bool  # enough that tables are let go once they are used

    @property
    def result(self) -> int:
        return self.steps[-1].out

    def check_held(self, slots: Iterable[int] | None = None) -> None:
        """Refuses if these slots, or all, would not fit in memory together."""
        if (
            sum(self.cells if slots is None else map(self.cells.__getitem__, slots))
            > MAX_HELD_CELLS
        ):
            raise too_large()


class StepWriter:
    """Collects steps, and refuses as soon as they pass a limit."""

    def __init__(self, scopes: Iterable[Scope], sizes: dict[int, int]) -> None:
        self.scopes = list(scopes)
        self.sizes = sizes
        self.counts = list(map(self.cells, self.scopes))  # the cells in each slot
        self.steps: list[Step] = []
        self.work = 0
        self.largest = 0

    def cells(self, variables: Iterable[int]) -> int:
        count, sizes = 1, self.sizes
        for variable in variables:  # on so few, quicker than math.prod
            count *= sizes[variable]
        return count

    def add(self, left: int, right: int, kept: Collection[int], maximises: bool = False) -> int:
        a, b = self.scopes[left], self.scopes[right]
        work = self.counts[left]
        for variable in b:
            if variable not in a:
                work *= self.sizes[variable]
        self.work += work
        self.counts.append(self.cells(kept))
        self.largest = max(self.largest, self.counts[-1])
        if self.largest > MAX_TABLE_CELLS or self.work > MAX_WORK:
            raise too_large()
        kernel, scope = kernel_for(a, b, kept, self.sizes, work)
        self.steps.append(Step(left, right, len(self.scopes), None if maximises else kernel))
        self.scopes.append(scope)
        return len(self.scopes) - 1


def too_large() -> TooLargeError:
    return TooLargeError(
        "The network is too densely connected for an exact answer within the limits; "
        "observe more nodes, ask about fewer, or estimate it by sampling with BN_APPROX."
    )


def plan_for(
    scopes: Sequence[Scope], sizes: Sizes, keep: Scope, runs: int = 1, stages: Sequence[Stage] = ()
) -> Plan:
    """The plan that eliminates all but `keep` from the product of tables with these axes."""
    used = {variable: sizes[variable] for scope in scopes for variable in scope}
    return _cached_plan(tuple(scopes), tuple(used.items()), keep, runs, tuple(stages))


def _constrained_order(
    scopes: Sequence[Scope], sizes: Sizes, keep: Scope, runs: int, stages: Sequence[Stage]
) -> list[int]:
    order: list[int] = []
    for at in range(len(stages) + 1):
        later = set(keep).union(*(stage.variables for stage in stages[at:]))
        own = elimination_order(scopes, sizes, later, runs)
        if own is None:
            raise too_large()
        order += own
        scopes = scopes_after(scopes, own) if at < len(stages) else ()
    return order


@lru_cache(maxsize=256)
def _cached_plan(
    scopes: tuple[Scope, ...],
    sizes: tuple[tuple[int, int], ...],
    keep: Scope,
    runs: int,
    stages: tuple[Stage, ...],
) -> Plan:
    writer = StepWriter((*scopes, ()), dict(sizes))
    order = _constrained_order(scopes, writer.sizes, keep, runs, stages)
    stage_of = {variable: stage for stage in stages for variable in stage.variables}
    rank = dict.fromkeys(keep, len(order)) | {v: i for i, v in enumerate(order)}
    uses = Counter(variable for scope in (*scopes, keep) for variable in scope)
    buckets: list[list[int]] = [[] for _ in range(len(order) + 1)]

    def file(slot: int) -> None:
        buckets[min(map(rank.__getitem__, writer.scopes[slot]), default=-1)].append(slot)

    def multiply(left: int, right: int, stage: Stage | None) -> int:
        a, b = writer.scopes[left], writer.scopes[right]
        for variable in a:
            if variable in b:
                uses[variable] -= 1
        kept = [v for v in {*a, *b} if uses[v] > 1 or (stages and stage_of.get(v) is not stage)]
        return writer.add(left, right, kept, stage is not None and stage.maximises)

    for slot in range(len(scopes)):
        file(slot)
    for bucket, stage in zip(buckets, [*map(stage_of.get, order), None]):
        if len(bucket) < 2 and (bucket or bucket is buckets[-1]):
            bucket.extend([len(scopes)] * (2 - len(bucket)))
        if len(bucket) > 2:
            bucket.sort(key=writer.counts.__getitem__, reverse=True)
        while len(bucket) > 1:
            smallest = bucket.pop()
            partner = _cheapest_partner(writer, smallest, bucket) if len(bucket) > 1 else 0
            bucket[partner] = multiply(smallest, bucket[partner], stage)
        if bucket and bucket is not buckets[-1]:
            file(bucket[0])
    slots, steps, work = (tuple(writer.scopes), tuple(writer.counts)), writer.steps, writer.work
    return Plan(*slots, writer.sizes, tuple(steps), work, writer.largest, work > 1_000_000)


def _cheapest_partner(writer: StepWriter, slot: int, bucket: list[int]) -> int:
    scope, best, least = writer.scopes[slot], 0, 0
    for at in range(len(bucket) - 1, max(len(bucket) - 9, -1), -1):
        other, cells = writer.scopes[bucket[at]], writer.counts[bucket[at]]
        for variable in scope:
            if variable not in other:
                cells *= writer.sizes[variable]
        if not least or cells < least:
            best, least = at, cells
    return best
