"""Exact answers for any graph: directly where its factors are fixed, and else once discretised."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from xlbn.inference import exact, marginals
from xlbn.inference.batch import scoring
from xlbn.inference.elimination.ordering import Scope
from xlbn.inference.numeric.discretise import LOG_INFINITESIMAL
from xlbn.inference.numeric.discretised import Discretised
from xlbn.inference.numeric.laws import Law, law_in
from xlbn.inference.numeric.settle import settled
from xlbn.inference.totals.members import inside_finding, is_inside_finding
from xlbn.model.bands import Band
from xlbn.model.cases import Cases
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import ImpossibleEvidenceError, InputError, XlbnError
from xlbn.model.evidence import Amount, Chosen, Evidence
from xlbn.model.node import Array


def posterior(graph: FactorGraph, targets: Scope, evidence: Evidence) -> Array:
    """Of nodes that have states."""
    if graph.is_fixed:
        return exact.posterior(graph, targets, evidence)
    for node in (graph.nodes[at] for at in targets if graph.nodes[at].is_numeric):
        raise InputError(
            f"{node.name} is numeric, and has no states; ask for a range such as >=10."
        )
    return settled(
        graph, evidence, targets, lambda m: exact.posterior(m.graph, targets, m.evidence), moments=0
    ).clip(0, 1)


def some_marginals(graph: FactorGraph, targets: Scope, evidence: Evidence) -> list[Array]:
    if graph.is_fixed:
        return marginals.some_marginals(graph, targets, evidence)
    if len(targets) < 2:
        return [posterior(graph, targets, evidence)] * len(targets)

    def answer(model: Discretised) -> Array:
        return np.concatenate(marginals.some_marginals(model.graph, targets, model.evidence))

    flat = settled(graph, evidence, targets, answer, moments=0).clip(0, 1)
    return np.split(flat, np.cumsum([len(graph.nodes[at].states) for at in targets[:-1]]))


def log_evidence(graph: FactorGraph, evidence: Evidence) -> float:
    """A single number of a continuous node counts by its density."""
    if graph.is_fixed:
        return exact.log_evidence(graph, evidence)
    found = _log_weight(graph, evidence)
    if math.isfinite(found) and found < LOG_INFINITESIMAL / 2:  # an atom may have been ruled out
        lost = round(found - _log_weight(graph, evidence, LOG_INFINITESIMAL - 1))
        return found - lost * LOG_INFINITESIMAL
    return found


def _log_weight(
    graph: FactorGraph, evidence: Evidence, infinitesimal: float = LOG_INFINITESIMAL
) -> float:
    found: list[float] = []

    def relative(model: Discretised) -> Array:
        found.append(exact.log_evidence(model.graph, model.evidence))
        return np.array(0.0 if found[-1] == found[0] else found[-1] - found[0])

    try:
        settled(
            graph,
            evidence,
            (),
            relative,
            moments=0,
            floor=lambda _: 1.0,
            infinitesimal=infinitesimal,
        )
    except ImpossibleEvidenceError:
        return -math.inf
    return found[-1]


def range_probability(graph: FactorGraph, node: int, band: Band, evidence: Evidence) -> float:
    """As a ratio of two probabilities of evidence, which keeps its digits far out in a tail."""
    own, given = graph.nodes[node], evidence.amounts.get(node)
    if (whole := _log_weight(graph, evidence)) == -math.inf:
        raise exact.impossible(graph, evidence)
    if given and (given.band.lies_in(band) or not given.band.meets(band)):
        return float(given.band.lies_in(band))
    if given:
        start = max((given.band, band), key=lambda b: (b.low, not b.has_low))
        stop = min((given.band, band), key=lambda b: (b.high, b.has_high))
        band = replace(start, high=stop.high, has_high=stop.has_high)
    if band.low == band.high and not own.takes_single_values:
        raise InputError(f"{own.name} can be continuous; ask for a range, such as <={band.low:g}.")
    part = _log_weight(graph, evidence._replace(amounts={**evidence.amounts, node: Amount(band)}))
    return min(math.exp(part - whole), 1.0)


def measures_of(
    graph: FactorGraph,
    node: int,
    evidence: Evidence,
    find: Callable[[Law], Sequence[float]],
    moments: int = 1,
) -> Array:
    """Figures of a numeric node's posterior. One near 0 holds to a millionth of the spread."""
    if (total := is_inside_finding(graph, node, evidence)) is not None:
        raise inside_finding(graph, node, total)
    spreads = [0.0]

    def answer(model: Discretised) -> Array:
        law = law_in(model, node)
        spreads[0] = math.sqrt(law.variance) if math.isfinite(law.variance) else 0.0
        return np.array(find(law))

    return settled(
        graph, evidence, (node,), answer, moments=moments, floor=lambda _: spreads[0] / 10
    )


class LawOf(NamedTuple):
    """The posterior of a numeric node that is no total. Each figure is settled by itself."""

    graph: FactorGraph
    node: int
    evidence: Evidence

    @property
    def mean(self) -> float:
        return float(measures_of(*self, lambda law: [law.mean])[0])

    @property
    def sd(self) -> float:
        return float(measures_of(*self, lambda law: [math.sqrt(law.variance)], 2)[0])

    def quantile(self, level: float) -> float:
        return float(measures_of(*self, lambda law: [law.quantile(level)], 0)[0])

    def tail_mean(self, level: float) -> float:
        return float(measures_of(*self, lambda law: [law.tail_mean(level)])[0])


def chance(graph: FactorGraph, target: int, chosen: Chosen, evidence: Evidence) -> float:
    if isinstance(chosen, Band):
        return range_probability(graph, target, chosen, evidence)
    return min(float(posterior(graph, (target,), evidence) @ chosen), 1.0)


def case_chances(
    graph: FactorGraph, target: int, chosen: Sequence[Chosen], cases: Cases
) -> scoring.Scores:
    """A column for each of `chosen`. The target's own findings are not used."""
    if graph.is_fixed:
        scores = scoring.posteriors(graph, target, cases)
        return replace(
            scores, probabilities=(scores.probabilities @ np.array(chosen).T).clip(max=1.0)
        )

    def answer(evidence: Evidence) -> Array:
        if graph.nodes[target].is_numeric:
            return np.array([chance(graph, target, band, evidence) for band in chosen])
        return np.asarray(np.array(chosen) @ posterior(graph, (target,), evidence)).clip(max=1.0)

    rows = Cases(cases.count, {n: c for n, c in cases.columns.items() if n != target}).each(answer)
    failures = {at: row for at, row in enumerate(rows) if isinstance(row, XlbnError)}
    found = [
        np.full(len(chosen), math.nan) if at in failures else row for at, row in enumerate(rows)
    ]
    return scoring.Scores(np.array(found).reshape(-1, len(chosen)), failures)
