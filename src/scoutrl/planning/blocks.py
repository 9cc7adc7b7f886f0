"""Tasks are solved in blocks that fit the cache, one SIMD lane each, and blocks are shared among threads."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from scoutrl.core.arrays import Ints
from scoutrl.core.model import Model
from scoutrl.core.threads import in_threads

Result = TypeVar("Result")
WIDE, NARROW = 16, 4


def vector_width(block: int) -> int:
    """The widest vector that divides a block. Each width is compiled when first used."""
    return next(lanes for lanes in (WIDE, NARROW, 1) if block % lanes == 0)


def block_size(model: Model, n_tasks: int) -> int:
    """The same for any number of threads, so that results are too."""
    if n_tasks == 1:
        return 1
    return NARROW if n_tasks <= 2 * NARROW or model.allowed[0].size > 2**20 else WIDE


def blocks(n_tasks: int, size: int) -> list[Ints]:
    """Task positions, `size` at a time. The last block is filled up with the last task."""
    return list(np.minimum(np.arange(-(-n_tasks // size) * size), n_tasks - 1).reshape(-1, size))


def over_blocks(work: Callable[[Ints], Result], model: Model, n_tasks: int) -> list[Result]:
    """`work` on every block of tasks, for backward induction on `model`."""
    if model.dense is not None and n_tasks > 2 * NARROW:  # BLAS wants wide blocks, and brings its own threads
        count = -(-n_tasks // 256)
        return [work(lanes) for lanes in blocks(n_tasks, -(-n_tasks // (count * WIDE)) * WIDE)]
    return in_threads(work, blocks(n_tasks, block_size(model, n_tasks)))
