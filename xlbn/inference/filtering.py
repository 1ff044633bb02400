"""The forward algorithm: each period's posterior, given the findings up to then."""

import math

import numpy as np

from xlbn.inference.elimination.execute import execute
from xlbn.inference.elimination.kernels import logarithm
from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.elimination.plan import plan_for
from xlbn.inference.exact import impossible, log_evidence
from xlbn.inference.factors import Factor, factors_for, table_of
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Evidence
from xlbn.model.node import Array


def filtered(graph: FactorGraph, targets: Scope, evidence: Evidence) -> list[Array]:
    """It carries the joint table of the variables that later periods still need."""
    if log_evidence(graph, evidence) == -math.inf:
        raise impossible(graph, evidence)
    first = graph.origins[targets[0]].period or 0
    stages: list[list[Factor]] = [[] for _ in range(first, graph.last_period + 1)]
    for factor in factors_for(graph.structure, set(targets), evidence):
        period = graph.origins[graph.owners[factor.node]].period
        stages[(period or first) - first].append(factor)
    last_use = {v: at for at, stage in enumerate(stages) for f in stage for v in f.scope}
    rows, carried = [], np.zeros(())
    axes: Scope = ()
    for at, (target, stage) in enumerate(zip(targets, stages)):
        scopes = [axes, *(factor.scope for factor in stage)]
        axes = tuple(sorted({target, *(v for scope in scopes for v in scope if last_use[v] > at)}))
        logs = [logarithm(table_of(graph, factor, evidence)) for factor in stage]
        plan = plan_for(scopes, graph.structure.sizes, axes)
        carried = execute(plan, [carried, *logs], in_logs=True).result(axes)
        carried = carried - carried.max()
        rows.append(np.exp(carried).sum(tuple(n for n, v in enumerate(axes) if v != target)))
    return rows
