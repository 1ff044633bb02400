"""A long model text crosses from VBA to Python once, and no result is ever stale."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyopenvba.interpreter import EMPTY, VBAArray, VBAErrorValue

import xlbn
from tests.support.vba import VbaAddin
from xlbn.hosts.excel import bridge
from xlbn.model.fingerprint import fingerprint
from xlbn.model.text import encode, in_pieces

ONE_CELL, PIECES = 200, 4000  # states
both_sizes = pytest.mark.parametrize("size", [ONE_CELL, PIECES])


def chances(size, seed=0):
    return np.random.default_rng(seed).dirichlet([1] * size)


def network(table, *others):
    states = [f"s{i}" for i in range(len(table))]
    return xlbn.Network([xlbn.Node("A", states, [], table), *others])


def column(cells):
    return VBAArray([(1, len(cells)), (1, 1)], items=list(cells))


def argument(model):
    pieces = in_pieces(encode(model))
    return pieces[0] if len(pieces) == 1 else column(pieces)


def first_chance(addin, model):
    return addin.call("BN_QUERY", [model, "A", "s0"])


def texts_sent(addin):
    return sum("xlbn model v" in repr(request) for request in addin.server.requests)


@pytest.fixture
def addin():
    return VbaAddin()


@both_sizes
def test_the_text_is_sent_once(addin, size):
    table = chances(size)
    cells = addin.range_value([[piece or None] for piece in in_pieces(encode(network(table)))])
    for state in range(3):
        assert addin.call("BN_QUERY", [cells, "A", f"s{state}"]) == pytest.approx(table[state])
    assert addin.call("BN_WHY", ["BN_QUERY", cells, "A", "s0"]) == "OK"
    assert "Nope" in addin.call("BN_WHY", ["BN_QUERY", cells, "Nope", "s0"])
    assert addin.call("BN_CHECK", [cells]) == "OK"
    assert texts_sent(addin) == 1 and len(addin.server.requests) == 6
    assert max(len(repr(request)) for request in addin.server.requests[1:]) < 150


@both_sizes
def test_models_with_one_fingerprint_are_told_apart(addin, size):
    table = np.round(chances(size), 9)
    table[-1] = 1 - table[:-1].sum()
    nudged = table.copy()
    nudged[:2] += 1e-17, -1e-17
    coin = xlbn.Node("B", ["heads", "tails"], [], [0.25, 0.75])  # a short result is quick in VBA
    turned = xlbn.Node("B", ["tails", "heads"], [], [0.75, 0.25])
    models = network(table, coin), network(table, turned), network(nudged, coin)
    assert len(set(map(fingerprint, models))) == 1
    plain, backwards, close = map(argument, models)
    for _ in range(2):
        assert addin.rows_of(addin.call("BN_QUERY", [plain, "B"]))[0][-1] == 0.25
        assert addin.rows_of(addin.call("BN_QUERY", [backwards, "B"]))[0][-1] == 0.75
        change = first_chance(addin, close) - first_chance(addin, plain)
        assert change == pytest.approx(1e-17, rel=0.2, abs=0)
    assert texts_sent(addin) == 3


@both_sizes
@pytest.mark.parametrize("share", [0.3, 0.99])
def test_a_change_of_case_in_one_character_is_seen(addin, size, share):
    table = chances(size)
    pieces = in_pieces(text := encode(network(table)))
    at = next(at for at in range(int(share * len(text)), 0, -1) if text[at].isalpha())
    damaged = in_pieces(text[:at] + text[at].swapcase() + text[at + 1 :])
    good, bad = (column(p) if len(p) > 1 else p[0] for p in (pieces, damaged))
    for _ in range(2):
        assert first_chance(addin, good) == pytest.approx(table[0])
        assert first_chance(addin, bad) == VBAErrorValue(2015)
        assert "damaged" in addin.call("BN_WHY", ["BN_QUERY", bad, "A", "s0"])


@pytest.mark.parametrize("cell", [EMPTY, 0.0, True, VBAErrorValue(2042)], ids=repr)
def test_a_lost_piece_is_seen(addin, cell):
    pieces = in_pieces(encode(network(chances(PIECES))))
    assert addin.call("BN_CHECK", [column(pieces)]) == "OK"
    assert "incomplete" in addin.call("BN_CHECK", [column(pieces[:50])])
    assert "incomplete" in addin.call("BN_CHECK", [column([*pieces[:9], cell, *pieces[10:]])])


def test_pieces_stay_pieces_where_no_model_is_wanted(addin):
    pieces = in_pieces(encode(network(chances(PIECES))))
    for _ in range(2):
        assert addin.call("BN_PAD", [column(pieces), float(len(pieces))]).items[:3] == pieces[:3]
    assert texts_sent(addin) == 1


def test_other_arrays_are_not_taken_for_a_model(addin):
    table = chances(PIECES)
    model = argument(network(table))
    first_chance(addin, model)
    one_dimension = VBAArray([(1, 2)], items=["A", "s0"])
    assert addin.call("BN_QUERY", [model, "A", "s0", one_dimension]) == 1


@both_sizes
def test_a_restarted_python_asks_for_the_text(addin, size):
    table = chances(size)
    model = argument(network(table))
    first_chance(addin, model)
    bridge._kept.clear()
    addin.server.failures = 1
    assert [first_chance(addin, model) for _ in range(3)] == pytest.approx([table[0]] * 3)
    assert texts_sent(addin) == 2


def test_more_models_than_are_kept(addin):
    tables = [chances(ONE_CELL, seed) for seed in range(20)]
    models = [argument(network(table)) for table in tables]
    for table, model in zip(tables * 2, models * 2):
        assert first_chance(addin, model) == pytest.approx(table[0])
    for _ in range(2):
        assert "Too many" in addin.call("BN_WHY", ["BN_QUERY", *models])
    assert len(bridge._kept) == 16


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(-2, 19)), min_size=30, max_size=60))
def test_two_projects_share_a_python_that_restarts(steps):
    addins = VbaAddin(), VbaAddin()
    for project, seed in steps:
        if seed < 0:
            bridge._kept.clear()
        else:
            table = chances(ONE_CELL, seed)
            result = first_chance(addins[project], argument(network(table)))
            assert result == pytest.approx(table[0])
