"""xlbn.udfs by xlwings' stock route: its generator, its converters and its server."""

import io
import re
from decimal import Decimal
from types import SimpleNamespace

import pytest
from xlwings.udfs import generate_vba_wrapper

import xlbn.udfs
from tests.support.fake_windows import MISSING, call_udf
from tests.support.hosts import COM_ERRORS, StockXlwings
from tests.support.networks import BASE
from xlbn.functions.catalogue import FUNCTIONS

TABLES = StockXlwings().range_value(BASE)


def test_import_functions_declares_every_function():
    text = io.StringIO()
    generate_vba_wrapper("xlbn.udfs", xlbn.udfs, text, SimpleNamespace(Name="book.xlsm"))
    declared = dict(re.findall(r"^Function (\w+)\((.*)\)$", text.getvalue(), re.MULTILINE))
    assert declared.keys() == FUNCTIONS.keys()
    assert declared["BN_QUERY"] == "model, node, Optional state, Optional evidence, Optional values"
    assert declared["BN_WHY"] == "function_name, ParamArray arguments()"


def test_help_fits_excels_limit():
    for function in FUNCTIONS.values():
        assert 0 < len(getattr(xlbn.udfs, function.name).__xlfunc__["ret"]["doc"]) <= 255
        assert all(0 < len(argument.help) <= 255 for argument in function.arguments)


def test_a_failure_is_one_line_that_starts_with_a_hash():
    text = call_udf("xlbn.udfs", "BN_QUERY", [TABLES, "X", "Hihg", MISSING, MISSING])
    assert text == "#VALUE! 'Hihg' is not a state of X; did you mean 'High'?"


@pytest.mark.parametrize("code", COM_ERRORS)
def test_error_cells_are_not_taken_for_empty(code):
    findings = (("X", COM_ERRORS[code]),)
    assert code in call_udf("xlbn.udfs", "BN_QUERY", [TABLES, "F", "y", findings, MISSING])


def test_currency_cells():
    tables = (("F", None), ("y", "n"), (Decimal("0.25"), Decimal("0.75")))
    assert call_udf("xlbn.udfs", "BN_QUERY", [tables, "F", "y", MISSING, MISSING]) == 0.25
