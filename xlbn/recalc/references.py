"""Operands that name cells: A1 references, and references into Excel Tables."""

import re
from contextlib import suppress
from dataclasses import dataclass

from openpyxl.utils.cell import column_index_from_string

from xlbn.model.cells import column_letters
from xlbn.recalc.syntax import RefusalError
from xlbn.workbook.book import LAST_COLUMN, LAST_ROW, Address, Area, Book, ExcelTable, Position

_COLUMN, _ROW = r"(\$?[A-Za-z]{1,3})", r"(\$?[1-9]\d{0,6})"
_CELLS = re.compile(rf"{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?")
_COLUMNS = re.compile(rf"{_COLUMN}:{_COLUMN}")
_ROWS = re.compile(rf"{_ROW}:{_ROW}")
_SHEET = re.compile(r"(?:'((?:[^']|'')*)'|((?:\[\d+\])?[^'!\[\]]*))!(.*)", re.DOTALL)
_STRUCTURED = re.compile(r"([^\[\]]*)\[(.*)\]", re.DOTALL)
_ITEM = re.compile(r"\[((?:'.|[^\[\]'])*)\]|([^\[\],: ][^\[\],:]*)", re.DOTALL)


@dataclass(frozen=True)
class Reference:
    """Top, left, bottom and right. One that `moves` is an offset from the formula's cell."""

    sheet: str
    edges: tuple[int, ...]
    moves: tuple[bool, ...] = (False,) * 4

    def at(self, row: int, column: int) -> Area:
        top, left, bottom, right = self.edges
        moves = self.moves
        # A relative defined name wraps round the sheet's edge.
        if moves[0]:
            top = (top + row - 1) % LAST_ROW + 1
        if moves[1]:
            left = (left + column - 1) % LAST_COLUMN + 1
        if moves[2]:
            bottom = (bottom + row - 1) % LAST_ROW + 1
        if moves[3]:
            right = (right + column - 1) % LAST_COLUMN + 1
        if top > bottom or left > right:
            (top, bottom), (left, right) = sorted((top, bottom)), sorted((left, right))
        return Area(self.sheet, top, left, bottom, right)

    @property
    def shape(self) -> tuple[int, int] | None:
        """Rows and columns, unless they depend on where the formula is."""
        if self.moves[:2] != self.moves[2:]:
            return None
        top, left, bottom, right = self.edges
        return abs(bottom - top) + 1, abs(right - left) + 1


def split_sheet(operand: str) -> tuple[str, str]:
    """The sheet's name, if any, and the rest."""
    match = _SHEET.fullmatch(operand)
    if not match:
        return "", operand
    sheet = match[2] if match[1] is None else match[1].replace("''", "'")
    if sheet == "[0]":  # this workbook
        return "", match[3]
    if re.search(r"[\[\\/]", sheet):
        raise RefusalError("links to another workbook")
    return sheet, match[3]


def cells_in(text: str, sheet: str, origin: Position) -> Reference | None:
    """`B4`, `$B$4:C9`, `B:C` or `4:9`, as written in the cell at `origin`."""
    if match := _CELLS.fullmatch(text):
        edges = match[2], match[1], match[4] or match[2], match[3] or match[1]
    elif match := _COLUMNS.fullmatch(text):
        edges = "$1", match[1], f"${LAST_ROW}", match[2]
    elif match := _ROWS.fullmatch(text):
        edges = match[1], "$A", match[2], "$XFD"
    else:
        return None
    numbers = [
        column_index_from_string(edge.lstrip("$")) if i % 2 else int(edge.lstrip("$"))
        for i, edge in enumerate(edges)
    ]
    if max(numbers[::2]) > LAST_ROW or max(numbers[1::2]) > LAST_COLUMN:
        return None
    moves = tuple(not edge.startswith("$") for edge in edges)
    offsets = (n - origin[i % 2] * moves[i] for i, n in enumerate(numbers))
    return Reference(sheet, tuple(offsets), moves)


