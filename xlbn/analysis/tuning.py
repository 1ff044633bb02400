"""The changes to single cells that bring a posterior probability to a goal."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xlbn.analysis.sensitivity import TableCell, cells_of, moved, slopes_and_bends
from xlbn.inference.derivatives import Question
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError, TooLargeError
from xlbn.model.evidence import Event
from xlbn.model.rows import typed_rows, uses_of

MAX_SEARCH_STEPS = 200_000  # cells that serve many periods, times the steps of one answer
_EDGE = 1e-12
# Where a search looks, as shares of the way to 0 or 1. Over many periods a small step goes far.
_SEARCHED = [2.0**-power for power in range(14, 3, -2)] + [n / 8 for n in range(1, 9)]


class Change(NamedTuple):
    node: str
    given: str
    state: str
    value: float
    new_value: float
    new_row: tuple[float, ...]  # the whole row, with the rest moved in proportion


def tune(graph: FactorGraph, event: Event, goal: float) -> list[Change]:
    """The smallest change first. In a row of two states, only the first cell is listed."""
    if not 0 <= goal <= 1:
        raise InputError(f"The goal is {goal:g}; give a probability from 0 to 1, such as 0.12.")
    question = Question(graph, event)
    now, (slopes, bends) = question.probability, slopes_and_bends(question)
    cells = [cell for cell in cells_of(graph) if cell.state == 0 or len(cell.node.states) > 2]
    served = Counter(
        (node, row)
        for node, uses in uses_of(graph).items()
        for use in uses
        if use.variable in question.slot_of
        for row in np.unique(use.serving).tolist()
    )
    searched = {cell for cell in cells if served[cell.node, cell.row] > 1}
    if len(searched) * len(question.plan.steps) > MAX_SEARCH_STEPS:
        raise TooLargeError(
            "Too many cells serve too many periods to search; ask about an earlier one."
        )
    changes, reached = [], [now]
    for cell in cells:
        value = float(typed_rows(graph)[cell.node].probabilities[cell.row, cell.state])
        if cell in searched:
            step = _search(moved(question, cell), goal, now, value, reached)
        else:
            slope, bend = (float(own[cell.node][cell[1:]]) for own in (slopes, bends))
            step = _solve(goal - now, slope, bend, value)
            ends = (end for end in (-value, 1 - value) if 1 + end * bend > _EDGE)
            reached += [now + end * slope / (1 + end * bend) for end in ends]
        if step is not None:
            changes.append(_change(graph, cell, step))
    if not changes:
        raise InputError(
            f"No single cell can bring the probability from {now:.4g} to the goal {goal:g}; "
            f"choose a goal from {max(min(reached), 0):.4g} to {max(reached):.4g}."
        )
    return sorted(changes, key=lambda change: float(f"{abs(change.new_value - change.value):.10g}"))


def _solve(gap: float, slope: float, bend: float, value: float) -> float | None:
    """A cell that serves one table moves the posterior by step * slope / (1 + step * bend)."""
    if slope == 0 or slope == gap * bend:
        return None
    step = gap / (slope - gap * bend)
    is_possible = -_EDGE <= value + step <= 1 + _EDGE and 1 + step * bend > 1e-9
    return step if is_possible else None


def _search(
    curve: Callable[[float], float], goal: float, now: float, value: float, reached: list[float]
) -> float | None:
    """Outwards from the present value, to the first crossing on either side."""
    roots = []
    for end in filter(None, (-value, 1 - value)):
        near, near_gap = 0.0, now - goal
        for far in (end * share for share in _SEARCHED):
            if math.isnan(far_gap := curve(far) - goal):
                break
            reached.append(far_gap + goal)
            if near_gap * far_gap <= 0 and abs(near_gap - far_gap) > _EDGE:
                roots.append(_root(lambda step: curve(step) - goal, near, near_gap, far, far_gap))
                break
            near, near_gap = far, far_gap
    return min(roots, key=abs, default=None)


def _root(gap: Callable[[float], float], a: float, at_a: float, b: float, at_b: float) -> float:
    """False position, halving the weight of an end that stays (the Illinois method)."""
    for _ in range(200):
        if abs(at_b) < 1e-13 or abs(b - a) < 1e-17:
            break
        step = b - at_b * (b - a) / (at_b - at_a)
        found = gap(step)
        a, at_a = (b, at_b) if found * at_b < 0 else (a, at_a / 2)
        b, at_b = step, found
    return b


def _change(graph: FactorGraph, cell: TableCell, step: float) -> Change:
    row = typed_rows(graph)[cell.node].probabilities[cell.row] + step * cell.direction(graph)
    new = row.clip(0.0, 1.0).tolist()
    return Change(*cell.labels(graph), new[cell.state], tuple(new))
