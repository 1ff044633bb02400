"""Tables that run past the range given to BN_MODEL, where the host can see the whole sheet."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count, takewhile

from xlbn.model.cells import Cell, is_blank, number_in
from xlbn.model.labels import label_key, label_positions
from xlbn.model.row_totals import Total, judge_total, unit_of
from xlbn.tables.blocks import Block, Bounds, Region, Spot, filled, is_meant_as_number
from xlbn.tables.drafts import Draft, Drafts, RootCause
from xlbn.tables.headings import ASIDE_HEADINGS, SUM_HEADINGS, key_of, opposite, text_of
from xlbn.tables.kinds import claimant
from xlbn.tables.kinds.numeric import NumericReader
from xlbn.tables.layouts import prior_list_columns
from xlbn.tables.strays import is_other_list

_UNCALCULATED = 2**-0.5  # stands for a formula outside the range, which may not have been run
_SUMMARIES = {*ASIDE_HEADINGS, "mean", "average", "overall", "all", "marginal", "min", "max"}
_FURTHEST_GAP = 100  # empty rows or columns that may part a row from its table


class _Outside:
    """The cells of a sheet that none of the ranges holds."""

    def __init__(self, region: Region, regions: Iterable[Region]) -> None:
        self.cells = region.whole_sheet
        self.ranges = [other.bounds for other in regions if other.sheet == region.sheet]

    def value(self, spot: Spot) -> Cell:
        cell = self.cells.get(spot[0], {}).get(spot[1], "")
        return _UNCALCULATED if cell is None else cell

    def line(self, spots: Sequence[Spot]) -> list[Cell]:
        """Nothing where a range holds these cells, as they have then been accounted for."""
        row, column = spots[0]
        is_held = any(b.top <= row <= b.bottom and b.left <= column <= b.right for b in self.ranges)
        return [] if is_held else list(map(self.value, spots))


def overrun(draft: Draft, drafts: Drafts, regions: Sequence[Region]) -> RootCause | None:
    region = draft.body.region
    if not (region.whole_sheet and regions):
        return None
    outside = _Outside(region, regions)
    spots = (
        _later_prior(draft, outside)
        or _later_row(draft, outside, draft.row_labels(drafts))
        or _further_column(draft, outside, drafts)
    )
    return _problem(draft.name, region, spots, draft.faults) if spots else None


def _problem(name: str, region: Region, spots: Sequence[Spot], held_back: int) -> RootCause:
    given = region.bounds
    wider = Bounds.around(*spots, given[:2], given[2:])
    return RootCause(
        region.place(Bounds.around(*spots)),
        f"the table of {name} runs on to here, past the range {region.place(given)} that the "
        f"model is given; widen the range to {region.place(wider)} or more, or move these cells "
        "away from the table.",
        held_back=held_back,
    )


def _later_row(draft: Draft, outside: _Outside, labels: Collection[str]) -> list[Spot]:
    """The first row past the table, where it lies outside the range and could be the table's."""
    if draft.holds_probabilities and not labels:
        return []
    body = draft.table.typed if draft.body.spots and draft.table.parent_count else draft.body
    last = max(body.rows[-1], draft.table.typed.bounds()[3 if body.is_flipped else 2])
    rows = ([body.on_sheet(down, across) for across in body.columns] for down in count(last + 1))
    headings = list(map(key_of, filled(body.cells[0])))
    has_remark = False
    for gap, spots in zip(range(_FURTHEST_GAP), rows):
        cells, line = filled(map(outside.value, spots)), outside.line(spots)
        if not cells or (line and not has_remark and list(map(key_of, cells)) == headings):
            continue  # headings may be repeated, with no title of another table over them
        has_remark = True
        first = key_of(cells[0])
        needs_no_number = draft.is_numeric and (
            len(cells) == 1 if draft.if_row_is_lost else cells[1:]
        )
        if first in labels and (
            not gap or needs_no_number or any(map(is_meant_as_number, cells[1:]))
        ):
            rest = takewhile(bool, (filled(map(outside.value, row)) for row in rows))
            is_other = gap and is_other_list(draft, labels, [cells, *rest])
            return spots if line and not is_other else []
        if line and not gap and first not in _SUMMARIES and _fills(draft, line):
            return spots
        if len(cells) > 1 or not line:
            break  # a footnote is looked past
    return []


