"""BN_ calls inside other formulas, which the engine cannot make itself."""

import datetime

import pytest

import xlbn
from tests.support.books import Legacy, Spill, replace_in, saved, write_book
from tests.support.networks import BASE
from xlbn.functions.catalogue import call
from xlbn.model.cells import CellError

HIGH, LOW, PRIOR = 8 / 17, 2 / 83, 0.1
NAMES = {
    "Model": "M!$A$1",
    "Risk": 'BN_QUERY(Model,"F","y",S!$A$1:$A$2)',
    "RiskOf": '_xlfn.LAMBDA(_xlpm.p,_xlpm.p*BN_QUERY(Model,"F","y"))',
    "Beside": 'BN_QUERY(Model,"F","y","X="&S!XFD1)',
}


def book(tmp_path, cells, **more):
    sheet = {"A1": [["X"], ["High"], ["Low"]], **cells}
    sheets = {"S": sheet, "T": BASE, "M": [["=BN_MODEL(T!A1:C9)"]]}
    return write_book(tmp_path / "a.xlsx", sheets, NAMES, **more)


def query(evidence):
    return f'BN_QUERY(Model,"F","y",{evidence})'


@pytest.mark.parametrize("entered", [str, Spill, Legacy])
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (f'IF(A2="High",{query("A1:A2")},{query("1/0")})', HIGH),
        (f"IFERROR({query('1/0')},{query('A1,A3')})", LOW),
        (f"CHOOSE(2,{query('A1,A2')},{query('A1,A3')},3)", LOW),
        (f"_xlfn.IFS(FALSE,1,{query('A1,A2')}>0.4,{query('A1,A3')})", LOW),
        (f'_xlfn.SWITCH(A2,"Low",1,"High",{query("A1,A2")},0)', HIGH),
        (f'_xlfn.SWITCH(A2,"Low",1,{query("A1,A2")})', HIGH),
        (f'_xlfn.LET(_xlpm.a,A1,_xlpm.b,_xlpm.a&"="&A3,2*{query("_xlpm.b")})', 2 * LOW),
        (f'_xlfn.LET(_xlpm.a,LOWER(A2),_xlfn.LET(_xlpm.a,A3&"",{query("A1,_xlpm.a")}))', LOW),
        (query("A1,INDEX(A:A,ROW())"), LOW),
        (query('INDIRECT("A"&1),INDIRECT("A"&ROW())'), LOW),
        (query("A1,_xlfn.SINGLE(A1:A3)"), LOW),
        (query("OFFSET(A1,0,0,2)"), HIGH),
        (query("A1,OFFSET(A1,9,0)"), PRIOR),
        (query('{"X","High"}'), HIGH),
        (query("_xlfn.HSTACK(A1,A3)"), LOW),
        (query(f"A1,IF({query('A1:A2')}>0.4,A3,A2)"), LOW),
        ('BN_QUERY(BN_MODEL(T!A:C),"F","y",A1:A2)', HIGH),
        ('SUM(INDEX(BN_QUERY(Model,"F"),0,2))+ROWS(BN_MARGINALS(Model))', 5),
        ('VLOOKUP("y",BN_QUERY(Model,"F"),2,FALSE)', PRIOR),
        ('BN_QUERY(Model,"F")&"!"', "y!"),
        ("Risk*2", 2 * HIGH),
        ("RiskOf(3)", 3 * PRIOR),
    ],
)
def test_a_call_inside_a_formula(tmp_path, entered, formula, expected):
    result = xlbn.recalculate(book(tmp_path, {"D3": [[entered(f"={formula}")]]}))
    assert (result["S!D3"], result.errors) == (pytest.approx(expected), ())


def test_a_relative_name_makes_a_call_for_each_cell(tmp_path):
    result = xlbn.recalculate(book(tmp_path, {"B2": [["=Beside"], ["=Beside"]]}))
    assert [result["S!B2"], result["S!B3"]] == pytest.approx([HIGH, LOW])


