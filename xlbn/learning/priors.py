"""The prior of a network learned from nothing but cases, and how strongly to hold to it."""

from collections.abc import Sequence

import numpy as np

from xlbn.inference.batch.scoring import posteriors
from xlbn.learning.contexts import grown_patterns
from xlbn.learning.extract import States
from xlbn.learning.fitting import Tick, blended, rows_of
from xlbn.learning.structure import Parents, Sample
from xlbn.learning.weights import Weights, dealt
from xlbn.model.cases import Cases
from xlbn.model.compiled import FactorGraph
from xlbn.model.kinds.tabular import TabularNode
from xlbn.model.network import Network
from xlbn.model.node import Array
from xlbn.model.rows import by_typed_row, with_rows

PRIOR_WEIGHTS = (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
LIGHTER_PENALTIES = (1.0, 2.0)  # than BIC's, for each free probability; 1 is Akaike's
_FOLDS, _MOST_CASES = 5, 30_000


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


def best_settings(
    states: States,
    parents: Parents,
    sample: Sample,
    cases: Cases,
    weights: Weights,
    penalties: Sequence[float | None],
    prior_weights: Sequence[float],
    rng: np.random.Generator,
    tick: Tick,
) -> tuple[float | None, float]:
    """Those with the lowest log loss on the first node, by cross-validation within the cases."""
    outcomes = sample.states[0]
    known = weights.cases * (outcomes < sample.sizes[0])
    losses = np.zeros((len(penalties), len(prior_weights)))
    for part in dealt(known, outcomes, [1 / _FOLDS] * _FOLDS, rng) if losses.size > 1 else ():
        held = rng.permutation(np.flatnonzero(part))[: _MOST_CASES // _FOLDS]
        rest = Sample(sample.states, sample.sizes, weights.of(weights.cases - part).totals)
        tested, tested_weights = cases.take(held), weights.of(part).totals[held]
        counts = [rest.counts([*own, node]) for node, own in enumerate(parents)]
        for penalty, own_losses in zip(penalties, losses) if len(held) else ():
            tick()
            prior = prior_network(states, parents, rest, counts, penalty)
            by_row = by_typed_row(prior, dict(enumerate(counts)))
            for at, weight in enumerate(prior_weights):
                graph = with_rows(prior, blended(rows_of(prior), by_row, weight))
                chances = posteriors(graph, 0, tested).probabilities[
                    np.arange(len(held)), outcomes[held]
                ]
                own_losses[at] -= tested_weights @ np.log(np.fmax(chances, 1e-12))
    row, column = divmod(int(losses.argmin()), len(prior_weights))
    return penalties[row], prior_weights[column]
