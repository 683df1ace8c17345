"""Rates with their unit in a column of its own, as is left of iperf's text: `4.5,Mbits/sec`."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from simulator.arrays import Floats
from twin.inputs.names import CASELESS_RATE, KBPS_IN, ending_unit
from twin.inputs.table import Table
from twin.inputs.traces.source import Reading, Source


def recognises(source: Source) -> bool:
    first = next((line for line in source.sheet.head if line.lstrip('"')[:1].isdigit()), "").replace('"', "")
    unit = re.fullmatch(r"[\d.,]+(?:[eE][-+]?\d+)?[\t;,| ]+([A-Za-z][\w/]+)[\s;,]*", first)
    return bool(unit and ending_unit(unit[1], KBPS_IN) and source.bare_width == 2 and not source.sheet.stated.columns)


def read(source: Source) -> Iterator[Reading]:
    table = source.bare_table("bandwidth", "unit")
    yield Reading(table, np.ones(len(table.lines)), kbps_in_cells(table), notes=("each row is taken to last 1 s",))


def kbps_in_cells(table: Table) -> Floats:
    """The column `bandwidth` in kbit/s, converted from each row's own `unit`."""
    units = table.cells("unit")
    factors = {unit: None if CASELESS_RATE.search(unit) else ending_unit(unit, KBPS_IN) for unit in units.unique()}
    per_unit = units.replace_strict(factors, return_dtype=pl.Float64)
    table.refuse("unit", per_unit.is_null(), "is no unit that is known. Write one such as kbit/s, Mbit/s or MB/s.")
    kbps: Floats = table.amounts("bandwidth") * per_unit.to_numpy()
    return kbps
