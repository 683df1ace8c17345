"""Which of a header's columns are ours."""

import re
from collections.abc import Sequence

from simulator.errors import TwinError
from twin.inputs.dates import BARE_DATE, TIME_OF_DAY
from twin.inputs.names import SECONDS_IN, Spellings, column_key, ending_unit, our_name
from twin.inputs.sheets import Header, Sheet

LENGTH_NAME = re.compile(r"dur|length|run_?time|watch|play|elapsed|taken|spent|av(era)?ge?|mean|stall|buffer|position")


def locate(sheet: Sheet, spellings: Spellings, required: Sequence[str]) -> tuple[Header, dict[str, int]]:
    """The header, and each wanted column's position. Beside a time of day, `date` is its date."""
    stated = sheet.stated
    timed = next((ours for ours in ("time", "day") if ours in spellings), None)
    known = {**spellings, "date": ""}
    named = {our_name(ours, known): theirs for ours, theirs in stated.columns.items()}
    for unknown in named.keys() - set(known if timed else spellings):
        raise TwinError(f"{sheet.path}: no use for a column {unknown!r}. Map {', '.join(spellings)}.")
    if (header := sheet.find_header(spellings, required)) is None or not header.cells:
        wanted = required or list(spellings)
        fix = stated.fix("Write one", wanted[0], "THEIRS", "NUMBER") + "".join(f" ({n})" for n in sheet.start.notes)
        raise TwinError(f"{sheet.path}, line 1: no header names {', '.join(wanted)}. {fix}")
    where, found = f"{sheet.path}, line {max(header.line, 1)}", dict(header.matches)
    for ours, theirs in named.items():
        spelt = [at for at, cell in enumerate(header.cells) if theirs and cell == theirs]
        numbered = [at for at in range(len(header.cells)) if str(at + 1) == theirs]
        found[ours] = spelt or (numbered if theirs.isdecimal() else found.get(ours, []))
    # A column that was asked for by name is not also taken for something else.
    claimed = {at for ours in named for at in found[ours]}
    positions: dict[str, int] = {}
    for ours, indices in found.items():
        if len(free := [at for at in indices if ours in named or at not in claimed]) > 1:
            one, other = (header.cells[at] for at in free[:2])
            fix = stated.fix("Rename one", ours, *((one, other) if one != other else (str(at + 1) for at in free[:2])))
            raise TwinError(f"{where}: both {one!r} and {other!r} could be {ours}. {fix}")
        if free:
            positions[ours] = free[0]
    if timed and named.get(timed) != "" and named.get("date") != "" and len(header.cells) > 1:
        positions |= _date_and_clock(sheet, header, positions, timed, is_named=timed in named)
    for ours in (*required, *(ours for ours, theirs in named.items() if theirs)):
        if ours not in positions:
            fix = stated.fix("Rename it so", ours, "THEIRS")
            raise TwinError(f"{where}: no column {named.get(ours) or ours!r} among {list(header.cells[:30])}. {fix}")
    return header, positions


def _date_and_clock(sheet: Sheet, header: Header, found: dict[str, int], timed: str, is_named: bool) -> dict[str, int]:
    """The positions of a date and its time of day, if each has a column. Either may have been found as `timed`."""
    rows, keys = sheet.rows_under(header), [column_key(cell) for cell in header.cells]

    def holding(pattern: str, among: Sequence[int]) -> list[int]:
        fits = {
            at: [bool(re.fullmatch(pattern, row[at])) for row in rows if row[at : at + 1] not in ([], [""])]
            for at in among
        }
        return [at for at in among if 2 * sum(fits[at]) > len(fits[at])]

    def unclear(problem: str, key: str, *values: str) -> TwinError:
        return TwinError(
            f"{sheet.path}, line {max(header.line, 1)}: {problem}. {sheet.stated.fix('Join them', key, *values)}"
        )

    own, free = [found[timed]] if timed in found else [], [at for at in range(len(keys)) if at not in found.values()]
    dated = [found["date"]] if "date" in found else [at for at in free if keys[at] == "date"]
    dates = holding(BARE_DATE, own) or dated or holding(BARE_DATE, free)
    clocks = holding(TIME_OF_DAY, own) or holding(r"\d\d?", [at for at in own if keys[at] == "hour" and dates])
    if clocks:
        dates = dates or [at for at in free if re.fullmatch(r"(.*_)?(date|day|weekday)", keys[at])]
    elif own and own != dates:
        if not holding(BARE_DATE, dated) or not holding(r"\d{1,6}", own) or ending_unit(keys[own[0]], SECONDS_IN):
            return {}
        if "%" not in (sheet.stated.dialect.dates or ""):
            pattern = sheet.stated.option("dates", "%Y%m%d %H%M%S")
            raise unclear(f"{keys[own[0]]!r} beside a date may be a count, or a time of day for {pattern}", "date", "")
        clocks = own
    elif dates and not (is_named and "date" not in found):
        clocks = [at for at in holding(TIME_OF_DAY, free) if not LENGTH_NAME.search(keys[at])]
        clocks = clocks or holding(r"\d\d?", [at for at in free if keys[at] == "hour"])
        if len(clocks) > 1 or (clocks and not re.search("time|hour|clock", keys[clocks[0]])):
            date, clock = header.cells[dates[0]], header.cells[clocks[0]]
            raise unclear(f"{clock!r} may be the time of day of {date!r}", timed, clock, date)
    if clocks and len(dates) > 1:
        one, other = (header.cells[at] for at in dates[:2])
        raise unclear(f"both {one!r} and {other!r} could date the times of day", "date", one, other)
    return {"date": dates[0], timed: clocks[0], "time_of_day": clocks[0]} if dates and clocks else {}
