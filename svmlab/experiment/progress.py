"""What a run says while it works. All of it goes to stderr."""

import re
import sys
import threading
import time
from collections.abc import Hashable
from typing import Any

LINE_EVERY_S = 15.0  # where stderr is no terminal
MOST_OF_A_KIND = 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class Progress:
    """A bar with the time left. It has no thread of its own, which would not survive a fork."""

    def __init__(self, name: str, total: int) -> None:
        from rich import progress
        from rich.console import Console

        console = Console(stderr=True)
        self.bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left  {task.fields[detail]}", markup=False),
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            speed_estimate_period=600,
        )
        self.live = console.is_interactive
        self.id = self.bar.add_task(name, total=total, detail="")
        self.shown = time.monotonic()
        self.said: dict[str, set[Hashable]] = {}
        self.lock = threading.Lock()

    def __enter__(self) -> "Progress":
        if self.live:
            self.bar.start()
        return self

    def __exit__(self, *error: Any) -> None:
        if self.live:
            self.bar.stop()

    def say(self, message: str) -> None:
        if self.live:
            self.bar.console.out(message, highlight=False)
        else:
            say(message)

    def once(self, kind: str, where: str, message: str) -> None:
        """Say it, unless the same was said before with other numbers."""
        said, gist = self.said.setdefault(kind, set()), re.sub(r"[-−+]?\d[-+\d.,e]*", "", message)
        if gist not in said:
            said.add(gist)
            if len(said) <= MOST_OF_A_KIND:
                self.say(f"{kind}: {where}: {message}")

    def advance(self, records: int) -> None:
        self.bar.update(self.id, advance=records, detail="")
        self.tick()

    def tick(self, detail: str | None = None) -> None:
        """Redraw if it is time. `detail` says how far a long fit is."""
        with self.lock:
            if detail:
                self.bar.update(self.id, detail=detail)
            if time.monotonic() - self.shown < (0.1 if self.live else LINE_EVERY_S):
                return
            self.shown = time.monotonic()
            if self.live:
                self.bar.refresh()
                return
            task = self.bar.tasks[0]
            left = f"about {task.time_remaining:.0f} s left" if task.time_remaining else ""
            done = f"{task.description}: {task.completed:,.0f} of {task.total:,.0f} records"
            say(", ".join(filter(None, [done, left, task.fields["detail"]])))
