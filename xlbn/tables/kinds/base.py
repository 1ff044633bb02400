"""What a kind of table declares and does."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar

from xlbn.model.cells import Grid
from xlbn.model.labels import spelt_as
from xlbn.model.node import Node
from xlbn.tables.drafts import Draft, Row
from xlbn.tables.parents import Parents

# Every node's name, with the labels on the edges of its table: its states are among them.
Names = Mapping[str, Collection[str]]


class TableReader(Draft, ABC):
    """An instance reads one table, and is the draft of it that the common checks see."""

    kind: ClassVar[str]
    bracket: ClassVar[str] = ""  # the pattern inside `Name (...)`; a group takes any detail
    opening: ClassVar[str] = r"\("

    @staticmethod
    def is_marked(cells: Grid) -> bool:
        """Whether these headings and rows are of this kind, with no bracket to say so."""
        return False

    @staticmethod
    def bracket_for(node: Node) -> str:
        """What to write inside the title's bracket, if the node is of this kind."""
        return ""

    @abstractmethod
    def read(self, names: Names) -> None:
        """Fill in the columns, parents, states and rows from the table's own cells."""

    @abstractmethod
    def node(self, parents: Parents, room: int) -> Node | None:
        """The node, or None with its problems reported. Others hold `room` probabilities."""

    def node_labels(self, row: Row, node: Node, states: Sequence[Sequence[str]]) -> tuple[str, ...]:
        """The row's labels as the node spells them, given its parents' states."""
        return tuple(map(spelt_as, row.labels, states))
