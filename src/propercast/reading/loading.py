"""From sources to frames whose columns are named by role and hold numbers, dates or keys."""

import csv
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd
import pyarrow as pa
from tqdm import tqdm

from propercast._core.blocks import keep_heap, threads
from propercast.reading import cells, formats, keys
from propercast.reading.files import Source
from propercast.reading.options import Reading
from propercast.reading.roles import ROLES, Header, Plan, tidy

Columns = dict[str, np.ndarray | pa.Array]  # numbers and dates in NumPy, and coded text
PATIENCE = 1  # seconds before progress is shown
_BROKEN = (OSError, EOFError, KeyError, ParseError, csv.Error, zipfile.BadZipFile, zlib.error)


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put a source's name in front of whatever is wrong with it."""
    try:
        yield
    except MemoryError:
        raise
    except UnicodeError:
        raise ValueError(
            f"{source}: not UTF-8 text, or not in the encoding given; save it as CSV UTF-8, or "
            "name its encoding, as in --encoding cp1252"
        ) from None
    except (ValueError, pa.ArrowException, *_BROKEN) as error:
        raise ValueError(f"{source}: {error}") from None


def require_room(sources: Sequence[Source]) -> None:
    """Refuse what is too large before any of it is held."""
    total = 0
    for path in (source.data for source in sources if isinstance(source.data, Path)):
        with naming(str(path)):
            total += (size := formats.unpacked_size(path))
            if size > formats.MOST_IN_A_FILE or total > formats.MOST_IN_ALL:
                raise ValueError(
                    f"{total / 1e9:.1f} GB once unpacked, above the limit of "
                    f"{formats.MOST_IN_A_FILE / 1e9:g} GB a file and {formats.MOST_IN_ALL / 1e9:g}"
                    " GB in all; split it by model, or score one target or season at a time"
                )


def columns_of(source: Source, reading: Reading) -> list[str]:
    """The names of a source's columns."""
    with naming(source.name):
        header = [*formats.open_sheet(source.data, reading.encoding).header, *source.columns]
    return [tidy(name) for name in _spellings(header, reading)]


def load(
    sources: Sequence[Source], reading: Reading, planner: Callable[[Header], Plan]
) -> Iterator[tuple[Plan, pd.DataFrame]]:
    """One frame for each model's sources of one shape, with the source of each row in FILE."""
    by_model, empty = defaultdict(list), []
    for source in sources:
        by_model[source.model, source.columns.get("model")].append(source)
    plans: dict[tuple[tuple[str, ...], ...], tuple[Plan, dict[str, int]]] = {}

    def start(own: list[Source]) -> Iterator[tuple[Plan, Source, Future[Columns]]]:
        for source in own:
            with naming(source.name):
                sheet = formats.open_sheet(source.data, reading.encoding)
                if sheet.empty:
                    empty.append(source.name)
                    continue
                extra = {k: v for k, v in source.columns.items() if k not in sheet.header}
                holds = (*sheet.holds, *(cells.written([cell]) for cell in extra.values()))
                if (shape := ((*sheet.header, *extra), holds)) not in plans:
                    plans[shape] = _plan(*shape, reading, planner)
            plan, places = plans[shape]
            yield plan, source, pool.submit(_columns, sheet, extra, plan, places, reading)

    hidden = None if reading.progress else True  # None hides it unless there is a terminal
    progress = tqdm(total=len(sources), unit="file", delay=PATIENCE, leave=False, disable=hidden)
    keep_heap()
    pool = ThreadPoolExecutor(threads())
    try:
        # The next model's files are parsed while this one's are reshaped.
        for jobs, _ in pairwise(chain((list(start(own)) for own in by_model.values()), [[]])):
            alike = defaultdict(list)
            for plan, source, job in jobs:
                with naming(source.name):
                    columns = job.result()
                types = frozenset((name, getattr(c, "dtype", None)) for name, c in columns.items())
                alike[plan.groups, plan.finish, types].append((plan, source, columns))
                progress.update()
            yield from (_frame(files, reading) for files in alike.values())
    finally:
        pool.shutdown(cancel_futures=True)
        progress.close()
    if len(empty) == len(sources):
        raise ValueError(f"{empty[0]}: it has a header but no rows")
    if empty:
        reading.notes.append(f"A header but no rows: {len(empty)} files, such as {empty[0]}.")


def _spellings(header: Sequence[str], reading: Reading) -> list[str]:
    return [reading.rename.get(tidy(name), name.strip()) for name in header]


