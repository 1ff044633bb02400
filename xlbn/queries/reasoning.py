"""Why a posterior is what it is, what would change it, and how it runs through time."""

from collections.abc import Iterable

from xlbn.analysis import differences, projection, tuning
from xlbn.analysis import sensitivity as slopes
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Event, Evidence, read_evidence
from xlbn.model.node import Array
from xlbn.queries.arguments import chosen_values, event_of, number

Pairs = Iterable[tuple[object, object]]


def sensitivity(
    graph: FactorGraph, node: object, state: object, evidence: Evidence
) -> list[slopes.Slope]:
    if graph.is_fixed:
        return slopes.sensitivity(graph, event_of(graph, node, state, evidence))
    return differences.sensitivity(
        graph, graph.position(node), chosen_values(graph[node], state), evidence
    )


def tune(graph: FactorGraph, event: Event, goal: object) -> list[tuning.Change]:
    return tuning.tune(graph, event, number(goal, "goal"))


def project(
    graph: FactorGraph, node: object, periods: object, pairs: Pairs, mode: object
) -> tuple[range, tuple[str, ...], Array]:
    """The periods, the node's states, and a row of their probabilities for each period."""
    shown = projection.periods_up_to(graph, number(periods, "periods"))
    graph = graph.through(shown[-1])
    return shown, *projection.project(graph, node, shown, read_evidence(graph, pairs), mode)
