"""Posteriors for many cases, each from the unknown nodes that are joined to the target.

Observed nodes cut a network into connected components, or islands, of unknown ones. Only the
target's island bears on the answer, but any island may make the case impossible.
"""

import math
from collections.abc import Collection, Iterable
from contextlib import suppress

import numpy as np

from xlbn.inference.batch.single_case import single_posterior
from xlbn.inference.batch.vectorised import NOMINAL_CASES, case_sizes, chunks
from xlbn.inference.elimination.execute import execute
from xlbn.inference.elimination.kernels import CASES
from xlbn.inference.elimination.plan import Plan, plan_for
from xlbn.inference.feasibility import States, complete, zeros_hit
from xlbn.model.cases import Cases, Codes, Flags
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import TooLargeError
from xlbn.model.node import Array
from xlbn.model.structure import with_ancestors

Island = frozenset[int]

_WORK_PER_ISLAND = 120_000  # solving one costs as much time as this many multiplications
_MOST_UNPLANNED = 3  # for so few cases, a plan costs more than it saves
_ALL = slice(None)


class _Book:
    """The cases as a row of states for each node, where a node's size stands for unknown."""

    def __init__(self, graph: FactorGraph, target: int, cases: Cases) -> None:
        self.graph, self.structure, self.target = graph, graph.structure, target
        structure = self.structure
        self.nodes = with_ancestors(structure, [target, *cases.columns])
        self.children = {
            n: [c for c in structure.children[n] if c in self.nodes] for n in self.nodes
        }
        self.states: States = np.empty((len(structure.sizes), cases.count), np.int32)
        for node, size in enumerate(structure.sizes):
            self.states[node] = cases.columns[node].codes if node in cases.columns else size
        self.unknown: Flags = self.states == np.array(structure.sizes)[:, None]
        # An unknown leaf joins nothing: its table sums to 1.
        self.leaves = {node for node in self.nodes if not self.children[node] and node != target}
        self.neighbours = {
            node: {v for c in (node, *self.children[node]) for v in structure.families[c]}
            - self.leaves
            - {node}
            for node in self.nodes
        }
        self._padded: dict[int, Array] = {}

    def island_of(self, start: Iterable[int], row: int) -> Island:
        is_unknown = self.unknown[:, row].item
        found = [node for node in start if is_unknown(node) and node not in self.leaves]
        for node in found:
            found += [
                other for other in self.neighbours[node] if is_unknown(other) and other not in found
            ]
        return frozenset(found)

    def target_islands(self) -> dict[int, Flags]:
        """For each node, the cases in which it is on the target's island."""
        count = self.states.shape[1]
        inside = {self.target: np.ones(count, bool)}
        fresh = {self.target: np.arange(count)}
        while fresh:
            node = next(iter(fresh))
            rows = fresh.pop(node)
            for other in self.neighbours[node]:
                reached = rows[self.unknown[other, rows]]
                if other in inside:
                    reached = reached[~inside[other][reached]]
                if len(reached):
                    inside.setdefault(other, np.zeros(count, bool))[reached] = True
                    fresh[other] = np.append(fresh[other], reached) if other in fresh else reached
        return inside

    def plan(
        self, free: Collection[int], target: int | None, weighted: bool
    ) -> tuple[Plan, list[int]]:
        tables = self._tables_of(free)
        scopes = []
        for family in map(self.structure.families.__getitem__, tables):
            scope = tuple(node for node in family if node in free)
            scopes.append(scope if scope == family else (*scope, CASES))
        scopes += [(node, CASES) for node in sorted(free)] if weighted else [(CASES,)]
        keep = (CASES,) if target is None else (target, CASES)
        sizes = case_sizes(self.graph, NOMINAL_CASES if weighted else 2)
        return plan_for(scopes, sizes, keep), tables

    def solve(
        self, free: Collection[int], target: int | None, rows: Codes, filled: States | None = None
    ) -> Array:
        """With `filled`, the free nodes may be observed, and the nodes around them unknown."""
        plan, tables = self.plan(free, target, filled is not None)
        around = self.states if filled is None else filled
        parts = []
        for chunk in chunks(plan, len(rows)):
            some = rows[chunk]
            cut = [self._cut(node, free, around, some) for node in tables]
            if filled is None:
                cut.append(np.ones(len(some)))
            else:
                for node in sorted(free):
                    states = np.arange(self.structure.sizes[node])[:, None]
                    cut.append(
                        ((self.states[node, some] == states) | self.unknown[node, some]) * 1.0
                    )
            parts.append(execute(plan, cut).posterior_by_case(target))
        return np.concatenate(parts)

    def factors(self, free: Collection[int], row: int) -> list[tuple[list[int], Array]]:
        """The island's tables, cut at one case's states."""
        state, sizes = self.states[:, row].item, self.structure.sizes
        factors = []
        for node in self._tables_of(free):
            if node in free or state(node) < sizes[node]:
                family = self.structure.families[node]
                index = tuple([_ALL if member in free else state(member) for member in family])
                factors.append(([m for m in family if m in free], self.graph.tables[node][index]))
        return factors

    def _tables_of(self, free: Collection[int]) -> list[int]:
        return sorted({child for node in free for child in (node, *self.children[node])})

    def _cut(self, node: int, free: Collection[int], states: States, rows: Codes) -> Array:
        family, table = self.structure.families[node], self.graph.tables[node]
        fixed = [axis for axis, member in enumerate(family) if member not in free]
        if not fixed:
            return table
        if node in self.leaves:
            if node not in self._padded:
                self._padded[node] = np.concatenate([table, np.ones_like(table[..., :1])], axis=-1)
            table = self._padded[node]
        table = table.transpose([axis for axis in range(len(family)) if axis not in fixed] + fixed)
        members = (family[axis] for axis in fixed)
        cut: Array = table[
            (..., *((self.states if m in self.leaves else states)[m, rows] for m in members))
        ]
        return cut


