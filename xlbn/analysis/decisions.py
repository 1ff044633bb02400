"""Which action pays best, and what it is worth to know more before choosing."""

import numpy as np

from xlbn.inference.answers import posterior
from xlbn.inference.elimination.kernels import kernel_for
from xlbn.inference.elimination.ordering import Scope
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Evidence
from xlbn.model.node import Array
from xlbn.tables.payoffs import Payoffs

_ACTIONS = -2  # the axis of actions, among those of nodes


def ranked_actions(graph: FactorGraph, payoffs: Payoffs, evidence: Evidence) -> dict[str, float]:
    """Expected payoffs, best first. Equal actions stay in the order of their columns."""
    expected = _expected(posterior(graph, payoffs.nodes, evidence), payoffs)
    ranked = sorted(zip(payoffs.actions, expected.tolist()), key=lambda a: -float(f"{a[1]:.12g}"))
    return dict(ranked)


def value_of_information(
    graph: FactorGraph, payoffs: Payoffs, observe: Scope, evidence: Evidence
) -> float:
    nodes = tuple(dict.fromkeys(payoffs.nodes + observe))
    joint = posterior(graph, nodes, evidence)
    now = _expected(joint.sum(tuple(range(len(payoffs.nodes), len(nodes)))), payoffs)
    # Gains over today's best action, so that information which changes nothing is worth just 0.
    gains = payoffs.table - payoffs.table[..., now.argmax(), None]
    sizes = dict(zip(nodes, joint.shape)) | {_ACTIONS: len(payoffs.actions)}
    kernel, scope = kernel_for(
        nodes, (*payoffs.nodes, _ACTIONS), (*observe, _ACTIONS), sizes, joint.size * len(now)
    )
    return float(kernel(joint, gains).max(axis=scope.index(_ACTIONS)).sum())


def _expected(joint: Array, payoffs: Payoffs) -> Array:
    return np.tensordot(joint, payoffs.table, joint.ndim)