def test_an_untaken_branch_is_neither_run_nor_blamed(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr("xlbn.recalc.sites.call", lambda n, a: made.append(n) or call(n, a))
    path = book(tmp_path, {"D1": [['=IF(A2="Low",BN_MPE(Model,"Z=1"),NA())']]})
    assert list(map(str, xlbn.recalculate(path).errors)) == ["S!D1: #N/A"]
    assert made == ["BN_MODEL"]


def test_down_a_long_column_only_a_taken_branch_is_blamed(tmp_path):
    rows = [["Hihg", r % 2, f"=IF(D{r}=1,{query(f'$A$1,C{r}')},NA())"] for r in range(1, 99)]
    errors = {e.place: e.message for e in xlbn.recalculate(book(tmp_path, {"C1": rows})).errors}
    assert errors["S!E2"] == "#N/A" and "did you mean 'High'" in errors["S!E3"]
    changes = {"S!D2": [0, 1, 0, 1], "S!C2": ["Hihg", "Low", "Low", "High"]}
    runs = xlbn.scenarios(book(tmp_path, {"C1": rows}), changes, ["S!E2"])
    assert [run["S!E2"] for run in runs][1::2] == pytest.approx([LOW, HIGH])


def test_what_reaches_a_function(tmp_path, monkeypatch):
    given = []
    monkeypatch.setattr("xlbn.recalc.sites.call", lambda _, a: given.append(list(a)) or [[1.0]])
    day = datetime.date(2026, 3, 1)
    row = [None, day, "=1/0", True, 1, '=""', "=BN_MPE(A1:F1,A1,IF(TRUE,A1:B1),,1=1,-1,NA())"]
    xlbn.recalculate(write_book(tmp_path / "a.xlsx", {"S": [row]}))
    cells = [None, day, CellError("#DIV/0!"), True, 1.0, ""]
    expected = [[cells], [[None]], [cells[:2]], None, [[True]], [[-1.0]], [[CellError("#N/A")]]]
    assert repr(given[-1]) == repr(expected)


def test_a_column_runs_each_distinct_case_once_and_starts_no_engine(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr("xlbn.recalc.sites.call", lambda n, a: made.append(n) or call(n, a))
    monkeypatch.setattr("xlbn.recalc.engine.Engine", None)
    rows = [[["High", "Low"][r % 2], f"={query(f'$A$1,C{r}')}"] for r in range(1, 99)]
    path = book(tmp_path, {"C1": rows})
    result = xlbn.recalculate(path)
    assert [result["S!D97"], result["S!D98"], len(made)] == pytest.approx([LOW, HIGH, 3])
    assert xlbn.query(xlbn.load(path), "F")["y"] == pytest.approx(PRIOR)


def test_a_long_chain_of_calls_and_formulas(tmp_path):
    rows = [[f'=IF(D{r - 1}>0.4,"Low","High")', f"={query(f'$A$1,C{r}')}"] for r in range(2, 82)]
    result = xlbn.recalculate(book(tmp_path, {"C2": rows}))
    assert [result["S!D80"], result["S!D81"]] == pytest.approx([HIGH, LOW])


def test_a_call_follows_a_spill_that_changes_size(tmp_path):
    cells = {
        "C1": [[1, Spill('=IF(C1=1,{"X","High"},{"F","y";"X","Low"})')]],
        "G1": [
            [
                f"={query('_xlfn.ANCHORARRAY(D1)')}",
                Spill('=BN_QUERY(Model,"F",IF(C1=1,"y",{"y";"n"}))'),
            ]
        ],
        "J1": [["=COUNT(H:H)", '=COUNTIF(_xlfn.ANCHORARRAY(H1),">0")']],
    }
    runs = xlbn.scenarios(book(tmp_path, cells), {"S!C1": [1, 2, 1]}, ["S!G1", "S!J1", "S!K1"])
    found = [[run[f"S!{column}1"] for column in "GJK"] for run in runs]
    assert found == [pytest.approx(row) for row in ([HIGH, 1, 1], [1, 2, 2], [HIGH, 1, 1])]


def test_a_blocked_result_says_what_is_in_its_way(tmp_path):
    result = xlbn.recalculate(book(tmp_path, {"C1": [[Spill("=BN_MARGINALS(Model)")], [None, 1]]}))
    assert "#SPILL! the result needs S!C1:E4; clear S!D2" in str(result.errors[0])


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        (f"=_xlfn.MAP(A2:A3,_xlfn.LAMBDA(_xlpm.x,{query('A1,_xlpm.x')}))", "of a LAMBDA"),
        (f"=IFERROR({query('A1,D1')},0)", "cycle"),
        (f"=IFERROR({query('A1,OFFSET(A1,0,3)')},0)", "cycle"),
        (f"={query('A1,A2:A3&A9')}", "outside an array formula"),
        (f"={query('A1,_xlfn.LAMBDA(_xlpm.x,RAND())(1)')}", "LAMBDA"),
    ],
)
def test_calls_that_are_refused(tmp_path, formula, reason):
    with pytest.raises(xlbn.ProblemsError, match=f"S!D1: .*{reason}"):
        xlbn.recalculate(book(tmp_path, {"D1": [[formula]]}))


