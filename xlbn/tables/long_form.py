"""Tables whose states run down the side, with one probability in each row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from xlbn.model.cells import Cell, is_blank
from xlbn.model.labels import label_key, listed
from xlbn.tables.blocks import Block, Spot, filled, filled_down
from xlbn.tables.drafts import Titled
from xlbn.tables.headings import NOTE_HEADINGS, Conditional, Term, key_of, text_of

_Placed = tuple[Cell, Spot]
_PLAIN = Conditional(Term(""), None)


def own_column(table: Titled, keys: Sequence[str]) -> int | None:
    """The column of the node's own states. One of numbers is a state that has the node's name."""
    if not (name := label_key(table.name)) or name not in keys:
        return None
    numbers = table.body.numbers(keys.index(name))
    is_state = len(keys) > 1 and all(n is not None and 0 <= n <= 1 for n in numbers)
    return None if is_state and any(n % 1 for n in filter(None, numbers)) else keys.index(name)


def one_number_a_row(table: Titled, own: int, probability: int) -> Titled:
    if probability == 1:
        return _upright(table, range(1, len(table.body.cells)), own, probability)
    return pivoted(table, own, {probability: _PLAIN})


def listed_priors(table: Titled, node: int, state: int, probability: int) -> Iterator[Titled]:
    body = table.body
    rows: dict[str, list[int]] = {}
    for row, cell in enumerate(filled_down(body.column(node)), 1):
        rows.setdefault(key_of(cell), []).append(row)
    for its_rows in rows.values():
        name, place = text_of(body.cells[its_rows[0]][node]), body.place(its_rows[0], node)
        used = (*table.used, body.part([0, *its_rows], [node]))
        yield _upright(Titled(body, name, place, body, used), its_rows, state, probability)


def _upright(table: Titled, rows: Sequence[int], state: int, probability: int) -> Titled:
    """A node without parents, whose states run down a column."""
    body = table.body
    rows = [row for row in rows if row == rows[0] or not is_footnote(body, row)]
    table = with_state_notes(table, body.part([0, *rows]), state, range(len(body.columns)))
    headings, rest = body.part([0], [state, probability]), body.part(rows, [state, probability])
    return replace(table, body=rest.flipped(), used=(*table.used, headings), parent_count=0)


def is_footnote(body: Block, row: int) -> bool:
    """A sentence under the table is a remark. A lone label may be a row left unfinished."""
    if len(line := filled(body.cells[row])) != 1:
        return False
    text = text_of(line[0])
    return text.casefold().startswith(("note:", "notes:", "source:")) or text.count(" ") > 4


def without_footnotes(body: Block) -> Block:
    end = len(body.cells)
    while end > 2 and is_footnote(body, end - 1):
        end -= 1
    return body if end == len(body.cells) else body.part(range(end))


def with_state_notes(table: Titled, body: Block, state: int, columns: Iterable[int]) -> Titled:
    """With the notes that any of these columns hold on the states in column `state`."""
    keys = body.keys
    if not (columns := [c for c in columns if keys[c] in NOTE_HEADINGS and c != state]):
        return table
    notes = tuple(
        (text_of(body.cells[0][c]), f"{text_of(cells[state])}: {text_of(cells[c]) or cells[c]}")
        for cells in body.cells[1:]
        for c in columns
        if not is_blank(cells[c])
    )
    used = body.part(range(len(body.cells)), [state, *columns])
    return replace(table, state_notes=notes, used=(*table.used, used))


def pivoted(table: Titled, own: int | None, numbers: dict[int, Conditional]) -> Titled:
    """A row for each combination of parents, from cells that each state their own combination."""
    body, first = table.body, min(numbers)
    sides = [column for column in range(first) if column != own]
    labels = {column: filled_down(body.column(column)) for column in range(first)}
    rows = [row for row in range(1, len(body.cells)) if not is_footnote(body, row)]
    fixed = [term.word for term in numbers[first].given or () if term.state]
    parents = [(body.cells[0][c], body.spot(0, c)) for c in sides]
    parents += [(name, body.spot(0, first)) for name in fixed]
    lines: dict[tuple[str, ...], tuple[list[_Placed], dict[str, _Placed]]] = {}
    states: dict[str, _Placed] = {}
    subject = numbers[first].subject
    is_bare = own is None and not subject.state and key_of(subject.affirmed) == key_of(table.name)
    for row in rows:
        for column, heading in numbers.items():
            terms = {key_of(word): state for word, state in heading.given or ()}
            given: list[_Placed] = [(labels[c][row - 1], body.spot(row, c)) for c in sides]
            given += [(terms.get(key_of(name)), body.spot(0, column)) for name in fixed]
            state: _Placed = (
                (heading.subject.as_heading(table.name, is_bare), body.spot(0, column))
                if own is None
                else (labels[own][row - 1], body.spot(row, own))
            )
            states.setdefault(key_of(state[0]), state)
            _, cells = lines.setdefault(tuple(key_of(cell) for cell, _ in given), (given, {}))
            if key_of(state[0]) in cells:
                combination = listed([text_of(cell) for cell, _ in (*given, state)])
                message = f"{table.name} has a second probability for {combination}; keep one."
                table = table.with_problem(body.place(row, column), message)
            cells[key_of(state[0])] = body.cells[row][column], body.spot(row, column)
    grid = [[*parents, *states.values()]]
    for given, cells in lines.values():
        gap = None, next(iter(cells.values()))[1]
        grid.append([*given, *(cells.get(key, gap) for key in states)])
    values, spots = zip(*(zip(*line) for line in grid))
    pivot = Block(body.region, values, range(len(grid)), range(len(grid[0])), spots=spots)
    if own is not None:
        table = with_state_notes(table, body.part([0, *rows]), own, range(len(body.columns)))
    used = (*table.used, body.part([0, *rows], [*range(first), *numbers]))
    return replace(table, body=pivot, used=used, parent_count=len(parents), is_proposition=is_bare)
