"""Functions for sheets that follow a model as nodes and states are added."""

from xlbn.functions.arguments import check_rows, graph_in
from xlbn.functions.registry import worksheet_function
from xlbn.model.cells import Cell, CellError, Grid, is_blank
from xlbn.model.labels import label_cells
from xlbn.queries.arguments import count


@worksheet_function(
    "BN_STATES(Model)", evidence="Findings, whose periods say how far a dynamic network is listed."
)
def bn_states(model: Grid, evidence: Grid | None = None) -> Grid:
    """Rows of node and state, in the order of BN_MARGINALS."""
    return [
        [node.name, state]
        for node in graph_in(model, evidence).nodes
        for state in label_cells(node.listed)
    ]


@worksheet_function(
    'BN_PAD(BN_QUERY(Model,"Rain"),3)',
    result="Another function's result.",
    rows="The least number of rows.",
    columns="The least number of columns. Left out: those of the result.",
)
def bn_pad(result: Grid, rows: Cell, columns: Cell = None) -> Grid:
    """A result, filled out with empty text to at least this size.

    In Calc an array keeps the size at which it was entered, so this leaves a list room to grow.
    Nothing is cut off here, but Calc shows only what fits: compare `ROWS` of the result with the
    rows that you see.
    """
    height = max(len(result), count(rows, "rows"))
    least = 1 if is_blank(columns) else count(columns, "columns")
    width = max(len(result[0]), least)
    check_rows(height, "The result", width)
    lines = [*result, *[()] * (height - len(result))]
    return [[*map(_passed_on, line), *[""] * (width - len(line))] for line in lines]


def _passed_on(cell: Cell) -> Cell:
    if isinstance(cell, CellError):
        code = "#NUM!" if cell.code == "#NUM!" else "#VALUE!"  # the two that every host can show
        return CellError(code, cell.reason or f"The result holds {cell.code}; fix its formula.")
    if cell is None:
        return ""
    return cell if isinstance(cell, str | float | int) else str(cell)
