"""What a command says along the way."""

import logging


def note(notes: list[str], *sentences: str) -> None:
    """Says each once, and keeps it for the report."""
    for sentence in sentences:
        if sentence not in notes:
            logging.getLogger("twin").warning("%s", sentence)
            notes.append(sentence)
