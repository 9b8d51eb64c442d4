from pathlib import Path

import pytest

from svmlab.spec.catalogue import KERNELS, SOLVERS
from svmlab.spec.ranges import default_ranges

PAGE = (Path(__file__).parents[2] / "docs" / "tuning.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_manual_gives_every_default_range(kernel):
    for solver in SOLVERS:
        for key, values in default_ranges(solver, kernel).items():
            assert f"`{key}`: {values}" in PAGE
