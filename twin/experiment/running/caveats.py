"""What a result rests on, and what to bear in mind when reading it."""

from collections.abc import Iterator

import numpy as np

from simulator.cdn.links import PEAK_S
from twin.experiment.judging.delivery import full_links_note
from twin.experiment.judging.measure import VariantResult
from twin.experiment.judging.metrics import SUMS
from twin.experiment.judging.statistics import FEWEST_REPLICATIONS
from twin.experiment.judging.wording import listed
from twin.experiment.running.study import Study
from twin.experiment.scenario.cdn_schema import Cdn, DeliveryPrices, size_in_words
from twin.experiment.scenario.profiles import PROFILES
from twin.experiment.scenario.sweep import is_condition, name_of
from twin.experiment.world.demand import LoadedDemand
from twin.experiment.world.networks import Networks
from twin.experiment.world.setup import Setup
from twin.experiment.world.topology import peak_window_s

MOST_SITES = 20  # in a note
PRICES = {
    "edge_gb": "{} a GB to viewers",
    "commit_gb_month": "with {} GB a month committed",
    "p95_mbps_month": "{} a month for each Mbit/s at the 95th percentile",
    "origin_gb": "{} a GB from the origin",
    "migration_gb": "{} a GB between caches",
    "storage_gb_month": "{} a month for a GB of cache",
}


def basis_of(study: Study, variants: list[VariantResult]) -> dict[str, str]:
    setups = study.setups
    parts: dict[str, list[str]] = {
        "traces": [_traces(setup.networks, variant) for setup, variant in zip(setups, variants, strict=True)],
        "video": [f"{'synthetic' if setup.catalogue.synthetic else 'real'} segment sizes" for setup in setups],
        "viewers": [audience.basis for audience in study.audiences],
        "demand": [setup.demand.basis if setup.demand else "" for setup in setups],
        "caches": list(map(_caches, setups, variants)),
    }
    return {name: _attributed(study, said) for name, said in parts.items() if any(said)}


def _traces(networks: Networks, variant: VariantResult) -> str:
    """How many were played, where that is not all."""
    played, synthetic = variant.tally["trace"][SUMS.index("sessions")] > 0, np.array(networks.synthetic)
    kinds = {"from files": played[~synthetic], "synthetic": played[synthetic]}
    return " and ".join(
        f"{len(own)} {kind}" if own.all() else f"{own.sum()} of {len(own)} {kind}"
        for kind, own in kinds.items()
        if len(own)
    )


def edge_size(setup: Setup, variant: VariantResult) -> str:
    """What the first provider's capacity comes to, if it is in percent."""
    own = setup.providers[0] if setup.providers else None
    return f"{_sizes(variant, 0, own.edges)} an edge" if own and "%" in own.keys.capacity else ""


def _caches(setup: Setup, variant: VariantResult) -> str:
    """The size of each capacity that is in percent."""
    said = []
    for each in setup.providers:
        *at_edges, at_shield = [*each.capacities, ""][: each.edges + 1]
        if shares := list(dict.fromkeys(share for share in at_edges if "%" in share)):
            said.append(f"{listed(shares)} is {_sizes(variant, each.first_edge, each.edges)} an edge")
            said[-1] += f" of {each.name}" * bool(each.name)
        if "%" in at_shield:
            said.append(f"{at_shield} is {_sizes(variant, each.first_edge + each.edges, 1)} at the shield")
    return ", ".join(said)


def _sizes(variant: VariantResult, first: int, count: int) -> str:
    sizes = variant.tally["capacities"][first : first + count] / variant.tally["replication"].shape[1]
    return " to ".join(dict.fromkeys(map(size_in_words, (sizes.min(), sizes.max()))))


