"""Functions that build a model and say what is wrong."""

from xlbn.functions.arguments import graph_in, graph_of_text, regions_in, text_in
from xlbn.functions.registry import function_named, worksheet_function
from xlbn.model import text as model_text
from xlbn.model.cells import Cell, CellError, Grid
from xlbn.model.errors import XlbnError
from xlbn.model.fingerprint import fingerprint
from xlbn.model.labels import shortened
from xlbn.tables.parser import read_tables

_TABLES_HELP = "Ranges that hold node tables. A text argument names the table after it."


@worksheet_function("BN_MODEL(Tables)", tables=_TABLES_HELP)
def bn_model(*tables: Grid | None) -> Grid:
    """The checked model, as text for the other functions.

    The text changes with any probability, so every cell that uses it recalculates. A model too
    large for one cell spills down in pieces: pass them all, as in `A1#`.
    """
    network = read_tables(regions_in(tables)).require()
    return [[piece] for piece in model_text.in_pieces(model_text.encode(network))]


@worksheet_function("BN_CHECK(Tables)", tables=_TABLES_HELP)
def bn_check(*tables: Grid | None) -> Grid:
    """OK, or a row for each problem in the tables.

    Notes, such as one on a rounded row, follow below the `OK` or the problems.
    """
    try:
        given = list(filter(None, tables))
        if len(given) == 1 and (text := text_in(given[0])) is not None:
            graph_of_text(text)
            return [["OK"]]
        reading = read_tables(regions_in(tables))
    except XlbnError as error:
        return _lines([str(error)])
    return _lines(["OK"] * (reading.network is not None) + list(map(str, reading.problems)))


@worksheet_function(
    'BN_WHY("BN_QUERY",Model,"Grass","wte")',
    function_name='The function\'s name, such as "BN_QUERY".',
    arguments="The arguments of the call that gives an error.",
)
def bn_why(function_name: Cell, *arguments: Grid | None) -> Grid:
    """OK, or why that call gives an error."""
    try:
        result = function_named(function_name).run(arguments)
    except XlbnError as error:
        first, *others = str(error).splitlines()
        more = f" BN_CHECK lists {len(others)} more." if others else ""
        return [[first + more]]
    reasons = {
        cell.reason: number
        for number, row in reversed(list(enumerate(result, 1)))
        for cell in row
        if isinstance(cell, CellError)
    }
    if not reasons:
        return [["OK"]]
    reason, number = min(reasons.items(), key=lambda item: item[1])
    return [[f"Row {number}: {reason}" if len(result) > 1 else reason]]


@worksheet_function("BN_FINGERPRINT(Model)")
def bn_fingerprint(model: Grid) -> Grid:
    """A hash of the model's meaning, whatever its layout.

    It changes with any node, arc, state or probability (to 12 digits), and not with their order,
    letter case, descriptions or notes.
    """
    return [[fingerprint(graph_in(model).network)]]


def _lines(lines: list[str]) -> Grid:
    limit = model_text.CELL_LIMIT if len(lines) == 1 else model_text.ARRAY_TEXT_LIMIT
    return [[shortened(line, limit)] for line in lines]
