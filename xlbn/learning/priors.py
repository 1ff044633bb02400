"""The prior of a network learned from nothing but cases."""

from collections.abc import Sequence

import numpy as np

from xlbn.learning.contexts import grown_patterns
from xlbn.learning.extract import States
from xlbn.learning.structure import Parents, Sample
from xlbn.model.compiled import FactorGraph
from xlbn.model.kinds.tabular import TabularNode
from xlbn.model.network import Network
from xlbn.model.node import Array

PRIOR_WEIGHTS = (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
LIGHTER_PENALTIES = (1.0, 2.0)  # than BIC's, for each free probability; 1 is Akaike's


def prior_network(
    states: States,
    parents: Parents,
    sample: Sample,
    counts: Sequence[Array] = (),
    penalty: float | None = None,
) -> FactorGraph:
    """Every row is its node's shares overall: the cases must show that a parent matters.

    With `penalty`, the rows are those of a tree grown on each node's `counts`.
    """
    names, nodes = list(states), []
    for node, (name, own) in enumerate(zip(names, parents)):
        shape = [sample.sizes[member] for member in (*own, node)]
        shares = sample.counts([node]) + 1 / shape[-1]
        table = np.broadcast_to(shares / shares.sum(), shape)
        patterns = grown_patterns(counts[node].reshape(shape), penalty) if penalty else ()
        nodes.append(
            TabularNode(name, states[name], tuple(names[p] for p in own), table, "", patterns)
        )
    return FactorGraph(Network(nodes))
