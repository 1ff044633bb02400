"""Reading users' files with plain messages, and writing them all or not at all."""

import errno
import os
import re
import secrets
import shutil
import sys
import threading
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from xlbn.model.errors import InputError

PathLike = str | os.PathLike[str]

# Set by a Ctrl-C, which a library may swallow; what was calculated then must reach no file.
interrupted = threading.Event()

_LONGEST_NAME = 255
_NOT_TEXT = re.compile("[\ud800-\udfff]")  # Python's stand-ins for bytes that do not decode
_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[1-9¹²³]) *(\..*)?", re.I | re.S)
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\x01-\x1f]|[. ]\Z')


def _check_name(path: Path, is_output: bool) -> None:
    is_windows = sys.platform == "win32"
    if "\0" in str(path) or _NOT_TEXT.search(path.name):
        fault = "holds a character that is not text"
    elif len(path.name) > _LONGEST_NAME:  # Windows would report some other fault
        fault = "is too long a name"
    elif _DEVICE.fullmatch(path.name) and (is_output or is_windows):  # results travel to Windows
        fault = "is a name that Windows keeps for a device"
    elif is_windows and path.name != ".." and _NOT_ON_WINDOWS.search(path.name):
        fault = 'cannot be a name on Windows, which bars < > : " | ? * and a final dot or space'
    else:
        return
    raise InputError(f"{str(path)!r} {fault}; use another name.")


def complaint(error: OSError) -> str:
    """What the system reports, with a remedy."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full; free some space, or write to another disk."
    if error.errno == errno.ENAMETOOLONG:
        return "the name is too long; use a shorter one."
    return f"{error.strerror or error}; check the path and the disk."


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the system's complaints about a file into a message with a remedy."""
    _check_name(path, is_output=False)
    try:
        yield
    except FileNotFoundError:
        missing = path if os.path.isdir(path.parent) else f"The folder {path.parent}"
        raise InputError(f"{missing} does not exist; check the path.") from None
    except (IsADirectoryError, PermissionError) as error:
        if isinstance(error, IsADirectoryError) or os.path.isdir(path):  # Windows gives the latter
            raise InputError(f"{path} is a folder; give a file's name.") from None
        raise InputError(
            f"{path} is locked or protected; close it in Excel, or use another name."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: {complaint(error)}") from None


def check_output(path: Path, replace: bool, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any work is done, an output that would harm a file."""
    _check_name(path, is_output=True)
    with explained(path):
        if not path.parent.is_dir():
            raise FileNotFoundError
        if path.is_dir():
            raise IsADirectoryError
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"{path} is a device or a pipe; give a file's name.")
        if any(os.path.exists(source) and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is the input, which xlbn never changes; use another name.")
        if not replace:
            raise InputError(f"{path} already exists; use another name, or --force to replace it.")
        for lock in (f"~${path.name}", f".~lock.{path.name}#"):
            if os.path.exists(path.with_name(lock)):
                raise InputError(
                    f"{path} is locked, as it is open in a spreadsheet; close it there or, if it "
                    f"is not open, delete {lock}."
                )


@contextmanager
def new_file(path: Path, replace: bool, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """A path to write to, which becomes `path` only if the block ends without an error.

    It has a folder to itself, which is removed with any temporary files that are put there.
    """
    check_output(path, replace, inputs)
    folder = path.with_name(f".xlbn-{secrets.token_hex(6)}")
    draft = folder / f"draft{path.suffix}"
    try:
        with explained(path):
            folder.mkdir()
            yield draft
            check_output(path, replace)
            if path.exists():
                draft.chmod(path.stat().st_mode)
            if interrupted.is_set():
                raise KeyboardInterrupt
            draft.replace(path)
    finally:
        try:
            shutil.rmtree(folder, ignore_errors=True)
        except KeyboardInterrupt:  # it came during the removal, which must still finish
            shutil.rmtree(folder, ignore_errors=True)
            raise


def rewrite_parts(source: Path, target: Path, edit: Callable[[str, bytes], bytes | None]) -> None:
    """Copy a workbook, which may be onto itself. `edit` gives None for a part to leave out."""
    with zipfile.ZipFile(BytesIO(source.read_bytes())) as old, zipfile.ZipFile(target, "w") as new:
        for part in old.infolist():
            if (data := edit(part.filename, old.read(part))) is not None:
                new.writestr(part, data)


def write_file(path: Path, data: bytes, replace: bool, inputs: Iterable[PathLike] = ()) -> None:
    with new_file(path, replace, inputs) as draft:
        draft.write_bytes(data)
