"""Posteriors, by the names of nodes and states."""

from itertools import product

from xlbn.api.network import Findings, Names, Network, asked, graph_of, names_in
from xlbn.inference import answers, exact
from xlbn.inference.sampling.approximate import Estimate
from xlbn.queries import posteriors
from xlbn.queries.arguments import chosen_values, event_of
from xlbn.queries.listing import shown_for, shown_for_all


def query(network: Network, node: str, evidence: Findings = None) -> dict[str, float]:
    """The posterior probability of each state; of a numeric node, its mean, sd and percentiles."""
    graph, findings = asked(network, evidence, node)
    target = graph.position(node)
    if graph.is_fixed:  # the commonest call of all, which each further step would slow
        return dict(
            zip(graph.nodes[target].states, exact.posterior(graph, (target,), findings).tolist())
        )
    return dict(zip(graph.nodes[target].listed, shown_for(graph, target, findings)))


def probability(network: Network, node: str, state: object, evidence: Findings = None) -> float:
    """Of a state, a set of them, or a range such as ">32" of a numeric node."""
    graph, findings = asked(network, evidence, node)
    return answers.chance(graph, graph.position(node), chosen_values(graph[node], state), findings)


def marginals(network: Network, evidence: Findings = None) -> dict[str, dict[str, float]]:
    """What `query` gives, for every node."""
    graph, findings = asked(network, evidence)
    rows = shown_for_all(graph, findings)
    return {node.name: dict(zip(node.listed, row)) for node, row in zip(graph.nodes, rows)}


def joint(
    network: Network, nodes: Names, evidence: Findings = None
) -> dict[tuple[str, ...], float]:
    """The posterior probability of each combination of the nodes' states."""
    graph, findings = asked(network, evidence, nodes)
    chosen, table = posteriors.joint(graph, names_in(nodes), findings)
    return dict(zip(product(*(node.states for node in chosen)), table.ravel().tolist()))


def log_evidence(network: Network, evidence: Findings) -> float:
    """The natural logarithm of the probability of the evidence: -inf where it is impossible."""
    return answers.log_evidence(*asked(network, evidence))


def most_probable(
    network: Network, evidence: Findings = None, nodes: Names | None = None
) -> dict[str, str]:
    """The most probable states of all nodes together, or of these with the others summed out."""
    graph, findings = asked(network, evidence, nodes)
    return posteriors.most_probable(graph, names_in(nodes), findings)


def approximate(
    network: Network,
    node: str,
    state: object,
    evidence: Findings = None,
    *,
    samples: int,
    seed: int,
    method: str = "weighting",
) -> Estimate:
    """A sampled posterior probability and its standard error, by "weighting" or "gibbs"."""
    graph, findings = asked(network, evidence, node)
    return posteriors.approximate(
        graph, event_of(graph, node, state, findings), samples, seed, method
    )


def independent(network: Network, a: Names, b: Names, given: Names = ()) -> bool:
    """Whether the graph makes these nodes independent once those in `given` are known."""
    return posteriors.independent(graph_of(network, a, b, given), *map(names_in, (a, b, given)))
