"""What a column's name says: which of our columns it is, and in what unit."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from typing import TypeAlias

from simulator.units import DAY_S, HOUR_S

# Our name -> a regular expression over `column_key`s. In "a else b", b counts only if no column is a.
Spellings: TypeAlias = Mapping[str, str]

# Which of our columns hold what, whichever reader asks for them
IDS = ("viewer", "view", "video", "object", "uploader")
NAMES = re.compile(
    rf"{'|'.join(IDS)}|title|series|tags|genre|category|site|device|connection|policy|link|label|.*(host|_ip|_id)"
)
TIMES = ("time", "day", "date", "start", "end", "release", "published", "view_start", "client_time")

PANDAS_INDEX = r"index_level_\d+|unnamed_0"  # its keys in Parquet, and in a CSV that was read and saved again
BYTES_A_SECOND = r"(?:(?<![A-Z])([KMG]?)|(?=B(?:ps|/)))B(?=ps|(?i:[\W_]+(?:per[\W_]+)?s(?:ec|econd)?)(?![A-Za-z]))"
CASELESS_RATE = re.compile(r"(?i)(?<![a-z])([kmg]i?)?b_(per_)?s(ec|econd)?(?![a-z])")
SECONDS_IN = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "us|\u03bcs|microseconds?": 1e-6,
    "ns|nanoseconds?": 1e-9,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours": HOUR_S,
    "days$": DAY_S,
}
KILOS_IN = {"": 1e-3, "(k|kilo)": 1.0, "(m|mega)": 1e3, "(g|giga)": 1e6}
KILOS_IN |= {"(ki|kibi)": 2**10 / 1e3, "(mi|mebi)": 2**20 / 1e3, "(gi|gibi)": 2**30 / 1e3}
KBPS_IN = {
    f"{prefix}_?{unit}(_?ps|_s|_sec|_per_s|_per_sec|_per_second{bare})": bits * kilo
    for prefix, kilo in KILOS_IN.items()
    for unit, bits, bare in [("b", 1, ""), ("bits?", 1, "|s"), ("bytes?", 8, "")]
}
BYTES_IN = {f"{prefix}_?(b|bytes?)": kilo * 1e3 for prefix, kilo in KILOS_IN.items() if prefix}


@lru_cache(maxsize=2**14)
def column_key(name: str) -> str:
    """A column's name in lower-case words: `Time (s)` and `timeS` are both `time_s`."""
    name = re.sub(BYTES_A_SECOND, r"\1byte", unicodedata.normalize("NFC", name))  # only its case tells kB/s from kb/s
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def ending_unit(label: str, units: Mapping[str, float]) -> float | None:
    """The factor of the longest unit that ends the label: `k_bit_s` is not `bit_s`."""
    return units.get(_ending(column_key(label), tuple(units)))


@lru_cache(maxsize=2**8)
def _ending(key: str, units: tuple[str, ...]) -> str:
    endings = (key[word.start() :] for word in re.finditer("[^_]+", key))
    return next((unit for ending in endings for unit in units if re.fullmatch(unit, ending)), "")


def our_name(label: str, spellings: Spellings) -> str:
    """The column that the user means by `time_ms` or `kbps`."""
    key = column_key(label)
    meant = [ours for ours, usual in spellings.items() if re.fullmatch(usual.replace(" else ", "|"), key)]
    meant += [
        ours for ours in spellings if key.startswith(f"{ours}_") and ending_unit(key, SECONDS_IN | BYTES_IN | KBPS_IN)
    ]
    return label if label in spellings else next(iter(meant), label)


@lru_cache(maxsize=2**8)  # a folder's files share their header, and each format asks for its own columns
def matches(cells: tuple[str, ...], patterns: tuple[tuple[str, str], ...]) -> Mapping[str, list[int]]:
    """For each of our columns that a header has, the positions that could be it."""
    keys = [column_key(cell) for cell in cells]
    found: dict[str, list[int]] = {}
    any_pattern = re.compile("|".join(pattern for _, pattern in patterns).replace(" else ", "|"))
    unzoned = [key.removesuffix("_utc").removesuffix("_gmt") for key in keys]  # `Time (UTC)` is `time`
    if not any(map(any_pattern.fullmatch, {*keys, *unzoned})):  # most lines: spare the loop
        return found
    for ours, pattern in patterns:
        for choice, spelt in product(pattern.split(" else "), (keys, unzoned)):
            if indices := [index for index, key in enumerate(spelt) if key and re.fullmatch(choice, key)]:
                found[ours] = [index for index in indices if spelt[index] == ours] or indices
                break
    return found
