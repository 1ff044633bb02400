"""From the grids that hosts pass to models, nodes and numbers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from xlbn.model import text as model_text
from xlbn.model.cells import (
    ZERO_OR_EMPTY,
    Cell,
    CellError,
    Grid,
    Unreadable,
    is_blank,
)
from xlbn.model.compiled import FactorGraph
from xlbn.model.errors import InputError, TooLargeError
from xlbn.model.labels import label_key, label_text, shortened
from xlbn.tables.blocks import Region, SheetCells
from xlbn.tables.parser import read_tables

MAX_RESULT_ROWS, MAX_RESULT_CELLS = 1_000_000, 10_000_000


class SheetGrid(list[list[Cell]]):
    """A grid from a host that knows addresses, so that a problem can name its cell."""

    def __init__(
        self, rows: Iterable[list[Cell]], sheet: str, top: int, left: int, whole_sheet: SheetCells
    ) -> None:
        super().__init__(rows)
        self.corner, self.whole_sheet = (sheet, top, left), whole_sheet

    @property
    def region(self) -> Region:
        return Region(self, *self.corner, whole_sheet=self.whole_sheet)


def regions_in(tables: Sequence[Grid | None]) -> list[Region]:
    """The ranges among BN_MODEL's arguments, each with the name that a text gives it."""
    regions: list[Region] = []
    name = ""
    for grid in filter(None, tables):
        cell = grid[0][0]
        if cell is ZERO_OR_EMPTY:
            continue
        if is_single(grid) and not is_blank(cell):
            if isinstance(cell, Unreadable):
                raise InputError(cell.reason)
            if isinstance(cell, CellError):
                raise InputError(f"An argument is {cell.code}; fix the reference or its cell.")
            if name:
                break
            name = label_text(cell)
        else:
            region = grid.region if isinstance(grid, SheetGrid) else Region(grid)
            regions.append(replace(region, number=len(regions) + 1, name=name))
            name = ""
    if name:
        raise InputError(
            f"The text '{shortened(name)}' has no range after it; pass the cells of the tables, "
            "as in Tables!A1:H60."
        )
    return regions


def is_single(grid: Grid) -> bool:
    return len(grid) == 1 and len(grid[0]) == 1


def text_in(model: Grid) -> str | None:
    """The model text in a cell or its pieces, or None for a range of tables."""
    first = model[0][0]
    if not isinstance(first, str) or not model_text.is_model_text(first):
        return None
    return first if len(model) == 1 else "".join(p for p, *_ in model if isinstance(p, str))


def graph_in(model: Grid, *naming: Grid | None) -> FactorGraph:
    """A dynamic network reaches the latest period that the arguments in `naming` mention."""
    return _graph(model).covering(cell for grid in naming for cell in cells_in(grid))


def _graph(model: Grid) -> FactorGraph:
    if (text := text_in(model)) is not None:
        return graph_of_text(text)
    if is_single(model):
        cell = model[0][0]
        if isinstance(cell, CellError):
            raise InputError(
                f"The model is {cell.code}; BN_CHECK on its tables lists the problems."
            )
        raise InputError(
            "The model must be a cell that holds =BN_MODEL(...), or a range of tables."
        )
    if isinstance(model, SheetGrid):
        return _graph_on_sheet(_SheetRange(_typed(model), model))
    return _graph_of_tables(_typed(model))


@lru_cache(maxsize=16)
def graph_of_text(text: str) -> FactorGraph:
    return FactorGraph(model_text.decode(text))


@dataclass(frozen=True)
class _SheetRange:
    """A cache key for a range of tables, whose reading also depends on the cells around it."""

    cells: tuple[tuple[Cell, ...], ...]
    grid: SheetGrid = field(compare=False)
    place: object = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "place", (self.grid.corner, id(self.grid.whole_sheet)))


@lru_cache(maxsize=8)
def _graph_on_sheet(tables: _SheetRange) -> FactorGraph:
    return FactorGraph(read_tables([tables.grid.region]).require())


def _typed(grid: Grid) -> tuple[tuple[Cell, ...], ...]:
    """A cache key in which TRUE and 1 differ, as they do not in Python."""
    return tuple(tuple(label_text(c) if isinstance(c, bool) else c for c in row) for row in grid)


@lru_cache(maxsize=8)
def _graph_of_tables(grid: Grid) -> FactorGraph:
    return FactorGraph(read_tables([Region(grid)]).require())


def one_cell(grid: Grid | None, name: str) -> Cell:
    if grid is None:
        return None
    if not is_single(grid):
        raise InputError(f"The argument {name} is a range; give it one cell.")
    cell = grid[0][0]
    if isinstance(cell, CellError):
        raise InputError(f"The argument {name} is {cell.code}; fix its cell.")
    return cell


def cells_in(grid: Grid | None) -> Iterator[Cell]:
    return (cell for row in grid or () for cell in row)


def node_in(graph: FactorGraph, grid: Grid) -> int:
    return graph.position(one_cell(grid, "node"))


def node_and_state(node: Grid, state: Grid) -> tuple[Cell, Cell]:
    return one_cell(node, "node"), one_cell(state, "state")


def check_rows(rows: int, what: str, columns: int = 1) -> None:
    if rows > MAX_RESULT_ROWS or rows * columns > MAX_RESULT_CELLS:
        raise TooLargeError(
            f"{what} would take {rows:,} rows, past the limit of {MAX_RESULT_ROWS:,} rows or "
            f"{MAX_RESULT_CELLS:,} cells; ask for less."
        )


def flag_in(grid: Grid | None, name: str) -> bool:
    key = label_key(one_cell(grid, name)) if grid else ""
    if key not in ("", "true", "false", "1", "0"):
        raise InputError(f"The argument {name} is '{shortened(key)}'; give TRUE or FALSE.")
    return key in ("true", "1")
