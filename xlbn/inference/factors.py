"""Which tables a question needs, and how its findings enter them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from xlbn.inference.elimination.ordering import Scope
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Evidence
from xlbn.model.node import Array
from xlbn.model.structure import Structure, with_ancestors


class Factor(NamedTuple):
    """A node's table cut at the `fixed` nodes' states or, with `is_finding`, its weights."""

    node: int
    scope: Scope
    fixed: Scope = ()
    is_finding: bool = False


def factors_for(structure: Structure, targets: Collection[int], evidence: Evidence) -> list[Factor]:
    """The factors whose product is the joint probability of the targets and the evidence."""
    fixed = evidence.observed.keys() - targets
    weighted = [*evidence.weights, *(node for node in targets if node in evidence.observed)]
    factors = [Factor(node, (node,), is_finding=True) for node in sorted(weighted)]
    # Barren-node pruning: a table with nothing known or asked at or below it sums to 1.
    # A forced node loses its table, and so its parents.
    asked = (*targets, *evidence.observed, *evidence.weights)
    for node in sorted(with_ancestors(structure, asked, evidence.forced)):
        if node in evidence.forced:
            continue
        family = structure.families[node]
        if fixed.isdisjoint(family):
            factors.append(Factor(node, family))
        else:
            free = tuple([v for v in family if v not in fixed])
            factors.append(Factor(node, free, tuple([v for v in family if v in fixed])))
    return factors


def connected_groups(factors: Iterable[Factor]) -> list[list[Factor]]:
    """The factors in groups that share no variable."""
    holding: dict[int, list[Factor]] = {}
    groups = []
    for factor in factors:
        for variable in factor.scope:
            holding.setdefault(variable, []).append(factor)
        if not factor.scope:
            groups.append([factor])
    while holding:
        group = dict.fromkeys(holding.pop(next(reversed(holding))))
        waiting = list(group)
        for factor in waiting:
            for variable in factor.scope:
                for other in holding.pop(variable, ()):
                    if other not in group:
                        group[other] = None
                        waiting.append(other)
        groups.append(waiting)
    return groups


def split_at(factors: list[Factor], targets: Collection[int]) -> tuple[list[Factor], list[Factor]]:
    """The factors joined to the targets through unobserved nodes, and the rest."""
    joined: list[Factor] = []
    apart: list[Factor] = []
    for group in connected_groups(factors):
        is_joined = any(
            factor.node in targets for factor in group if factor.scope[-1:] == (factor.node,)
        )
        (joined if is_joined else apart).extend(group)
    return joined, apart


def fixed_axes_first(graph: FactorGraph, factor: Factor) -> Array:
    family = graph.structure.families[factor.node]
    return graph.tables[factor.node].transpose([*map(family.index, factor.fixed + factor.scope)])


def table_of(graph: FactorGraph, factor: Factor, evidence: Evidence) -> Array:
    if factor.is_finding:
        return evidence.weights_of(factor.node, graph.structure.sizes[factor.node])
    if not factor.fixed:
        return graph.tables[factor.node]
    states = tuple(evidence.observed[node] for node in factor.fixed)
    table: Array = fixed_axes_first(graph, factor)[states]
    return table
