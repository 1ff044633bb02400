"""A plan bound to one network's numbers, ready for any findings on the same nodes."""

import math
from operator import itemgetter

from xlbn.inference.elimination.execute import execute, fold
from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.elimination.plan import plan_for
from xlbn.inference.factors import Factor, fixed_axes_first, table_of
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Evidence
from xlbn.model.node import Array

_MOST_FOLDED_CELLS = 100_000


class Program:
    """The product of some factors, summed down to `keep`."""

    def __init__(self, graph: FactorGraph, factors: list[Factor], keep: Scope) -> None:
        self.graph, self.keep = graph, keep
        self.plan = plan_for([f.scope for f in factors], graph.structure.sizes, keep)
        self.weighted = [(slot, f) for slot, f in enumerate(factors) if f.is_finding]
        self.cut = [
            (slot, fixed_axes_first(graph, factor), itemgetter(*factor.fixed))
            for slot, factor in enumerate(factors)
            if factor.fixed
        ]
        self.tables = [graph.tables[factor.node] for factor in factors]
        varying = [slot for slot, f in enumerate(factors) if f.is_finding or f.fixed]
        most_cells = _MOST_FOLDED_CELLS if self.plan.is_large else math.inf
        self.folded = fold(self.plan, self.tables, varying, most_cells=most_cells)

    def __call__(self, evidence: Evidence) -> tuple[Array, float]:
        """The result scaled to total 1, and the log of its total, which is -inf for zero."""
        tables, observed = self.tables.copy(), evidence.observed
        for slot, table, states in self.cut:
            tables[slot] = table[states(observed)]
        for slot, factor in self.weighted:
            tables[slot] = table_of(self.graph, factor, evidence)
        return execute(self.plan, tables, folded=self.folded).posterior(self.keep)
