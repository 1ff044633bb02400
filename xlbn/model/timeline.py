"""Dynamic networks: from the tables as typed to an ordinary node for each period."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from xlbn.model.errors import InputError, NodeError, TooLargeError
from xlbn.model.labels import label_key
from xlbn.model.node import Node, check_model_size
from xlbn.model.periods import BEFORE, NOW, fault_in_periods, is_relative, slots_of, split_period

MAX_NODES = 20_000


class Origin(NamedTuple):
    """Where an unrolled node's table comes from."""

    declared: Node
    period: int | None = None
    slot: int | None = None  # its position on the axis of `t`


@dataclass(frozen=True)
class Timeline:
    declared: tuple[Node, ...]  # named `Sex`, `Health[t]` or `Health[0]`, and so are the parents
    first: int
    usual: dict[str, Node]  # by the key of its bare name: each node's table, for the repeated ones
    opening: dict[str, Node]  # and their tables for the first period

    def unrolled(self, last: int) -> Iterator[tuple[Node, Origin]]:
        self._check_horizon(last)
        yield from ((n, Origin(n)) for n in self.declared if base_key(n.name) not in self.usual)
        periods = range(self.first, last + 1)
        slots = {node: slots_of(node.periods, periods) for node in self.declared if node.periods}
        for period in periods:
            for key, usual in self.usual.items():
                node = self.opening[key] if period == self.first else usual
                slot = slots[node][period - self.first] if node.periods else None
                if node.periods and slot is None:
                    raise NodeError(
                        self.declared.index(node),
                        f"{node.name} has no rows for t={period}; add them, or end with a band "
                        f"such as >={period}.",
                    )
                yield _dated(node, usual.states, period, slot), Origin(node, period, slot)

    def _check_horizon(self, last: int) -> None:
        count = last - self.first + 1
        if count * len(self.usual) > MAX_NODES:
            raise TooLargeError(
                f"Up to period {last:,} the model has {count * len(self.usual):,} nodes, and the "
                f"limit is {MAX_NODES:,}; use fewer, longer periods."
            )
        each = sum(node.size // max(len(node.periods), 1) for node in self.usual.values())
        check_model_size(count * each, f"Up to period {last:,}, the model")


def is_dynamic(nodes: Sequence[Node]) -> bool:
    return any(n.periods or any(map(is_relative, (n.name, *n.parents))) for n in nodes)


def timeline_of(nodes: Sequence[Node]) -> Timeline:
    later, opening, first = _sorted_tables(nodes)
    changing = _changing(nodes, later, opening)
    typed = list(nodes)
    for key, at in later.items():
        name = split_period(nodes[at].name)[0]
        if key in changing:
            typed[at] = replace(nodes[at], name=f"{name}[{NOW}]")
        if key in opening:
            typed[opening[key]] = _like(typed[at], nodes[opening[key]], opening[key], first)
        elif any(split_period(parent)[1] == BEFORE for parent in nodes[at].parents):
            raise NodeError(
                at,
                f"{name} has a parent in the period before, so the first period needs a table of "
                f"its own; add one titled {name}[{first if opening else 0}].",
            )
    names = {key: split_period(nodes[at].name)[0] for key, at in later.items()}
    for at, node in enumerate(typed):
        parents = tuple(_parent_name(at, node, p, names, changing) for p in node.parents)
        typed[at] = replace(node, parents=parents)
    usual = {key: typed[at] for key, at in later.items() if key in changing}
    openings = {key: typed[opening.get(key, later[key])] for key in usual}
    return Timeline(tuple(typed), first, usual, openings)


def base_key(name: str) -> str:
    return label_key(split_period(name)[0])


def _sorted_tables(nodes: Sequence[Node]) -> tuple[dict[str, int], dict[str, int], int]:
    """By node, the usual table and the first period's; and the number of that period."""
    later: dict[str, int] = {}
    opening: dict[str, int] = {}
    first = None
    for at, node in enumerate(nodes):
        name, when = split_period(node.name)
        if when not in ("", NOW) and not when.isdecimal():
            raise NodeError(at, f"{node.name} cannot be a title; write {name}[t].")
        if (opening if when.isdecimal() else later).setdefault(label_key(name), at) != at:
            raise NodeError(
                at,
                f"{name} has too many tables; keep one for all periods and one, titled {name}[0] "
                f"or {name}[1], for the first.",
            )
        if when.isdecimal() and (first := int(when) if first is None else first) != int(when):
            raise NodeError(
                at, f"{node.name} is not in the first period, {first}; start all nodes together."
            )
        if node.periods and (fault := fault_in_periods(node.periods)):
            raise NodeError(at, f"In the table of {name}, {fault}")
    for key in opening.keys() - later.keys():
        name = split_period(nodes[opening[key]].name)[0]
        raise NodeError(opening[key], f"{name} has no table for later periods; add {name}[t].")
    return later, opening, 1 if first is None else first


def _changing(nodes: Sequence[Node], later: dict[str, int], opening: dict[str, int]) -> set[str]:
    """The nodes that are ever written with a period, and their descendants."""
    found = {base_key(name) for n in nodes for name in (n.name, *n.parents) if is_relative(name)}
    found |= opening.keys() | {base_key(node.name) for node in nodes if node.periods}
    while fresh := {
        key
        for key, at in later.items()
        if key not in found and not found.isdisjoint(map(base_key, nodes[at].parents))
    }:
        found |= fresh
    return found


def _like(usual: Node, node: Node, at: int, first: int) -> Node:
    """The first period's table, spelt as the usual one. Its states keep their own order."""
    order = [usual.positions.get(label_key(state), -1) for state in node.states]
    if sorted(order) == list(range(len(usual.states))):
        name = f"{split_period(usual.name)[0]}[{first}]"
        node = replace(node, name=name, states=tuple(usual.states[state] for state in order))
        with suppress(InputError):  # for some kinds, the order of the states has a meaning
            node.in_period(None, usual.states)
            return node
    raise NodeError(at, f"{node.name} and {usual.name} differ in their states; match them.")


def _parent_name(
    at: int, node: Node, parent: str, names: dict[str, str], changing: set[str]
) -> str:
    if node.periods and parent == NOW:
        return parent
    key, when, own = base_key(parent), split_period(parent)[1], split_period(node.name)[1]
    if key not in names:
        raise NodeError(at, f"{node.name} has the parent '{parent}', which has no table; add one.")
    if when not in ("", NOW, BEFORE if own == NOW else own):
        usable = f"{names[key]}[t]" + f" or {names[key]}[t-1]" * (own in ("", NOW))
        raise NodeError(at, f"{node.name} cannot have the parent {parent}; use {usable}.")
    return f"{names[key]}[{BEFORE if when == BEFORE else own}]" if key in changing else names[key]


def _dated(node: Node, states: tuple[str, ...], period: int, slot: int | None) -> Node:
    def dated(name: str) -> str:
        base, when = split_period(name)
        return f"{base}[{period - (when == BEFORE)}]" if when else name

    parents = tuple(dated(parent) for parent in node.parents if slot is None or parent != NOW)
    return replace(node.in_period(slot, states), name=dated(node.name), parents=parents)
