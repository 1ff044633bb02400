"""Whether findings are possible: one whole case in which no table gives 0 shows that they are.

These are quick searches for such a case. Where they fail, elimination decides exactly.
"""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from xlbn.inference.factors import Factor
from xlbn.inference.program import Program
from xlbn.model.cases import Codes, Flags
from xlbn.model.compiled import FactorGraph, per_graph
from xlbn.model.evidence import Evidence

States: TypeAlias = NDArray[np.int32]  # nodes by cases
Bits: TypeAlias = NDArray[np.uint64]  # sets of states

_MOST_STATES, _MOST_CELLS = 64, 1_000_000
_BIT = np.uint64(1) << np.arange(_MOST_STATES, dtype=np.uint64)


class Feasibility:
    """Of findings that do not bear on the answer, and so are not otherwise multiplied out."""

    def __init__(self, graph: FactorGraph, factors: list[Factor]) -> None:
        self.graph, self.factors = graph, factors

    @cached_property
    def _exact(self) -> Program:
        return Program(self.graph, self.factors, ())

    def allows(self, evidence: Evidence) -> bool:
        states = _safest_states(self.graph).copy()
        for node, state in evidence.observed.items():
            states[node] = state
        tables, families = self.graph.tables, self.graph.structure.families
        for node, _, _, is_finding in self.factors:
            if is_finding:
                weight = evidence.weights[node].item(states[node])
            else:
                weight = tables[node].item(*[states[member] for member in families[node]])
            if not weight:
                return self._exact(evidence)[1] > -math.inf
        return True


@per_graph
def _safest_states(graph: FactorGraph) -> list[int]:
    """For each variable, the state that meets the fewest zeros."""
    risks = [np.zeros(size) for size in graph.structure.sizes]
    for node in graph.with_zeros:
        is_zero = graph.tables[node] == 0
        for axis, member in enumerate(graph.structure.families[node]):
            risks[member] += np.moveaxis(is_zero, axis, -1).reshape(-1, is_zero.shape[axis]).mean(0)
    return [int(risk.argmin()) for risk in risks]


@per_graph
def _supports(graph: FactorGraph) -> dict[int, Bits]:
    """For tables with a zero: the possible states, by parents. A last position means any state."""
    supports = {}
    for node in graph.with_zeros:
        table = graph.tables[node]
        if (
            max(table.shape) <= _MOST_STATES
            and np.prod(np.add(table.shape[:-1], 1.0)) <= _MOST_CELLS
        ):
            bits = np.asarray((table > 0) @ _BIT[: table.shape[-1]])
            for axis in range(bits.ndim):
                bits = np.concatenate([bits, np.bitwise_or.reduce(bits, axis, keepdims=True)], axis)
            supports[node] = bits
    return supports


def complete(graph: FactorGraph, states: States, unknown: Flags, nodes: Collection[int]) -> States:
    """Every case filled in at once, by directional arc consistency."""
    structure, supports = graph.structure, _supports(graph)
    filled = states.copy()
    order = [node for node in structure.order if node in nodes]
    rows_of = {node: np.flatnonzero(unknown[node]) for node in order}
    allowed: dict[int, Bits] = {}  # for tables with a zero, what each case leaves its node

    def fits_children(node: int, rows: Codes) -> Flags:
        size = structure.sizes[node]
        fits = np.ones((len(rows), size), bool)
        for child in structure.children[node]:
            if child in allowed:
                parents = structure.parents[child]
                others = tuple(filled[parent, rows] for parent in parents if parent != node)
                bits = np.moveaxis(supports[child], parents.index(node), -1)[..., :size][others]
                fits &= (bits & allowed[child][rows, None]) != 0
        return fits

    # Upwards, what the findings below leave each node; then downwards, a choice among that.
    for node in reversed(order):
        if node in supports:
            rows, size = rows_of[node], structure.sizes[node]
            allowed[node] = _BIT.take(states[node], mode="clip")
            allowed[node][rows] = fits_children(node, rows) @ _BIT[:size]
    for node in order:
        rows = rows_of[node]
        fits = fits_children(node, rows)
        likelihood = graph.tables[node][tuple(filled[p, rows] for p in structure.parents[node])]
        filled[node, rows] = (likelihood * (fits + 1e-100)).argmax(axis=1)
    return filled


def zeros_hit(
    graph: FactorGraph, filled: States, nodes: Collection[int]
) -> Iterator[tuple[int, Codes]]:
    """Each table that gives 0 to some of these complete cases, with their rows."""
    for node in graph.with_zeros.intersection(nodes):
        table = graph.tables[node]
        flat = np.zeros(filled.shape[1], np.int32)
        for member, size in zip(graph.structure.families[node], table.shape):
            flat *= size
            flat += filled[member]
        if len(rows := np.flatnonzero((table == 0).take(flat))):
            yield node, rows
