"""Each node's factors for one question: pieces between band edges, or points on a grid."""

import math
from collections.abc import Collection, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from xlbn.inference.numeric.discretised import (
    Axis,
    Discretised,
    Laws,
    Table,
    check_cells,
    ends_of,
    families_of,
)
from xlbn.inference.numeric.panels import Grid, Scale, share_up_to
from xlbn.model.bands import bands_of
from xlbn.model.cases import Flags
from xlbn.model.compiled import FactorGraph, per_graph
from xlbn.model.errors import ImpossibleEvidenceError, InputError, TooLargeError
from xlbn.model.evidence import Evidence
from xlbn.model.kinds.logistic import LogisticNode
from xlbn.model.kinds.numeric import COUNT_FAMILIES
from xlbn.model.kinds.parametric import ParametricNode
from xlbn.model.node import Array, Link, Node
from xlbn.model.structure import Structure, structure_of, with_ancestors

COUNTS = set(COUNT_FAMILIES) - {"Exact"}
# At a point where some row has an atom, a density counts as this much, so an atom beats it.
LOG_INFINITESIMAL = -200.0
_FAR_TAIL, _MOST_COUNTS, _MOST_ROWS_RESOLVED = 1e-13, 50_000, 24
_RESOLVED_DROP = 6.0  # in log likelihood, from a peak to the next point
_Factors = tuple[Sequence[int], list[Link]]


@per_graph
def arcs_of(graph: FactorGraph) -> Structure:
    """The arcs between nodes, whatever their kinds."""
    parents = tuple(tuple(map(graph.position, node.parents)) for node in graph.nodes)
    return structure_of(tuple(len(node.states) for node in graph.nodes), parents)


def _by_value(node: Node) -> list[int]:
    if isinstance(node, LogisticNode):
        return [at for at, own in enumerate(node.coefficients) if own[-1]]
    if isinstance(node, ParametricNode):
        return sorted({at for row in node.rows for part in row for at in part.inputs})
    return []


class Layout(NamedTuple):
    """What a question needs, before any grid is chosen."""

    graph: FactorGraph
    evidence: Evidence
    order: list[int]  # the nodes that bear on it, parents first
    edges: dict[int, set[float]]  # of the bands on each numeric node
    hidden: set[int]  # the unknown nodes that some parameter needs the value of


def layout_of(graph: FactorGraph, evidence: Evidence, wanted: Collection[int]) -> Layout:
    arcs, amounts = arcs_of(graph), evidence.amounts
    forced = {*evidence.forced, *(node for node, own in amounts.items() if own.is_forced)}
    needed = with_ancestors(
        arcs, [*wanted, *evidence.observed, *evidence.weights, *amounts], forced
    )
    edges: dict[int, set[float]] = {node: set() for node in needed}
    hidden = set()
    for child in needed - forced:
        node, parents = graph.nodes[child], arcs.parents[child]
        for parent, labels in zip(parents, node.cuts):
            edges[parent].update(e for band in bands_of(labels) if band for e in ends_of(band))
        for parent in map(parents.__getitem__, _by_value(node)):
            is_known = parent in amounts and amounts[parent].band.low == amounts[parent].band.high
            if not is_known and families_of(graph.nodes[parent]) - {"Exact"}:
                hidden.add(parent)
    order = TopologicalSorter({n: () if n in forced else arcs.parents[n] for n in sorted(needed)})
    return Layout(graph, evidence, list(order.static_order()), edges, hidden)