def _later_prior(draft: Draft, outside: _Outside) -> list[Spot]:
    """The next node of a list of priors, which would otherwise be left out of the model."""
    typed = draft.table.typed
    columns = prior_list_columns(typed) if draft.table.parent_count == 0 else None
    if columns and draft.body.bounds().bottom == typed.rows[-1]:
        for row in range(typed.rows[-1] + 1, typed.rows[-1] + 3):
            spots = [(row, typed.columns[column]) for column in columns]
            if cells := filled(outside.line(spots)):
                number = number_in(cells[-1]) if len(cells) == len(spots) else None
                return spots if number is not None and 0 <= number <= 100 else []
    return []


def _fills(draft: Draft, line: Sequence[Cell]) -> bool:
    """Whether this has a probability for each state, as a row for a new label would."""
    if not draft.holds_probabilities:
        return True
    columns = [len(line) - 1] if draft.body.spots else draft.columns.states
    numbers = [number for c in columns if (number := number_in(line[c])) is not None]
    if len(numbers) < len(columns) or not numbers or min(numbers) < 0:
        return False
    if len(numbers) == 1:
        return numbers[0] <= 1 and not is_blank(line[0])
    return _UNCALCULATED in numbers or judge_total(numbers, unit_of([numbers])) is not Total.WRONG


def _further_column(draft: Draft, outside: _Outside, drafts: Drafts) -> list[Spot]:
    """A parent's column or a state's that touches the table. Workings beside it are neither."""
    body = draft.body
    for across in () if body.spots else (body.columns[-1] + 1, body.columns[0] - 1):
        spots = [body.on_sheet(down, across) for down in body.rows]
        heading, *cells = outside.line(spots) or [None]
        if not is_blank(heading) and (labels := set(map(key_of, filled(cells)))):
            parent = drafts.get(key_of(heading), draft)
            is_parent = parent is not draft and labels <= {*label_positions(parent.states), "*"}
            if is_parent or _is_state(draft, heading, list(map(number_in, cells))):
                return spots
    return []


def _is_state(draft: Draft, heading: Cell, numbers: Sequence[float | None]) -> bool:
    """The rows inside fall short, or these are the zeros of a state that never occurs."""
    body, key = draft.body, key_of(heading)
    if not draft.holds_probabilities:  # any column could be one of its parameters
        return key not in ASIDE_HEADINGS
    own = [[number_in(row[c]) or 0.0 for c in draft.columns.states] for row in body.cells[1:]]
    unit = unit_of(own)
    pairs = [(n, unit - sum(row)) for n, row in zip(numbers, own) if n is not None]
    is_alike = is_meant_as_number(heading) == any(map(is_meant_as_number, draft.states[-1:]))
    if len(pairs) < len(own) or not is_alike:
        return False
    if not any(number for number, _ in pairs):
        return key not in ASIDE_HEADINGS - SUM_HEADINGS
    fits = [number == _UNCALCULATED or number <= room + 1e-3 * unit for number, room in pairs]
    is_short = any(room > 1e-6 * unit for _, room in pairs)
    if len(draft.columns.states) == 1 and len(draft.states) == 2:  # its other state is implied
        is_rest = all(abs(n - room) < 1e-6 for n, room in pairs)
        if key == label_key(opposite(draft.states[0])):
            return not is_rest and all(number != _UNCALCULATED for number, _ in pairs)
        return is_rest and key not in ASIDE_HEADINGS
    return is_short and all(fits) and key not in ASIDE_HEADINGS - SUM_HEADINGS - {"owner"}


def cut_tables(blocks: Iterable[Block], regions: Sequence[Region]) -> Iterator[RootCause]:
    """Titles and headings in a range's last rows, whose probabilities lie below it."""
    for block in blocks:
        region, last = block.region, block.rows[-1]
        if not region.whole_sheet or last != region.bounds.bottom or len(block.cells) > 2:
            continue
        outside, title = _Outside(region, regions), filled(block.cells[0])[0]
        across = range(block.columns[0], region.bounds.right + 1)
        for row in range(last + 1, last + 4 - len(block.cells)):
            spots = [(row, column) for column in across]
            cells = filled(line := outside.line(spots))
            headings = block.cells[-1][: len(line)]
            numbers = [number for number in map(number_in, cells) if number is not None]
            is_claimed = claimant(title) or NumericReader.is_marked([headings, line])
            if cells and (is_claimed or (numbers and all(0 <= n <= 1 for n in numbers[-2:]))):
                yield _problem(text_of(title), region, spots, 1)
            if numbers or not cells or claimant(title):
                break
