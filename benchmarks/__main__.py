"""Run benchmark suites, save their rows, and write the tables of docs/speed.md."""

import argparse
import os
import sys
import time
from contextlib import closing
from pathlib import Path

from benchmarks import report, results
from benchmarks.harness import QUICK, Case
from benchmarks.suites import SUITES
from benchmarks.worker import Worker

PAGE = Path(__file__).parents[1] / "docs" / "speed.md"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    add("-k", "--case", default="", metavar="TEXT", help="only cases with this in their name")
    add("--missing", action="store_true", help="only cases that failed or have no saved rows")
    add("--quick", action="store_true", help="tiny inputs, to test the benchmarks themselves")
    add("--render", action="store_true", help="run nothing; write the page from the saved rows")
    add("--timeout", type=float, default=600, help="seconds for one case (default: 600)")
    return parser


def _chosen(suite: str, options: argparse.Namespace) -> list[Case]:
    unsound = {case.name for case, row in results.load(suite) if not row.ok}
    named = [case for case in SUITES[suite].cases if options.case.lower() in case.name.lower()]
    return [case for case in named if case.name in unsound or not options.missing]


def _run(plan: dict[str, list[Case]], timeout: float) -> bool:
    """Run and print the cases; return whether every check passed."""
    sound = True
    with closing(Worker(timeout)) as worker:
        for suite, cases in plan.items():
            lines = []
            for case in cases:
                start = time.perf_counter()
                rows = worker.run(suite, case)
                results.save(suite, case, rows)
                spent = time.perf_counter() - start
                print(f"{suite}: {case.name} ({spent:.0f} s)", file=sys.stderr)
                lines += [(case, row) for row in rows]
            sound &= all(row.ok for _, row in lines)
            print(f"\n{SUITES[suite].title}\n\n{report.table(lines)}\n", flush=True)
    return sound


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(sorted(unknown))}; choose from {', '.join(SUITES)}")
    if options.quick:
        os.environ[QUICK] = "1"
    suites = options.suites or list(SUITES)
    plan = {suite: cases for suite in suites if (cases := _chosen(suite, options))}
    if not plan and not options.missing:
        parser.error(f"no case has {options.case!r} in its name")
    sound = options.render or _run(plan, options.timeout)
    print(report.summary([line for suite in suites for line in results.load(suite)]))
    page = results.folder() / PAGE.name if options.quick else PAGE
    report.write(page)
    print(f"Wrote {page}", file=sys.stderr)
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
