import itertools

import numpy as np
import polars as pl
import pytest

import twin

LADDER_KBPS = np.array([300, 750, 1200, 1850, 2850, 4300])
CHUNKS = 48


@pytest.fixture(scope="module")
def result(data):
    rules = [
        "bba",
        "robust-mpc",
        "mpc",
        "bola",
        "throughput",
        "dashjs",
        {"name": "fixed", "rung": 0},
        "optimal",
    ]
    return play(data, rules)


def play(data, rules):
    return twin.run(
        {
            "sessions": "each-trace",
            "video": {"files": [data / "abr/videos/envivio"], "duration_s": 4 * CHUNKS},
            "network": {"traces": [data / "abr/traces/pensieve_norway_test"], "format": "pensieve"},
            "player": {"profile": "pensieve"},
            "record": "segments",
            "sweep": {"player.abr": rules},
        }
    )


def chunks(result, variant):
    traces = result.sessions.filter(variant=variant).select("session", "trace")
    return result.segments.filter(variant=variant).join(traces, on="session", maintain_order="left")


def reward_sums(result, variant):
    """Pensieve's score, which leaves out chunk 0."""
    mbps = pl.col("rung").replace_strict(dict(enumerate(LADDER_KBPS / 1000)))
    reward = (mbps - 4.3 * pl.col("stall_s") - mbps.diff().abs()).sum()
    return chunks(result, variant).group_by("trace").agg(reward=reward)


def test_bba_equals_pensieves_bb_on_every_trace(result, data):
    reference = pl.read_csv(data / "abr/reference/pensieve/totals.csv").filter(rule="bb")
    ours = result.sessions.filter(variant="bba").join(reward_sums(result, "bba"), on="trace")
    rows = reference.join(ours, on="trace", suffix="_ours")
    assert len(rows) == 95
    same = {"reward": "qoe_lin_sum", "stall_s": "rebuffer_s"}
    for ours, theirs in (same | {f"{name}_ours": name for name in ("startup_s", "mean_bitrate_kbps")}).items():
        assert rows[ours].to_list() == pytest.approx(rows[theirs].to_list(), abs=1e-4)


def test_waiting_at_the_buffer_cap_matches(result, data):
    files = sorted((data / "abr/reference/pensieve/chunks").glob("*.lowest.csv"))
    assert files
    for file in files:
        ours = chunks(result, "fixed(rung=0)").filter(trace=file.name.split(".")[0])
        delays_ms = 1000 * (ours["end_s"] - ours["request_s"])
        assert delays_ms.to_list() == pytest.approx(pl.read_csv(file)["delay_ms"].to_list(), abs=1e-3)


def test_robust_mpc_is_at_least_as_good_as_the_reference(result):
    assert reward_sums(result, "robust-mpc")["reward"].mean() >= 41.66


def exhaustive_choice(sizes, rung, buffer_s, forecast):
    plans = np.array(list(itertools.product(range(len(LADDER_KBPS)), repeat=len(sizes))))
    stall_s = 0
    for step, row in enumerate(sizes):
        takes_s = row[plans[:, step]] / forecast
        stall_s, buffer_s = stall_s + np.maximum(takes_s - buffer_s, 0), np.maximum(buffer_s - takes_s, 0) + 4
    kbps = LADDER_KBPS[plans]
    changes = np.abs(np.diff(kbps, prepend=LADDER_KBPS[rung])).sum(axis=1)
    scores = kbps.sum(axis=1) - changes - 4300 * stall_s
    return plans[np.flatnonzero(scores >= scores.max() - 1e-9)[-1], 0]


@pytest.mark.parametrize("variant", ["robust-mpc", "mpc"])
def test_mpc_equals_an_exhaustive_search(result, data, variant):
    sizes = np.column_stack([np.loadtxt(data / f"abr/videos/envivio/video_size_{rung}") for rung in range(6)])[:CHUNKS]
    for rows in chunks(result, variant).partition_by("trace")[::4]:
        samples = (rows["bytes"] / (rows["end_s"] - rows["request_s"])).to_numpy()
        estimates = np.array([1 / np.mean(1 / samples[max(last - 4, 0) : last + 1]) for last in range(CHUNKS)])
        errors = np.append(0, np.abs(estimates[:-1] - samples[1:]) / samples[1:]) * (variant == "robust-mpc")
        for last, (rung, buffer_s) in enumerate(rows.select("rung", "buffer_s").rows()[:-1]):
            forecast = estimates[last] / (1 + errors[max(last - 4, 0) : last + 1].max())
            assert rows["rung"][last + 1] == exhaustive_choice(sizes[last + 1 : last + 6], rung, buffer_s, forecast)


def test_no_rule_beats_optimal_on_any_trace(result):
    qoe = result.sessions.pivot("variant", index="trace", values="qoe_lin").drop("trace")
    assert (qoe["optimal"] >= qoe.drop("optimal").max_horizontal() - 1e-9).all()


@pytest.mark.parametrize("policy", ["pensieve", "pensieve_ppo"])
def test_a_published_network_makes_its_own_decisions(data, policy):
    abr = {"name": "pensieve", "weights": data / f"learned/{policy}_actor.npz"}
    ours = chunks(play(data, {policy: abr}), policy).with_columns(pl.col("trace").cast(pl.String))
    theirs = pl.read_csv(data / "learned/greedy_chunks.csv.gz").filter(policy=policy)
    assert ours.sort("trace", "segment")["rung"].to_list() == theirs.sort("trace", "chunk")["rung"].to_list()


def test_other_weights_or_ladders_are_refused(data):
    weights = dict(np.load(data / "learned/pensieve_actor.npz"))
    np.savez("short.npz", **weights | {"out_b": np.zeros(5)})
    with pytest.raises(twin.TwinError, match=r"`out_b`, of shape \(6,\)"):
        twin.check({"player": {"abr": {"name": "pensieve", "weights": "short.npz"}}})
    np.savez("whole.npz", **weights)
    with pytest.raises(twin.TwinError, match="only ladders of 6 rungs"):
        twin.check({"player": {"abr": {"name": "pensieve", "weights": "whole.npz"}}, "video": {"rungs": [0, 1]}})
