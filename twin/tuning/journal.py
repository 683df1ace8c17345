"""The trials that a search has finished, on disk, so that it resumes after a kill.

A search is seeded, so it draws the same values again, and need only be spared playing them.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from twin.saved.folders import UNFINISHED, Destination


class Journal:
    """What became of each set of values, by its JSON. Without a path it keeps nothing."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.earlier: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path and path.exists() else ():
            with suppress(ValueError):  # a kill may cut a line short
                self.earlier |= json.loads(line)

    def keep(self, outcomes: dict[str, Any]) -> None:
        """A round is one line, since its trials are judged together."""
        if self.path and outcomes:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps(outcomes))


@contextmanager
def journal_for(destination: Destination | None, fingerprint: str) -> Iterator[Journal]:
    """A journal beside the destination, which is deleted unless the block fails."""
    first = destination.tried[0].resolve() if destination else None
    journal = Journal(first.with_name(f".{first.name}.{fingerprint}{UNFINISHED}") if first else None)
    yield journal
    if journal.path:
        journal.path.unlink(missing_ok=True)
