"""A date and a time of day in two columns, found by what they hold."""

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
HHMMSS = r"([01]\d|2[0-3])([0-5]\d){2}"
CLOCK_WORDS = {"time", "hour", "hr", "clock", "tod", "hhmmss", "hhmm"}
CLOCK_WORDS |= {"uhrzeit", "zeit", "heure", "hora", "ora", "tijd"}
PLAIN_WORDS = {"of", "day", "utc", "gmt", "local", "start", "upload", "publish", "request", "log", "event"}
LENGTH_NAME = re.compile(r"dur|length|run_?time|watch|play|elapsed|taken|spent|av(era)?ge?|mean|stall|buffer|position")


def holds_clocks(cells: Sequence[str]) -> bool:
    return any(re.match(TIME_OF_DAY, cell) for cell in cells)


def holds_dates(cells: Sequence[str]) -> bool:
    numbered = [cell for cell in cells if re.search(r"\d", cell)]
    return bool(numbered) and all(map(DATE.fullmatch, numbered))


def names_clock(name: str, date_name: str) -> bool:
    """`Hour` does, and `sale_time` beside `sale_date`. Lengths of time are written alike, so `run_time` does not."""
    words = set(column_key(name).split("_"))
    return bool(words & CLOCK_WORDS) and words <= CLOCK_WORDS | PLAIN_WORDS | set(column_key(date_name).split("_"))


def names_hour(name: str) -> bool:
    return bool({"hour", "hours", "hr"} & set(column_key(name).split("_")))


def is_clock(name: str, cells: Sequence[str], date_name: str = "") -> bool:
    """With colons, or as digits under a fitting name."""
    digits = rf"{HHMMSS}|0\d[0-5]\d" + r"|[01]?\d|2[0-3]" * names_hour(name)
    return holds_clocks(cells) or (names_clock(name, date_name) and any(re.fullmatch(digits, cell) for cell in cells))


def find_clock(
    where: str, names: Sequence[str], samples: Sequence[Sequence[str]], taken: Mapping[str, int], ours: str, named: bool
) -> dict[str, int]:
    """A time of day and its date, where `ours` is so far only a date, or nothing. `named` if the user chose it."""
    free = [index for index in range(len(names)) if index not in taken.values()]
    dates = [taken[name] for name in (ours, "date") if name in taken][:1] or free
    pairs = [
        (date, index)
        for date in dates
        if holds_dates(samples[date])
        for index in free
        if index != date and is_clock(names[index], samples[index], names[date])
    ]
    found = [(date, index) for date, index in pairs if names_clock(names[index], names[date])]
    if len(found) == 1 and taken.get("date", found[0][0]) == found[0][0]:
        return {"date": found[0][0], ours: found[0][1]}
    unclear = found or [
        (date, index)
        for date, index in pairs
        if ours == "time"
        and not LENGTH_NAME.search(names[index].lower())
        and all(holds_clocks([cell]) for cell in samples[index] if cell)
    ]
    if unclear and not named:
        date, clock = (names[index] for index in unclear[0])
        raise TwinError(
            f"{where}: {clock!r} may be the time of day of {date!r}. If so, say it with `--column {ours}={clock}`. "
            f"If the dates stand alone, with `--column {ours}={date}`."
        )
    return {}


def find_date(
    where: str, names: Sequence[str], samples: Sequence[Sequence[str]], taken: Mapping[str, int]
) -> int | None:
    """Failing dates, a column such as `day`: it is better refused than ignored, which would mix the days."""
    free = [index for index in range(len(names)) if index not in taken.values()]
    times = [taken[ours] for ours in TIME_COLUMNS if ours in taken]
    if times and (named := [index for index in free if column_key(names[index]) == "date"]):
        return named[0]
    if not any(is_clock(names[index], samples[index]) for index in times):
        return None
    found = [index for index in free if holds_dates(samples[index])]
    if not found and any(holds_clocks(samples[index]) for index in times):
        found = [
            index
            for index in free
            if DATE_NAME.fullmatch(column_key(names[index])) and not holds_clocks(samples[index])
        ]
    if len(found) > 1:
        raise TwinError(
            f"{where}: both {names[found[0]]!r} and {names[found[1]]!r} could date the times of day. "
            "Rename one `date`, or choose with `--column date=THEIRS`."
        )
    return found[0] if found else None
