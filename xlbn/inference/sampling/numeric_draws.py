"""Cases with numeric nodes: states and pieces from the exact posterior, then inverse transforms."""

from collections.abc import Iterator

import numpy as np

from xlbn.inference.numeric.discretise import Discretiser, arcs_of, layout_of
from xlbn.inference.numeric.discretised import band_positions, state_numbers
from xlbn.inference.sampling.simulation import check_draws, draw, generator, simulate
from xlbn.model.cases import Codes
from xlbn.model.compiled import FactorGraph
from xlbn.model.distributions.base import Distribution
from xlbn.model.distributions.fitting import fitted
from xlbn.model.errors import InputError
from xlbn.model.evidence import Evidence
from xlbn.model.kinds.compound import CompoundNode, Layer, SumNode
from xlbn.model.kinds.logistic import LogisticNode
from xlbn.model.kinds.parametric import ParametricNode
from xlbn.model.node import Array


def simulate_numbers(
    graph: FactorGraph, count: int, seed: float, evidence: Evidence
) -> list[Array]:
    """For each node in each case, its value or else the position of its state."""
    check_draws(count, len(graph.nodes))
    layout = layout_of(graph, evidence, ())
    for node in (*layout.hidden, *(at for at in evidence.amounts if graph.nodes[at].is_total)):
        raise InputError(
            f"Cases cannot be drawn exactly where findings bear on {graph.names[node]}; clear "
            "those findings, or give it a single number."
        )
    model = Discretiser(layout, {}).model
    states = simulate(model.graph, count, seed, model.evidence)
    draws, cases = _Draws(graph, generator(seed).spawn(1)[0]), np.arange(count)
    draws.forced = {*evidence.forced, *(n for n, own in evidence.amounts.items() if own.is_forced)}
    for at in arcs_of(graph).order:
        axis = model.axes.get(at)
        if at not in layout.edges:  # no finding bears on it, but through its parents
            draws.values[at] = draws.fresh(at, cases)
        elif axis is None:
            draws.values[at] = states[at].astype(float)
        elif axis.points is not None:
            draws.values[at] = axis.points[states[at]]
        else:
            draws.values[at] = draws.numbers(
                at, cases, 0, axis.low[states[at]], axis.high[states[at]]
            )
    return [draws.values[at] for at in range(len(graph.nodes))]


