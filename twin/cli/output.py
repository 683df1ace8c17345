"""Tables on standard output; everything else on standard error."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

WIDTH = 100
Cell = str | tuple[str, str]  # text, or text and its style


def plain(text: str) -> str:
    """Names from users' files may not drive the terminal, reverse a line or fail to encode."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]", "?", text)


def complain(message: str) -> None:
    print(plain(message), file=sys.stderr)


class ToStandardError(logging.Handler):
    """A log handler for standard error. Notes wait for `flush`, so that the answer comes before them."""

    def __init__(self) -> None:
        super().__init__()
        self._notes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._notes.append(record.getMessage())
        else:
            complain(record.getMessage())

    def flush(self) -> None:
        while self._notes:
            sys.stdout.flush()
            complain(f"Note: {self._notes.pop(0)}")


def say_notes() -> None:
    for handler in logging.getLogger("twin").handlers:
        handler.flush()


def say(text: str) -> None:
    import textwrap

    print(textwrap.fill(plain(text), WIDTH, break_on_hyphens=False, break_long_words=False, subsequent_indent="  "))


def say_basis(basis: Mapping[str, str]) -> None:
    say("Rests on: " + "; ".join(f"{name}, {text}" for name, text in basis.items()) + ".")


def say_answer(paragraphs: Iterable[str]) -> None:
    """What a command's output opens with. Its notes follow."""
    for paragraph in paragraphs:
        say(paragraph)
    say_notes()
    print()


def say_terms(terms: Mapping[str, str]) -> None:
    for term, meaning in terms.items():
        say(f"{term}: {meaning}.")


def print_json(rows: object) -> None:
    print(json.dumps(rows, indent=1, default=str))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]], *, text_columns: Sequence[int] = (0,)) -> None:
    """Numbers are right-aligned and never wrapped; `text_columns` give way to them."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(Text(plain(header)), justify="left" if index in text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) if isinstance(cell, str) else Text(plain(cell[0]), cell[1]) for cell in row))
    console = Console()
    console.width = min(console.width, WIDTH) if console.is_terminal else WIDTH
    console.print(table, "")


@contextmanager
def progress_bar(doing: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal, refresh_per_second=4) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