def fixed(area: Area) -> Reference:
    return Reference(area.sheet, area[1:])


def table_part(book: Book, operand: str, cell: Address) -> Reference | None:
    """`Claims`, `Claims[Paid]`, `Claims[[#This Row],[Paid]:[Due]]` and the like."""
    match = _STRUCTURED.fullmatch(operand)
    name, inside = (match[1], match[2].strip()) if match else (operand, "")
    around = (t for t in book.tables.values() if t.area.meets(cell.area()))
    table = book.tables.get(name.lower()) if name else next(around, None)
    if table is None:
        return None
    items = ["#this row"] * inside.startswith("@")
    inside = inside.removeprefix("@")
    if inside.startswith("["):
        items += [bracketed or bare for bracketed, bare in _ITEM.findall(inside)]
    elif inside:
        items.append(inside)
    rows = {item.lower() for item in items if item.startswith("#")}
    columns = [_column_of(table, item) for item in items if not item.startswith("#")]
    area = table.area
    left, right = (min(columns), max(columns)) if columns else (area.left, area.right)
    first, last = area.top + table.header_rows, area.bottom - table.totals_rows
    if rows == {"#this row"}:
        if not first <= cell.row <= last:
            raise RefusalError(f"uses this row of {table.name} from outside its rows")
        return Reference(area.sheet, (0, left, 0, right), (True, False, True, False))
    spans = {
        "#all": (area.top, area.bottom),
        "#headers": (area.top, first - 1),
        "#data": (first, last),
        "#totals": (last + 1, area.bottom),
    }
    chosen = [spans.get(row, (1, 0)) for row in rows or {"#data"}]
    if any(top > bottom for top, bottom in chosen):
        raise RefusalError(f"uses rows that {table.name} does not have")
    return Reference(area.sheet, (min(chosen)[0], left, max(chosen)[1], right))


def written(area: Area, own_sheet: str = "") -> str:
    sheet, top, left, bottom, right = area
    prefix = "" if sheet == own_sheet else "'" + sheet.replace("'", "''") + "'!"
    if top == bottom and left == right:
        return f"{prefix}${column_letters(left)}${top}"
    if right - left + 1 == LAST_COLUMN:
        return f"{prefix}${top}:${bottom}"
    if bottom - top + 1 == LAST_ROW:
        return f"{prefix}${column_letters(left)}:${column_letters(right)}"
    return f"{prefix}${column_letters(left)}${top}:${column_letters(right)}${bottom}"


def named_places(book: Book, sheet: str) -> dict[str, str]:
    """The address for each name that INDIRECT may be given, or `[` if there is no fixed one."""
    places = {"[": "["}
    for table in book.tables.values():
        for part in ("", *(f"[{c}]" for c in ("#All", "#Data", "#Headers", *table.columns))):
            with suppress(RefusalError):
                if found := table_part(book, table.name + part, table.area.corner):
                    places[table.name.lower() + part] = written(found.at(1, 1))
    for (scope, name), text in sorted(book.names.items()):
        text, address = text.removeprefix("="), "["
        with suppress(RefusalError):
            on, cells = split_sheet(text)
            found = (
                cells_in(cells, on, (1, 1)) if on else table_part(book, cells, Address("", 1, 1))
            )
            address = written(found.at(1, 1)) if found and not any(found.moves) else address
        prefixes = [f"{scope}!", f"'{scope}'!"] * bool(scope) + [""] * (scope in ("", sheet))
        places |= {prefix + name: address for prefix in prefixes}
    return places


def _column_of(table: ExcelTable, item: str) -> int:
    wanted = re.sub("'(.)", r"\1", item).lower()
    for offset, column in enumerate(table.columns):
        if column.lower() == wanted:
            return table.area.left + offset
    raise RefusalError(f"uses the column {item}, which {table.name} does not have")
