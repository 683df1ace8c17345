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
    rtt_ms: float = setting(20.0, "Milliseconds that a fetch over this link adds to a miss", ge=0, le=60_000)
    mbps: float = setting(100.0, "The highest rate of one download over this link, in Mbit/s", ge=0.01)
    total_mbps: float | None = setting(
        None, "Mbit/s that all downloads over this link share. By default there is no limit", ge=0.01
    )


class Shield(Neighbours):
    capacity: Capacity = setting(
        "20%",
        "The shield's storage: a size such as 200GB, or a share of the catalogue. It uses the edges' cache policy",
    )


class Site(Section):
    capacity: Capacity | None = setting(None, "This edge's storage, in place of `cdn.capacity`")
    edge_mbps: float | None = setting(
        None, "Mbit/s that this edge can send to all its viewers, in place of `cdn.edge_mbps`", ge=0.01
    )
    rtt_ms: float | None = setting(
        None, "Milliseconds that this edge adds to each segment's request, in place of `cdn.rtt_ms`", ge=0, le=60_000
    )
    download_mbps: float | None = setting(
        None, "The highest rate of one download from this edge, in Mbit/s, in place of `cdn.download_mbps`", ge=0.01
    )
    share: float | None = setting(
        None,
        "This edge's share of the generated views. Edges without a share split the rest evenly, or as in the log",
        gt=0,
        le=1,
    )


class Outage(Section):
    edge: Edge = setting(
        0,
        "The edge that fails: a number from 0, or a site of `demand.log`. Its viewers move to the other edges, and it "
        "comes back empty",
    )
    day: float = setting(..., "The day on which the edge fails, counted from 0: 2.875 is 21:00 on the third day", ge=0)
    hours: float = setting(1.0, "Hours until the edge comes back", gt=0)


class Incident(Section):
    provider: Text | None = setting(None, "The name of the provider that is affected. By default all are")
    edge: Edge | None = setting(
        None, "The edge that is affected: a number from 0, or a site of `demand.log`. By default all are"
    )
    day: float = setting(
        ..., "The day on which the incident begins, counted from 0: 2.875 is 21:00 on the third day", ge=0
    )
    hours: float = setting(1.0, "Hours that the incident lasts", gt=0)
    error_share: float = setting(0.0, "The share of requests that get an error during the incident", ge=0, le=1)
    timeout_share: float = setting(0.0, "The share of requests that get no answer during the incident", ge=0, le=1)
    mbps: float | None = setting(None, "The highest rate of one download during the incident, in Mbit/s", ge=0.01)
    rtt_ms: float = setting(0.0, "Milliseconds added to each request during the incident", ge=0, le=60_000)

    @model_validator(mode="after")
    def _is_trouble(self) -> "Incident":
        if not (self.error_share or self.timeout_share or self.mbps or self.rtt_ms):
            raise ValueError("Say what goes wrong, with `error_share`, `timeout_share`, `mbps` or `rtt_ms`")
        if self.error_share + self.timeout_share > 1:
            raise ValueError("Keep `error_share` and `timeout_share` within 1 together")
        return self


class Purge(Section):
    day: float = setting(..., "The day of the purge, counted from 0: 2.875 is 21:00 on the third day", ge=0)
    share: float = setting(1.0, "The share of the videos whose objects expire in every cache", gt=0, le=1)


class Provider(Section):
    """One CDN among several. It inherits the keys of `cdn`, and may set its own for all but steering and regions."""

    model_config = ConfigDict(extra="allow")
    share: float | None = setting(
        None,
        "This provider's share of the viewers. At 0 it stands by. Providers without a share split the rest",
        ge=0,
        le=1,
    )


class DeliveryPrices(Section):
    edge_gb: float = setting(
        0.005, "The price of each GB delivered to viewers. The default is a placeholder", ge=0, le=1e9
    )


