"""Readers advise `--column`. A scenario has a key for that, or nothing."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

from simulator.errors import TwinError

OPTION = r"`--column '?([^=`]+)=([^`]*?)'?`"


@contextmanager
def columns_under(block: str | None) -> Iterator[None]:
    """Advise the key `columns` of this block. Without one, only renaming is left."""

    def as_key(option: re.Match[str]) -> str:
        theirs = option[2] if option[2] == "THEIRS" else json.dumps(option[2], ensure_ascii=False)
        return f"`columns: {{{option[1]}: {theirs}}}` under `{block}:`"

    try:
        yield
    except TwinError as error:
        if "`--column " not in (message := str(error)):
            raise
        reworded = re.sub(OPTION, as_key, message) if block else re.sub(rf", or [\w ']+{OPTION}", "", message)
        raise TwinError(reworded) from None
