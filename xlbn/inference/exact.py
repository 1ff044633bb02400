"""Exact posteriors and the probability of the evidence, by variable elimination."""

import math

from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.factors import Factor, factors_for, split_at
from xlbn.inference.feasibility import Feasibility
from xlbn.inference.program import Program
from xlbn.model.compiled import FactorGraph, per_graph
from xlbn.model.errors import ImpossibleEvidenceError
from xlbn.model.evidence import Evidence
from xlbn.model.labels import listed
from xlbn.model.node import Array

_MOST_PROGRAMS = 128


def posterior(graph: FactorGraph, targets: Scope, evidence: Evidence) -> Array:
    """The joint posterior of distinct nodes, with an axis for each in the order given."""
    main, test = _programs(graph, targets, evidence)
    result, log_total = main(evidence)
    if log_total == -math.inf or (test and not test.allows(evidence)):
        raise impossible(graph, evidence)
    return result


def log_evidence(graph: FactorGraph, evidence: Evidence) -> float:
    """The logarithm of the probability of the evidence: -inf where it is impossible."""
    return _programs(graph, (), evidence)[0](evidence)[1] + evidence.log_scale


def impossible(graph: FactorGraph, evidence: Evidence) -> ImpossibleEvidenceError:
    names = [
        graph.names[node] for node in (*evidence.observed, *evidence.weights, *evidence.amounts)
    ]
    return ImpossibleEvidenceError(
        f"The evidence on {listed(names)} is impossible: the tables give it probability 0; "
        "change a finding, or the zero that rules it out."
    )


@per_graph
def recent_programs(graph: FactorGraph) -> dict[object, tuple[Program, Feasibility | None]]:
    return {}


def _programs(
    graph: FactorGraph, targets: Scope, evidence: Evidence
) -> tuple[Program, Feasibility | None]:
    """The program for the answer, and one that tests the findings that do not bear on it."""
    cache = recent_programs(graph)
    key = (targets, tuple(evidence.observed), tuple(evidence.weights), evidence.forced)
    if (programs := cache.get(key)) is not None:
        return programs
    factors = factors_for(graph.structure, targets, evidence)
    risky: list[Factor] = []
    if targets:
        factors, apart = split_at(factors, targets)
        # Findings apart from the targets scale the answer by a constant. Only a zero matters.
        if any(not f.is_finding and f.node in graph.with_zeros for f in apart):
            risky = [f for f in apart if f.is_finding or f.node in graph.with_zeros]
    programs = Program(graph, factors, targets), Feasibility(graph, risky) if risky else None
    if len(cache) >= _MOST_PROGRAMS:
        cache.clear()
    cache[key] = programs
    return programs
