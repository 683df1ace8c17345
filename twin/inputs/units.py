"""The units that a column's name may end in, as patterns over `column_key`s."""

import re
from collections.abc import Mapping

from simulator.errors import TwinError
from twin.inputs.sheets import column_key
from twin.inputs.table import Table

SECONDS_IN = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "us|\u03bcs|microseconds?": 1e-6,
    "ns|nanoseconds?": 1e-9,
    "mins?|minutes?": 60.0,
}
KILOS_IN = {
    "": 1e-3,
    "(k|kilo)": 1.0,
    "(m|mega)": 1e3,
    "(g|giga)": 1e6,
    "(ki|kibi)": 2**10 / 1e3,
    "(mi|mebi)": 2**20 / 1e3,
    "(gi|gibi)": 2**30 / 1e3,
}
KBPS_IN = {
    f"{prefix}_?{unit}(_?ps|_s|_sec|_per_s|_per_sec|_per_second{bare})": bits * kilo
    for prefix, kilo in KILOS_IN.items()
    for unit, bits, bare in [("b", 1, ""), ("bits?", 1, "|s"), ("bytes?", 8, "")]
}
BYTES_IN = {f"{prefix}_?(b|bytes?)": kilo * 1e3 for prefix, kilo in KILOS_IN.items() if prefix}
CASELESS_RATE = re.compile(r"(?i)(?<![a-z])([kmg]i?)?b_(per_)?s(ec|econd)?(?![a-z])")


def ending_unit(label: str, units: Mapping[str, float]) -> float | None:
    """The factor of the longest unit that ends the label: `k_bit_s` is not `bit_s`."""
    words = column_key(label).split("_")
    endings = ("_".join(words[start:]) for start in range(len(words)))
    return next((units[unit] for ending in endings for unit in units if re.fullmatch(unit, ending)), None)


def refuse_caseless_rate(table: Table, name: str) -> None:
    """Tools that tidy names make `kb_s` of both kB/s and kb/s."""
    header = table.headers.get(name, "")
    if (header.islower() or header.isupper()) and (found := CASELESS_RATE.search(header)):
        prefix = (found[1] or "").lower()
        raise TwinError(
            f"{table.path}: the column {header!r} may hold bits or bytes, as its name is all in one case. "
            f"Rename it, with `{prefix}bit_s` or `{prefix}byte_s` for `{found[0]}`."
        )
