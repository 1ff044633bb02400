"""Where each row of a network's tables was typed, and what was noted beside it."""

from typing import NamedTuple

from xlbn.model.cells import Cell, number_in
from xlbn.model.labels import label_key
from xlbn.model.node import ProbabilityNode
from xlbn.tables.drafts import Draft, Row
from xlbn.tables.parser import Reading


class RowPlace(NamedTuple):
    """Empty for a network that came from no sheet."""

    row: str = ""
    cells: dict[str, str] = {}  # by the key of the state  # noqa: RUF012
    notes: tuple[tuple[str, str], ...] = ()


def table_place(reading: Reading, at: int) -> str:
    return reading.drafts[at].table.place if reading.drafts else ""


def row_places(reading: Reading, at: int) -> list[RowPlace]:
    """In the order of the node's `rows`."""
    network = reading.require()
    node = network.nodes[at]
    if not isinstance(node, ProbabilityNode):
        return []
    rows = node.rows(network.parent_states(node))
    if not reading.drafts:
        return [RowPlace()] * len(rows.labels)
    draft, states = reading.drafts[at], network.parent_states(node)
    typed = {draft.node_labels(row, node, states): _place(draft, row) for row in draft.rows}
    return [typed.get(own, RowPlace()) for own in rows.labels]


def _place(draft: Draft, row: Row) -> RowPlace:
    columns = draft.columns.states * 2  # a yes/no node's one column serves both its states
    cells = {label_key(s): draft.body.place(row.at, c) for s, c in zip(draft.states, columns)}
    return RowPlace(draft.row_place(row), cells, tuple(draft.notes(row)))


def notes_by_node(reading: Reading) -> dict[str, dict[str, list[Cell]]]:
    """The columns of notes beside each table, for writing it again."""
    found = {}
    for at, node in enumerate(reading.require().nodes):
        places = row_places(reading, at)
        found[node.name] = {
            heading: [
                _value("; ".join(t for h, t in place.notes if h == heading), heading)
                for place in places
            ]
            for heading in dict.fromkeys(heading for place in places for heading, _ in place.notes)
        }
    return found


def _value(text: str, heading: str) -> Cell:
    count = number_in(text) if label_key(heading) == "cases" else None
    return text if count is None else count
