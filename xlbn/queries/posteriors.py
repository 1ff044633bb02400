"""Questions whose answer is a probability, or a set of states."""

import math
from collections.abc import Iterable

from xlbn.inference import exact, mpe
from xlbn.inference.sampling import approximate as sampled
from xlbn.inference.sampling import simulation
from xlbn.model.cases import Codes
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import TooLargeError
from xlbn.model.evidence import Event, Evidence
from xlbn.model.node import Array, Node
from xlbn.model.structure import are_separated
from xlbn.queries.arguments import count, nodes_named, seed_in

Names = Iterable[object]


def joint(
    graph: FactorGraph, nodes: Names, evidence: Evidence, most: float = math.inf
) -> tuple[list[Node], Array]:
    """An axis for each node. `most` is the limit on combinations."""
    targets = nodes_named(graph, nodes, "nodes", least=1)
    if (cells := math.prod(len(graph.nodes[target].states) for target in targets)) > most:
        raise TooLargeError(
            f"The joint table would take {cells:,} rows, past the limit of {most:,}; ask for less."
        )
    return [graph.nodes[target] for target in targets], exact.posterior(graph, targets, evidence)


def most_probable(graph: FactorGraph, nodes: Names, evidence: Evidence) -> dict[str, str]:
    targets = nodes_named(graph, nodes, "nodes") or tuple(range(len(graph.nodes)))
    best = mpe.most_probable(graph, targets, evidence)
    return {graph.names[node]: graph.nodes[node].states[state] for node, state in best.items()}


def independent(graph: FactorGraph, a: Names, b: Names, given: Names) -> bool:
    ends = nodes_named(graph, a, "a", least=1), nodes_named(graph, b, "b", least=1)
    return are_separated(graph.structure, *ends, nodes_named(graph, given, "given"))


def simulate(graph: FactorGraph, rows: object, seed: object, evidence: Evidence) -> list[Codes]:
    return simulation.simulate(graph, count(rows, "rows"), seed_in(seed), evidence)


def approximate(
    graph: FactorGraph, event: Event, samples: object, seed: object, method: object
) -> sampled.Estimate:
    return sampled.approximate(graph, event, count(samples, "samples"), seed_in(seed), method)
