"""The VBA and the files that carry it. test_traps.py runs the same VBA on every trap."""

import re
import sys
from unittest import mock

import numpy as np
import openpyxl
import pytest
from oletools.olevba import VBA_Parser
from pyopenvba.interpreter import (
    Interpreter,
    VBAErrorValue,
    parse_module,
)

import xlbn
from tests.support.books import parts, replace_in, write_book
from tests.support.networks import BASE, as_grid
from tests.support.vba import VbaAddin, members
from xlbn.functions.catalogue import FUNCTIONS
from xlbn.hosts.excel import vba
from xlbn.model.fingerprint import fingerprint
from xlbn.model.text import decode, encode, in_pieces

LARGE = xlbn.Network(
    [
        xlbn.Node("A", [f"a{i}" for i in range(70)], [], np.full(70, 1 / 70)),
        xlbn.Node(
            "B",
            [f"b{i}" for i in range(70)],
            ["A"],
            np.random.default_rng(0).dirichlet([1] * 70, 70),
        ),
    ]
)


def modules(path):
    """By an independent reader."""
    found = VBA_Parser(str(path)).extract_macros()
    return {name.rpartition(".")[0]: code.replace("\r\n", "\n") for _, _, name, code in found}


def for_interpreter(source):
    """Without what it lacks: the environment, events, and a comment after a directive."""
    source = source.replace('Environ("XLBN_PYTHON")', '""').replace("WithEvents ", "")
    return re.sub(r"(?m)^(\s*#.*?) *'.*$", r"\1", source)


def test_the_addin_holds_all_that_it_needs(tmp_path, cli):
    assert cli("addin", "build", "excel", "-o", tmp_path / "xlbn.xlam")[0] == 0
    code = modules(tmp_path / "xlbn.xlam")
    assert code["xlbn_functions"].strip() == vba.wrappers().strip()
    assert f'"{sys.executable}"' in code["xlbn_launch"] and "xlwings" not in code
    assert f'"xlwings64-{sys.modules["xlwings"].__version__}.dll"' in code["xlbn_launch"]
    assert "Workbook_Open" in code["ThisWorkbook"] and "Module1" not in code
    assert b"addin.macroEnabled" in parts(tmp_path / "xlbn.xlam")["[Content_Types].xml"]
    for name in ("xlbn_launch", "xlbn_functions", "xlbn_adopt", "ThisWorkbook"):
        parse_module(for_interpreter(code[name]))
        assert code[name].isascii() and max(map(len, code[name].splitlines())) < 1024


def test_a_workbook_with_the_functions_built_in(tmp_path, cli):
    path = tmp_path / "u.xlsm"
    assert cli("new", "underwriting", path)[0] == 0
    assert {"xlbn_launch", "xlbn_functions", "ThisWorkbook"} <= modules(path).keys()
    assert b"sheet.macroEnabled.main" in parts(path)["[Content_Types].xml"]
    assert openpyxl.load_workbook(path).code_name == "ThisWorkbook"
    result = xlbn.recalculate(path, tmp_path / "out.xlsm", {"Query!C4": "Smoker"})
    assert result["Answer"] == pytest.approx(0.16469149119275, abs=1e-12)
    assert modules(tmp_path / "out.xlsm") == modules(path)


def test_the_module_file(tmp_path, cli):
    assert cli("addin", "build", "excel", "-o", tmp_path / "xlbn.bas")[0] == 0
    text = (tmp_path / "xlbn.bas").read_bytes().decode("ascii")
    assert text.startswith('Attribute VB_Name = "xlbn_functions"\r\n')
    assert re.findall(r"Public Function (\w+)", text) == list(FUNCTIONS)
    assert re.findall(r'MacroOptions Macro:=own & "(\w+)"', text) == list(FUNCTIONS)


@pytest.mark.parametrize("text", ['a "b" \\ c', "naïve\n≥", "x" * 300, ""])
def test_text_stays_text_in_vba(text):
    interpreter = Interpreter()
    interpreter.add_module(f"Function F()\nF = {vba.literal(text)}\nEnd Function", name="M")
    assert interpreter.run("F", []) == text


def test_several_areas_are_refused():
    addin = VbaAddin()
    sheet = addin.range_value(BASE).vba_get("Worksheet")
    areas = sheet.vba_get("Range", ["A1:B3,A5:C8"])
    assert addin.call("BN_QUERY", [areas, "F", "y"]) == VBAErrorValue(2015)
    assert "several areas" in addin.call("BN_WHY", ["BN_QUERY", areas, "F", "y"])
    assert "several areas" in addin.call("BN_CHECK", [areas])


