"""Writing a table of results as CSV, Excel or Parquet, a part at a time."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from xlbn.cases.columns import (
    Cells,
    Texts,
    arrow_type,
    as_list,
    holds_any,
    joined_bytes,
    matching,
    replaced,
    simplified,
)
from xlbn.cases.reading import FORMULA_STARTS, CaseReader
from xlbn.cases.table import Dialect
from xlbn.model.cells import is_blank
from xlbn.model.errors import InputError, TooLargeError
from xlbn.model.labels import label_text
from xlbn.model.text import CELL_LIMIT
from xlbn.workbook.book import LAST_COLUMN, LAST_ROW

Write = Callable[[Sequence[Cells]], None]  # takes some rows, as a column for each heading
ENDINGS = (".csv", ".xlsx", ".parquet")
_PLAIN_NUMBER = re.compile(
    r"-?(0|[1-9]\d{0,14}|[1-9]\d{0,2}((,\d{3}){2,4}|,\d{3}(?=\.)))(\.\d{1,15})?"
)
_HARMLESS = r"^(-|[-+][\d.,' ]*\d[.,]?([eE][-+]?\d+)? ?%?\s*)$"


def check_ending(path: Path) -> None:
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"{path} needs one of the endings {', '.join(ENDINGS)}.")


def table_writer(
    path: Path, headings: Sequence[str], source: CaseReader | None = None, threads: int = 1
) -> AbstractContextManager[Write]:
    """`source` is the file that the first columns come from, as they are."""
    if path.suffix.lower() == ".csv":
        dialect = source and source.file.dialect
        return _csv_writer(path, headings, dialect or Dialect(is_ascii=False), threads)
    writer = _sheet_writer if path.suffix.lower() == ".xlsx" else _parquet_writer
    return writer(path, headings, source)


@contextmanager
def _csv_writer(
    path: Path, headings: Sequence[str], dialect: Dialect, threads: int
) -> Iterator[Write]:
    waiting: deque[Future[Any]] = deque()

    def write(columns: Sequence[Cells]) -> None:
        waiting.append(pool.submit(_csv_lines, columns, dialect))
        if len(waiting) > threads:
            out.write(waiting.popleft().result())

    with path.open("wb") as out, ThreadPoolExecutor(threads) as pool:
        # Excel reads UTF-8 as such only after a byte-order mark.
        out.write(b"" if dialect.is_ascii else "".encode("utf-8-sig"))
        write([[heading] for heading in headings])
        yield write
        for lines in waiting:
            out.write(lines.result())


def _csv_lines(columns: Sequence[Cells], dialect: Dialect) -> Any:
    """Arrow's own writer quotes every text or none, so its kernels join the fields instead."""
    *fields, last = (_quoted(_fields(cells, dialect.decimal), dialect) for cells in columns)
    last = pc.binary_join_element_wise(last, "\r\n", "")
    return joined_bytes(pc.binary_join_element_wise(*fields, last, dialect.delimiter))


def _fields(cells: Cells, mark: str) -> Texts:
    if not isinstance(cells, list):
        cells, types = simplified(cells), pa.types
        if types.is_floating(cells.type) or types.is_decimal(cells.type):
            texts = cells.cast(pa.string())
            return (texts if mark == "." else pc.replace_substring(texts, ".", mark)).fill_null("")
        if types.is_timestamp(cells.type):
            with suppress(pa.ArrowInvalid):  # Windows may lack the table of time zones
                texts = pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+($|[-+Z])", r"\1")
                return texts.fill_null("")
        if types.is_string(cells.type) or types.is_integer(cells.type) or types.is_date(cells.type):
            return _guarded(cells.cast(pa.string()).fill_null(""))
    return _guarded(pa.array([_text(cell, mark) or "" for cell in as_list(cells)], pa.string()))


def _text(value: Any, mark: str = ".") -> str | None:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0").replace(".", mark)
    return None if value is None else str(value)


