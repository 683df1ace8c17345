"""Our player beside the recordings of the real one. Run it to print the tables of docs/validation.md."""

import polars as pl

import twin

RULES = {name: f"dashjs-{name}" for name in ("throughput", "bola", "dynamic", "l2a", "lolp")} | {"stock": "dashjs"}
LIVE_START_S = 7.0  # the recorded stream began 10 s before the player, which aims to be 3 s behind


def simulate(folder, rule, **keys):
    scenario = {
        "sessions": "each-trace",
        "video": {"files": [folder / "segment_sizes.csv"], **keys.pop("video", {})},
        "network": {"traces": [folder / "traces"]},
        "player": {"abr": RULES[rule]},
        "viewers": {"model": "none"},
        "record": "segments",
    }
    result = twin.run(scenario | keys)
    sessions = result.sessions.with_columns(pl.col("trace").str.strip_suffix(".csv"), rule=pl.lit(rule))
    rungs = final_rungs(result.segments.rename({"segment": "index"})).join(
        sessions.select("session", "trace", "rule"), on="session"
    )
    return sessions, rungs


def final_rungs(requests):
    """As the recordings count them: the last complete download of each segment."""
    complete = requests.filter(outcome="ok").with_columns(pl.col("index").cast(pl.Int64))
    return complete.unique(["session", "index"], keep="last").select("session", "index", "rung")


def errors(folder, runs):
    """A row for each recorded playback."""
    sessions, rungs = (pl.concat(frames, how="diagonal") for frames in zip(*runs, strict=True))
    real = pl.read_csv(folder / "sessions.csv")
    real_rungs = final_rungs(pl.read_csv(folder / "requests.csv").filter(kind="media"))
    kbps = pl.col("rung_ours").replace_strict(dict(enumerate([300, 600, 1100, 1800, 3000, 4500])))
    agreement = (
        real_rungs.join(real.select("session", "trace", "rule"), on="session")
        .join(rungs, on=["trace", "rule", "index"], suffix="_ours")
        .group_by("session")
        .agg(same_rung=(pl.col("rung") == pl.col("rung_ours")).mean(), kbps=kbps.mean())
    )
    return (
        real.join(sessions, on=["trace", "rule"], suffix="_ours")
        .join(agreement, on="session")
        .with_columns(
            bitrate_error=(pl.col("kbps") / pl.col("mean_bitrate_kbps") - 1).abs(),
            stall_error_s=(pl.col("stall_s_ours") - pl.col("stall_s")).abs(),
        )
    )


def on_demand_errors(data):
    folder = data / "dashjs"
    return errors(folder, [simulate(folder, rule) for rule in RULES]).filter(pl.col("trace") != "constant")


def live_errors(data):
    folder, runs = data / "dashjs/live", []
    for rule in ("throughput", "l2a", "lolp"):
        live = {"join_s": LIVE_START_S, "catch_up": "lolp" if rule == "lolp" else "default"}
        runs.append(simulate(folder, rule, live=live, video={"duration_s": 68}))
    return errors(folder, runs).with_columns(latency_error_s=(pl.col("latency_s") - pl.col("mean_latency_s")).abs())


if __name__ == "__main__":
    from pathlib import Path

    shared = Path(__file__).parents[3] / "shared" / "data"
    figures = pl.col("^.*_error.*$", "same_rung").median()
    on_demand = on_demand_errors(shared)
    print(on_demand.group_by(stock=pl.col("rule") == "stock").agg(pl.len(), figures, mean=pl.col("same_rung").mean()))
    print(on_demand.group_by("rule").agg(pl.len(), figures))
    print(live_errors(shared).select(pl.len(), figures))
    print(live_errors(shared).group_by("rule").agg(pl.len(), figures))
