"""Which layout a block has, and its tables in the usual form."""

from collections.abc import Iterator
from dataclasses import replace

from xlbn.model.cells import number_in
from xlbn.tables.blocks import Block
from xlbn.tables.drafts import Titled
from xlbn.tables.headings import (
    PROBABILITY_HEADINGS,
    STATE_HEADINGS,
    conditional_in,
    key_of,
    text_of,
)
from xlbn.tables.kinds import claim
from xlbn.tables.long_form import listed_priors, one_number_a_row, own_column
from xlbn.tables.textbook import from_textbook, statements_in
from xlbn.tables.titles import titled

_NODE_HEADINGS = {"node", "nodes", "variable"}


def tables_in(block: Block, fallback: str = "") -> Iterator[Titled]:
    """The block's table or, for a list of priors, one for each node. `fallback` serves last."""
    if claim(block):
        yield titled(block, fallback)
        return
    if statements := statements_in(block):
        yield from statements
        return
    table = titled(block, fallback)
    body = table.body
    keys = body.keys
    state, probability = _column(keys, STATE_HEADINGS), _column(keys, PROBABILITY_HEADINGS)
    headed = {c: found for c, cell in enumerate(body.cells[0]) if (found := conditional_in(cell))}
    if len(body.cells) == 1:
        yield table
    elif columns := prior_list_columns(body):
        yield from listed_priors(table, *columns)
    elif headed and not table.kind:
        yield from_textbook(table, keys, headed)
    elif probability and not _has_more_states(body, probability):
        if probability == 1 and not table.has_title and state != 0:
            table = replace(table, name=text_of(body.cells[0][0]), name_is_fallback=False)
        is_upright = probability == 1 and (state == 0 or not keys[0])
        own = 0 if is_upright else own_column(table, keys[:probability])
        yield table if own is None else one_number_a_row(table, own, probability)
    else:
        yield table


def prior_list_columns(body: Block) -> tuple[int, int, int] | None:
    """The columns of nodes, states and probabilities, if this is a list of priors."""
    keys = body.keys
    node, state, probability = (
        _column(keys, wanted) for wanted in (_NODE_HEADINGS, STATE_HEADINGS, PROBABILITY_HEADINGS)
    )
    if node is None or state is None or probability is None:
        return None
    return node, state, probability


def _column(keys: list[str], wanted: set[str]) -> int | None:
    return next((column for column, key in enumerate(keys) if key in wanted), None)


def _has_more_states(body: Block, probability: int) -> bool:
    """Whether a heading such as P is one state among several, not the word probability."""
    after = probability + 1
    if after == len(body.columns) or key_of(body.cells[0][after]) == "cases":
        return False
    return all(number_in(cell) is not None for cell in body.column(after))
