"""Variable elimination for many cases at once, with a last axis of each table over the cases."""

from collections.abc import Iterator

import numpy as np

from xlbn.inference.elimination.execute import execute
from xlbn.inference.elimination.kernels import CASES
from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.elimination.plan import Plan, plan_for
from xlbn.model.cases import Cases
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import TooLargeError
from xlbn.model.node import Array
from xlbn.model.structure import with_ancestors

NOMINAL_CASES = 64
_CELLS_IN_CACHE = 200_000
_MOST_CASES = 2048
# Multiplications for a case and node, above which the local strategy tends to win.
_MOST_WORK_PER_NODE = 250


def case_sizes(graph: FactorGraph, cases: int = NOMINAL_CASES) -> tuple[int, ...]:
    return (*graph.structure.sizes, cases)  # CASES is -1, so it finds the last


def chunks(plan: Plan, count: int) -> Iterator[slice]:
    """So many cases at a time that the largest table stays in the processor's cache."""
    step = min(max(_CELLS_IN_CACHE * plan.sizes[CASES] // plan.largest, 1), _MOST_CASES)
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def _nodes(graph: FactorGraph, target: int, cases: Cases) -> list[int]:
    return sorted(with_ancestors(graph.structure, [target, *cases.columns]))


def vectorised_plan(graph: FactorGraph, target: int, cases: Cases) -> Plan | None:
    nodes = _nodes(graph, target, cases)
    most = _MOST_WORK_PER_NODE * (len(nodes) + 20)
    if sum(graph.tables[node].size for node in nodes) > 4 * most and cases.count > 1:
        return None
    scopes: list[Scope] = [graph.structure.families[node] for node in nodes]
    scopes += [(node, CASES) for node in cases.columns] + [(CASES,)] * (not cases.columns)
    try:
        plan = plan_for(scopes, case_sizes(graph), (target, CASES))
    except TooLargeError:
        return None
    return plan if plan.work <= most * NOMINAL_CASES else None


def vectorised_posteriors(graph: FactorGraph, target: int, cases: Cases, plan: Plan) -> Array:
    tables = [graph.tables[node] for node in _nodes(graph, target, cases)]
    pruned = (column.pruned() for column in cases.columns.values())
    columns = [(column.weights, column.codes) for column in pruned]
    parts = []
    for rows in chunks(plan, cases.count):
        weights = [table.take(codes[rows], axis=1) for table, codes in columns]
        run = execute(plan, tables + (weights or [np.ones(rows.stop - rows.start)]))
        parts.append(run.posterior_by_case(target))
    return np.concatenate(parts)