class Discretiser:
    """Fills in any grids that are missing, from the distributions given the parents' points."""

    def __init__(
        self,
        layout: Layout,
        grids: dict[int, Grid],
        tempered: bool = False,
        infinitesimal: float = LOG_INFINITESIMAL,
    ) -> None:
        self.layout, self.grids, self.tempered, self.infinitesimal = (
            layout,
            grids,
            tempered,
            infinitesimal,
        )
        graph, evidence = layout.graph, layout.evidence
        self.model = Discretised(graph, evidence)
        self.log_scale = 0.0
        self.is_resolved = True  # no likelihood is too sharp for its grid
        self.has_underflow = False
        self.row_errors: dict[int, Table] = {}  # how far each row is from integrating to its mass
        self.factors: list[_Factors] = [((), [Link((), np.ones(1))])] * len(graph.nodes)
        for node in layout.order:
            self.factors[node] = self._factors(node)
        self.link(evidence.amounts)

    def link(self, found: Collection[int]) -> None:
        """The tables of `found` hold findings, and so must not be pruned as barren."""
        graph, evidence = self.layout.graph.with_links(self.factors), self.layout.evidence
        kept = {node: np.ones(graph.structure.sizes[node]) for node in found}
        self.model.graph = graph
        self.model.evidence = Evidence(
            evidence.observed,
            {**evidence.weights, **kept},
            evidence.forced,
            evidence.log_scale + self.log_scale,
        )

    def _factors(self, at: int) -> _Factors:
        node = self.layout.graph.nodes[at]
        if node.is_total:
            return self.factors[at]
        if at in self.layout.evidence.forced:
            return (), [Link((), np.full(len(node.states), 1 / len(node.states)))]
        if node.is_fixed:
            return self._banded(at, node)
        scope, table = (
            self._logistic(at, node) if isinstance(node, LogisticNode) else self._numeric(at, node)
        )
        return scope, [Link(range(len(scope)), table)]

    def _banded(self, at: int, node: Node) -> _Factors:
        graph = self.layout.graph
        parents = list(map(graph.position, node.parents))
        cuts = node.cuts or [()] * len(parents)
        links = node.factors([own or graph.nodes[p].states for p, own in zip(parents, cuts)])
        for axis in (axis for axis, own in enumerate(cuts) if own):
            positions = self.model.column(at, axis)[1]
            for number, (given, table) in enumerate(links):
                if axis in given:
                    check_cells(node, (table.size // len(cuts[axis]), len(positions)))
                    links[number] = Link(given, table.take(positions, list(given).index(axis)))
        return parents, links

    def _logistic(self, at: int, node: LogisticNode) -> Table:
        model, terms = self.model, [Table((), np.array(node.intercept))]
        for axis, (*by_state, slope) in enumerate(node.coefficients):
            if by_state:
                parent, positions = model.column(at, axis)
                terms.append(model.along(parent, np.take(by_state, positions)))
            if slope:
                scope, values = model.value(model.graph.position(node.parents[axis]))
                terms.append(Table(scope, slope * values))
        scope, arrays = model.spread(at, terms)
        odds = sum(arrays[1:], arrays[0])
        return Table(scope, np.exp(-np.logaddexp(0, np.stack([-odds, odds], axis=-1))))

    def _numeric(self, at: int, node: Node) -> Table:
        model, amount = self.model, self.layout.evidence.amounts.get(at)
        within = ends_of(amount.band) if amount else (-math.inf, math.inf)
        is_point = amount is not None and amount.band.low == amount.band.high
        if amount and is_point:
            model.axes[at] = Axis(np.array(within[:1]), np.array(within[1:]), np.array(within[1:]))
            model.possible[at] = np.ones(1, bool)
            if amount.is_forced:
                return Table((), np.ones(1))
        laws = model.laws(at)
        smooth = model.smooth_axes(laws)
        is_formula = bool(model.formula_axes(laws))
        if is_formula and (is_point or families_of(node) != {"Exact"}):
            raise InputError(
                f"{node.name} is a formula of unknown numbers, so it can take no single number as "
                "a finding, and no other family; give a range, or findings on its parents."
            )
        if is_point:
            logs = self._likelihood(node, laws, smooth, within[1])
        elif at in self.layout.hidden:
            logs = self._on_grid(at, node, laws, within)
        else:
            cuts = np.unique(np.clip([-math.inf, math.inf, *self.layout.edges[at]], *within))
            model.axes[at] = axis = Axis(cuts[:-1], cuts[1:])
            check_cells(node, (*laws.shape, len(cuts)))
            if is_formula:
                values = laws.each(lambda law: law.mean)[..., 0]
                below = [share_up_to(values, steepest(values, smooth), cut) for cut in cuts]
                table = np.diff(np.stack(below, axis=-1))
                model.possible[at] = abs(table).reshape(-1, len(axis.low)).max(axis=0) > 1e-9
                return Table(laws.scope, table)
            if np.isinf(cuts).all():  # one piece, as most counts and claims have
                logs = np.zeros((*laws.shape, 1))
            else:
                logs = laws.each(lambda law: law.log_mass(axis.low, axis.high))
            # Between an open edge and a closed one lies one number, which only an atom can take.
            if not any(law.has_atoms for _, law in laws.groups):
                logs[..., np.nextafter(axis.low, math.inf) == axis.high] = -math.inf
            model.possible[at] = _possible(logs)
        if amount:
            peak = float(logs.max(initial=-math.inf))
            if peak == -math.inf:
                raise _ruled_out(node)
            logs, self.log_scale = logs - peak, self.log_scale + peak
            self.has_underflow |= bool(((logs < -700) & (logs > -math.inf)).any())
        return Table(laws.scope, np.exp(logs))

    def _likelihood(self, node: Node, laws: Laws, smooth: list[int], x: float) -> Array:
        logs = laws.each(lambda law: law.log_density(np.array([x])))
        is_atom = laws.each(lambda law: np.array([float(law.has_atoms)])) > 0
        if not is_atom.all() and (logs[is_atom] > -math.inf).any():
            logs = np.where(is_atom, logs, np.minimum(logs, 50) + self.infinitesimal)
        if logs.max() == math.inf:
            raise InputError(f"The density of {node.name} is infinite at {x:g}; give a range.")
        # A peak between two points could be missed, so while the grids move it is flattened.
        drop = max((_sharpest_peak(logs, axis) for axis in smooth), default=0.0)
        if drop > _RESOLVED_DROP:
            self.is_resolved = False
            return logs * (_RESOLVED_DROP / drop) if self.tempered else logs
        return logs

    def _on_grid(self, at: int, node: Node, laws: Laws, within: tuple[float, float]) -> Array:
        if at not in self.grids:
            self.grids[at] = _first_grid(node, laws, within, self.layout.edges[at])
        grid = self.grids[at]
        if grid.is_count and sum(stop - start for start, stop in grid.spans) > _MOST_COUNTS:
            raise TooLargeError(
                f"{node.name} is a parent, and can take over {_MOST_COUNTS:,} counts; observe it, "
                "or give it a continuous family."
            )
        positions, weights = grid.points()
        points, log_slopes = grid.scale.value(positions)
        self.model.axes[at] = Axis(np.nextafter(points, -np.inf), points, points, not grid.is_count)
        check_cells(node, (*laws.shape, len(points)))
        logs = laws.each(lambda law: law.log_density(points)) + log_slopes + np.log(weights)
        self.model.possible[at] = _possible(logs)
        if not grid.is_count:
            low, high = grid.scale.value(np.array(grid.spans).T)[0]
            exact = np.logaddexp.reduce(laws.each(lambda law: law.log_mass(low, high)), axis=-1)
            with np.errstate(invalid="ignore"):
                gaps = np.nan_to_num(abs(np.logaddexp.reduce(logs, axis=-1) - exact), posinf=1.0)
            self.row_errors[at] = Table(laws.scope, np.minimum(gaps, 1.0))
        return logs


def steepest(values: Array, axes: Sequence[int]) -> int:
    """The axis to place a threshold across, so that the others see a smooth function."""
    return max(axes, key=lambda axis: float(np.median(np.ptp(values, axis=axis))))


def _sharpest_peak(logs: Array, axis: int) -> float:
    with np.errstate(invalid="ignore"):
        steps = np.diff(np.moveaxis(logs, axis, -1))
    rises, falls = steps[..., :-1], -steps[..., 1:]
    is_peak = (rises > 0) & (falls >= 0) & np.isfinite(rises) & np.isfinite(falls)
    return float(np.maximum(rises, falls)[is_peak].max(initial=0.0))


def _ruled_out(node: Node) -> ImpossibleEvidenceError:
    return ImpossibleEvidenceError(
        f"The finding on {node.name} is impossible: its distribution never takes that value; "
        "change one of them."
    )


def _first_grid(node: Node, laws: Laws, within: tuple[float, float], cuts: set[float]) -> Grid:
    families = families_of(node)
    is_count = families <= COUNTS
    if not is_count and families & {*COUNTS, "Exact"}:
        raise InputError(
            f"{node.name} mixes single values with other families, so no parameter can use it "
            "while it is unknown; use it through bands."
        )
    ends = laws.each(lambda law: np.hstack(np.broadcast_arrays(*np.atleast_2d(*law.support))))
    low, high = float(ends.min()), float(ends.max())
    scale = Scale(-math.inf, math.inf) if is_count else Scale(low, high)
    if is_count:
        first = math.floor(within[0]) + 1 if within[0] >= low else low
        bounds = float(first), float(np.floor(min(high, within[1])))
    else:
        start, stop = np.clip(scale.position(np.array(within)), *scale.limits).tolist()
        bounds = start, stop
    if bounds[1] < bounds[0] or (bounds[0] == bounds[1] and not is_count):
        raise _ruled_out(node)
    levels = np.array([_FAR_TAIL, 1e-3, 0.3])
    marks = [laws.each(lambda law, up=up: law.quantile(levels, up)) for up in (False, True)]  # type: ignore[misc]
    positions = np.clip(scale.position(np.concatenate(marks, -1)), *scale.limits)
    width = max(float(np.ptp(positions)), 1.0 if is_count else 0.0)
    start, stop = np.clip([positions.min(), positions.max()], *bounds).tolist()
    if start == stop:  # the finding lies beyond all that is usual
        start, stop = max(start - width, bounds[0]), min(stop + width, bounds[1])
    edges = [*cuts]
    if (
        laws.rows.size <= _MOST_ROWS_RESOLVED
    ):  # a narrow row must not fall between a wide one's points
        edges += ends.ravel().tolist()
        edges += [x for _, law in laws.groups for x in np.ravel(getattr(law, "mode", ()))]  # a kink
        if laws.rows.size > 1:
            edges += np.concatenate(marks, None).tolist()
    return Grid(scale, bounds, ((start, stop),), _apart(scale.position(np.array(edges))), is_count)


def _apart(edges: Array) -> tuple[float, ...]:
    """Without the twins that an open and a closed edge make."""
    edges = np.unique(edges[np.isfinite(edges)])
    return tuple(edges[np.diff(edges, prepend=-np.inf) > 1e-13 * (1 + abs(edges))].tolist())


def _possible(logs: Array) -> Flags:
    return np.asarray((logs > -math.inf).reshape(-1, logs.shape[-1]).any(axis=0))
