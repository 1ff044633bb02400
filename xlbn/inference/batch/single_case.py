"""Bucket elimination without a plan, for a small problem that is met once."""

import math
from typing import Any

import numpy as np

from xlbn.inference.elimination.execute import SAFE_TOTAL
from xlbn.inference.elimination.ordering import elimination_order
from xlbn.model.compiled import FactorGraph
from xlbn.model.node import Array

_MOST_VARIABLES, _MOST_OPERANDS, _MOST_CELLS = 52, 30, 30_000


def single_posterior(
    graph: FactorGraph, factors: list[tuple[list[int], Array]], target: int
) -> Array | float:
    """NaN where the problem turns out too large, or its total too small, for this method."""
    labels: dict[int, int] = {target: 0}
    scopes = [[labels.setdefault(v, len(labels)) for v in scope] for scope, _ in factors]
    if len(labels) > _MOST_VARIABLES:
        return math.nan
    sizes = [graph.structure.sizes[variable] for variable in labels]
    order = [*(elimination_order(scopes, sizes, (0,), runs=0) or range(1, len(sizes))), 0]
    rank = {label: at for at, label in enumerate(order)}.__getitem__
    buckets: list[list[Any]] = [[] for _ in order]
    axes: list[set[int]] = [set() for _ in order]
    for scope, (_, table) in zip(scopes, factors):
        at = min(map(rank, scope))
        buckets[at] += table, scope
        axes[at].update(scope)
    for label, bucket, held in zip(order, buckets, axes):
        if len(bucket) > 2 * _MOST_OPERANDS or math.prod([sizes[v] for v in held]) > _MOST_CELLS:
            return math.nan
        kept = list(held - {label}) if label else [0]
        table = np.einsum(*bucket, kept)
        at = min(map(rank, kept), default=-1)
        buckets[at] += table, kept
        axes[at].update(kept)
    total = table.sum()
    return np.divide(table, total) if total > SAFE_TOTAL else math.nan
