"""How a posterior probability, and that of the evidence, move with every table: a backward pass."""

import math
from collections.abc import Mapping

import numpy as np

from xlbn.inference.elimination.backward_pass import backward_pass_for
from xlbn.inference.elimination.execute import execute, run_backward
from xlbn.inference.elimination.kernels import aligned
from xlbn.inference.elimination.plan import plan_for
from xlbn.inference.exact import impossible
from xlbn.inference.factors import factors_for, table_of
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Event
from xlbn.model.node import Array


class Question:
    """The joint probability of one node and the evidence, as a function of the tables."""

    def __init__(self, graph: FactorGraph, event: Event) -> None:
        target, self.chosen, evidence = event
        self.graph, self.target = graph, target
        self.factors = factors_for(graph.structure, (target,), evidence)
        self.plan = plan_for([f.scope for f in self.factors], graph.structure.sizes, (target,))
        self.tables = [table_of(graph, factor, evidence) for factor in self.factors]
        self.slot_of = {f.node: slot for slot, f in enumerate(self.factors) if not f.is_finding}
        self.cuts = {
            node: tuple(
                evidence.observed[member] if member in self.factors[slot].fixed else slice(None)
                for member in graph.structure.families[node]
            )
            for node, slot in self.slot_of.items()
        }
        self._run = execute(self.plan, self.tables, hold=True)
        posterior, log_total = self._run.posterior((target,))
        self.probability = float(posterior @ self.chosen)
        if log_total == -math.inf:
            raise impossible(graph, evidence)

    def probability_with(self, changes: Mapping[int, Array]) -> float:
        """After adding to some tables. NaN where that makes the evidence impossible."""
        tables = list(self.tables)
        for node in changes.keys() & self.slot_of.keys():
            slot = self.slot_of[node]
            tables[slot] = np.maximum(tables[slot] + changes[node][self.cuts[node]], 0.0)
        return float(execute(self.plan, tables).posterior((self.target,))[0] @ self.chosen)

    def derivatives(self, weights: Array) -> dict[int, Array]:
        """Of the joint probabilities times `weights`, over the probability of the evidence."""
        backward = backward_pass_for(self.plan, (), tuple(self.slot_of.values()))
        outputs, found = run_backward(self._run, backward, weights), {}
        for (node, slot), output, out in zip(self.slot_of.items(), outputs, backward.outputs):
            found[node] = np.zeros(self.graph.tables[node].shape)
            found[node][self.cuts[node]] = aligned(
                output, backward.scopes[out], self.factors[slot].scope
            )
        return found