class Prices(DeliveryPrices):
    commit_gb_month: float = setting(
        0.0, "GB of delivery to viewers that you pay for every 30 days, used or not", ge=0, le=1e15
    )
    p95_mbps_month: float | None = setting(
        None,
        "The price for 30 days of each Mbit/s delivered to viewers, at the 95th percentile. It replaces `edge_gb` and "
        "`commit_gb_month`",
        ge=0,
        le=1e9,
    )
    origin_gb: float = setting(0.02, "The price of each GB fetched from the origin", ge=0, le=1e9)
    migration_gb: float = setting(
        0.005,
        "The price of each GB that placement copies, or that an edge fetches from a neighbour or the shield",
        ge=0,
        le=1e9,
    )
    storage_gb_month: float = setting(0.1, "The price of each GB of cache storage for 30 days", ge=0, le=1e9)


class Cdn(Section):
    edges: int | None = setting(
        None, "The number of edges. By default 4, or one for each site of `demand.log`", ge=1, le=1000
    )
    regional_share: float = setting(
        0.0,
        "The share of a video's views that go to its home edge, for regional taste. The rest go to any edge",
        ge=0,
        le=1,
    )
    capacity: Capacity = setting(
        "5%",
        "Each edge's storage: a size such as 40GB, or a share of the starting catalogue that it serves, at all rungs",
    )
    sites: dict[str, Site] = setting(
        {}, "Settings for single edges, each named by its site in `demand.log` or by its number in quotes"
    )
    policy: Choice = setting(
        "lru",
        "The cache policy: a name, a block with `name` and parameters, or your own as `my_policy.py:priority`",
        validate_default=True,
    )
    admission: Literal["all", "second-hit"] = setting(
        "all", "Whether a full cache stores every object that misses, or only those requested before"
    )
    ttl_s: float | None = setting(
        None, "Seconds from when a cache fetches an object until the object expires. By default it never does", gt=0
    )
    purges: list[Purge] = setting([], "Times at which cached objects expire in every cache at once")
    edge_mbps: float | None = setting(
        None, "Mbit/s that one edge can send to all its viewers. By default there is no limit", ge=0.01
    )
    rtt_ms: float = setting(
        0.0,
        "Milliseconds that the CDN adds to each segment's request, beyond the RTT of the viewer's own link",
        ge=0,
        le=60_000,
    )
    download_mbps: float | None = setting(
        None, "The highest rate of one download to a viewer, in Mbit/s. By default there is no limit", ge=0.01
    )
    failover_rtt_ms: float = setting(
        30.0, "Milliseconds added to each request while the viewer's own edge is down", ge=0, le=60_000
    )
    miss_rtt_ms: float = setting(80.0, "Milliseconds that a fetch from the origin adds to a miss", ge=0, le=60_000)
    miss_mbps: float = setting(20.0, "The highest rate of one download from the origin, in Mbit/s", ge=0.01)
    origin_mbps: float | None = setting(
        None, "Mbit/s that all downloads from the origin share. By default there is no limit", ge=0.01
    )
    link_mbps: float | None = setting(
        None, "Mbit/s that each edge can receive from all sources together. By default there is no limit", ge=0.01
    )
    neighbours: Neighbours | None = setting(None, "Lets an edge fetch a miss from another edge that holds a copy")
    shield: Shield | None = setting(None, "Adds a cache between the edges and the origin")
    forecast: Forecast = setting(
        Forecast(), "How views are forecast for the `predicted` cache policy and the `predicted` placement"
    )
    placement: Placement = setting(
        Placement(), "Copies objects to edges before anyone asks for them. A name alone sets `placement.policy`"
    )
    outages: list[Outage] = setting([], "Times at which an edge fails")
    incidents: list[Incident] = setting([], "Times at which a provider or an edge is slow, or fails some requests")
    providers: dict[Text, Provider] = setting({}, "Several CDNs, by name. Each may have its own keys of `cdn`")
    steering: Text = setting(
        "failover",
        "How viewers are sent to providers: `fixed`, `failover`, `performance`, `cheapest`, or your own as "
        "`my_steering.py:steer`",
    )
    steering_ttl_s: float = setting(
        300.0, "Seconds for which a player keeps its steering manifest, and so does not learn of a change", gt=0
    )
    prices: Prices = setting(Prices(), "The prices from which `cost` is worked out. The defaults are placeholders")
