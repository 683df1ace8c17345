"""The keys of the `cdn` block."""

import math
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, ByteSize, ConfigDict, TypeAdapter, model_validator

from twin.caching.settings import Forecast, Placement
from twin.section import Choice, Section, Text, setting

OF_ALL_PROVIDERS = ("providers", "steering", "steering_ttl_s", "regional_share")


def capacity_bytes(capacity: str, whole_bytes: float) -> float:
    if "," in capacity:
        raise ValueError("a comma may mark decimals or thousands")
    if capacity.rstrip().endswith("%"):
        return float(capacity.rstrip(" %")) / 100 * whole_bytes
    return float(TypeAdapter(ByteSize).validate_python(capacity))


def size_in_words(size: float) -> str:
    unit, factor = next(each for each in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 0)) if size >= each[1])
    return f"{max(size / (factor or 1e3), 1):.3g}{unit}".replace("1e+03", "1000")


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
Edge: TypeAlias = Annotated[int | str, BeforeValidator(_edge)]


class Neighbours(Section):
    rtt_ms: float = setting(20.0, "Added by a fetch over this link", ge=0, le=60_000)
    mbps: float = setting(100.0, "For one download", ge=0.01)
    total_mbps: float | None = setting(None, "Shared by all of them; by default no limit", ge=0.01)


class Shield(Neighbours):
    capacity: Capacity = setting("20%", "As an edge's. It has the edges' policy")


class Site(Section):
    capacity: Capacity | None = setting(None, "Where it differs from `cdn.capacity`")
    edge_mbps: float | None = setting(None, "Likewise", ge=0.01)
    rtt_ms: float | None = setting(None, "Likewise", ge=0, le=60_000)
    download_mbps: float | None = setting(None, "Likewise", ge=0.01)
    share: float | None = setting(
        None, "Of the drawn views. Sites without one split the rest evenly, or as a log does", gt=0, le=1
    )


class Outage(Section):
    edge: Edge = setting(
        0, "A number from 0, or a site of `demand.log`. Its viewers go to the others, and it comes back empty"
    )
    day: float = setting(..., "When it fails; 2.875 is 21:00 on the third day", ge=0)
    hours: float = setting(1.0, "For how long", gt=0)


class Incident(Section):
    provider: Text | None = setting(None, "By default all")
    edge: Edge | None = setting(None, "As in an outage; by default all")
    day: float = setting(..., "When it begins; 2.875 is 21:00 on the third day", ge=0)
    hours: float = setting(1.0, "For how long", gt=0)
    error_share: float = setting(0.0, "Of requests, those that get an error", ge=0, le=1)
    timeout_share: float = setting(0.0, "Those that get no answer", ge=0, le=1)
    mbps: float | None = setting(None, "The most for one download", ge=0.01)
    rtt_ms: float = setting(0.0, "Added to each request", ge=0, le=60_000)

    @model_validator(mode="after")
    def _is_trouble(self) -> "Incident":
        if not (self.error_share or self.timeout_share or self.mbps or self.rtt_ms):
            raise ValueError("Say what goes wrong, with `error_share`, `timeout_share`, `mbps` or `rtt_ms`")
        if self.error_share + self.timeout_share > 1:
            raise ValueError("Keep `error_share` and `timeout_share` within 1 together")
        return self


class Purge(Section):
    day: float = setting(..., "When; 2.875 is 21:00 on the third day", ge=0)
    share: float = setting(1.0, "Of the videos, those whose objects then expire in every cache", gt=0, le=1)


class Provider(Section):
    """It may also set any key of `cdn`, and takes the others from there."""

    model_config = ConfigDict(extra="allow")
    share: float | None = setting(None, "Of the viewers; 0 stands by. Those without one split the rest", ge=0, le=1)


class DeliveryPrices(Section):
    edge_gb: float = setting(0.005, "For each GB to viewers", ge=0, le=1e9)


class Prices(DeliveryPrices):
    commit_gb_month: float = setting(0.0, "GB to viewers that are paid for in 30 days, used or not", ge=0, le=1e15)
    p95_mbps_month: float | None = setting(
        None, "In place of both: for each Mbit/s to viewers at the 95th percentile, for 30 days", ge=0, le=1e9
    )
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
    ttl_s: float | None = setting(None, "An object expires this long after a cache fetched it; by default never", gt=0)
    purges: list[Purge] = setting([], "Times at which objects expire at once")
    edge_mbps: float | None = setting(None, "What one edge can send to viewers; by default no limit", ge=0.01)
    rtt_ms: float = setting(0.0, "Added to each segment's request, beyond the viewer's own link", ge=0, le=60_000)
    download_mbps: float | None = setting(None, "The most for one download to a viewer; by default no limit", ge=0.01)
    failover_rtt_ms: float = setting(30.0, "Added while a viewer's own edge is down", ge=0, le=60_000)
    miss_rtt_ms: float = setting(80.0, "Added by a fetch from the origin", ge=0, le=60_000)
    miss_mbps: float = setting(20.0, "For one download from the origin", ge=0.01)
    origin_mbps: float | None = setting(None, "Shared by all of them; by default no limit", ge=0.01)
    link_mbps: float | None = setting(None, "Into each edge, from anywhere; by default no limit", ge=0.01)
    neighbours: Neighbours | None = setting(None, "A miss is served by another edge that holds a copy")
    shield: Shield | None = setting(None, "One more cache, between the edges and the origin")
    forecast: Forecast = setting(Forecast(), "Of views, for the `predicted` policy and placement")
    placement: Placement = setting(Placement(), "Copies pushed ahead of demand; a name alone sets `policy`")
    outages: list[Outage] = setting([], "Edges that fail")
    incidents: list[Incident] = setting([], "Times at which a provider or an edge is slow or erratic")
    providers: dict[Text, Provider] = setting({}, "Several CDNs by name. Each may set any key of `cdn` for itself")
    steering: Text = setting(
        "failover", "Among them: `fixed`, `failover`, `performance`, `cheapest`, or `my_steering.py:steer`"
    )
    steering_ttl_s: float = setting(300.0, "How long a player keeps its steering manifest", gt=0)
    prices: Prices = setting(Prices(), "In any one currency")
