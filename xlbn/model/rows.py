"""The way back from a factor's cell to the typed row behind it, and forward again.

One row may serve many combinations of parents (`*`), many periods, or an auxiliary variable.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from xlbn.model.compiled import FactorGraph, per_graph
from xlbn.model.network import Network
from xlbn.model.node import Array, Node, ProbabilityNode, Rows


class Use(NamedTuple):
    """One variable's table is the rows `serving` and their `columns`, times any `mixer`."""

    variable: int
    columns: list[int]
    serving: NDArray[np.intp]
    mixer: Array | None


@per_graph
def typed_rows(graph: FactorGraph) -> dict[Node, Rows]:
    """For each declared node that has rows of probabilities, in the network's order."""
    return {
        node: node.rows(graph.network.parent_states(node))
        for node in graph.network.nodes
        if isinstance(node, ProbabilityNode)
    }


def with_rows(graph: FactorGraph, probabilities: Sequence[Array]) -> FactorGraph:
    """With other numbers in the typed rows of every node."""
    nodes, rows = graph.network.probability_nodes("Learning"), typed_rows(graph)
    changed = (node.with_rows(rows[node], own) for node, own in zip(nodes, probabilities))
    return FactorGraph(Network(changed), graph.last_period)


@per_graph
def uses_of(graph: FactorGraph) -> dict[Node, list[Use]]:
    """For each node of `typed_rows`, the tables that its rows make."""
    rows = typed_rows(graph)
    uses: dict[Node, list[Use]] = {node: [] for node in rows}
    for unrolled, (node, _, slot), variables in zip(graph.nodes, graph.origins, graph.variables):
        if isinstance(node, ProbabilityNode):
            columns = list(map(node.states.index, unrolled.states))
            sources = node.sources(rows[node], graph.network.parent_states(node), slot)
            uses[node] += [Use(v, columns, *source) for v, source in zip(variables, sources)]
    return uses


def by_typed_row(graph: FactorGraph, derivatives: Mapping[int, Array]) -> list[Array]:
    """From derivatives by the variables' tables, to those by each node of `typed_rows`."""
    results = []
    for node, uses in uses_of(graph).items():
        count, size = typed_rows(graph)[node].probabilities.shape
        total = np.zeros((count + 1, size))  # the last takes the rows that are not typed
        for variable, columns, serving, mixer in uses:
            if (own := derivatives.get(variable)) is not None:
                own = own if mixer is None else np.einsum("hxo,heo->xe", own, mixer)
                np.add.at(total, np.ravel(serving), own.reshape(-1, size)[:, np.argsort(columns)])
        results.append(total[:-1])
    return results


def table_change(use: Use, row: int, change: Array) -> Array:
    """What adding `change` to one typed row adds to this table."""
    added: Array = np.multiply.outer(use.serving == row, change[use.columns])
    return added if use.mixer is None else added @ use.mixer
