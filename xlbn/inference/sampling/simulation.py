"""Cases drawn at random from the exact posterior: backward sampling, then ancestral sampling."""

import math
from collections.abc import Iterable

import numpy as np

from xlbn.inference.elimination.backtracking import backtrack
from xlbn.inference.elimination.execute import execute
from xlbn.inference.elimination.kernels import logarithm
from xlbn.inference.elimination.plan import plan_for
from xlbn.inference.exact import impossible
from xlbn.inference.factors import factors_for, table_of
from xlbn.model.cases import Codes
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError, TooLargeError
from xlbn.model.evidence import Evidence
from xlbn.model.node import Array

MAX_DRAWN_STATES = 200_000_000


def generator(seed: float) -> np.random.Generator:
    if not 0 <= seed < 2**63 or seed % 1:
        raise InputError(f"The seed is {seed:g}; give a whole number, 0 or more.")
    return np.random.default_rng(int(seed))


def check_draws(cases: int, nodes: int) -> None:
    if cases * nodes > MAX_DRAWN_STATES:
        raise TooLargeError(
            f"{cases:,} cases of {nodes:,} nodes pass the limit of {MAX_DRAWN_STATES:,} states; "
            "ask for fewer."
        )


def draw(weights: Array, count: int, rng: np.random.Generator) -> Codes:
    """A state for each case, in proportion to its row of weights or to the one row."""
    cumulative = np.cumsum(weights, axis=-1)
    points = (1 - rng.random((count, 1))) * cumulative[..., -1:]  # above 0, so no zero is drawn
    states: Codes = (cumulative < points).sum(axis=1)
    return states


def draw_from_logs(logs: Array, rng: np.random.Generator) -> Codes:
    return draw(np.exp(logs - logs.max(axis=1, keepdims=True)), len(logs), rng)


def draw_forward(
    graph: FactorGraph,
    nodes: Iterable[int],
    states: dict[int, Codes],
    count: int,
    rng: np.random.Generator,
) -> None:
    """Add states for those of `nodes` that have none, each from its row of its table."""
    for node in nodes:
        if node not in states:
            parents = tuple(states[parent] for parent in graph.structure.parents[node])
            states[node] = draw(graph.tables[node][parents], count, rng)


def simulate(graph: FactorGraph, count: int, seed: float, evidence: Evidence) -> list[Codes]:
    """Each node's state in each case."""
    check_draws(count, len(graph.tables))
    rng = generator(seed)
    factors = factors_for(graph.structure, (), evidence)
    plan = plan_for([factor.scope for factor in factors], graph.structure.sizes, ())
    plan.check_held()
    logs = [logarithm(table_of(graph, factor, evidence)) for factor in factors]
    run = execute(plan, logs, in_logs=True, hold=True)
    if run.log_total == -math.inf:
        raise impossible(graph, evidence)
    # The findings' ancestors come from the plan. No finding bears on any other node's row.
    states = backtrack(run, count, lambda logs: draw_from_logs(logs, rng))
    states |= {node: np.full(count, state) for node, state in evidence.observed.items()}
    draw_forward(graph, graph.structure.order, states, count, rng)
    return [states[node] for node in range(len(graph.nodes))]
