"""A new kind of table is one reader and one line: these three have no probability in them."""

import numpy as np
import pytest

import xlbn
from tests.support.networks import rectangular
from xlbn.model.kinds.tabular import TabularNode
from xlbn.tables import kinds
from xlbn.tables.blocks import Region
from xlbn.tables.drafts import Row
from xlbn.tables.headings import text_of
from xlbn.tables.kinds.base import TableReader
from xlbn.tables.linking import linked
from xlbn.tables.parser import find_tables, read_tables
from xlbn.tables.places import row_places


class Constant(TableReader):
    """A list of states under a heading. The detail names the one that is certain."""

    kind = "constant"
    bracket = "constant(?:, (.+?))?"

    def read(self, names):
        self.states = [text_of(cell) for cell in self.body.column(0)]

    def node(self, parents, room):
        certain = self.states.index(self.table.detail or self.states[0])
        return TabularNode(self.name, self.states, (), np.eye(len(self.states))[certain])


class AllOf(TableReader):
    """Yes where every node in the list is in its first state."""

    kind = bracket = "all"
    lists_parents = True

    @property
    def node_parents(self):
        return [row.labels[0] for row in self.rows]

    def read(self, names):
        self.states = ["yes", "no"]
        self.rows = [Row(at, [text_of(cell)]) for at, cell in enumerate(self.body.column(0), 1)]

    def node(self, parents, room):
        found = [parents.table_of(self, r.labels[0], self.row_place(r), []) for r in self.rows]
        if not all(found):
            return None
        table = np.tile([0.0, 1.0], [*(len(parent.states) for parent in found), 1])
        table[(0,) * len(found)] = 1, 0
        return TabularNode(self.name, self.states, self.node_parents, table)


class Lookup(TableReader):
    """Known by its last heading, with a column for each parent."""

    kind = "lookup"

    @staticmethod
    def is_marked(cells):
        return cells[0][-1] == "Outcome"

    def read(self, names):
        self.states = ["pass", "fail"]
        self.columns.parents = list(range(len(self.body.columns) - 1))
        self.read_parents(self.body.cells[0])
        for row in self.read_rows():
            row.probabilities = [float(self.body.cells[row.at][-1] == s) for s in self.states]

    def node(self, parents, room):
        if (links := linked(self, parents, room)) is None:
            return None
        table = np.array([row.probabilities for row in self.rows])[links.serving]
        return TabularNode(self.name, self.states, links.parents, table)


@pytest.fixture(autouse=True)
def toy_readers(monkeypatch):
    monkeypatch.setattr(kinds, "READERS", [*kinds.READERS, Constant, AllOf, Lookup])


A = [["A"], ["yes", "no"], [0.2, 0.8], []]
B = [["B"], ["yes", "no"], [0.5, 0.5], []]
X = [["X (constant, off)"], ["State"], ["on"], ["off"], ["idle"], []]
Y = [["Y"], ["X", "yes", "no"], ["off", 0.3, 0.7], ["*", 0.9, 0.1], []]
BOTH = [["Both (all)"], ["Node"], ["A"], ["B"]]
TEST = [["Test"], ["A", "Outcome"], ["yes", "fail"], ["*", "pass"]]


def in_range(rows, height=None, width=None):
    grid = rectangular(rows)
    sheet = {r: dict(enumerate(c or "" for c in [None, *row])) for r, row in enumerate(grid, 1)}
    return read_tables([Region([row[:width] for row in grid[:height]], "S", whole_sheet=sheet)])


def on_sheet(rows):
    return find_tables([Region(rectangular(rows), "S")], lambda block: "")


def first_fault(reading):
    assert reading.network is None
    return str(reading.problems[0])


@pytest.mark.parametrize("read", [in_range, on_sheet])
@pytest.mark.parametrize(
    ("rows", "node", "state", "expected"),
    [
        (X, "X", "off", 1),
        ([*Y, *X], "Y", "yes", 0.3),
        ([["Our model"], *X, *Y], "Y", "yes", 0.3),
        ([X[0], [], *X[1:]], "X", "off", 1),
        ([["X", "(constant)"], *X[1:], *Y], "Y", "yes", 0.9),
        ([*A, *B, *BOTH], "Both", "yes", 0.1),
        ([*A, *TEST], "Test", "fail", 0.2),
    ],
)
def test_a_table_without_numbers_makes_a_node(read, rows, node, state, expected):
    assert xlbn.query(read(rows).require(), node)[state] == pytest.approx(expected)


@pytest.mark.parametrize("title", ["Rate constant", "Rate (constant force)", "Rate (not constant)"])
def test_other_words_in_a_title_are_its_name(title):
    assert list(in_range([[title], *A[1:]]).require().names) == [title]


@pytest.mark.parametrize("read", [in_range, on_sheet])
@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ([*X, *X], "S!A7: X already has a table, at S!A1"),
        ([*X, *Y[:2], ["of", 0.3, 0.7], Y[3]], "S!A9: in the table of Y, 'of' is not a state of X"),
        ([*A, *BOTH], "S!A8: Both has the parent 'B', which has no table"),
        ([*A, ["B"], ["Both", "yes"], ["*", 0.5], [], *BOTH], "cycle"),
        ([*A, *B, *BOTH[:3], [], ["B"]], "S!A13: this could be a row of Both"),
        ([*A, *TEST[:3]], "Test given A=no has no row"),
        ([*A, *TEST[:2], TEST[3], [], TEST[2]], "S!A9:B9: this could be a row of Test"),
    ],
)
def test_the_common_checks_apply(read, rows, fault):
    assert fault in first_fault(read(rows))


@pytest.mark.parametrize(
    ("rows", "height", "width", "place"),
    [
        (X, 4, None, "S!A5"),
        ([*A, *B, *BOTH], 11, None, "S!A12"),
        ([*A, *B, *BOTH], 10, None, "S!A11"),
        ([*A, *B, *BOTH], 9, None, "S!A10:B10"),
        ([X[0], ["State", "Limit"], ["off", 500]], None, 1, "S!B2:B3"),
    ],
)
def test_a_table_that_the_range_cuts_is_refused(rows, height, width, place):
    fault = first_fault(in_range(rows, height, width))
    assert fault.startswith(f"{place}: the table of ") and "widen the range" in fault


def test_rows_are_traced_to_their_cells():
    assert [place.row for place in row_places(in_range([*A, *TEST[:3], ["no", "pass"]]), 1)] == [
        "S!A7:B7",
        "S!A8:B8",
    ]
