"""What a run ran on: svmlab's code, the libraries and the hardware."""

import hashlib
import platform
import re
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import svmlab
from svmlab.threads import usable_cores

_DECIDING = (  # the code that can change a score
    *(f"{package}/*.py" for package in ("kernels", "solvers", "machines", "reducers", "selection")),
    *("smoothing.py", "bounds.py", "data/preprocess.py", "spec/ranges.py"),
    *("experiment/pipeline.py", "experiment/splitting.py", "experiment/measure.py"),
)
_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "pandas")


@cache
def code_version() -> str:
    root, digest = Path(svmlab.__file__).parent, hashlib.sha256()
    for pattern in _DECIDING:
        for path in sorted(root.glob(pattern)):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:12]


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.processor() or platform.machine()


def environment() -> dict[str, Any]:
    from importlib.metadata import version

    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "svmlab": svmlab.__version__,
        "code": code_version(),
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": _processor(),
        "cores": usable_cores(),
    }
