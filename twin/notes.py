"""Notes: what a fit, a forecast or a backtest left out or doubts. Each is logged once, and kept for the report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_notes: ContextVar[list[str]] = ContextVar("notes")


@contextmanager
def keeping_notes() -> Iterator[None]:
    token = _notes.set([])
    try:
        yield
    finally:
        _notes.reset(token)


def noted() -> list[str]:
    """The notes of the enclosing `keeping_notes` block. Outside one, notes are only logged."""
    return _notes.get([])


def note(*sentences: str) -> None:
    kept = noted()
    for sentence in sentences:
        if sentence not in kept:
            logging.getLogger("twin").warning("%s", sentence)
            kept.append(sentence)
