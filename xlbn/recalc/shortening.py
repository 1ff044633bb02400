"""A much-used formula, spelt so that the engine loads it sooner.

Loading takes about 20 µs for each call in a cell's text, but little for those in a defined name.
It takes 1 µs for each cell of a range, unless the range has more than 1,024.
"""

from collections.abc import Callable

from xlbn.recalc.references import written
from xlbn.recalc.syntax import Tree, text_of
from xlbn.recalc.translate import Cells
from xlbn.workbook.book import LAST_ROW, Area

MANY_CELLS = 10
_SMALL_RANGE, _LISTED_RANGE = 40, 1024
# These treat a cell and its value alike, as SUM and AND do not.
_OF_VALUES = {"ABS", "EXP", "INT", "LN", "NUMBERVALUE", "POWER", "ROUND", "SQRT"}
_OF_VALUES |= {"DAY", "MONTH", "YEAR", "YEARFRAC", "IF", "IFERROR", "LET"}
_TABLE_AT = {"VLOOKUP": 1, "HLOOKUP": 1, "MATCH": 1}


def shortened(
    tree: Tree, may_be_filled: Callable[[Area], bool], name_for: Callable[[str], str]
) -> Tree:
    """`may_be_filled` tells where results may lie, and `name_for` defines a name for a formula."""

    def short(tree: Tree, is_outermost: bool) -> Tree:
        if tree.kind not in ("call", "infix", "prefix"):
            return tree
        # A last sum or difference is rounded to 0 where it nearly is, so it stays last.
        if is_outermost and tree.text not in ("+", "-") and _is_long_and_plain(tree):
            return _as_lambda(tree, name_for)
        parts = [short(part, is_outermost and tree.text in ("+", "-")) for part in tree.parts]
        if (at := _TABLE_AT.get(tree.text, len(parts))) < len(parts):
            if text := _within_larger_range(parts[at], may_be_filled):
                parts[at] = Tree("operand", name_for(text))
        return Tree(tree.kind, tree.text, tuple(parts))

    return short(tree, True)


def _is_long_and_plain(tree: Tree) -> bool:
    """Whether it makes several calls, and all on single values."""
    parts = list(tree.walk())
    return sum(part.kind == "call" for part in parts) > 1 and all(
        part.kind in ("number", "text", "constant", "local")
        or (part.kind == "call" and part.text in _OF_VALUES)
        or (part.kind in ("infix", "prefix", "postfix") and part.text not in ":, @#")
        or (isinstance(part, Cells) and part.kind == "cells" and part.reference.shape == (1, 1))
        for part in parts
    )


def _as_lambda(tree: Tree, name_for: Callable[[str], str]) -> Tree:
    given: dict[Tree, str] = {}

    def leaf(part: Tree) -> str:
        is_cell = isinstance(part, Cells)
        return given.setdefault(part, f"_xlpm.cell_{len(given)}") if is_cell else part.text

    body = text_of(tree, leaf)
    if not 0 < len(given) < 100:
        return tree
    return Tree("call", name_for(f"LAMBDA({','.join(given.values())},{body})"), tuple(given))


def _within_larger_range(tree: Tree, may_be_filled: Callable[[Area], bool]) -> str | None:
    """The engine then waits for the cells below too, so no formula may fill those."""
    if not isinstance(tree, Cells) or tree.kind != "cells" or any(tree.reference.moves):
        return None
    area = tree.reference.at(1, 1)
    rows, columns = area.shape
    below = area._replace(top=area.bottom + 1, bottom=area.top + _LISTED_RANGE // columns)
    if not _SMALL_RANGE < rows * columns <= _LISTED_RANGE or below.bottom > LAST_ROW:
        return None
    if may_be_filled(below):
        return None
    first = area._replace(bottom=area.top, right=area.left)
    return f"{written(first)}:INDEX({written(below._replace(top=area.top))},{rows},{columns})"
