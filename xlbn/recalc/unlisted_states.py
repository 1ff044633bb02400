"""Finding the states that a Query sheet of version 0.1.0 leaves out.

That sheet has a row of formulas for each state that there was when it was written, and its Status
cannot know of others.
"""

import re
from collections.abc import Mapping
from itertools import count, takewhile

from xlbn.model import text as model_text
from xlbn.model.cells import Cell
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import Problem, XlbnError
from xlbn.model.labels import label_key, listed
from xlbn.model.network import Network
from xlbn.workbook.book import Address, Book

_PRIOR = re.compile(r"=?(?:\S+[!.])?BN_QUERY\(Model,\$F\$(\d+),G(\d+)\)")
_NODE_COLUMN, _STATE_COLUMN, _PRIOR_COLUMN = 6, 7, 8
_MODEL_CELL = Address("Checks", 5, 2)


def model_at(values: Mapping[Address, Cell], top: Address) -> Network | None:
    """The model whose text runs down a column from this cell."""
    cells = (values.get(top._replace(row=row)) for row in count(top.row))
    text = "".join(map(str, takewhile(lambda cell: isinstance(cell, str), cells)))
    return model_text.decode(text) if model_text.is_model_text(text) else None


def unlisted_states(book: Book, values: Mapping[Address, Cell]) -> list[Problem]:
    def key(row: int, column: int) -> str:
        value = values.get(Address("Query", row, column), book.sheets["Query"].value(row, column))
        return label_key(value) if isinstance(value, str | float | bool) else ""

    formulas = book.sheets["Query"].formulas if "Query" in book.sheets else {}
    nodes = {
        row: int(match[1])
        for (row, column), formula in formulas.items()
        if column == _PRIOR_COLUMN and (match := _PRIOR.fullmatch(formula.text))
    }
    try:
        network = model_at(values, _MODEL_CELL) if nodes else None
    except XlbnError:
        network = None
    if network is None:  # the model's own cell says why
        return []
    shown = {(key(first, _NODE_COLUMN), key(row, _STATE_COLUMN)) for row, first in nodes.items()}
    missing = [
        f"{node.name}={state}"
        for node in FactorGraph(network).nodes
        for state in node.states
        if (label_key(node.name), label_key(state)) not in shown
    ]
    message = (
        f"this list leaves out {listed(missing)}; replace it with =BN_MARGINALS(Model,Findings), "
        "or write a fresh workbook with xlbn convert."
    )
    return [Problem(str(Address("Query", min(nodes), _STATE_COLUMN)), message)] if missing else []
