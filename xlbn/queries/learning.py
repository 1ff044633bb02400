"""Questions that set a model against cases."""

from xlbn.learning import uncertainty
from xlbn.learning.fitting import DEFAULT_PRIOR_WEIGHT, Fitter
from xlbn.learning.weights import Weights
from xlbn.model.cases import Cases
from xlbn.model.cells import is_blank
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Evidence
from xlbn.queries.arguments import count, number, optional_number, outcome, seed_in


def fitter(graph: FactorGraph, cases: Cases, prior_weight: object) -> Fitter:
    weight = optional_number(prior_weight, "prior_weight")
    return Fitter(graph, cases, DEFAULT_PRIOR_WEIGHT if weight is None else weight)


def interval(
    graph: FactorGraph,
    cases: Cases,
    weights: Weights,
    node: object,
    state: object,
    evidence: Evidence,
    level: object,
    method: object,
    draws: object,
    seed: object,
    prior_weight: object,
) -> uncertainty.Interval:
    question = *outcome(graph, node, state), evidence
    size = uncertainty.DEFAULT_DRAWS if is_blank(draws) else count(draws, "draws")
    settings = number(level, "level"), method, size, seed_in(seed)
    return uncertainty.interval(fitter(graph, cases, prior_weight), weights, question, *settings)