def test_the_file_holds_one_draw_and_check_leaves_it_out(tmp_path, cli):
    draws = ["RAND()<0.5", "RANDBETWEEN(0,1)=1", "SUM(_xlfn.RANDARRAY(2))<1"]
    rows = [
        [f'=IF({draws[r % 3]},"High","Low")', f"={query(f'$A$1,C{r}')}", "=RAND()", f"=E{r}+D{r}"]
        for r in range(1, 61)
    ]
    path, out = book(tmp_path, {"C1": rows, "H1": [["=NOW()", "=1+1"]]}), tmp_path / "b.xlsx"
    assert cli("recalc", path, "-o", out)[0] == 0
    found = saved(out, "S", "C1:F60")
    assert {row[0] for row in found} == {"High", "Low"}
    for finding, risk, draw, total in found:
        assert [risk, total] == pytest.approx([HIGH if finding == "High" else LOW, risk + draw])
    status, _, listing = cli("recalc", out, "--check")
    assert status == 0 and "S!C1" in listing
    replace_in(out, "xl/worksheets/sheet1.xml", "<v>2</v></c></row>", "<v>3</v></c></row>")
    assert [str(difference.cell) for difference in xlbn.reconcile(out)] == ["S!I1"]


def data_table(tmp_path, formula, attributes):
    cells = {"C1": [[2, 3]], "F1": [[formula, 10, 20], [1, "=TABLE"], [2]]}
    table = f'<f t="dataTable" ref="G2:H3" {attributes}/>'
    return replace_in(book(tmp_path, cells), "xl/worksheets/sheet1.xml", "<f>TABLE</f>", table)


def test_a_data_table_may_use_a_call_that_it_does_not_vary(tmp_path):
    path = data_table(tmp_path, "=Risk*C1+D1", 'dt2D="1" dtr="1" r1="C1" r2="D1"')
    xlbn.recalculate(path, tmp_path / "b.xlsx", {"S!A2": "Low"})
    assert saved(tmp_path / "b.xlsx", "S", "G2:H3") == [
        pytest.approx([10 * LOW + down, 20 * LOW + down]) for down in (1, 2)
    ]


def test_a_data_table_that_varies_a_call_is_refused(tmp_path):
    path = data_table(tmp_path, "=Risk*C1", 'dt2D="1" dtr="1" r1="C1" r2="A2"')
    with pytest.raises(xlbn.ProblemsError, match=r"S!G2: .*varies what a BN_ call reads"):
        xlbn.recalculate(path)
