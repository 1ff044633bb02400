"""Marginal MAP: the most probable states of some nodes together, with the others summed out."""

import math

from xlbn.inference.elimination.backtracking import backtrack
from xlbn.inference.elimination.execute import execute
from xlbn.inference.elimination.kernels import logarithm
from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.elimination.plan import Stage, plan_for
from xlbn.inference.exact import impossible
from xlbn.inference.factors import factors_for, table_of
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Evidence


def most_probable(graph: FactorGraph, targets: Scope, evidence: Evidence) -> dict[int, int]:
    unknown = frozenset(targets).difference(evidence.observed)
    factors = factors_for(graph.structure, unknown, evidence)
    last = (Stage(unknown, maximises=True),)  # sums must come before maxima
    plan = plan_for([f.scope for f in factors], graph.structure.sizes, (), stages=last)
    maxima = [step for step in plan.steps if step.kernel is None]
    plan.check_held(slot for step in maxima for slot in step[:2])
    run = execute(plan, [logarithm(table_of(graph, f, evidence)) for f in factors], in_logs=True)
    if run.log_total == -math.inf:
        raise impossible(graph, evidence)
    best = backtrack(run, 1, lambda weights: weights.argmax(axis=1), steps=maxima)
    return {n: int(best[n][0]) if n in unknown else evidence.observed[n] for n in targets}
