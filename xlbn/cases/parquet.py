"""Cases in a Parquet file."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import fsencode
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from xlbn.cases.table import CaseFile, Part, Parts
from xlbn.model.errors import InputError

_PART_ROWS, _PART_CELLS = 100_000, 2_000_000


def read_parquet(path: Path) -> CaseFile:
    # Python names the cause of a missing or locked file, and Arrow does not.
    path.open("rb").close()
    with _opened(path) as file:
        schema, count = file.schema_arrow, file.metadata.num_rows

    def parts() -> Parts:
        with _opened(path) as file:
            for batch in file.iter_batches(min(_PART_ROWS, _PART_CELLS // len(schema) + 1)):
                yield Part(batch.columns, len(batch))

    return CaseFile(schema.names, parts, count, schema.types)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with pa.OSFile(fsencode(path)) as file:
            yield pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
    except (pa.ArrowException, OSError):
        raise InputError(f"{path} is damaged or not a Parquet file; export it again.") from None
