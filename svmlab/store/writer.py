"""Writing to an experiment's folder: one run at a time, and no finished record is ever lost."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from svmlab.errors import InputError
from svmlab.store.details import DetailsReader, pack
from svmlab.store.lines import FORMAT, append, dumps, plain, read_lines, write_atomically
from svmlab.store.results import DETAILS, MANIFEST, RECORDS, Record, latest, planned, read_manifest

LOCK_WAIT_S = 2.0  # long enough for the workers of a killed run to notice and leave


def saved_records(folder: Path) -> dict[str, Record]:
    """The records that a run may reuse."""
    return latest(record for _, record in read_lines(folder / RECORDS))


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot write to {folder}: {error.strerror}. "
            "Finished records are safe; put this right and run again to go on."
        ) from None


class Writer:
    """A context that holds the folder's lock."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.lock = FileLock(folder / ".lock", timeout=LOCK_WAIT_S)

    def __enter__(self) -> "Writer":
        with _writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                self.lock.acquire()
            except Timeout:
                raise InputError(
                    f"another run is writing to {self.folder}. Wait for it, or choose --out."
                ) from None
        return self

    def __exit__(self, *error: object) -> None:
        self.lock.release()

    def earlier_manifest(self) -> dict[str, Any] | None:
        return read_manifest(self.folder) if (self.folder / MANIFEST).exists() else None

    def clear(self) -> None:
        with _writing(self.folder):
            for name in (RECORDS, DETAILS):
                (self.folder / name).unlink(missing_ok=True)

    def begin(self, manifest: dict[str, Any]) -> None:
        """Make this the plan that tables show."""
        text = json.dumps(plain({"format": FORMAT, **manifest}), indent=1, ensure_ascii=False)
        with _writing(self.folder):
            append(self.folder / RECORDS, b"")
            write_atomically(self.folder / MANIFEST, text.encode() + b"\n")

    def add_datasets(self, datasets: dict[str, dict[str, Any]]) -> None:
        with _writing(self.folder):
            known = DetailsReader(self.folder / DETAILS).offsets
            lines = [pack(key, found) for key, found in datasets.items() if key not in known]
            append(self.folder / DETAILS, b"".join(lines))

    def add(self, records: Iterable[Record], details: Iterable[bytes]) -> None:
        """Details go first, so that a saved record always has them."""
        lines = [dumps({"format": FORMAT, **record}) for record in records]
        with _writing(self.folder):
            append(self.folder / DETAILS, b"".join(details))
            append(self.folder / RECORDS, b"".join(lines))

    def tidy(self, plan: list[dict[str, Any]]) -> None:
        """Sort the records by the plan, so that two runs diff well, and drop outdated failures."""
        places = {cell["key"]: place for place, cell in enumerate(planned(plan))}
        lines = list(read_lines(self.folder / RECORDS))
        current = latest(record for _, record in lines)
        kept = [
            (places.get(record["key"], len(places)), line)
            for line, record in lines
            if record.get("status") != "failed" or current[record["key"]] is record
        ]
        kept.sort(key=lambda pair: pair[0])
        with _writing(self.folder):
            write_atomically(self.folder / RECORDS, b"".join(line for _, line in kept))
