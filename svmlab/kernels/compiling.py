"""How svmlab's loops are compiled: lazily, without the GIL, and cached on disk."""

import hashlib
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numba import extending, njit

ZERO = np.int64(0)  # for arguments: Numba would compile the callee again for a literal 0

# For functions that only compiled code calls. `summing` lets LLVM vectorise a sum. `pasted` is for
# a short one that calls a long one, which would be optimised once more for it.
inner: Any = extending.register_jitable(error_model="numpy")
inlined: Any = extending.register_jitable(error_model="numpy", forceinline=True)
pasted: Any = njit(inline="always")
summing: Any = extending.register_jitable(error_model="numpy", fastmath={"reassoc", "contract"})
intrinsic: Any = extending.intrinsic  # for functions written in LLVM IR


@cache
def _sources() -> str:
    package = Path(__file__).parents[1]
    files = sorted([*package.glob("kernels/*.py"), *package.glob("solvers/*.py")])
    texts = [text for file in files if b"compiling" in (text := file.read_bytes())]
    return hashlib.sha256(b"".join(texts)).hexdigest()


def compiled(function: Any = None, nogil: bool = True, fastmath: Any = False) -> Any:
    """`njit`, with a cache that is dropped when any compiled kernel or solver code changes.

    Numba's own watches only the function's file, and would go on running an old callee. Give
    `nogil=False` to a function so brief that handing the GIL over would cost more than it does.
    """
    if function is None:
        return partial(compiled, nogil=nogil, fastmath=fastmath)
    dispatcher: Any = njit(
        function, cache=True, nogil=nogil, fastmath=fastmath, error_model="numpy"
    )
    index = dispatcher._cache._cache_file
    index._source_stamp = index._source_stamp, _sources()
    return dispatcher
