"""Time ``propercast compare`` on the whole FluSight hub, beside Arrow merely reading its files.

Run it with the path of a clone of https://github.com/cdcepi/FluSight-forecast-hub. It writes
``data/speed_hub.csv``.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow.csv
import pyarrow.parquet
from timing import command, in_turn, least, save

TRUTH = "target-data/target-hospital-admissions.csv"


def table_in(path: Path) -> pyarrow.Table:
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path, use_threads=False)
    return pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(use_threads=False))


def main(hub: Path) -> None:
    files = [path for path in hub.glob("model-output/*/*") if path.suffix in (".csv", ".parquet")]

    def read(keep) -> list:
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(lambda path: keep(table_in(path)), files))

    rows, megabytes = sum(read(len)), sum(file.stat().st_size for file in files) / 1e6
    options = [".", "--truth", TRUTH, "--where", "target=wk inc flu hosp"]
    measures = {
        "Arrow": partial(least, partial(read, lambda table: table), 2),
        "Arrow, keeping nothing": partial(least, partial(read, len), 1),
        "score": partial(command, ["-m", "propercast", "score", *options], hub),
        "compare": partial(command, ["-m", "propercast", "compare", *options], hub),
    }
    size = {"files": len(files), "rows": rows, "mb": megabytes}
    results = [{"case": name} | size | each for name, each in in_turn(measures, 4).items()]
    print(pd.DataFrame(results).round(2).to_string(index=False))
    save("speed_hub.csv", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
