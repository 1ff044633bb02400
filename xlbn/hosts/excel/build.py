"""Excel files that carry the wrappers, made from the installed xlwings, whose DLL they name."""

import os
import re
import shutil
import sys
from importlib.resources import files
from pathlib import Path

from pyopenvba import ExcelFile

from xlbn.hosts.excel import launch, vba
from xlbn.model.errors import InputError
from xlbn.workbook.files import rewrite_parts

ADDIN_NAME = "xlbn.xlam"
_PLAIN_TYPE = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
_MACRO_TYPE = b"application/vnd.ms-excel.sheet.macroEnabled.main+xml"
_HELP_ON_OPEN = "Private Sub Workbook_Open()\n    XlbnRegisterHelp\n    Me.Saved = True\nEnd Sub\n"


def _crlf(source: str) -> str:
    return source.replace("\n", "\r\n")


def _addin_modules(python: str) -> dict[str, str]:
    return {
        "xlbn_launch": launch.module(python),
        "xlbn_adopt": vba.source_file("adopt.bas"),
        "xlbn_functions": vba.wrappers(),
    }


def build_addin(path: Path, python: str = sys.executable) -> None:
    modules = _addin_modules(python)
    shutil.copyfile(str(files("xlwings").joinpath("quickstart_addin.xlam")), path)
    with ExcelFile(path) as addin:
        project = addin.vba_project()
        # xlwings' VBA lets any open workbook, even one without macros, name the program to run.
        for name in ("Module1", "xlwings", "Dictionary"):
            project.delete_module(name)
        addin.set_module("ThisWorkbook", _crlf(vba.source_file("addin_events.bas")))
        for name, source in modules.items():
            project.add_module(name, _crlf(source))
        addin.save()


def build_module(path: Path, python: str = sys.executable) -> None:
    """One module with the wrappers and their own XLPy, which leaves xlwings' in a project alone."""
    starter = re.sub(r"(?m)^(Attribute|Option) .*\n", "", launch.module(python, in_workbook=True))
    starter = re.sub(r"(?m)^Function ", "Private Function ", starter)
    # VBA wants every declaration above the first procedure.
    (head, body), (starter_head, starter_body) = map(_at_first_procedure, (vba.wrappers(), starter))
    source = "\n".join([head, starter_head, body, starter_body])
    path.write_bytes(_crlf(source).encode("ascii"))


def _at_first_procedure(source: str) -> list[str]:
    procedure = r"(?m)^(?=(?:'.*\n)*(?:Private |Public )?(?:Function|Sub) )"
    return re.split(procedure, source, maxsplit=1)


def build_macro_workbook(template: Path, path: Path, python: str = sys.executable) -> None:
    """A copy of a workbook with the wrappers built in, so that it needs no add-in."""
    rewrite_parts(template, path, lambda _, data: data.replace(_PLAIN_TYPE, _MACRO_TYPE))
    starter = launch.module(python, in_workbook=True)
    with ExcelFile(path) as book:
        project = book.add_vba_project()
        project.add_module("xlbn_launch", _crlf(starter))
        project.add_module("xlbn_functions", _crlf(vba.wrappers()))
        book.set_module("ThisWorkbook", _crlf(_HELP_ON_OPEN))
        book.save()


def installed_path() -> Path:
    """Excel opens what is in this folder at every start, and trusts it."""
    if "APPDATA" not in os.environ:
        raise InputError(
            "The Excel add-in needs Windows; here, use xlbn addin install libreoffice, "
            "or xlbn recalc."
        )
    return Path(os.environ["APPDATA"], "Microsoft", "Excel", "XLSTART", ADDIN_NAME)


def is_current(addin: Path) -> bool:
    """Whether an add-in is what this Python, xlwings and xlbn would build."""
    with ExcelFile(addin) as built:
        return all(
            name in built.module_names() and built.get_module(name).split() == source.split()
            for name, source in _addin_modules(sys.executable).items()
        )
