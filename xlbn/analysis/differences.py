"""Sensitivity with numeric nodes: each typed number is moved, and the answer found again."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from xlbn.analysis.sensitivity import Slope, TableCell
from xlbn.inference.answers import chance
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError, TooLargeError
from xlbn.model.evidence import Chosen, Evidence
from xlbn.model.kinds.logistic import LogisticNode
from xlbn.model.kinds.parametric import ParametricNode
from xlbn.model.network import Network
from xlbn.model.node import Node, ProbabilityNode
from xlbn.model.rows import typed_rows

MAX_MOVED_NUMBERS = 1000
_STEP = 1e-4  # of the number; the difference errs by its square, and by the answer's noise over it
_Number = tuple[tuple[str, str, str, float], float, Callable[[float], Node]]  # labels, step, mover


def sensitivity(graph: FactorGraph, target: int, chosen: Chosen, evidence: Evidence) -> list[Slope]:
    """By central differences, or one-sided ones where a number is at the end of its range."""
    for node in (graph.nodes[at] for at in (target, *evidence.amounts)):
        if node.is_total:  # its answers hold to four digits, which a difference would lose
            raise node.unserved("Sensitivity analysis")
    now, numbers = (
        chance(graph, target, chosen, evidence),
        [(n, own) for n in graph.network.nodes for own in _numbers(graph, n)],
    )
    if len(numbers) > MAX_MOVED_NUMBERS:
        raise TooLargeError(
            f"With numeric nodes, sensitivity takes at most {MAX_MOVED_NUMBERS:,} typed numbers; "
            f"this model has {len(numbers):,}."
        )

    def moved(node: Node, mover: Callable[[float], Node], step: float) -> float | None:
        try:
            network = Network(
                mover(step) if other is node else other for other in graph.network.nodes
            )
        except InputError:
            return None
        return chance(FactorGraph(network, graph.last_period), target, chosen, evidence)

    found = []
    for node, (labels, step, mover) in numbers:
        at = partial(moved, node, mover)
        up, down = at(step), at(-step)
        if up is not None and down is not None:
            slope = (up - down) / (2 * step)
        else:
            near, step = (up, step) if down is None else (down, -step)
            if near is None or (far := at(2 * step)) is None:
                continue  # it cannot move by itself, as the n of a Binomial cannot
            slope = (4 * near - 3 * now - far) / (2 * step)
        found.append(Slope(*labels, slope * (abs(slope * step) > 1e-13 * now)))
    return sorted(found, key=lambda slope: -float(f"{abs(slope.derivative):.6g}"))


def _numbers(graph: FactorGraph, node: Node) -> Iterator[_Number]:
    parents = graph.network.parent_states(node)
    if isinstance(node, ProbabilityNode):
        rows = typed_rows(graph)[node]

        def with_cell(cell: TableCell, step: float) -> Node:
            changed = rows.probabilities.copy()
            changed[cell.row] += step * cell.direction(graph)
            return node.with_rows(rows, changed)

        for index in np.ndindex(rows.probabilities.shape) if len(node.states) > 1 else ():
            cell = TableCell(node, *index)
            value = float(rows.probabilities[index])
            yield (
                cell.labels(graph),
                _STEP * (min(value, 1 - value) or 0.01),
                partial(with_cell, cell),
            )
        return
    assert isinstance(node, ParametricNode | LogisticNode)
    values = node.stored()[1]
    if isinstance(node, ParametricNode):
        names = node.row_names(parents)
        labels = [
            (names[row], f"{part.family} {name}".strip()) for row, part, name, _ in node.numbers()
        ]
    else:
        labels = [("Intercept", "Coefficient")]
        for parent, states in zip(node.parents, parents):
            labels += [
                *((f"{parent}={state}", "Coefficient") for state in states),
                (parent, "Slope"),
            ]
    for at, (value, (given, name)) in enumerate(zip(values.tolist(), labels)):
        if value or name != "Slope":

            def with_number(step: float, at: int = at) -> Node:
                return node.with_numbers((values + step * (np.arange(len(values)) == at)).tolist())

            yield (node.name, given, name, value), _STEP * (abs(value) or 0.01), with_number
