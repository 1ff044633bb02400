"""A state that is a number or a boolean comes back as one, in every host."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import xlbn
from tests.support.books import Spill, write_book
from tests.support.hosts import LiveCalc
from xlbn.model.labels import label_cell, label_text

TABLES = [
    ["Flag"],
    [True, False],
    [0.25, 0.75],
    [None],
    ["Loss"],
    ["Flag", 0, 2.5, "012"],
    [True, 0.2, 0.7, 0.1],
    [False, 0.9, 0.05, 0.05],
]
LOSSES = [0, 2.5, "012"]


@given(st.text("0123456789.+-eE_ naifTRUE", max_size=18) | st.text(max_size=5))
def test_a_label_in_a_cell_reads_back_the_same(text):
    assert label_text(label_cell(label_text(text))) == label_text(text)


@given(st.floats(-1e300, 1e300))
def test_a_number_comes_back_as_a_number(number):
    assert label_cell(label_text(number)) == pytest.approx(number, rel=1e-14)


@pytest.mark.parametrize(
    "label", ["012", "1.50", "1E5", "12345678901234567", "1/2", "True", "nan", "inf", "1_0", "-0"]
)
def test_text_that_a_number_would_change_stays_text(label):
    assert label_cell(label) == label


def test_every_function_that_returns_states(host):
    def column(formula, at, **ranges):
        return [row[at] for row in host(formula, Tables=TABLES, **ranges)]

    assert column('BN_QUERY(Model,"Loss")', 0) == LOSSES
    for formula in ("BN_MARGINALS(Model)", "BN_STATES(Model)"):
        states = column(formula, 1)
        assert states == [True, False, *LOSSES]
        assert isinstance(host, LiveCalc) or states[0] is True
    assert column('BN_JOINT(Model,"Loss")', 0)[1:] == LOSSES
    assert column("BN_MPE(Model)", 1) == [False, 0]
    assert set(column("BN_SIMULATE(Model,100,1)", 1)[1:]) == set(LOSSES)
    assert set(column('BN_SENSITIVITY(Model,"Loss",2.5)', 2)) == {True, *LOSSES}
    assert set(column('BN_TUNE(Model,"Loss",2.5,0.3)', 2)) <= {True, *LOSSES}
    assert column('BN_EXPLAIN(Model,"Flag",TRUE,"Loss=2.5")', 1)[1] == 2.5
    payoffs = [["Flag", 1000, 500], [True, 1, 0], [False, 1, 0]]
    assert column("BN_DECIDE(Model,Payoffs)", 0, Payoffs=payoffs) == [1000, 500]
    cases = [["Flag", "Loss"], [True, 0], [False, 2.5]]
    fitted = host('BN_FIT(Model,Cases,"Loss")', Tables=TABLES, Cases=cases)
    assert (fitted[0][1:4], fitted[1][0], fitted[2][0]) == (LOSSES, True, False)
    chain = [["X[0]"], [0, 5], [0.5, 0.5], [None], ["X[t]"], ["X[t-1]", 0, 5], [0, 1, 0], [5, 0, 1]]
    assert host('BN_PROJECT(Model,"X",1)', Tables=chain)[0] == ["Period", 0, 5]


def test_results_go_back_in_as_findings(host):
    found = host.one("BN_EVIDENCE(Model,BN_MPE(Model))", Tables=TABLES)
    assert found == pytest.approx(0.75 * 0.9)
    cases = host("BN_SIMULATE(Model,30,1)", Tables=TABLES)
    scores = host('BN_SCORE(Model,"Loss",2.5,Cases)', Tables=TABLES, Cases=cases)
    assert [s for (s,) in scores] == pytest.approx([0.7 if f else 0.05 for f, _ in cases[1:]])


def test_padding_keeps_the_whole_result(host):
    rows = host('BN_PAD(BN_QUERY(Model,"Flag"),3,3)', Tables=TABLES)
    assert rows == [[True, 0.25, ""], [False, 0.75, ""], ["", "", ""]]
    assert len(host('BN_PAD(BN_QUERY(Model,"Loss"),1)', Tables=TABLES)) == 3


def test_sums_and_lookups_over_results(tmp_path):
    cells = {
        "A1": [["Loss"], [0, 10, 50], [0.5, 0.3, 0.2]],
        "E1": Spill("=BN_SIMULATE(A1:C3,1000,1)"),
        "G1": Spill('=BN_QUERY(A1:C3,"Loss")'),
        "J1": [["=SUM(E2:E1001)", "=VLOOKUP(50,G1:H3,2,FALSE)", "=MATCH(G2,A2:C2,0)"]],
    }
    result = xlbn.recalculate(write_book(tmp_path / "a.xlsx", {"S": cells}))
    assert result["S!J1"] == pytest.approx(13_000, abs=2000)
    assert (result["S!K1"], result["S!L1"]) == (pytest.approx(0.2), 2)
