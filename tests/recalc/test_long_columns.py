"""The short cuts for long columns and scenarios give what the plain way gives."""

import random

import pytest

import xlbn
from tests.support.books import Spill, write_book
from tests.support.networks import as_grid
from workbooks.source.published import network_of
from xlbn.functions.catalogue import call
from xlbn.model.cells import CellError
from xlbn.recalc import sites


@pytest.mark.parametrize("formula", ["={}", "=IF(TRUE,{},0)"])
def test_a_column_of_queries_is_one_batch_with_the_single_answers(tmp_path, monkeypatch, formula):
    network, rng = network_of("underwriting"), random.Random(0)
    names, tables = ["DS", "DB", "DH", "M"], as_grid(network)

    def finding(name):
        a, b = rng.sample(network[name].states, 2)
        return rng.choice([a, a, a, a.upper(), None, "?", f"{a}|{b}", f"{a}:0.2|{b}:0.5"])

    cases = [[*map(finding, names[:3]), None] for _ in range(300)]
    cases[5][0], cases[6][3], cases[7][1], cases[8][0] = "Smokr", "Medical", True, "do(Smoker)"
    query = 'BN_QUERY(Model,"M","Medical",$A$1:$D$1,A{0}:D{0})'
    rows = [[*case, formula.format(query.format(row))] for row, case in enumerate(cases, 2)]
    sheets = {"S": [names, *rows], "T": tables, "M": [["=BN_MODEL(T!A1:F99)"]]}
    path = write_book(tmp_path / "a.xlsx", sheets, {"Model": "M!$A$1"})
    calls = []
    monkeypatch.setattr(sites, "call", lambda *given: calls.append(given) or call(*given))
    result = xlbn.recalculate(path)
    assert len(calls) < 10
    reasons = {error.place: error.message for error in result.errors}
    for row, case in enumerate(cases, 2):
        given = [[[result["Model"]]], [["M"]], [["Medical"]], [names], [case]]
        [[single]] = call("BN_QUERY", given)
        if isinstance(single, CellError):
            assert reasons.pop(f"S!E{row}") == f"{single} {single.reason}"
        else:
            assert result[f"S!E{row}"] == pytest.approx(single, rel=1e-12)
    assert not reasons


@pytest.mark.parametrize("below", [5, "=SUM(E1:E30)"])
def test_a_column_of_lookups_sees_nothing_below_its_table(tmp_path, below):
    lookups = [[3 * n, f"=VLOOKUP(D{n},$A$1:$B$30,2)"] for n in range(1, 31)]
    cells = {"A1": [[n, 2 * n] for n in range(30)], "A31": [[30, below]], "D1": lookups}
    result = xlbn.recalculate(write_book(tmp_path / "a.xlsx", {"S": cells}))
    assert [result[f"S!E{n}"] for n in range(1, 31)] == [2 * min(3 * n, 29) for n in range(1, 31)]


def test_a_column_of_several_calls_reads_its_own_row(tmp_path):
    rows = [[n or None, f"=INT(ABS(A{n + 1})/10/0.1)-$C$1", 1] for n in range(20)]
    result = xlbn.recalculate(write_book(tmp_path / "a.xlsx", {"S": rows}))
    assert [result[f"S!B{n + 1}"] for n in range(20)] == list(range(-1, 19))


def test_a_scenario_follows_a_spill_that_grows_into_what_it_reads(tmp_path):
    sheets = {"In": [[1, "=SUM(S!A2:A9)"]], "S": [[Spill("=SEQUENCE(In!A1)")]]}
    runs = xlbn.scenarios(write_book(tmp_path / "a.xlsx", sheets), {"In!A1": [1, 4]}, get=["In!B1"])
    assert [run["In!B1"] for run in runs] == [0, 9]
