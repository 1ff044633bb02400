"""Why a posterior is what it is, what would change it, and how it runs through time."""

from collections.abc import Iterable

from xlbn.analysis import projection, reasons, tuning
from xlbn.analysis import sensitivity as slopes
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Evidence, read_evidence
from xlbn.model.node import Array
from xlbn.queries.arguments import number, outcome

Pairs = Iterable[tuple[object, object]]


def explain(graph: FactorGraph, node: object, state: object, pairs: Pairs) -> reasons.Explanation:
    return reasons.explain(graph, *outcome(graph, node, state), pairs)


def sensitivity(
    graph: FactorGraph, node: object, state: object, evidence: Evidence
) -> list[slopes.Slope]:
    return slopes.sensitivity(graph, *outcome(graph, node, state), evidence)


def tune(
    graph: FactorGraph, node: object, state: object, goal: object, evidence: Evidence
) -> list[tuning.Change]:
    return tuning.tune(graph, *outcome(graph, node, state), number(goal, "goal"), evidence)


def project(
    graph: FactorGraph, node: object, periods: object, pairs: Pairs, mode: object
) -> tuple[range, tuple[str, ...], Array]:
    """The periods, the node's states, and a row of their probabilities for each period."""
    shown = projection.periods_up_to(graph, number(periods, "periods"))
    graph = graph.through(shown[-1])
    return shown, *projection.project(graph, node, shown, read_evidence(graph, pairs), mode)
