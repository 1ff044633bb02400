"""From the plain values of a cell or of Python to numbers, nodes and states."""

from collections.abc import Iterable, Iterator
from numbers import Real

from xlbn.model.cells import is_blank, quantity_in
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError
from xlbn.model.evidence import Chosen, Event, Evidence, band_of, state_set
from xlbn.model.labels import label_key, label_text, shortened
from xlbn.model.node import Array, Node


def number(value: object, name: str) -> float:
    found = quantity_in(
        float(value) if isinstance(value, Real) and not isinstance(value, bool) else value
    )
    if found is None:
        shown = "empty" if is_blank(value) else f"'{shortened(str(value))}'"
        raise InputError(f"The argument {name} is {shown}; give it one number.")
    return found


def optional_number(value: object, name: str) -> float | None:
    return None if is_blank(value) else number(value, name)


def count(value: object, name: str) -> int:
    found = number(value, name)
    if found < 1 or found % 1:
        raise InputError(f"The argument {name} is {found:g}; give a whole number, 1 or more.")
    return int(found)


def seed_in(value: object) -> float:
    return value if type(value) is int else number(value, "seed")  # a float would round a long one


def nodes_named(
    graph: FactorGraph, names: Iterable[object], argument: str, least: int = 0
) -> tuple[int, ...]:
    """Each name may also be text with commas or semicolons between several."""
    nodes = tuple(graph.position(name) for name in _split(graph, names) if not is_blank(name))
    if len(set(nodes)) < len(nodes):
        raise InputError(f"The argument {argument} names a node twice; name each once.")
    if len(nodes) < least:
        raise InputError(f"The argument {argument} is empty; name at least one node.")
    return nodes


def _split(graph: FactorGraph, names: Iterable[object]) -> Iterator[object]:
    for name in names:
        if isinstance(name, str) and label_key(name) not in graph.positions:
            yield from name.split(";" if ";" in name else ",")
        else:
            yield name


def chosen_states(node: Node, state: object) -> Array:
    if not label_text(state):
        raise InputError(f"The state is empty; name a state of {node.name}.")
    return state_set(node, state)


def chosen_values(node: Node, state: object) -> Chosen:
    """Some states or, of a numeric node, a range."""
    return band_of(node, state) if node.is_numeric else chosen_states(node, state)


def outcome(graph: FactorGraph, node: object, state: object) -> tuple[int, Array]:
    """The node, and 1 for each of its states that counts."""
    return graph.position(node), chosen_states(graph[node], state)


def event_of(graph: FactorGraph, node: object, state: object, evidence: Evidence) -> Event:
    return Event(*outcome(graph, node, state), evidence)
