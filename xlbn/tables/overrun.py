"""Tables that run past the range given to BN_MODEL, where the host can see the whole sheet."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count, takewhile

from xlbn.model.cells import Cell, is_blank, number_in
from xlbn.model.labels import label_key, label_positions
from xlbn.model.totals import Total, judge_total, unit_of
from xlbn.tables.blocks import Block, Bounds, Region, Spot, filled, is_meant_as_number
from xlbn.tables.drafts import Draft, RootCause
from xlbn.tables.headings import ASIDE_HEADINGS, SUM_HEADINGS, key_of, opposite, text_of
from xlbn.tables.kinds import claimant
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

    def is_inside(self, row: int, column: int) -> bool:
        return any(b.top <= row <= b.bottom and b.left <= column <= b.right for b in self.ranges)

    def value(self, row: int, column: int) -> Cell:
        cell = self.cells.get(row, {}).get(column, "")
        return _UNCALCULATED if cell is None else cell

    def line(self, spots: Sequence[Spot]) -> list[Cell]:
        """Nothing where a range holds these cells, as they have then been accounted for."""
        return [] if self.is_inside(*spots[0]) else [self.value(*spot) for spot in spots]


def overrun(
    draft: Draft, drafts: Mapping[str, Draft], regions: Sequence[Region]
) -> RootCause | None:
    region = draft.body.region
    if not (region.whole_sheet and regions):
        return None
    outside = _Outside(region, regions)
    typed = draft.table.typed
    is_upright_root = draft.table.parent_count == 0
    body = draft.body if is_upright_root or not draft.body.spots else typed
    candidates = (
        *_later_priors(draft, outside),
        *_later_rows(draft, body, outside, draft.row_labels(drafts)),
        *(() if draft.body.spots else _further_columns(draft, body, outside, drafts)),
    )
    return _problem(draft.name, region, candidates[0], draft.faults) if candidates else None


def _problem(name: str, region: Region, spots: Sequence[Spot], held_back: int) -> RootCause:
    rows, columns = zip(*spots)
    part = Bounds(min(rows), min(columns), max(rows), max(columns))
    given = region.bounds
    wider = Bounds(*map(min, part[:2], given[:2]), *map(max, part[2:], given[2:]))
    return RootCause(
        region.place(part),
        f"the table of {name} runs on to here, past the range {region.place(given)} that the "
        f"model is given; widen the range to {region.place(wider)} or more, or move these cells "
        "away from the table.",
        held_back=held_back,
    )


def _spot(body: Block, down: int, across: int) -> Spot:
    return (across, down) if body.is_flipped else (down, across)


def _later_rows(
    draft: Draft, body: Block, outside: _Outside, labels: Collection[str]
) -> Iterator[list[Spot]]:
    """The first row past the table, where it lies outside the range and could be the table's."""
    if draft.holds_probabilities and not labels:
        return
    last = max(body.rows[-1], draft.table.typed.bounds()[3 if body.is_flipped else 2])
    headings = list(map(key_of, filled(body.cells[0])))
    has_remark = False
    for gap in range(_FURTHEST_GAP):
        spots = [_spot(body, last + 1 + gap, across) for across in body.columns]
        cells = filled([outside.value(*spot) for spot in spots])
        if not cells:
            continue
        if not has_remark and list(map(key_of, cells)) == headings and outside.line(spots):
            continue  # repeated, with no title of another table over them
        has_remark = True
        first = key_of(cells[0])
        has_numbers = any(map(is_meant_as_number, cells[1:]))
        is_labelled = first in labels and (has_numbers or not gap)
        if is_labelled and gap and _is_something_else(draft, body, outside, labels, last + 1 + gap):
            return
        if line := outside.line(spots):
            is_unlabelled = not gap and first not in _SUMMARIES and _fills(draft, body, line)
            if is_labelled or is_unlabelled:
                yield spots
        if len(cells) > 1 or is_labelled or line == []:
            return  # a footnote is looked past


def _is_something_else(
    draft: Draft, body: Block, outside: _Outside, labels: Collection[str], start: int
) -> bool:
    lines = (
        filled([outside.value(*_spot(body, down, across)) for across in body.columns])
        for down in count(start)
    )
    return is_other_list(draft, labels, list(takewhile(bool, lines)))


def _later_priors(draft: Draft, outside: _Outside) -> Iterator[list[Spot]]:
    """The next node of a list of priors, which would otherwise be left out of the model."""
    typed = draft.table.typed
    columns = prior_list_columns(typed) if draft.table.parent_count == 0 else None
    if columns is None or draft.body.bounds().bottom != typed.rows[-1]:
        return
    for row in range(typed.rows[-1] + 1, typed.rows[-1] + 3):
        spots = [(row, typed.columns[column]) for column in columns]
        if cells := filled(outside.line(spots)):
            number = number_in(cells[-1])
            if len(cells) == len(spots) and number is not None and 0 <= number <= 100:
                yield spots
            return


def _fills(draft: Draft, body: Block, line: Sequence[Cell]) -> bool:
    """Whether this has a probability for each state, as a row for a new label would."""
    if not draft.holds_probabilities:
        return True
    columns = [len(line) - 1] if draft.body.spots else draft.columns.states
    numbers = [number for c in columns if (number := number_in(line[c])) is not None]
    if len(numbers) < len(columns) or not numbers or min(numbers) < 0:
        return False
    if len(numbers) == 1:
        return numbers[0] <= 1 and not is_blank(line[0])
    is_known = _UNCALCULATED not in numbers
    return not is_known or judge_total(numbers, unit_of([numbers])) is not Total.WRONG


def _further_columns(
    draft: Draft, body: Block, outside: _Outside, drafts: Mapping[str, Draft]
) -> Iterator[list[Spot]]:
    """A parent's column or a state's that touches the table. Workings beside it are neither."""
    for across in (body.columns[-1] + 1, body.columns[0] - 1):
        spots = [_spot(body, down, across) for down in body.rows]
        heading, *cells = outside.line(spots) or [None]
        if is_blank(heading) or not filled(cells):
            continue
        parent = drafts.get(key_of(heading))
        states = {*label_positions(parent.states), "*"} if parent and parent is not draft else set()
        if all(key_of(cell) in states for cell in filled(cells)) or _is_state(
            draft, heading, list(map(number_in, cells))
        ):
            yield spots


def _is_state(draft: Draft, heading: Cell, numbers: Sequence[float | None]) -> bool:
    """The rows inside fall short, or these are the zeros of a state that never occurs."""
    body, key = draft.body, key_of(heading)
    if not draft.holds_probabilities:  # any column could be one of its parameters
        return key not in ASIDE_HEADINGS
    own = [[number_in(row[c]) or 0.0 for c in draft.columns.states] for row in body.cells[1:]]
    unit = unit_of(own)
    pairs = [(n, unit - sum(row)) for n, row in zip(numbers, own) if n is not None]
    if len(pairs) < len(own) or is_meant_as_number(heading) != any(
        is_meant_as_number(state) for state in draft.states[-1:]
    ):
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
        outside = _Outside(region, regions)
        across = range(block.columns[0], region.bounds.right + 1)
        for row in range(last + 1, last + 4 - len(block.cells)):
            spots = [(row, column) for column in across]
            cells = filled(outside.line(spots))
            numbers = [number for number in map(number_in, cells) if number is not None]
            title = filled(block.cells[0])[0]
            is_claimed = bool(cells and claimant(title))
            if is_claimed or (numbers and all(0 <= number <= 1 for number in numbers[-2:])):
                yield _problem(text_of(title), region, spots, 1)
            if is_claimed or numbers or not cells:
                break
