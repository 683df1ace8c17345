"""Policies, capacities and times as people write them for `twin cache`."""

import logging
import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.experiment.scenario.cdn_schema import capacity_bytes
from twin.experiment.scenario.source import parse_yaml
from twin.experiment.world.plugins import ChosenPolicy, choose_policy
from twin.inputs.dates import instants_us, possible_orders
from twin.inputs.requests import RequestLog
from twin.inputs.table import EARLIEST_EPOCH_S
from twin.options import option
from twin.section import Choice, KeyedError, nearest
from twin.user_code.policies import UserPolicy

Listed: TypeAlias = str | float | Iterable[str | float]
UNITS_S = {"s": 1, "min": 60, "h": 3600, "d": 86400}
NUMBER = r"(\d+\.?\d*|\.\d+)(?:[eE]\+?\d\d?)?"


def listed(name: str, given: Listed) -> list[str]:
    """`a,b` or a list. A comma before `key=value` stays with its policy or capacity."""
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if any(callable(text) or isinstance(text, UserPolicy) for text in texts):
        raise TwinError("A policy of your own is named by its file. Save it, and give `my_policy.py:name`.")
    items = [item.strip() for text in texts for item in re.split(r",(?!\s*[\w.-]+=)", str(text)) if item.strip()]
    if not items:
        raise TwinError(f"{option(name)} is empty. Give a value, or leave it out.")
    return list(dict.fromkeys(items))


def parse_policy(text: str) -> ChosenPolicy:
    """`name`, `name:key=value:key=value`, or either with `my_policy.py:priority` for the name."""
    name, *settings = re.split(r"[:,]\s*(?=\w+=)", text)
    values = {key: parse_yaml(value, option("policy", text))[0] for key, value in (s.split("=", 1) for s in settings)}
    try:
        return choose_policy(Choice.model_validate(values | {"name": name}))
    except KeyedError as error:
        raise TwinError(f"{option('policy', text)}: {error.problem}") from None


def parse_size(name: str, text: str) -> float:
    try:
        if 0 < (size := capacity_bytes(text, 0.0)) < 2.0**63:
            return size
    except ValueError:
        pass
    raise TwinError(f"{option(name, text)}: not a size above zero. Write it as 500, 2MB or 20GiB.")


def parse_ttl(log: RequestLog, ttl: str | float) -> float:
    span = re.fullmatch(rf"({NUMBER}) *({'|'.join(UNITS_S)})?", str(ttl).strip())
    if not span or not float(span[1]):
        raise TwinError(f"{option('ttl', ttl)}: not a time above zero. Write it as 90, 90s, 10min, 6h or 7d.")
    if not log.has_clock:
        raise TwinError(f"{log.path}: has no times, so nothing can expire. Leave out {option('ttl')}.")
    return float(span[1]) * UNITS_S[span[3] or "s"]


def purge_time_s(log: RequestLog, purge: str | float | date) -> float:
    time_s, first_s, last_s = _time_s(log, str(purge).strip(), "purge"), log.time_s(0), log.time_s(log.requests - 1)
    if not first_s < time_s <= last_s:
        raise TwinError(
            f"{option('purge', purge)}: not within the log, which lasts {(last_s - first_s) / 3600:,.4g} hours. "
            "Give a date within it, or a span from its start such as 6h."
        )
    return time_s