def local_posteriors(graph: FactorGraph, target: int, cases: Cases) -> Array:
    """Rows by states: -inf for an impossible case, and NaN for one that is left to the caller."""
    book = _Book(graph, target, cases)
    filled = complete(graph, book.states, book.unknown, book.nodes)
    result = np.full((cases.count, graph.structure.sizes[target]), np.nan)
    is_open, is_filled = _test_possibility(book, filled, result)
    inside = book.target_islands()
    nodes = sorted(inside, key=lambda node: (node != target, -inside[node].sum()))
    member = np.array([inside[node] for node in nodes])
    packed = np.ascontiguousarray(np.packbits(member, axis=0).T)
    _, first, kind = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    reach = len(nodes) - member[::-1].argmax(axis=0)  # how many of `nodes` hold the island
    if size := _shared_region(book, nodes, reach, reach[first]):
        # Around the island, the states that were filled in can stand in for unknown ones.
        rows = np.flatnonzero(is_open & is_filled & (reach <= size))
        if len(rows):
            result[rows] = book.solve(set(nodes[:size]), target, rows, filled)
            is_open[rows] = False
    rows = np.flatnonzero(is_open)
    rows = rows[np.argsort(kind[rows], kind="stable")]
    for alike in np.split(rows, np.flatnonzero(np.diff(kind[rows])) + 1) if len(rows) else ():
        island = {nodes[at] for at in np.flatnonzero(member[:, alike[0]]).tolist()}
        if len(alike) <= _MOST_UNPLANNED:
            for row in alike.tolist():
                result[row] = single_posterior(graph, book.factors(island, row), target)
            alike = alike[np.isnan(result[alike, 0])]
        with suppress(TooLargeError):
            if len(alike):
                result[alike] = book.solve(island, target, alike)
    return result


def _test_possibility(book: _Book, filled: States, result: Array) -> tuple[Flags, Flags]:
    """Which cases are possible, and for which `filled` shows it. Marks the impossible."""
    is_open, is_filled = np.ones((2, filled.shape[1]), bool)
    doubtful: dict[Island, set[int]] = {}
    for node, rows in zeros_hit(book.graph, filled, book.nodes):
        is_filled[rows] = False
        for row in rows.tolist():
            doubtful.setdefault(book.island_of(book.structure.families[node], row), set()).add(row)
    for island, some in doubtful.items():
        rows = np.array(sorted(some))
        try:
            ruled_out = rows[book.solve(island, None, rows)[:, 0] < 0] if island else rows
            result[ruled_out], is_open[ruled_out] = -math.inf, False
        except TooLargeError:
            is_open[rows] = False
    return is_open, is_filled


def _shared_region(book: _Book, nodes: list[int], reach: Codes, reach_by_kind: Codes) -> int:
    """How many of the commonest nodes one plan should cover, to spare each island its own."""
    best, least, size = 0, len(reach_by_kind) * _WORK_PER_ISLAND, 0
    while size < len(nodes) and least > 8 * _WORK_PER_ISLAND:
        size = min(size + 2 + size // 3, len(nodes))
        try:
            work = book.plan(set(nodes[:size]), book.target, True)[0].work // NOMINAL_CASES
        except TooLargeError:
            break
        shared = work * int((reach <= size).sum())
        if shared > least:
            break
        cost = shared + int((reach_by_kind > size).sum()) * _WORK_PER_ISLAND
        if cost < least:
            best, least = size, cost
    return best
