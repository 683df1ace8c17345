"""The unit that a column's header names, wherever it stands: `Minutes watched`, `Startup (msec)`."""

import re
from collections.abc import Mapping

from simulator.errors import TwinError
from twin.inputs import names
from twin.inputs.table import Table

SECONDS_IN = names.SECONDS_IN | {
    "(m|milli)_(s|secs?|seconds?)|millisecs?|millisekunden|millisecondes|milisegundos": 1e-3,
    "sek|sekunden|secondes|segundos": 1.0,
    "m$|minuten|minutos": 60.0,
    "hour|stunden|heures|horas": 3600.0,
}
KBPS_IN = names.KBPS_IN | {"k_?bit$": 1.0, "m_?bit$": 1e3}


def per_unit(table: Table, name: str, units: Mapping[str, float]) -> float | None:
    """How many of the header's unit make one of ours; None if it names none."""
    header = table.headers.get(name, "")
    for label in table.stated.columns:  # the user's `duration_ms=THEIRS` beats the file's own name
        if label != name and names.our_name(label, {name: ""}) == name and (size := names.ending_unit(label, units)):
            return 1 / size
    # A unit after a number is a period, as in `last 24 hours`, and the s of `viewer's` is none at all.
    words = names.column_key(re.sub(r"['\u2019]s\b", "", header))
    named = re.finditer(rf"(?<![^_])(?<!\d_)({'|'.join(units)})(?![^_])", words)
    sizes = {size for found in named for unit, size in units.items() if re.fullmatch(unit, found[0])}
    if len(sizes) > 1:
        raise TwinError(f"{table.path}: the column {header!r} names more than one unit. Rename it, with only its own.")
    return 1 / sizes.pop() if sizes else None
