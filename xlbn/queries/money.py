"""Questions of totals and decisions. Those that serve many cases give a function of evidence."""

from collections.abc import Callable, Iterable
from functools import partial

from xlbn.analysis import decisions, tails, totals
from xlbn.model.cells import Grid
from xlbn.model.compiled import FactorGraph
from xlbn.model.evidence import Evidence
from xlbn.queries.arguments import nodes_named, number, optional_number
from xlbn.tables.amounts import Amounts, amounts_of_states, lists_amounts, read_amounts
from xlbn.tables.payoffs import read_payoffs


def amounts_in(graph: FactorGraph, grid: Grid) -> Amounts:
    if lists_amounts(graph, grid):
        return read_amounts(graph, grid)
    return amounts_of_states(graph, nodes_named(graph, (c for row in grid for c in row), "amounts"))


def expect(graph: FactorGraph, amounts: Grid) -> Callable[[Evidence], float]:
    return partial(totals.expected_total, graph, amounts_in(graph, amounts))


def distribution(
    graph: FactorGraph, amounts: Grid, evidence: Evidence, unit: object
) -> totals.Distribution:
    step = optional_number(unit, "unit")
    return totals.total_distribution(graph, amounts_in(graph, amounts), evidence, step)


def value_at_risk(
    graph: FactorGraph, amounts: Grid, level: object, evidence: Evidence, unit: object
) -> float:
    at = tails.check_level(number(level, "level"))
    return tails.value_at_risk(distribution(graph, amounts, evidence, unit), at)


def tail_value_at_risk(
    graph: FactorGraph, amounts: Grid, level: object, evidence: Evidence, unit: object
) -> float:
    at = tails.check_level(number(level, "level"))
    return tails.tail_value_at_risk(distribution(graph, amounts, evidence, unit), at)


def decide(graph: FactorGraph, payoffs: Grid) -> Callable[[Evidence], dict[str, float]]:
    return partial(decisions.ranked_actions, graph, read_payoffs(graph, payoffs))


def value_of_information(
    graph: FactorGraph, payoffs: Grid, observe: Iterable[object]
) -> Callable[[Evidence], float]:
    table, nodes = read_payoffs(graph, payoffs), nodes_named(graph, observe, "observe", least=1)
    return partial(decisions.value_of_information, graph, table, nodes)
