"""Questions that set a model against cases."""

from xlbn.learning import uncertainty
from xlbn.learning.fitting import DEFAULT_PRIOR_WEIGHT, Fitter
from xlbn.learning.weights import Weights
from xlbn.model.cases import Cases
from xlbn.model.cells import is_blank
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Event
from xlbn.queries.arguments import count, number, optional_number, seed_in


def fitter(graph: FactorGraph, cases: Cases, prior_weight: object) -> Fitter:
    weight = optional_number(prior_weight, "prior_weight")
    return Fitter(graph, cases, DEFAULT_PRIOR_WEIGHT if weight is None else weight)


def interval(
    fitted: Fitter,
    weights: Weights,
    event: Event,
    level: object,
    method: object,
    draws: object,
    seed: object,
) -> uncertainty.Interval:
    size = uncertainty.DEFAULT_DRAWS if is_blank(draws) else count(draws, "draws")
    at = number(level, "level")
    return uncertainty.interval(fitted, weights, event, at, method, size, seed_in(seed))