class _Draws:
    def __init__(self, graph: FactorGraph, rng: np.random.Generator) -> None:
        self.graph, self.rng = graph, rng
        self.forced: set[int] = set()
        self.values: dict[int, Array] = {}
        self._claims_of: dict[int, str] = {}

    def fresh(self, at: int, cases: Codes) -> Array:
        """One draw for each of these cases, given the node's parents there."""
        node = self.graph.nodes[at]
        if at in self.forced:
            return self.values[at][cases]
        if isinstance(node, CompoundNode | SumNode):
            return self._total(at, node, cases)
        if node.is_numeric:
            return self.numbers(at, cases, 0)
        if isinstance(node, LogisticNode):
            odds = np.full(len(cases), node.intercept)
            for axis, (*by_state, slope) in enumerate(node.coefficients):
                odds += np.take(by_state, self._column(at, axis, cases)) if by_state else 0.0
                odds += slope * self._amounts(node.parents[axis])[cases] if slope else 0.0
            return (self.rng.logistic(size=len(cases)) > odds).astype(float)
        cuts = node.cuts or [()] * len(node.parents)
        known = [self._column(at, axis, cases) for axis in range(len(cuts))]
        for given, table in node.factors(
            [c or self.graph[p].states for p, c in zip(node.parents, cuts)]
        ):
            known.append(draw(table[tuple(known[axis] for axis in given)], len(cases), self.rng))
        return known[-1].astype(float)

    def numbers(
        self, at: int, cases: Codes, part: int, low: Array | None = None, high: Array | None = None
    ) -> Array:
        shares, found = self.rng.random(len(cases)).clip(1e-17), np.empty(len(cases))
        for some, law in self._laws(at, cases, part):
            if low is None or high is None:
                found[some] = law.quantile(shares[some])
                continue
            start, stop, endless = low[some], high[some], np.array(np.inf)
            below, above = (
                np.exp(law.log_mass(-endless, start)),
                np.exp(law.log_mass(stop, endless)),
            )
            inside = np.exp(law.log_mass(start, stop)) * shares[some]
            if (inside < 1e-300).any():
                raise InputError(f"The finding on {self.graph.names[at]} is too rare to draw from.")
            rising, falling = (np.minimum(side + inside, 1.0) for side in (below, above))
            drawn = np.where(below < above, law.quantile(rising), law.quantile(falling, upper=True))
            found[some] = np.clip(drawn, np.nextafter(start, np.inf), stop)
        return found

    def _rows(self, at: int, node: ParametricNode, cases: Codes) -> Codes:
        columns = tuple(self._column(at, axis, cases) for axis in range(len(node.shape)))
        return np.broadcast_to(node.serving[columns], len(cases)).astype(np.intp)

    def _laws(self, at: int, cases: Codes, part: int) -> Iterator[tuple[Codes, Distribution]]:
        node = self.graph.nodes[at]
        assert isinstance(node, ParametricNode)
        rows = self._rows(at, node, cases)
        for row in np.unique(rows).tolist():
            some, spec = np.flatnonzero(rows == row), node.rows[row][part]
            inputs = [
                self._amounts(name)[cases[some]] if n in spec.inputs else None
                for n, name in enumerate(node.inputs)
            ]
            try:
                yield some, fitted(spec.family, spec.values(inputs))
            except InputError as error:
                raise InputError(f"{node.name}, for some values of its parents: {error}") from None

    def _column(self, at: int, axis: int, cases: Codes) -> Codes:
        node = self.graph.nodes[at]
        values = self.values[self.graph.position(node.parents[axis])][cases]
        if not (labels := node.cuts and node.cuts[axis]):
            return values.astype(np.intp)
        positions = band_positions(labels, values)
        for value in values[positions < 0][:1]:
            raise InputError(f"No band in the table of {node.name} holds {value:g}; add one.")
        return positions

    def _amounts(self, name: str, values: Array | None = None) -> Array:
        node = self.graph[name]
        values = self.values[self.graph.position(name)] if values is None else values
        if node.is_numeric:
            return values
        return state_numbers(node)[values.astype(np.intp)]

    def _total(self, at: int, node: CompoundNode | SumNode, cases: Codes) -> Array:
        layers = np.array([Layer(**dict(row[-1].parameters)) for row in node.rows])  # type: ignore[arg-type]
        deductible, limit, retention, cover = layers[self._rows(at, node, cases)].T
        if isinstance(node, SumNode):
            total = np.sum([self._amounts(name) for name in node.members], axis=0)
            is_layer = (retention > 0) | (cover < np.inf)  # only a plain sum may be negative
            kept = np.where(is_layer, np.maximum(total - retention, 0), total)
            return np.asarray(np.minimum(kept, cover))
        for shared in map(self.graph.position, filter(None, (node.count, node.claim))):
            if (other := self._claims_of.setdefault(shared, node.name)) != node.name:
                raise InputError(
                    f"{other} and {node.name} share {self.graph.names[shared]}, and would be drawn "
                    "as if their claims were different ones; give each its own."
                )
        counts = self._amounts(node.count) if node.count else self.numbers(at, cases, 0)
        if (counts % 1).any() or (counts < 0).any():
            raise InputError(f"The count of {node.name} must be a whole number, 0 or more.")
        check_draws(int(counts.sum()), 10)
        each = np.repeat(cases, counts.astype(np.intp))
        if not len(each):
            return np.zeros(len(cases))
        if node.claim:
            claims = self._amounts(node.claim, self.fresh(self.graph.position(node.claim), each))
        else:
            claims = self.numbers(at, each, 1)
        total = np.bincount(each, np.clip(claims - deductible[each], 0, limit[each]), len(cases))
        return np.asarray(np.clip(total - retention, 0, cover))