def _guarded(texts: Texts) -> Texts:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    if not holds_any(texts, FORMULA_STARTS):
        return texts
    risky = matching(texts, f"^[{re.escape(FORMULA_STARTS)}]")
    if risky.any():
        risky &= ~matching(texts, _HARMLESS)
    return replaced(texts, risky, ("^(.)", r"'\1"))


def _quoted(texts: Texts, dialect: Dialect) -> Texts:
    special = f'"\r\n{dialect.delimiter}'
    if not holds_any(texts, special):
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, f"[{special}]"), quoted, texts)


@contextmanager
def _sheet_writer(
    path: Path, headings: Sequence[str], source: CaseReader | None
) -> Iterator[Write]:
    from xlbn.workbook.writer import Writer

    if len(headings) > LAST_COLUMN:
        raise TooLargeError(
            f"A sheet holds {LAST_COLUMN:,} columns; write a .csv or .parquet file."
        )
    writer = Writer(path, "Results", streaming=True)
    page = writer.plain_page("Results", headings)
    count = 1

    def column(at: int, cells: Cells) -> list[Any]:
        if not (source and source.file.dialect and at < len(source.headings)):
            return list(map(_cell, as_list(cells)))
        return [
            float(plain.replace(",", ""))
            if type(plain) is str and _PLAIN_NUMBER.fullmatch(plain)
            else _cell(text)
            for text, plain in zip(as_list(cells), source.values(at, cells))
        ]

    def write(columns: Sequence[Cells]) -> None:
        nonlocal count
        if count + len(columns[0]) > LAST_ROW:
            raise TooLargeError(f"A sheet holds {LAST_ROW:,} rows; write a .csv or .parquet file.")
        for row in zip(*(column(at, cells) for at, cells in enumerate(columns))):
            count += 1
            page.line(count, 1, row)

    try:
        yield write
    finally:
        writer.close()


def _cell(value: Any) -> Any:
    """What a sheet cannot hold as a number or a date goes in as text."""
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return float(value)
    if isinstance(value, date) and value.year >= 1900:
        return value.replace(tzinfo=None) if isinstance(value, datetime) else value
    is_exact = (isinstance(value, float) and not math.isinf(value)) or (
        isinstance(value, int) and abs(value) < 1e15
    )
    if value is None or is_exact:
        return value
    if len(text := str(value)) > CELL_LIMIT:
        raise TooLargeError(
            f"A cell holds {CELL_LIMIT:,} characters, and '{text[:20]}...' has more; "
            "write a .csv or .parquet file."
        )
    return text


@contextmanager
def _parquet_writer(
    path: Path, headings: Sequence[str], source: CaseReader | None
) -> Iterator[Write]:
    import pyarrow.parquet as pq

    names = unique_names(headings)
    types = dict(enumerate(source.file.types if source else ()))
    writer = None

    def array(at: int, cells: Cells) -> Any:
        if not isinstance(cells, list):
            return cells
        kind = types[at] if at in types else arrow_type(set(map(type, cells)))
        if kind == pa.string():
            return pa.array(list(map(_text, cells)), kind)
        return pa.array([None if is_blank(cell) else cell for cell in cells], kind)

    def write(columns: Sequence[Cells]) -> None:
        nonlocal writer
        table = pa.table([array(at, cells) for at, cells in enumerate(columns)], names)
        writer = writer or pq.ParquetWriter(out, table.schema)
        writer.write_table(table)

    with path.open("wb") as out:
        try:
            yield write
        finally:
            if writer:
                writer.close()


def unique_names(headings: Sequence[str]) -> list[str]:
    """A name for each column, also where its heading is empty or comes twice."""
    names: dict[str, None] = {}
    for number, heading in enumerate(headings, 1):
        name = heading if label_text(heading) else f"Column {number}"
        while name in names or (name != heading and name in headings):
            name += f" ({number})"
        names[name] = None
    return list(names)
