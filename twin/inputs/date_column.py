"""The column that dates a time of day, found by what it holds."""

import re
from collections.abc import Mapping, Sequence

from simulator.errors import TwinError
from twin.inputs.sheets import column_key

TIME_COLUMNS = ("time", "day", "start", "release")  # by our names
TIME_OF_DAY = r"([01]?\d|2[0-3]):[0-5]\d"
MONTH = r"(\d\d?|[A-Za-z]{3,9})"
DATE = re.compile(
    rf"([A-Za-z]+,? )?(\d{{4}}[-./]{MONTH}[-./]\d\d?|\d\d?[-./ ]{MONTH}[-./ ](\d\d){{1,2}}|[A-Za-z]+ \d\d?,? \d{{4}}"
    r"|(19|20)\d\d[01]\d[0-3]\d)([ T]00:00[:.0]*Z?)?"
)
DATE_NAME = re.compile(r"(.*_)?(date|day|weekday)")


def holds_clocks(cells: Sequence[str]) -> bool:
    return any(re.match(TIME_OF_DAY, cell) for cell in cells)


def holds_dates(cells: Sequence[str]) -> bool:
    numbered = [cell for cell in cells if re.search(r"\d", cell)]
    return bool(numbered) and all(map(DATE.fullmatch, numbered))


def find_date(
    where: str, names: Sequence[str], samples: Sequence[Sequence[str]], taken: Mapping[str, int]
) -> int | None:
    """Failing dates, a column such as `day`: it is better refused than ignored, which would mix the days."""
    free = [index for index in range(len(names)) if index not in taken.values()]
    times = [taken[ours] for ours in TIME_COLUMNS if ours in taken]
    if times and (named := [index for index in free if column_key(names[index]) == "date"]):
        return named[0]
    if not any(holds_clocks(samples[index]) for index in times):
        return None
    found = [index for index in free if holds_dates(samples[index])] or [
        index for index in free if DATE_NAME.fullmatch(column_key(names[index])) and not holds_clocks(samples[index])
    ]
    if len(found) > 1:
        raise TwinError(
            f"{where}: both {names[found[0]]!r} and {names[found[1]]!r} could date the times of day. "
            "Rename one `date`, or choose with `--column date=THEIRS`."
        )
    return found[0] if found else None