def cost_of(study: Study, variants: list[VariantResult]) -> dict[str, str]:
    """The `unit` of the metric `cost`, with its period, and its `prices`."""
    priced: list[dict[str, DeliveryPrices]] = [
        {each.name: each.keys.prices for each in setup.providers} or {"": setup.scenario.prices}
        for setup in study.setups
    ]
    extents = {variant.metadata.assumptions["extent"] for variant in variants}
    period = extents.pop() if len(extents) == 1 else "each variant's own days or sessions"
    prices = ["; ".join(f"{name}: " * bool(name) + _prices(each) for name, each in own.items()) for own in priced]
    return {"unit": f"{study.shared.currency} for {period}", "prices": _attributed(study, prices)}


def _prices(prices: DeliveryPrices) -> str:
    values = prices.model_dump(exclude={"edge_gb"} if getattr(prices, "p95_mbps_month", None) else None)
    said = [words.format(f"{values[name]:,g}") for name, words in PRICES.items() if values.get(name)]
    return (", ".join(said) or "no charge") + " (placeholders)" * (prices.model_dump() == type(prices)().model_dump())


def _attributed(study: Study, said: list[str]) -> str:
    """Notes, from a text or none for each variant.

    If the texts differ, each is followed by the swept values it holds for.
    """
    if len(set(said)) == 1:
        return said[0]
    labels = [setup.variant.labels or {"variant": setup.variant.name} for setup in study.setups]

    def names(keys: list[str]) -> list[str]:
        return [name_of({key: each[key] for key in keys}) for each in labels]

    keys = list(labels[0])
    for spare in sorted(keys, key=is_condition):
        fewer = [key for key in keys if key != spare]
        if len(set(zip(names(fewer), said, strict=True))) == len(set(names(fewer))):  # they still tell the text
            keys = fewer
    holders: dict[str, list[str]] = {}
    for name, text in dict(zip(names(keys), said, strict=True)).items():
        holders.setdefault(text, []).append(name)
    return " or ".join(f"{text} [{listed(own)}]" for text, own in holders.items() if text)


def notes_of(study: Study, variants: list[VariantResult]) -> list[str]:
    measured = (full_links_note, _idle_placement_note)
    own = [
        [*variant.metadata.notes, *_doubts(setup), *filter(None, (say(setup, variant) for say in measured))]
        for variant, setup in zip(variants, study.setups, strict=True)
    ]
    distinct = dict.fromkeys(note for said in own for note in said)
    notes = study.notes + [_attributed(study, [note if note in said else "" for said in own]) for note in distinct]
    notes += _buffer_notes(study.setups)
    fills = {variant.name: variant.metadata.fill_after_warmup for variant in variants}
    if unfilled := [name for name, fill in fills.items() if fill < 1]:
        emptiest = min(unfilled, key=fills.__getitem__)
        notes.append(
            f"The caches had not filled and settled by the end of warm-up in {len(unfilled)} of {len(fills)} variants "
            f"({emptiest}: {fills[emptiest]:.0%} of the way), so their steady state is unknown. Raise "
            "`demand.warmup_days` and `demand.days`, which may take a longer log, or lower the capacity. "
            "`warmup_days: 0` scores a cold start."
        )
    return notes


def _idle_placement_note(setup: Setup, variant: VariantResult) -> str:
    is_placing = any(each.keys.placement.policy != "none" for each in setup.providers)
    return (
        "The placement copied nothing, as no object was likely enough to be requested before it would be evicted. "
        "That takes more views a title, a larger cache or a lower `cdn.placement.least_chance`."
    ) * (is_placing and not variant.estimates["pushed_gb"].value)


def _buffer_notes(setups: list[Setup]) -> list[str]:
    """Where a change of `buffer_s` between variants takes the larger buffer of the top rung with it."""
    players = [each.scenario.player for setup in setups for each in setup.players]
    notes = []
    for profile in dict.fromkeys(player.profile for player in players):
        usual_s, top_s = PROFILES[profile]["buffer_s"], PROFILES[profile]["top_buffer_s"]
        targets = {(player.buffer_s or 0, player.top_buffer_s) for player in players if player.profile == profile}
        if len(targets) > 1 and any(own_top_s == own_s < usual_s < top_s for own_s, own_top_s in targets):
            notes.append(
                f"A `buffer_s` below {usual_s:g} s also lowers the buffer at the top rung, from {top_s:g} s to the "
                "same value, and the differences include that. Set `player.top_buffer_s` to hold it."
            )
    return notes