def test_whole_columns_are_cut_to_the_used_rows():
    addin = VbaAddin()
    columns = addin.range_value(BASE).vba_get("Worksheet").vba_get("Range", ["A:C"])
    assert addin.call("BN_QUERY", [columns, "X", "High"]) == pytest.approx(0.17)


@pytest.mark.parametrize(
    ("whole", "last", "size"),
    [
        ("B:B", "D1048576", (1048576, 1)),
        ("B:B", "D1048575", (1048576, 1)),
        ("B:B", "D9", (10, 1)),
        ("2:2", "XFD4", (1, 16384)),
        ("2:2", "D9", (1, 5)),
    ],
)
def test_whole_columns_and_rows_stay_within_the_sheet(whole, last, size):
    addin = VbaAddin()
    sheet = addin.book.vba_get("ActiveSheet")
    sheet.vba_get("Range", [last]).vba_set("Value", "end")
    read = []

    def value2(area):
        read.append((area.first.rows, area.first.columns))
        return "a"

    area = sheet.vba_get("Range", [whole])
    with members(type(area), Value2=value2):
        addin.call("BN_CHECK", [area])
    assert read == [size]


def test_python_is_started_again_after_a_crash():
    addin = VbaAddin()
    formula = 'BN_QUERY(Model,"F","y")'
    addin.server.failures = 1
    assert addin.one(formula, Tables=BASE) == addin.one(formula, Tables=BASE) == 0.1
    assert addin.excel.evaluate("Starts") == 2
    addin.server.failures = 4
    assert addin.call("BN_MODEL", []) == VBAErrorValue(2015)
    assert "run xlbn addin selftest" in addin.call("BN_CHECK", [])


def test_a_large_model_comes_in_pieces(host):
    pieces = [[piece or None] for piece in in_pieces(encode(LARGE))]
    assert len(pieces) > 128
    spilt = host("BN_MODEL(Tables)", Tables=as_grid(LARGE))
    assert fingerprint(decode("".join(piece for (piece,) in spilt))) == fingerprint(LARGE)
    formula = 'BN_QUERY(Model,"B","b3","A=a7")'
    assert host.one(formula, Model=pieces) == pytest.approx(LARGE["B"].table[7, 3], abs=1e-15)
    assert "pass them all" in host.why(formula, Model=pieces[:1])


@pytest.mark.parametrize(
    "spelling",
    [
        "[1]!BN_",
        "xlbn.xlam!BN_",
        "'C:\\My Add-ins\\xlbn.xlam'!BN_",
        "_xludf.BN_",
        "_xldudf_XLBN_BN_",
        "_xll.BN_",
        "bn_",
    ],
)
def test_recalc_reads_every_stored_spelling(tmp_path, spelling):
    cells = {"A1": BASE, "E1": [["=BN_MODEL(A1:C8)", '=BN_QUERY(E1,"X","High")']]}
    path = replace_in(
        write_book(tmp_path / "a.xlsx", {"S": cells}), "xl/worksheets/sheet1.xml", "BN_", spelling
    )
    assert xlbn.recalculate(path, tmp_path / "b.xlsx")["S!F1"] == pytest.approx(0.17)
    assert spelling.encode() in parts(tmp_path / "b.xlsx")["xl/worksheets/sheet1.xml"]
    assert xlbn.load(path).names == ("F", "X")


def test_install_selftest_and_remove(tmp_path, cli, monkeypatch):
    monkeypatch.delenv("APPDATA", raising=False)
    assert "needs Windows" in cli("addin", "install", "excel")[2]
    monkeypatch.setenv("APPDATA", str(tmp_path))
    addin = tmp_path / "Microsoft/Excel/XLSTART/xlbn.xlam"
    status, output, _ = cli("addin", "selftest", "excel")
    assert status == 1 and "is not there; run xlbn addin install" in output
    assert cli("addin", "install", "excel")[0] == 0 and list(addin.parent.iterdir()) == [addin]
    assert "installed and up to date" in cli("addin", "selftest", "excel")[1]
    with mock.patch("xlbn.hosts.excel.vba.__version__", "9.9"):
        assert "built for another" in cli("addin", "selftest", "excel")[1]
    assert cli("addin", "remove", "excel")[2] == "Removed.\n" and not addin.exists()
