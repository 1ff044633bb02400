"""Which formulas a change of some cells can reach, also through formulas that are refused."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import chain

from xlbn.recalc.audit import Audit
from xlbn.recalc.references import cells_in, split_sheet, table_part
from xlbn.recalc.syntax import RefusalError, tokens_of
from xlbn.recalc.translate import whole_sheet
from xlbn.workbook.book import LAST_COLUMN, Address, Area, Kind

_TALL = 64


def unfollowed(
    audit: Audit, kept: Collection[Address], changed: Iterable[Address]
) -> dict[Address, Address]:
    """The kept cells that depend on a changed one, each with such a cell."""
    return {
        cell: source
        for source in (changed if kept else ())
        for cell in downstream(audit, [source.area()], audit.formula_cells())
        if cell in kept
    }


def downstream(
    audit: Audit, areas: Iterable[Area], among: Iterable[Address], directly: bool = False
) -> set[Address]:
    """Those of some formula cells that read these areas, or read a cell that does."""
    waiting, found = list(areas), set[Address]()
    readers: dict[Area, list[Address]] = defaultdict(list)
    for cell in among if waiting else ():
        for area in _areas_read(audit, cell):
            readers[area].append(cell)
    # Tall areas by column, or by sheet if they have every column, and others by row.
    on_line: dict[Address, list[Area]] = defaultdict(list)
    for area in readers:
        is_tall, is_wide = area.shape[0] > _TALL, area.shape[1] == LAST_COLUMN
        for line in [Address(area.sheet, 0, 0)] if is_tall and is_wide else _lines(area)[is_tall]:
            on_line[line].append(area)
    while waiting:
        area = waiting.pop()
        for line in chain([Address(area.sheet, 0, 0)], *_lines(area)):
            on_line[line] = [read for read in on_line[line] if read in readers]
            for read in filter(area.meets, on_line[line]):
                new = set(readers.pop(read)) - found
                found |= new
                waiting += [] if directly else [audit.book.extent(cell) for cell in new]
    return found


def _lines(area: Area) -> tuple[Iterable[Address], Iterable[Address]]:
    rows = (Address(area.sheet, row, 0) for row in range(area.top, area.bottom + 1))
    return rows, (Address(area.sheet, 0, column) for column in range(area.left, area.right + 1))


def _areas_read(audit: Audit, cell: Address) -> list[Area]:
    """For a refused formula, such as a VBA function's, the cells that its text names."""
    if audit.template_or_none(cell):
        return audit.areas_read(cell)
    book, areas, names = audit.book, list[Area](), set[str]()
    formula = book.formula(cell)
    everything = list(map(whole_sheet, book.sheets))
    if formula.kind is Kind.DATA_TABLE:
        return everything
    texts = [(formula.text, formula.origin)]
    for text, origin in texts:
        with suppress(RefusalError):
            for token, kind in tokens_of(text):
                word = token.lower().rstrip("(").rpartition("!")[2]
                if kind == "call" and word in ("offset", "indirect"):
                    return everything
                if word not in names:
                    names.add(word)
                    texts += [(t, (1, 1)) for (_, name), t in book.names.items() if name == word]
                with suppress(RefusalError):  # a link reads nothing here
                    name, cells = split_sheet(token.rstrip("#") if kind == "operand" else "")
                    if (sheet := book.sheet_named(name or cell.sheet)) is None:
                        return everything
                    if found := cells and (
                        cells_in(cells, sheet.name, origin) or table_part(book, cells, cell)
                    ):
                        areas.append(found.at(*cell[1:]))
    return areas