def _doubts(setup: Setup) -> Iterator[str]:
    scenario = setup.scenario
    if scenario.cdn and (scenario.replications or 0) < FEWEST_REPLICATIONS:
        yield f"Sessions share caches, so intervals and verdicts need {FEWEST_REPLICATIONS} replications."
    if setup.demand and setup.demand.is_sampled:
        yield _sample_note(setup, setup.demand)
    if setup.demand and setup.demand.fitted.outlook and (scenario.replications or 0) > 1:
        yield (
            "The intervals are of the mean over the forecast's possible futures, and any one future may lie further "
            "off. To plan for a busy one, raise `demand.scale`."
        )
    if setup.demand and any(
        setup.demand.time_s(event.day) < setup.demand.warmup_s for event in setup.demand.keys.events
    ):
        yield (
            "An event begins in the warm-up, which is not scored. Give it a later `day`, or lower `demand.warmup_days`."
        )
    for provider in setup.providers:
        assert setup.demand
        yield from _cdn_doubts(provider.keys, setup.demand)
    if len(setup.networks.names) == 1 and setup.sessions > 1:
        yield "There is one trace, so the intervals hold for that trace alone."
    if setup.viewer_model.caveat:
        yield setup.viewer_model.caveat
    if any(each.scenario.player.profile == "exoplayer" for each in setup.players):
        yield "`exoplayer` follows ExoPlayer's source, and was not measured against the real player."
    if setup.rule.rule.is_searched:
        yield "`optimal` sees the whole trace. It bounds qoe_lin over a whole video, and is no rule to ship."


def _sample_note(setup: Setup, demand: LoadedDemand) -> str:
    events = zip(demand.keys.events, demand.event_weights, strict=True)
    weights = [("the catalogue", demand.weight), *((f"the {event.kind} event", weight) for event, weight in events)]
    parts = " and ".join(
        f"one view in {weight:,.3g} of {name}" if weight < 100 else f"one view in {weight:,.0f} of {name}"
        for name, weight in weights
        if weight > 1
    )
    window_s = peak_window_s(setup)
    peaks = f" Peaks are over {window_s:g} s." * (bool(setup.providers) and window_s > PEAK_S)
    return f"This is a weighted sample: it plays {parts}. Results are for all views; `demand.sample` plays more.{peaks}"


def _cdn_doubts(cdn: Cdn, demand: LoadedDemand) -> Iterator[str]:
    if not demand.warmup_s:
        yield "This scores a cold start: with `warmup_days: 0` the caches begin empty. Leave it out for a steady state."
    elif any(event.kind == "premiere" for event in demand.keys.events):
        yield "A premiere is scored from cold: no cache holds its titles until they are requested or pushed."
    for name, troubles in (("An outage", cdn.outages), ("An incident", cdn.incidents), ("A purge", cdn.purges)):
        if any(demand.time_s(each.day) < demand.warmup_s for each in troubles):
            yield f"{name} begins in the warm-up, which is not scored. Give it a later `day`."
    if demand.log and (cdn.outages or demand.keys.events or cdn.placement.policy != "none"):
        yield (
            f"The log starts at {demand.start_time} on day 0, and `hours` and `day` follow that clock. "
            "If it is not your viewers' time of day, set `demand.start_hour`."
        )
    if sites := demand.sites:
        named = ", ".join(f"{edge} is {site}" for edge, site in enumerate(sites[:MOST_SITES]))
        yield (
            "The edges are the log's sites, in order of name: "
            f"{named}{', and so on' if len(sites) > MOST_SITES else ''}."
        )
