"""The keys of the `cdn` block."""

import math
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, ByteSize, TypeAdapter

from twin.caching.settings import Forecast, Placement
from twin.section import Choice, Section, setting


def capacity_bytes(capacity: str, whole_bytes: float) -> float:
    if "," in capacity:
        raise ValueError("a comma may mark decimals or thousands")
    if capacity.rstrip().endswith("%"):
        return float(capacity.rstrip(" %")) / 100 * whole_bytes
    return float(TypeAdapter(ByteSize).validate_python(capacity))


def checked_capacity(capacity: Any) -> str:
    try:
        if str(capacity).strip()[-1] in "%bB" and 0 < capacity_bytes(capacity, 1e9) < math.inf:
            return str(capacity)
    except (ValueError, IndexError):
        pass
    raise ValueError("Give a share such as 5%, or a size such as 40GB, above zero")


def _edge(edge: Any) -> Any:
    if not isinstance(edge, str) and not (type(edge) is int and edge >= 0):
        raise ValueError("Give a number from 0, or a site's name in quotes")
    return edge


Capacity: TypeAlias = Annotated[str, BeforeValidator(checked_capacity)]


class Neighbours(Section):
    rtt_ms: float = setting(20.0, "Added by a fetch over this link", ge=0, le=60_000)
    mbps: float = setting(100.0, "For one download", ge=0.01)
    total_mbps: float | None = setting(None, "Shared by all of them; by default no limit", ge=0.01)


class Shield(Neighbours):
    capacity: Capacity = setting("20%", "As an edge's. It has the edges' policy")


class Site(Section):
    capacity: Capacity | None = setting(None, "Where it differs from `cdn.capacity`")


class Outage(Section):
    edge: Annotated[int | str, BeforeValidator(_edge)] = setting(
        0, "A number from 0, or a site of `demand.log`. Its viewers go to the others, and it comes back empty"
    )
    day: float = setting(..., "When it fails; 2.875 is 21:00 on the third day", ge=0)
    hours: float = setting(1.0, "For how long", gt=0)


class DeliveryPrices(Section):
    edge_gb: float = setting(0.005, "For each GB to viewers", ge=0, le=1e9)


class Prices(DeliveryPrices):
    origin_gb: float = setting(0.02, "For each GB from the origin", ge=0, le=1e9)
    migration_gb: float = setting(0.005, "For each GB pushed, or fetched from a neighbour or the shield", ge=0, le=1e9)
    storage_gb_month: float = setting(0.1, "For each GB of cache, for 30 days", ge=0, le=1e9)


class Cdn(Section):
    edges: int | None = setting(None, "4, or one for each site of `demand.log`", ge=1, le=1000)
    regional_share: float = setting(0.0, "Of a video's views, those at its home edge; the rest go to any", ge=0, le=1)
    capacity: Capacity = setting(
        "5%", "Of each edge: a size such as 40GB, or a share of the starting catalogue that it serves, at all rungs"
    )
    sites: dict[str, Site] = setting({}, "By the name of a site of `demand.log`, or an edge's number in quotes")
    policy: Choice = setting(
        "lru", "A policy, its name with parameters, or `my_policy.py:priority`", validate_default=True
    )
    admission: Literal["all", "second-hit"] = setting("all", "What a full cache stores")
    miss_rtt_ms: float = setting(80.0, "Added by a fetch from the origin", ge=0, le=60_000)
    miss_mbps: float = setting(20.0, "For one download from the origin", ge=0.01)
    origin_mbps: float | None = setting(None, "Shared by all of them; by default no limit", ge=0.01)
    link_mbps: float | None = setting(None, "Into each edge, from anywhere; by default no limit", ge=0.01)
    neighbours: Neighbours | None = setting(None, "A miss is served by another edge that holds a copy")
    shield: Shield | None = setting(None, "One more cache, between the edges and the origin")
    forecast: Forecast = setting(Forecast(), "Of views, for the `predicted` policy and placement")
    placement: Placement = setting(Placement(), "Copies pushed ahead of demand; a name alone sets `policy`")
    outages: list[Outage] = setting([], "Edges that fail")
    prices: Prices = setting(Prices(), "In any one currency")