@dataclass(frozen=True)
class Capacity:
    """The capacity of each site's cache."""

    text: str
    amount: Decimal
    unit: str  # "%", "B", or "" for the log's own
    own: "Mapping[str, Capacity]" = field(default_factory=dict)  # of the sites that differ. `amount` may then be 0.

    @classmethod
    def parse(cls, text: str) -> "Capacity":
        """One size; or `SITE=SIZE` for some sites, after a size for the rest."""
        if "=" in text:
            parts = [part.strip().rpartition("=") for part in text.split(",")]
            own = {site.strip(): cls.parse(size.strip()) for site, _, size in parts}
            if len(own) < len(parts):
                raise TwinError(
                    f"{option('capacity', text)}: a site has two sizes. Give the option once for each choice."
                )
            return replace(own.pop("", cls("", Decimal(0), "")), text=text, own=own)
        plain = re.fullmatch(rf"({NUMBER}) *(%?)", text)
        if plain and Decimal(plain[1]) > 0:
            return cls(text, Decimal(plain[1]), plain[3])
        if re.fullmatch(rf"{NUMBER} *[A-Za-z]+", text):
            return cls(text, Decimal(parse_size("capacity", text)), "B")
        raise TwinError(
            f"{option('capacity', text)}: not a capacity above zero. Write it as 1%, 20GB or 500, without commas."
        )

    def by_site(self, log: RequestLog, object_bytes: float | None) -> Floats:
        if self.unit == "B" and not (log.has_sizes or object_bytes):
            raise TwinError(
                f"{log.path}: has no sizes, so {option('capacity', self.text)} cannot be filled. "
                f"Add {option('object_size')}, or give a percentage or a count of objects."
            )
        if self.unit == "%":
            sizes = [math.floor(Decimal(whole) * self.amount / 100) for whole in log.distinct_bytes]
        else:
            sizes = [math.floor(self.amount * Decimal(1 if self.unit else object_bytes or 1))] * len(log.sites)
        for site, capacity in self.own.items():
            if site not in log.sites:
                raise TwinError(f"{log.path}: has no site {site!r}. {nearest(site, filter(None, log.sites))}")
            sizes[log.sites.index(site)] = capacity.by_site(log, object_bytes)[log.sites.index(site)]
        if not self.amount and (left := [site for site in log.sites if site not in self.own]):
            raise TwinError(
                f"{option('capacity', self.text)}: {left[0]} has no size. Begin with one for all other sites."
            )
        if max(sizes) * len(sizes) >= 2**63:
            raise TwinError(f"{option('capacity', self.text)}: too large. Give under 9 EB in all.")
        return np.array(sizes, float)


def first_scored(log: RequestLog, score_from: str | float | date) -> int:
    """The number of the first request after the warm-up."""
    text = str(score_from).strip()
    if text == "start":
        return 0
    if share := re.fullmatch(rf"({NUMBER}) *%", text):
        first = int(Decimal(share[1]) * log.requests / 100)
    else:
        time_s = _time_s(log, text, "score_from")
        first = bisect_left(range(log.requests), time_s, key=log.time_s)
        if time_s < log.time_s(0):
            logging.getLogger("twin").warning(
                f"{option('score_from', text)} is before the log begins, so nothing is warm-up."
            )
    if first >= log.requests:
        raise TwinError(
            f"{log.path}: {option('score_from', text)} leaves nothing to score. "
            f"Give a time from {log.time_s(0):.15g} to {log.time_s(log.requests - 1):.15g}, or a share such as 25%."
        )
    return first


def _time_s(log: RequestLog, text: str, name: str) -> float:
    is_dated = log.time_s(0) >= EARLIEST_EPOCH_S
    if re.fullmatch(NUMBER, text):
        time_s = float(text)
        while is_dated and 1e3 * EARLIEST_EPOCH_S <= time_s < math.inf:  # milliseconds or finer, as in the log
            time_s /= 1e3
        return time_s
    if log.has_clock and (span := re.fullmatch(rf"({NUMBER}) *({'|'.join(UNITS_S)})", text)):
        return log.time_s(0) + float(span[1]) * UNITS_S[span[3]]
    cell = pl.Series([text])
    times_us: set[Any] = {instants_us(cell, order)[0] for order in possible_orders(cell) or [""]}
    if is_dated and len(times_us) == 1 and None not in times_us:
        return float(times_us.pop() / 1e6)
    forms = ["`start`", "a share such as 25%"] * (name == "score_from") + [
        "a time as in the log" if log.has_times else "a request's number"
    ]
    forms += ["a span such as 7d"] * log.has_clock + ["a date such as 2024-12-31T23:59"] * is_dated
    raise TwinError(f"{option(name, text)}: not a point in this log. Give {', or '.join(forms)}.")
