"""Sorting networks, which sort many short rows at once. NumPy sorts them one call at a time."""

from functools import cache

import numpy as np


@cache
def network(m: int) -> np.ndarray:
    """The pairs to compare and swap in Batcher's odd-even merge sort of m values."""
    pairs = []
    for run in (2**i for i in range((m - 1).bit_length())):
        for step in (run >> i for i in range(run.bit_length())):
            for start in range(step % run, m - step, 2 * step):
                for i in range(start, min(start + step, m - step)):
                    if i // (2 * run) == (i + step) // (2 * run):
                        pairs.append((i, i + step))
    return np.array(pairs, np.uint64).reshape(-1, 2)


def sort_across(x: np.ndarray) -> None:
    """Sort each row of a table that is stored by columns. A NaN spreads along its row."""
    columns = list(x.T)
    for i, j in network(len(columns)).tolist():
        least = np.minimum(columns[i], columns[j])
        np.maximum(columns[i], columns[j], out=columns[j])
        columns[i][...] = least
