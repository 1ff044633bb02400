"""How far a posterior could move because its tables rest on a limited number of cases."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from xlbn.analysis.tails import check_level
from xlbn.inference.exact import posterior
from xlbn.inference.sampling.simulation import check_draws, generator
from xlbn.learning.expected_counts import tally
from xlbn.learning.fitting import Fitter, check_all_visible, rows_of
from xlbn.learning.weights import Weights
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import ImpossibleEvidenceError, InputError, TooLargeError
from xlbn.model.evidence import Event
from xlbn.model.labels import label_key, label_text
from xlbn.model.node import Array
from xlbn.model.rows import by_typed_row

DEFAULT_DRAWS = 400
_FEWEST_DRAWS, _MOST_DRAWS = 40, 100_000
_CHAINS, _MOST_DISAGREEMENT = 4, 1.15  # Gelman and Rubin's ratio, on half chains


class Interval(NamedTuple):
    probability: float  # under the fitted tables
    low: float
    high: float


def interval(
    fitter: Fitter,
    weights: Weights,
    event: Event,
    level: float,
    method: object,
    draws: int,
    seed: float,
) -> Interval:
    target, chosen, evidence = event
    check_level(level)
    if (key := label_key(method)) not in ("", "bayes", "bootstrap"):
        raise InputError(f'\'{label_text(method)}\' is not a method; use "bayes" or "bootstrap".')
    if not _FEWEST_DRAWS <= draws <= _MOST_DRAWS:
        raise InputError(f"{draws} draws were asked for; give {_FEWEST_DRAWS} to {_MOST_DRAWS:,}.")

    def answer(graph: FactorGraph) -> float:
        return min(float(posterior(graph, (target,), evidence) @ chosen), 1.0)

    rng, fitted = generator(seed), fitter.em(fitter.counter.pooled(weights.totals)).graph
    estimate, resampled = answer(fitted), _bootstrap(fitter, weights, rows_of(fitted), rng)
    try:
        if key == "bootstrap":
            values = np.array([answer(next(resampled)) for _ in range(draws)])
        else:
            values = _sampled(fitter, weights, resampled, answer, draws, rng)
    except ImpossibleEvidenceError:
        raise InputError(
            "In some draws the evidence is impossible, as few cases have it; raise the "
            "prior weight."
        ) from None
    return Interval(estimate, *np.quantile(values, [(1 - level) / 2, (1 + level) / 2]).tolist())


def _bootstrap(
    fitter: Fitter, weights: Weights, start: Sequence[Array], rng: np.random.Generator
) -> Iterator[FactorGraph]:
    count = int(weights.cases.sum())
    while True:
        drawn = weights.of(rng.multinomial(count, weights.cases / count))
        yield fitter.em(fitter.counter.pooled(drawn.totals), start).graph


def _sampled(
    fitter: Fitter,
    weights: Weights,
    starts: Iterator[FactorGraph],
    answer: Callable[[FactorGraph], float],
    draws: int,
    rng: np.random.Generator,
) -> Array:
    """Gibbs sampling by data augmentation: draw the gaps given the tables, then the tables."""
    counter, prior = fitter.counter, fitter.prior
    check_all_visible(prior, 'has no Dirichlet posterior; use "bootstrap"')
    if not counter.groups:  # nothing is missing, so the draws are exact
        counts = fitter.em(counter.pooled(weights.totals)).counts
        return np.array([answer(_drawn(fitter, counts, rng)) for _ in range(draws)])
    check_draws(int(weights.cases.sum()), len(prior.tables))
    kinds, each = np.repeat(counter.kind, weights.cases), np.repeat(weights.each, weights.cases)
    length = 2 * -(-draws // (2 * _CHAINS))
    values = np.empty((_CHAINS, length))
    for chain, graph in zip(values, starts):  # each starts from a bootstrap fit, so they differ
        for sweep in range(-length // 2, length):
            states, found = counter.completed(graph.tables, kinds, rng), {}
            for node, (family, table) in enumerate(zip(prior.structure.families, prior.tables)):
                cells = np.asarray(np.ravel_multi_index(tuple(states[list(family)]), table.shape))
                found[node] = tally(cells, each, table.shape)
            graph = _drawn(fitter, by_typed_row(prior, found), rng)
            chain[max(sweep, 0)] = answer(graph)
    within = values.reshape(2 * _CHAINS, -1).var(axis=1, ddof=1).mean()
    if values.var() > max(within, 1e-24) * _MOST_DISAGREEMENT**2:
        raise TooLargeError('The chains have not mixed; ask for more draws, or use "bootstrap".')
    return values.ravel()


def _drawn(fitter: Fitter, counts: Sequence[Array], rng: np.random.Generator) -> FactorGraph:
    rows = []
    for prior, own in zip(fitter.prior_rows, counts):
        # With a tiny shape a gamma variate underflows; raising it by 1 and scaling back does not.
        shape = own + fitter.prior_weight * prior
        scaling = np.log(1 - rng.random(shape.shape)) / np.maximum(shape, 1e-300)
        logs = np.log(rng.gamma(shape + 1)) + scaling
        mass = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -100)) * (shape > 0)
        mass = np.where(shape.any(axis=1, keepdims=True), mass, prior)
        rows.append(mass / mass.sum(axis=1, keepdims=True))
    return fitter.graph(rows)
