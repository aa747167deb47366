"""Files and frames of every format as a header and Arrow columns, within the limits on size."""

import codecs
import csv
import gzip
import io
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from propercast._core.blocks import threads
from propercast.reading import cells
from propercast.reading.files import One

MOST_IN_A_FILE = 4 * 10**9
MOST_IN_ALL = 16 * 10**9
BLOCK, LARGE = 2**23, 2**25  # bytes of text that are parsed at once, and that are worth threads
PARQUET, ARROW = (".parquet", ".pq"), (".arrow", ".feather")


@dataclass(frozen=True)
class Sheet:
    """A header, what each column holds, and a way to load them, given which must be numbers."""

    header: tuple[str, ...]
    holds: tuple[str, ...]  # "number", "date" or "text"
    load: Callable[[Sequence[bool]], list[pa.Array]]
    empty: bool
    mark: str = "."  # the decimal mark to expect


def unpacked_size(path: Path) -> int:
    """The bytes of text in a file, or 8 for each cell, found without holding them."""
    suffix, size = path.suffix.lower(), path.stat().st_size
    if not size:
        raise ValueError("the file is empty")
    if suffix in PARQUET:
        about = pyarrow.parquet.read_metadata(path)
        pages = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        return max(pages, 8 * about.num_rows * about.num_columns)
    if suffix in ARROW:
        from pyarrow import dataset

        table = dataset.dataset(path, format="arrow")
        return max(size, 8 * table.count_rows() * len(table.schema))
    if suffix == ".xlsx":  # each cell becomes a Python object on the way
        with zipfile.ZipFile(path) as book:
            return 10 * sum(member.file_size for member in book.infolist())
    if suffix != ".gz":
        return size
    total = 0
    with path.open("rb") as packed, gzip.open(packed) as text:
        while block := text.read(2**24):
            total += len(block)
            if total > 2**27 and (likely := total * size // packed.tell()) > MOST_IN_A_FILE:
                return likely
    return total


def open_sheet(data: One, encoding: str) -> Sheet:
    """Open a file by its suffix, or a data frame."""
    if not isinstance(data, Path):
        return _frame(data)
    suffix = data.suffix.lower()
    if suffix in PARQUET:
        schema = pyarrow.parquet.read_schema(data)
        if any("pandas.period" in f"{field.type}{field.metadata}" for field in schema):
            return _frame(pd.read_parquet(data))  # only pandas can turn these into dates
        with pyarrow.parquet.ParquetFile(data, read_dictionary=schema.names) as file:
            return _frame(file.read())
    if suffix in ARROW:
        with pa.OSFile(str(data)) as file:
            return _frame(pa.ipc.open_file(file).read_all())
    if suffix == ".xlsx":
        text = _workbook(data)
        return _text(lambda: pa.BufferReader(text), "utf-8")
    stream = partial(pa.input_stream, data, "gzip" if suffix == ".gz" else None)
    return _text(stream, encoding, data.stat().st_size > LARGE and threads() > 1)


def _workbook(path: Path) -> bytes:
    """The one sheet of a workbook as CSV, so that it is read as its export would be."""
    import openpyxl

    sheets = {}
    with path.open("rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # many programs state them wrongly
            if rows := [row for row in sheet.values if row.count(None) < len(row)]:
                sheets[sheet.title] = pd.DataFrame(rows, dtype=object)
    if len(sheets) > 1:
        raise ValueError(f"it has several sheets ({', '.join(sheets)}); save each as its own file")
    return "".join(rows.to_csv(header=False, index=False) for rows in sheets.values()).encode()


def _frame(frame: One) -> Sheet:
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    if isinstance(frame, pd.DataFrame):
        index = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
        dated = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
        columns = [c for c in index if (dated or c.name is not None) and c.name not in frame]
        columns += [column for _, column in frame.items()]
        header = ["" if column.name is None else str(column.name) for column in columns]
        arrays = [_from_pandas(column) for column in columns]
    elif hasattr(frame, "__arrow_c_stream__"):
        # Polars's own conversion avoids types that older releases of Arrow cannot cast.
        table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
        header, arrays = table.column_names, table.columns
    elif hasattr(frame, "to_delayed"):
        raise ValueError("only `score` takes a Dask frame, as its one table; call .compute() first")
    else:
        raise ValueError(f"expected a path or a data frame, not {type(frame).__name__}")
    arrays = [cells.whole(array) for array in arrays]
    empty = not arrays or not len(arrays[0])
    return Sheet(tuple(header), tuple(map(cells.holds, arrays)), lambda _: arrays, empty)


def _from_pandas(column: pd.Series | pd.Index) -> pa.Array:
    if isinstance(column.dtype, pd.PeriodDtype):
        return pa.array(column.array.to_timestamp())
    if column.dtype.kind == "m":
        return pa.array(column.astype(str))
    try:
        return pa.array(column, from_pandas=column.dtype != "float64")
    except pa.ArrowException:  # numbers and text in one column, as in a hub's output_type_id
        return pa.array(column.astype(str).where(column.notna()), from_pandas=True)


def _text(stream: Callable[[], pa.NativeFile], encoding: str, shared: bool = False) -> Sheet:
    """Delimited text. Only a large file gains from being ``shared`` among threads."""
    with stream() as file:
        start = file.read(2**12)
        start += file.read(2**20) if start.count(b"\n") < 40 else b""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF8)):
        encoding = "utf-8" if start.startswith(codecs.BOM_UTF8) else "utf-16"
    head = codecs.getincrementaldecoder(encoding)().decode(start).removeprefix("\ufeff")
    lines = list(islice(io.StringIO(head, newline=None), 40))
    marks = [mark for mark in "\t;|" if mark in head]
    delimiter = max([*marks, ","], key=lambda mark: _alike(lines, mark)) if marks else ","

    parser = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [(row, parser.line_num) for row in parser if "".join(row).strip()]
    if not rows:
        raise ValueError("the file is empty")
    # Titles fill a cell or two; the header is the first row to fill most of those after the first.
    widths = [len(row) - 1 - row[1:].count("") for row, _ in rows]
    top = next(at for at, width in enumerate(widths) if width > max(widths) / 2 or not any(widths))
    header, skip = rows[top]
    body = [row for row, _ in rows[top + 1 :] if len(row) == len(header)]
    holds = [cells.written(column) for column in zip(*body, strict=True)] or ["text"] * len(header)
    mark = "," if delimiter == ";" else "."

    def parse(numbers: Sequence[bool], plain: bool) -> list[pa.ChunkedArray]:
        """``plain`` is quick, but any oddly written number or row makes it fail."""
        sort = cells.NUMBER if plain else pa.string()
        types = {str(at): sort if number else cells.KEY for at, number in enumerate(numbers)}
        reading = pyarrow.csv.ReadOptions(
            encoding=encoding,
            use_threads=plain and shared,
            block_size=BLOCK,
            skip_rows=skip,
            column_names=list(types),
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            invalid_row_handler=None if reading.use_threads else _skip_if_blank,
        )
        converting = pyarrow.csv.ConvertOptions(
            column_types=types, decimal_point=mark, check_utf8=not plain
        )
        with stream() as file:
            return pyarrow.csv.read_csv(file, reading, parsing, converting).columns

    def load(numbers: Sequence[bool]) -> list[pa.Array]:
        try:
            columns = parse(numbers, plain=True)
        except pa.ArrowInvalid:
            columns = parse(numbers, plain=False)
        # Decoding each distinct key checks its UTF-8, sooner than Arrow checks every cell.
        for chunk in (chunk for c in columns if c.type == cells.KEY for chunk in c.chunks):
            for cell in chunk.dictionary.to_pylist():
                if "\n" in cell and cell.count(delimiter) >= len(header) - 1:
                    raise ValueError("a quotation mark is never closed, and hides whole rows")
        return [cells.whole(columns.pop(0)) for _ in numbers]

    return Sheet(tuple(header), tuple(holds), load, top + 1 == len(rows) and len(lines) < 40, mark)


def _skip_if_blank(row: pyarrow.csv.InvalidRow) -> str:
    return "error" if row.text.strip(" \t,;") else "skip"


def _alike(lines: list[str], delimiter: str) -> int:
    """How many lines this delimiter splits into one same number of cells."""
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if row[1:] and "".join(row).strip(" ,;"))
    return max(widths.values(), default=0)
