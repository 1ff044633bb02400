"""Commands that set up the live hosts."""

import sys
from pathlib import Path

from xlbn.cli.common import FINE, tell
from xlbn.cli.options import Command, Commands, Options
from xlbn.hosts.libreoffice import extension
from xlbn.model.errors import InputError
from xlbn.workbook.files import explained, new_file

_HOSTS = ("excel", "libreoffice")


def add_commands(commands: Commands) -> None:
    group = commands.add_parser("addin", help="Set up Excel or LibreOffice Calc.")
    actions = group.add_subparsers(title="actions", metavar="ACTION", required=True)
    usual, text = _HOSTS[sys.platform != "win32"], "excel (the default on Windows) or libreoffice"
    for name, run in (("install", run_install), ("remove", run_remove), ("selftest", run_selftest)):
        Command(actions, name, run).add("host HOST", text, nargs="?", choices=_HOSTS, default=usual)
    build = Command(actions, "build", run_build)
    build.add("host HOST", "excel or libreoffice", choices=_HOSTS)
    build.output("xlbn.xlam or a .bas file for Excel; an .oxt file for LibreOffice")


def run_build(options: Options) -> int:
    """Write the add-in to a file, set up for this Python."""
    path: Path = options.output
    endings = (".xlam", ".bas") if options.host == "excel" else (".oxt",)
    if path.suffix.lower() not in endings:
        raise InputError(f"{path} needs the ending {' or '.join(endings)}.")
    with new_file(path, options.force) as draft:
        if options.host == "excel":
            from xlbn.hosts.excel import build

            (build.build_module if path.suffix.lower() == ".bas" else build.build_addin)(draft)
        else:
            extension.build_extension(draft)
    tell(f"Wrote {path}.")
    return FINE


def run_install(options: Options) -> int:
    """Put the BN_ functions into the spreadsheet program, or update them."""
    if options.host == "libreoffice":
        extension.install()
        tell("Installed. Start LibreOffice again, and type =BN_QUERY( in a cell.")
        return FINE
    from xlbn.hosts.excel import build

    path = build.installed_path()
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with new_file(path, replace=True) as draft:
        build.build_addin(draft)
    tell(f"Installed {path}. Start Excel again, and type =BN_QUERY( in a cell.")
    return FINE


def run_remove(options: Options) -> int:
    """Take the BN_ functions out of the spreadsheet program."""
    if options.host == "libreoffice":
        if was_installed := extension.is_installed():
            extension.remove()
    else:
        from xlbn.hosts.excel import build

        path = build.installed_path()
        was_installed = path.exists()
        with explained(path):
            path.unlink(missing_ok=True)
    tell("Removed." if was_installed else "It was not installed.")
    return FINE


def run_selftest(options: Options) -> int:
    """Check the set-up, and compare the live results with the headless ones."""
    from xlbn.cli.selftest import selftest

    return selftest(options.host)
