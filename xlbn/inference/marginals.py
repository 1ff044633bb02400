"""The posterior of every node at once: by a junction tree if small, or else a backward pass."""

import math
from functools import lru_cache

import numpy as np

from xlbn.inference.elimination.backward_pass import BackwardPass, backward_pass_for
from xlbn.inference.elimination.execute import execute, run_backward
from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.elimination.plan import plan_for
from xlbn.inference.exact import impossible, posterior
from xlbn.inference.factors import factors_for, table_of
from xlbn.inference.junction_tree import tree_marginals
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import TooLargeError
from xlbn.model.evidence import Evidence
from xlbn.model.node import Array
from xlbn.model.structure import Structure

# Up to this much work, one plan for any evidence beats planning around the observed nodes.
_MOST_GENERAL_WORK = 2 * 10**8
_EXPECTED_RUNS = 10


def all_marginals(graph: FactorGraph, evidence: Evidence) -> list[list[float]]:
    """Each node's posterior, in the network's order."""
    count = len(graph.nodes)
    if not evidence.forced and (rows := tree_marginals(graph, evidence)):
        return rows[:count]
    if backward := _general_pass(graph.structure):
        outputs = _outputs(graph, evidence, backward, weighted_tables(graph, evidence))
    else:
        unknown = tuple(node for node in range(count) if node not in evidence.observed)
        found = dict(zip(unknown, some_marginals(graph, unknown, evidence)))
        outputs = [found.get(n, np.zeros(size)) for n, size in enumerate(graph.structure.sizes)]
    rows = [output.tolist() for output in outputs[:count]]
    for node, state in evidence.observed.items():
        rows[node] = [0.0] * len(rows[node])
        rows[node][state] = 1.0
    return rows


def weighted_tables(graph: FactorGraph, evidence: Evidence) -> list[Array]:
    """The tables with each finding multiplied in, so that the structure stays as it is."""
    tables = list(graph.tables)
    for node in (*evidence.observed, *evidence.weights):
        table = tables[node]
        weights = evidence.weights_of(node, table.shape[-1])
        forced = node in evidence.forced
        tables[node] = np.broadcast_to(weights, table.shape) if forced else table * weights
    return tables


@lru_cache(maxsize=16)
def _general_pass(structure: Structure) -> BackwardPass | None:
    try:
        plan = plan_for(structure.families, structure.sizes, (), _EXPECTED_RUNS)
        if plan.work > _MOST_GENERAL_WORK:
            return None
        return backward_pass_for(plan, tuple(range(len(structure.sizes))))
    except TooLargeError:
        return None


def some_marginals(graph: FactorGraph, targets: Scope, evidence: Evidence) -> list[Array]:
    """The posteriors of distinct nodes, in one backward pass, planned around the findings."""
    structure, asked = graph.structure, set(targets)
    factors = factors_for(structure, asked, evidence)
    try:
        backward = backward_pass_for(
            plan_for([f.scope for f in factors], structure.sizes, ()), targets
        )
    except TooLargeError:
        # One node needs only its own and the findings' ancestors. The lowest fails soonest.
        lowest_first = (node for node in reversed(structure.order) if node in asked)
        found = {node: posterior(graph, (node,), evidence) for node in lowest_first}
        return [found[node] for node in targets]
    outputs = _outputs(graph, evidence, backward, [table_of(graph, f, evidence) for f in factors])
    return [output / output.sum() for output in outputs]


def _outputs(
    graph: FactorGraph, evidence: Evidence, backward: BackwardPass, tables: list[Array]
) -> list[Array]:
    run = execute(backward.plan, tables, hold=True)
    if run.log_total == -math.inf:
        raise impossible(graph, evidence)
    return run_backward(run, backward)