def _plan(
    header: Sequence[str], holds: Sequence[str], reading: Reading, planner: Callable[[Header], Plan]
) -> tuple[Plan, dict[str, int]]:
    """The plan for a header, and the place there of each column that is read, by our name."""
    reading.seen.update(map(tidy, header))
    renamed = frozenset(tidy(reading.rename[n]) for n in map(tidy, header) if n in reading.rename)
    spelt, places = {}, {}
    for at, spelling in enumerate(_spellings(header, reading)):
        name, own = tidy(spelling), tidy(header[at]) not in reading.rename
        # pandas and R save their index under no name. If it holds numbers, they count the rows.
        if own and name in ("", "unnamed:_0", "index", "index_level_0"):
            name = spelling = "" if holds[at] == "number" else "index"
        if own and name in renamed:  # it makes way for the column that the user gave its name
            name = spelling = f"{name}_column"
        if name in spelt:
            raise ValueError(f"two columns are both called {name!r}")
        if name:
            spelt[name], places[name] = spelling, at
    options = [*reading.by, reading.weights, reading.cluster, *(c.column for c in reading.where)]
    reserved = frozenset(tidy(name) for name in options if name)
    sorts = {name: holds[at] for name, at in places.items()}
    plan = planner(Header(spelt, sorts, renamed, reserved))
    role = {name: role for role, name in plan.roles.items()}
    for name in spelt:
        reading.spelt.setdefault(role.get(name, name), spelt[name])
    reading.sure.update(plan.sure, (role[name] for name in renamed if name in role))
    return plan, {role.get(name, name): at for name, at in places.items()}


def _columns(
    sheet: formats.Sheet,
    extra: dict[str, str],
    plan: Plan,
    places: dict[str, int],
    reading: Reading,
) -> Columns:
    """Decimal marks and the order of day and month are settled here, for each file on its own."""
    wanted = {"OBSERVED", "PREDICTED", tidy(reading.weights or "")}
    wanted.update(name for g in plan.groups for name in (*g.columns, g.shortfall or ""))
    numbers = {at for name, at in places.items() if name in wanted}
    loaded = sheet.load([at in numbers for at in range(len(sheet.header))])
    loaded = loaded + [pa.repeat(cell, len(loaded[0])) for cell in extra.values()]
    columns = {name: loaded[at] for name, at in places.items()}

    def convert(names: set[str], how: Callable[..., dict[str, np.ndarray]], *rest: object) -> None:
        ours = {reading.name(name): name for name in columns if name in names}
        read = how({spelling: columns[name] for spelling, name in ours.items()}, *rest)
        columns.update({name: read[spelling] for spelling, name in ours.items()})

    convert(wanted, cells.numbers, sheet.mark)
    zones: dict[str, set[str]] = {}
    convert({"TIME", "ORIGIN", "AS_OF"}, cells.dates, reading.dates, zones)
    reading.zones.update(zones.get(reading.name("TIME"), ()))
    if len(reading.zones) > 1:
        raise ValueError("some times have an offset from UTC and others have no time zone")
    for name in columns.keys() - {*wanted, "TIME", "ORIGIN", "AS_OF"}:
        if name not in ROLES and columns[name].type == cells.NUMBER:
            columns[name] = columns[name].to_numpy(zero_copy_only=False)
        elif columns[name].type != cells.KEY or columns[name].null_count:
            with naming(f"column {reading.name(name)!r}"):
                columns[name] = cells.coded(columns[name])
    return columns


def _frame(
    files: list[tuple[Plan, Source, Columns]], reading: Reading
) -> tuple[Plan, pd.DataFrame]:
    plan, source, first = files[0]
    sizes = [len(next(iter(columns.values()))) for *_, columns in files]
    frame = {}
    for name in list(first):  # one column at a time, so that two copies are never held
        own = [columns.pop(name) for *_, columns in files]
        if isinstance(own[0], pa.Array):
            frame[name] = cells.key(own)
        else:
            frame[name] = np.concatenate(own) if own[1:] else own[0]
    if (steps := frame.get("HORIZON")) is not None:
        with naming(source.name):
            read = cells.numbers({reading.name("HORIZON"): pa.array(steps.categories, pa.string())})
        frame["HORIZON"] = read.popitem()[1].take(steps.codes)
    names = [source.name for _, source, _ in files]
    frame["FILE"] = keys.relabel(np.arange(len(files)), names).repeat(sizes)
    if "MODEL" not in frame:
        model = "model" if plan.windows and source.numbered else source.model
        reading.windows.update([model] if plan.windows and source.loose else [])
        frame["MODEL"] = keys.constant(model, sum(sizes))
    return plan, pd.DataFrame(frame, copy=False)
