"""Likelihood weighting and Gibbs sampling, for networks too dense for an exact answer."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from xlbn.inference.elimination.kernels import aligned, logarithm
from xlbn.inference.factors import factors_for, table_of
from xlbn.inference.sampling.simulation import (
    check_draws,
    draw,
    draw_forward,
    draw_from_logs,
    generator,
)
from xlbn.model.cases import Codes
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError, TooLargeError
from xlbn.model.evidence import Event, Evidence
from xlbn.model.labels import label_key
from xlbn.model.node import Array
from xlbn.model.structure import with_ancestors

FEWEST_SAMPLES = 100
_FEWEST_EFFECTIVE = 30
_CHAINS, _FEWEST_SWEEPS = 50, 100
_WEIGHTING_NAMES = ("", "weighting", "likelihood weighting", "likelihood", "lw")


class Estimate(NamedTuple):
    probability: float
    standard_error: float


def approximate(
    graph: FactorGraph, event: Event, samples: int, seed: float, method: object
) -> Estimate:
    target, chosen, evidence = event
    if (key := label_key(method)) not in (*_WEIGHTING_NAMES, "gibbs"):
        raise InputError(f'\'{key}\' is not a method; use "weighting" or "gibbs".')
    if samples < FEWEST_SAMPLES:
        raise InputError(f"{samples} samples are too few; ask for {FEWEST_SAMPLES} or more.")
    check_draws(samples, len(graph.tables))
    estimator = _gibbs if key == "gibbs" else _likelihood_weighting
    (probability, error), effective = estimator(graph, event, samples, generator(seed))
    if target in evidence.observed:
        return Estimate(float(chosen[evidence.observed[target]]), 0.0)
    if min(probability, 1 - probability) * effective < 5:
        # A state that was seldom or never drawn would get an error near 0. Add two of each kind.
        middle = (probability * effective + 2) / (effective + 4)
        error = max(error, math.sqrt(middle * (1 - middle) / effective))
    return Estimate(probability, error)


def _weighted_draws(
    graph: FactorGraph, target: int, evidence: Evidence, count: int, rng: np.random.Generator
) -> tuple[dict[int, Codes], Array]:
    structure = graph.structure
    findings = {*evidence.observed, *evidence.weights}
    needed = with_ancestors(structure, [target, *findings], evidence.forced)
    states = {node: np.full(count, evidence.observed[node]) for node in evidence.forced}
    logs = np.zeros(count)
    for node in (node for node in structure.order if node in needed and node not in states):
        if node in findings:
            rows = graph.tables[node][tuple(states[p] for p in structure.parents[node])]
            rows = rows * evidence.weights_of(node, structure.sizes[node])
            logs += logarithm(rows.sum(axis=-1))
            states[node] = draw(rows, count, rng)
        else:
            draw_forward(graph, [node], states, count, rng)
    if logs.max() == -math.inf:
        raise TooLargeError(
            "No sample fitted the evidence, which is impossible or very rare; check it, or ask "
            "for more samples."
        )
    weights = np.exp(logs - logs.max())
    return states, weights / weights.sum()


def _likelihood_weighting(
    graph: FactorGraph, event: Event, samples: int, rng: np.random.Generator
) -> tuple[Estimate, float]:
    states, weights = _weighted_draws(graph, event.target, event.evidence, samples, rng)
    effective = 1 / float(weights @ weights)
    if effective < _FEWEST_EFFECTIVE:
        raise TooLargeError(
            f"The samples are worth only {effective:.0f} equal ones, too few for an honest error; "
            'ask for more, or try "gibbs".'
        )
    hits = event.chosen[states[event.target]]
    probability = min(float(weights @ hits), 1.0)
    return Estimate(probability, float(np.linalg.norm(weights * (hits - probability)))), effective


def _gibbs(
    graph: FactorGraph, event: Event, samples: int, rng: np.random.Generator
) -> tuple[Estimate, float]:
    """Independent chains, so that the spread of their means is an honest error."""
    target, chosen, evidence = event
    touching: dict[int, list[tuple[tuple[int, ...], Array]]] = {}
    for factor in factors_for(graph.structure, (target,), evidence):
        table = np.asarray(table_of(graph, factor, evidence))
        _refuse_traps(graph, factor.node, table)
        for node in factor.scope:
            others = tuple(other for other in factor.scope if other != node)
            touching.setdefault(node, []).append(
                (others, aligned(logarithm(table), factor.scope, (*others, node)))
            )
    # Half the chains start from weighted draws and half anywhere, so that a poor mix shows.
    drawn, weights = _weighted_draws(graph, target, evidence, 20 * _CHAINS, rng)
    picks = draw(weights, _CHAINS, rng)
    states = {node: drawn[node][picks] for node in touching}
    for node, tables in touching.items():
        possible = reduce(
            np.logical_and, (np.isfinite(t).reshape(-1, t.shape[-1]).any(0) for _, t in tables)
        )
        states[node][::2] = draw(np.asarray(possible, float), _CHAINS // 2, rng)
    length = max(-(-samples // _CHAINS), 2)
    hits = np.empty((length, _CHAINS))
    for sweep in range(-max(_FEWEST_SWEEPS, length // 2), length):
        for node, tables in touching.items():
            logs = np.zeros((_CHAINS, graph.structure.sizes[node]))
            for others, table in tables:
                logs += table[tuple(states[other] for other in others)]
            states[node] = draw_from_logs(logs, rng)
        hits[max(sweep, 0)] = chosen[states[target]]
    means = hits.mean(axis=0)
    error = float(means.std(ddof=1)) / math.sqrt(_CHAINS)
    gap = abs(means[::2].mean() - means[1::2].mean())
    is_stuck = length >= 20 and hits.var(axis=0).mean() < means.var()
    if is_stuck or gap > 8 * error > 0:
        raise TooLargeError(
            'The chains of Gibbs sampling do not mix; ask for more samples, or use "weighting".'
        )
    spread = float(hits.var())
    return Estimate(float(means.mean()), error), min(
        spread / error**2, hits.size
    ) if error else _CHAINS


def _refuse_traps(graph: FactorGraph, node: int, table: Array) -> None:
    """Changing one node at a time reaches every case only if zeros rule out whole states."""
    possible = table > 0
    axes = range(table.ndim)
    by_state = (possible.any(tuple(a for a in axes if a != axis), keepdims=True) for axis in axes)
    if table.ndim > 1 and (reduce(np.logical_and, by_state) != possible).any():
        raise InputError(
            f"The zeros in the table of {graph.names[graph.owners[node]]} could trap Gibbs "
            'sampling; use "weighting".'
        )
