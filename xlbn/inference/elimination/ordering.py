"""The elimination order, which decides what inference costs: greedy min-weight and min-fill."""

import heapq
import math
import random
from collections.abc import Collection, Iterable, Mapping, Sequence

Scope = tuple[int, ...]
Sizes = Sequence[int] | Mapping[int, int]

_HOPELESS = 2.0**37  # past any plan's limit on work
# Seeking a better order is worth it only where running the present one would take longer.
_WORK_PER_VARIABLE_TRIED = 20_000
_MOST_TRIES = 24
_MOST_HOPELESS_VARIABLES = 1000  # over all tries, so that a refusal is quick


def elimination_order(
    scopes: Iterable[Sequence[int]], sizes: Sizes, keep: Collection[int], runs: int = 1
) -> list[int] | None:
    """The cheapest order found for a plan that runs `runs` times, or None if all are hopeless."""
    graph: dict[int, set[int]] = {}
    for scope in scopes:
        for variable in scope:
            if variable in graph:
                graph[variable].update(scope)
            else:
                graph[variable] = set(scope)
    for variable, neighbours in graph.items():
        neighbours.discard(variable)
    best, least = _min_weight(_copy(graph), sizes, keep)
    for attempt in range(_MOST_TRIES):
        if least * runs < (attempt + 1) ** 2 * _WORK_PER_VARIABLE_TRIED * len(graph):
            break
        if best is None and attempt * len(graph) > _MOST_HOPELESS_VARIABLES:
            break
        order, work = _min_fill(_copy(graph), sizes, keep, attempt, least)
        if order is not None:
            best, least = order, work
    return best


def scopes_after(scopes: Iterable[Scope], order: Sequence[int]) -> list[Scope]:
    """The axes of the tables that are left once these variables are gone."""
    rank = {variable: at for at, variable in enumerate(order)}
    buckets: list[set[int]] = [set() for _ in order]
    left = []

    def file(scope: Collection[int]) -> None:
        if ranks := [rank[variable] for variable in scope if variable in rank]:
            buckets[min(ranks)].update(scope)
        else:
            left.append(tuple(scope))

    for scope in scopes:
        file(scope)
    for variable, bucket in zip(order, buckets):
        file(bucket - {variable})
    return left


def _copy(graph: dict[int, set[int]]) -> dict[int, set[int]]:
    return {variable: set(neighbours) for variable, neighbours in graph.items()}


def _min_weight(
    graph: dict[int, set[int]], sizes: Sizes, keep: Collection[int]
) -> tuple[list[int] | None, float]:
    """Always sum out the variable that leaves the smallest table."""
    size_of = sizes.__getitem__
    weight = {v: math.prod(map(size_of, near)) for v, near in graph.items() if v not in keep}
    heap = [(cells, variable) for variable, cells in weight.items()]
    heapq.heapify(heap)
    order, work = [], 0
    while heap:
        cells, variable = heapq.heappop(heap)
        if weight.get(variable) != cells:
            continue
        del weight[variable]
        order.append(variable)
        size = sizes[variable]
        work += cells * size
        if work > _HOPELESS:
            return None, _HOPELESS
        near = graph[variable]
        for other in near:
            if other in weight:
                around = graph[other]
                around.discard(variable)
                gained = near - around
                gained.discard(other)
                around |= gained
                weight[other] = weight[other] // size * math.prod(map(size_of, gained))
                heapq.heappush(heap, (weight[other], other))
    return order, work


def _min_fill(
    graph: dict[int, set[int]], sizes: Sizes, keep: Collection[int], attempt: int, bound: float
) -> tuple[list[int] | None, float]:
    """Always sum out the variable that adds the fewest fill-in edges, with seeded noise."""
    noise = random.Random(attempt)
    spread = 0.0 if attempt < 2 else 0.5
    size_of = sizes.__getitem__

    is_unweighted = attempt % 2 or len(set(map(size_of, graph))) == 1

    def score(variable: int) -> tuple[float, float]:
        near = graph[variable]
        if len(near) > 60:  # a hub goes last, and counting its fill-in would be slow
            return math.inf, len(near)
        if is_unweighted:
            fill = sum(len(near - graph[other]) - 1 for other in near)
        else:
            fill = sum(
                sizes[other] * (sum(map(size_of, near - graph[other])) - sizes[other])
                for other in near
            )
        return fill * (1 + spread * noise.random()), math.prod(map(size_of, near))

    scores = {variable: score(variable) for variable in graph if variable not in keep}
    heap = [(value, variable) for variable, value in scores.items()]
    heapq.heapify(heap)
    order, work = [], 0
    while heap:
        value, variable = heapq.heappop(heap)
        if scores.get(variable) != value:
            continue
        del scores[variable]
        order.append(variable)
        near = graph.pop(variable)
        work += sizes[variable] * math.prod(map(size_of, near))
        if work >= bound:
            return None, bound
        touched = set(near)
        for other in near:
            graph[other].discard(variable)
            for unlinked in near - graph[other] - {other}:
                touched |= graph[other] & graph[unlinked]
                graph[other].add(unlinked)
        for other in touched:
            if other in scores:
                scores[other] = score(other)
                heapq.heappush(heap, (scores[other], other))
    return order, work
