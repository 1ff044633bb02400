"""The present value of every cell, kept in step with the engine's copy where there is one."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from xlbn.model.cells import Cell, Grid
from xlbn.model.errors import TooLargeError
from xlbn.recalc.engine import Engine, Place
from xlbn.recalc.loading import WORKINGS
from xlbn.recalc.references import written
from xlbn.workbook.book import LAST_COLUMN, LAST_ROW, MAX_CELLS, Address, Area, Book, Sheet


@dataclass
class ArrayCell:
    cell: Address
    extent: Area  # the cells that it fills now
    obstacle: str = ""  # why it cannot spill


class LiveBook:
    def __init__(self, book: Book) -> None:
        self.book = book
        self.sheets = {
            name: replace(sheet, rows={row: dict(cells) for row, cells in sheet.rows.items()})
            for name, sheet in book.sheets.items()
        } | {WORKINGS: Sheet(WORKINGS, "")}
        self.arrays: dict[Address, ArrayCell] = {}  # all that fill, or filled, several cells
        self.changed: dict[str, dict[int, int]] = {name: {} for name in self.sheets}  # by column
        self.clock = 0  # counts the changes
        self.texts: set[str] = set()  # the new ones
        self.formulas: dict[Address, str] = {}  # for the engine, when it next calculates
        self.watched: dict[Address, bool] = {}  # what the engine calculates, and if it may spill
        self.unsent: dict[Address, Cell] = {}
        self.engine: Engine | None = None
        self._numbers = {name: number for number, name in enumerate(self.sheets)}
        self._places: list[Place] = []
        self._last: list[Cell] = []
        self._blocks: dict[Hashable, Area] = {}
        self._free = Area(WORKINGS, 1, 1, 1, 1)  # the next row, in a band of columns

    def value(self, cell: Address) -> Cell:
        return self.sheets[cell[0]].value(cell[1], cell[2])

    def note(self, cell: Address, value: Cell) -> bool:
        """Whether the value is a new one."""
        sheet, row, column = cell
        cells = self.sheets[sheet].rows.setdefault(row, {})
        if type(old := cells.get(column)) is type(value) and old == value:
            return False
        cells[column] = value
        self.clock = self.changed[sheet][column] = self.clock + 1
        if type(value) is str:
            self.texts.add(value)
        return True

    def put(self, cell: Address, value: Cell) -> None:
        if self.note(cell, value) and self.engine:
            self.unsent[cell] = value

    def enter(self, cell: Address, formula: str) -> None:
        self.formulas[cell] = formula
        self.unsent.pop(cell, None)
        self.watched.setdefault(cell, True)

    def block(self, owner: Hashable, shape: tuple[int, int] = (1, 1)) -> Area:
        """Room on the sheet of workings, which is the owner's last if that is large enough."""
        old = self._blocks.get(owner)
        if old is None or old.shape[0] < shape[0] or old.shape[1] < shape[1]:
            if old and old.corner in self.watched:
                self.enter(old.corner, "0")
            _, top, left, _, right = self._free
            if top + shape[0] - 1 > LAST_ROW:
                top, left = 1, right + 1
            old = self._blocks[owner] = Address(WORKINGS, top, left).area(shape)
            if old.right > LAST_COLUMN or old.bottom > LAST_ROW:
                raise TooLargeError("The arrays around the BN_ calls are too large; ask for less.")
            self._free = Area(WORKINGS, old.bottom + 1, left, 1, max(right, old.right))
        return old.corner.area(shape)

    def stored(self, owner: Hashable, grid: Grid) -> str:
        area = self.block(owner, (len(grid), len(grid[0])))
        for cell, value in zip(area.cells(), (value for row in grid for value in row)):
            self.put(cell, value)
        return written(area)

    def start(self, package: bytes, columns: dict[str, set[int]]) -> None:
        """Load the engine, with the constants of these columns."""
        self.engine = Engine(package)
        watched = self.watched
        self.engine.write(
            ((self._numbers[name], row, column), value)
            for name, wanted in columns.items()
            for row, cells in (self.sheets[name].rows.items() if wanted else ())
            for column, value in cells.items()
            if value is not None and column in wanted and (name, row, column) not in watched
        )

    def calculate(self) -> None:
        assert self.engine
        self.engine.write(zip(self._placed(self.unsent), self.unsent.values()))
        self.engine.write(zip(self._placed(self.formulas), self.formulas.values()), True)
        self.unsent.clear()
        self.formulas.clear()
        self.engine.calculate()
        cells = list(self.watched)
        self._places += self._placed(cells[len(self._places) :])
        values = self.engine.read(self._places)
        self._last += [None] * (len(values) - len(self._last))
        for cell, value, old in zip(cells, values, self._last):
            if value != old or type(value) is not type(old) or value is None:
                self.note(cell, 0.0 if value is None else value)
        self._last = values
        anchors = [cell for cell, spills in self.watched.items() if spills]
        spilt: list[Address] = []
        for cell, shape in zip(anchors, self.engine.spill_shapes(self._placed(anchors))):
            if shape != (1, 1) or cell in self.arrays:
                array = self.arrays.setdefault(cell, ArrayCell(cell, cell.area()))
                if len(spilt) + shape[0] * shape[1] > MAX_CELLS:
                    raise TooLargeError(f"{cell} spills past {MAX_CELLS:,} cells; ask for less.")
                if array.extent.shape != shape:
                    spilt += array.extent.cells()[1:]
                array.extent = cell.area(shape)
                spilt += array.extent.cells()[1:]
        for cell, filling in zip(spilt, self.engine.read(self._placed(spilt))):
            self.note(cell, filling)

    def _placed(self, cells: Iterable[Address]) -> list[Place]:
        return [(self._numbers[sheet], row, column) for sheet, row, column in cells]

    def obstacle(self, area: Area) -> str:
        if area.bottom > LAST_ROW or area.right > LAST_COLUMN:
            return "the result runs off the sheet; move the formula."
        sheet = self.sheets[area.sheet]
        for other in (*sheet.merged, *(table.area for table in self.book.tables.values())):
            if other.meets(area):
                return f"the result cannot spill over the merged cells or Excel Table at {other}."
        for at in area.positions():
            if at != area[1:3] and (at in sheet.formulas or sheet.value(*at) is not None):
                return f"the result needs {area}; clear {Address(area.sheet, *at)} to let it spill."
        return ""
