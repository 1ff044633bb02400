"""Comparing fresh values with the ones that a spreadsheet saved."""

import math
from typing import NamedTuple

from xlbn.model.cells import Cell
from xlbn.model.errors import XlbnError
from xlbn.model.fingerprint import same_model
from xlbn.model.labels import shortened
from xlbn.model.text import decode, is_model_text
from xlbn.workbook.book import Address
from xlbn.workbook.patch import storable

RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-9, 1e-12


class Difference(NamedTuple):
    cell: Address
    saved: Cell
    fresh: Cell

    def __str__(self) -> str:
        return f"{self.cell}: saved {shown(self.saved)}, recomputed {shown(self.fresh)}"


def shown(value: Cell) -> str:
    if isinstance(value, str):
        return f'"{shortened(value)}"'
    if value is None:
        return "nothing"
    return f"{value:.15g}" if type(value) is float else str(value).upper()


def agree(fresh: Cell, saved: Cell) -> bool:
    if isinstance(fresh, bool | float) and isinstance(saved, bool | float):  # Calc saves TRUE as 1
        return math.isclose(fresh, saved, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE)
    if is_model_text(fresh) and is_model_text(saved):
        # The head holds the fingerprint. The packed bytes differ between builds of zlib.
        is_equal = str(fresh).split(",")[2:3] == str(saved).split(",")[2:3]
        return is_equal or _differ_by_rounding(str(fresh), str(saved))
    return storable(fresh) == storable(saved) or (fresh in ("", None) and saved in ("", None))


def _differ_by_rounding(fresh: str, saved: str) -> bool:
    try:
        return same_model(decode(fresh), decode(saved))
    except XlbnError:  # the first piece of a long text
        return False
